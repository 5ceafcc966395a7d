# Reads executable paths, and the limits that a process has only in its environment.
# This also lets the pod read the memory of every process on the node, and every file through /proc/1/root.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: DaemonSet, name: otelcol-gpu}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/securityContext/capabilities/add/-, value: SYS_PTRACE}
      - {op: add, path: /spec/template/spec/containers/0/securityContext/capabilities/add/-, value: DAC_READ_SEARCH}
      # The runtime's profile allows these reads only of containers that have the same profile.
      - {op: add, path: /spec/template/spec/containers/0/securityContext/appArmorProfile, value: {type: Unconfined}}
