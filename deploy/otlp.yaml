# An overlay on config.yaml that also sends every metric and event over OTLP/HTTP:
#
#   OTELCOL_GPU_OTLP_ENDPOINT=https://backend.example:4318 \
#     bin/otelcol-gpu --config deploy/config.yaml --config deploy/otlp.yaml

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
    logs/gpu:
      receivers: [nvidia_gpu]
      processors: [memory_limiter]
      exporters: [otlp_http]
