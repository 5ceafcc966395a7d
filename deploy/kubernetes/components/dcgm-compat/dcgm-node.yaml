# An overlay on the image's dcgm-compat.yaml, for a pod.

receivers:
  nvidia_gpu:
    root_path: /host
    # The runtime gives the next container the new driver's library.
    exit_on_driver_upgrade: true

# The brackets are for IPv6, and do no harm to IPv4.
exporters:
  prometheus/dcgm:
    endpoint: "[${env:POD_IP}]:${env:OTELCOL_GPU_PROMETHEUS_PORT:-9400}"

extensions:
  health_check:
    endpoint: "[${env:POD_IP}]:${env:OTELCOL_GPU_HEALTH_PORT:-13133}"

service:
  extensions: [health_check]
