# For the GPU Operator's DRA stack, which has no RuntimeClass and no label for other GPU clients. Needs Kubernetes 1.34.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - claim.yaml
patches:
  - patch: |
      apiVersion: v1
      kind: Namespace
      metadata:
        name: otelcol-gpu
        labels:
          resource.kubernetes.io/admin-access: "true"
  - patch: |
      apiVersion: apps/v1
      kind: DaemonSet
      metadata:
        name: otelcol-gpu
        namespace: otelcol-gpu
      spec:
        template:
          spec:
            runtimeClassName: null
            # The pod leaves and returns with the Operator's dcgm-exporter.
            nodeSelector:
              nvidia.com/gpu.deploy.client: null
              nvidia.com/gpu.deploy.dcgm-exporter-dra: "true"
            resourceClaims:
              - {name: gpus, resourceClaimTemplateName: otelcol-gpu}
            containers:
              - name: collector
                resources:
                  claims: [{name: gpus}]
