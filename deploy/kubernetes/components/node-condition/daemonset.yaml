# A pod of its own keeps the token from the Collector, which runs as root with host PID. It needs no GPU and no NVIDIA
# runtime, so it also starts on a node whose driver is down.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: otelcol-gpu-node-condition
  namespace: otelcol-gpu
  labels:
    app.kubernetes.io/name: otelcol-gpu-node-condition
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: otelcol-gpu-node-condition
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        app.kubernetes.io/name: otelcol-gpu-node-condition
    spec:
      # The Collector's label in each of the GPU Operator's modes. Any value will do: this pod need not leave for an upgrade.
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions: [{key: nvidia.com/gpu.deploy.client, operator: Exists}]
              - matchExpressions: [{key: nvidia.com/gpu.deploy.dcgm-exporter, operator: Exists}]
              - matchExpressions: [{key: nvidia.com/gpu.deploy.dcgm-exporter-dra, operator: Exists}]
      # It must stay on a node that is tainted for its condition, or nothing would lift that.
      tolerations:
        - operator: Exists
      priorityClassName: system-node-critical
      serviceAccountName: otelcol-gpu-node-condition
      enableServiceLinks: false
      containers:
        - name: gpuwatch
          image: otelcol-gpu
          command: [/usr/bin/gpuwatch, node-condition, $(NODE_NAME), --state-directory=/var/lib/otelcol-gpu]
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            # The image asks for every GPU, which matters where NVIDIA's runtime is the default.
            - {name: NVIDIA_VISIBLE_DEVICES, value: void}
          resources:
            requests: {cpu: 5m, memory: 24Mi}
            limits: {cpu: 200m, memory: 64Mi}
          securityContext:
            # Every user can read the verdicts.
            runAsNonRoot: true
            runAsUser: 65534
            runAsGroup: 65534
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: state, mountPath: /var/lib/otelcol-gpu, readOnly: true}
      volumes:
        - {name: state, hostPath: {path: /var/lib/otelcol-gpu, type: DirectoryOrCreate}}
