# For nodes that never use MIG: does without SYS_ADMIN.
# Not where the Container Toolkit has accept-nvidia-visible-devices-envvar-when-unprivileged=false. It then ignores
# NVIDIA_VISIBLE_DEVICES in a container without SYS_ADMIN, and the driver's state is no_library.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - patch: |
      apiVersion: apps/v1
      kind: DaemonSet
      metadata:
        name: otelcol-gpu
        namespace: otelcol-gpu
      spec:
        template:
          spec:
            containers:
              - name: collector
                env:
                  - {name: NVIDIA_MIG_MONITOR_DEVICES, $patch: delete}
                securityContext:
                  capabilities:
                    add: [SYS_PTRACE, DAC_READ_SEARCH]
