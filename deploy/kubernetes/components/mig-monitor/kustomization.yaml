# Reads a MIG-mode GPU's own memory figures, where the Container Toolkit is not in the GPU Operator's CDI or NRI mode.
# The NVIDIA runtime refuses the variable without SYS_ADMIN.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: DaemonSet, name: otelcol-gpu}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/securityContext/capabilities/add/-, value: SYS_ADMIN}
      - {op: add, path: /spec/template/spec/containers/0/env/-, value: {name: NVIDIA_MIG_MONITOR_DEVICES, value: all}}
