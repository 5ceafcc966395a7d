apiVersion: v1
kind: Namespace
metadata:
  name: otelcol-gpu
  labels:
    # The only Pod Security level that admits host PID and host paths.
    pod-security.kubernetes.io/enforce: privileged
