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
      # In memory a batch takes several times these bytes. A queue that grew to memory_limiter's limit would stop
      # the local endpoint too.
      sizer: bytes
      queue_size: 33554432
    retry_on_failure:
      max_elapsed_time: 0s

service:
  pipelines:
    metrics/gpu:
      exporters: [prometheus, otlp_http]
    metrics/host:
      exporters: [prometheus, otlp_http]
