# An overlay on the image's config.yaml, for a pod.

receivers:
  nvidia_gpu:
    root_path: /host
    # The runtime gives the next container the new driver's library.
    exit_on_driver_upgrade: true

processors:
  # Keep this below the container's memory limit.
  memory_limiter:
    limit_mib: 200
    spike_limit_mib: 40

# The brackets are for IPv6, and do no harm to IPv4.
exporters:
  prometheus:
    endpoint: "[${env:POD_IP}]:${env:OTELCOL_GPU_PROMETHEUS_PORT:-9464}"

extensions:
  health_check:
    endpoint: "[${env:POD_IP}]:${env:OTELCOL_GPU_HEALTH_PORT:-13133}"

service:
  telemetry:
    metrics:
      readers:
        - pull:
            exporter:
              prometheus:
                host: ${env:POD_IP}
                port: ${env:OTELCOL_GPU_TELEMETRY_PORT:-8888}
