# For the GPU Operator with cdi.nriPluginEnabled, which has no RuntimeClass.
# The Operator's toolkit.env must name this pod's namespace in NRI_MANAGEMENT_CDI_DEVICE_NAMESPACES.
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
          metadata:
            annotations:
              nvidia.cdi.k8s.io/container.collector: management.nvidia.com/gpu=all
          spec:
            runtimeClassName: null
