# For a GPU Operator before 26.7, which has no label for other GPU clients: leave and return with dcgm-exporter.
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
            nodeSelector:
              nvidia.com/gpu.deploy.client: null
              nvidia.com/gpu.deploy.dcgm-exporter: "true"
