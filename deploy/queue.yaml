# An overlay on config.yaml and otlp.yaml that keeps what the backend has not yet
# taken on disk, across an outage and a restart:
#
#   bin/otelcol-gpu --config deploy/config.yaml --config deploy/otlp.yaml --config deploy/queue.yaml

extensions:
  file_storage:
    directory: ${env:OTELCOL_GPU_QUEUE_DIR:-/var/lib/otelcol-gpu/queue}
    create_directory: true
    directory_permissions: "0700"
    compaction:
      on_rebound: true
      directory: ${env:OTELCOL_GPU_QUEUE_DIR:-/var/lib/otelcol-gpu/queue}

exporters:
  otlp_http:
    sending_queue:
      storage: file_storage
      sizer: bytes
      queue_size: 1073741824
    retry_on_failure:
      max_elapsed_time: 0s

service:
  extensions: [health_check, file_storage]
