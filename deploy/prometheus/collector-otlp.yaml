# An overlay on config.yaml that sends metrics to Prometheus over OTLP. Prometheus takes no logs, so events are left out.
#
#   OTELCOL_GPU_OTLP_ENDPOINT=http://127.0.0.1:9090/api/v1/otlp \
#     bin/otelcol-gpu --config deploy/config.yaml --config deploy/prometheus/collector-otlp.yaml

exporters:
  otlp_http:
    endpoint: ${env:OTELCOL_GPU_OTLP_ENDPOINT}
    sending_queue:
      # One at a time, or Prometheus refuses the backlog after an outage as out of order.
      num_consumers: 1

service:
  pipelines:
    metrics/gpu:
      exporters: [prometheus, otlp_http]
    metrics/host:
      exporters: [prometheus, otlp_http]
