# The otelcol-gpu distribution. `make build` passes this file to ocb.
dist:
  module: github.com/otelcol-gpu/otelcol-gpu/dist
  name: otelcol-gpu
  description: OpenTelemetry Collector for NVIDIA GPUs
  version: 0.2.0
  output_path: ./build/otelcol-gpu
  cgo_enabled: true
  build_tags: nvidia_gpu_one_core

receivers:
  - gomod: github.com/otelcol-gpu/otelcol-gpu v0.0.0
    import: github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver
    name: nvidiagpureceiver
    path: .
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/receiver/hostmetricsreceiver v0.160.0

processors:
  - gomod: go.opentelemetry.io/collector/processor/memorylimiterprocessor v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/processor/filterprocessor v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/processor/transformprocessor v0.165.0

exporters:
  - gomod: go.opentelemetry.io/collector/exporter/otlpexporter v0.165.0
  - gomod: go.opentelemetry.io/collector/exporter/otlphttpexporter v0.165.0
  - gomod: go.opentelemetry.io/collector/exporter/debugexporter v0.165.0
  - gomod: go.opentelemetry.io/collector/exporter/nopexporter v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/exporter/prometheusexporter v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/exporter/fileexporter v0.165.0

extensions:
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/extension/healthcheckextension v0.165.0
  # This is contrib's file_storage, which first sets a damaged queue aside.
  - gomod: github.com/otelcol-gpu/otelcol-gpu/extension/checkedstorage v0.0.0
    path: ./extension/checkedstorage

providers:
  - gomod: go.opentelemetry.io/collector/confmap/provider/envprovider v1.71.0
  - gomod: go.opentelemetry.io/collector/confmap/provider/fileprovider v1.71.0
  - gomod: go.opentelemetry.io/collector/confmap/provider/yamlprovider v1.71.0
  - gomod: github.com/otelcol-gpu/otelcol-gpu v0.0.0
    import: github.com/otelcol-gpu/otelcol-gpu/provider/hostprovider
    name: hostprovider
