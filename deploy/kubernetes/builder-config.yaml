# The stock components that the gateway uses, for tests: they run it without the contrib image.
dist:
  module: github.com/otelcol-gpu/otelcol-gpu/gateway
  name: otelcol-gateway
  output_path: ./build/otelcol-gateway
  cgo_enabled: true

receivers:
  - gomod: go.opentelemetry.io/collector/receiver/otlpreceiver v0.165.0

processors:
  - gomod: go.opentelemetry.io/collector/processor/memorylimiterprocessor v0.165.0
  # Older than the image's v1.4.0, for which `go mod tidy` could not get a module that the processor's own tests import.
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/processor/k8sattributesprocessor v0.160.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/processor/transformprocessor v0.165.0

exporters:
  - gomod: go.opentelemetry.io/collector/exporter/otlphttpexporter v0.165.0

extensions:
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/extension/healthcheckextension v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/extension/storage/filestorage v0.165.0

providers:
  - gomod: go.opentelemetry.io/collector/confmap/provider/envprovider v1.71.0
  - gomod: go.opentelemetry.io/collector/confmap/provider/fileprovider v1.71.0

replaces:
  # The older processor asks for a root module that still has packages which are now modules of their own.
  - go.opentelemetry.io/collector => go.opentelemetry.io/collector v0.165.0
