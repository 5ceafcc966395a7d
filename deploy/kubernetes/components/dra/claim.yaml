# Every GPU of the node. Admin access takes none of them from other pods.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: otelcol-gpu
  namespace: otelcol-gpu
spec:
  spec:
    devices:
      requests:
        - name: gpus
          exactly:
            deviceClassName: gpu.nvidia.com
            allocationMode: All
            adminAccess: true
