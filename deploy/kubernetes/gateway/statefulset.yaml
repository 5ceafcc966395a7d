apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: otelcol-gpu-gateway
  labels:
    app.kubernetes.io/name: otelcol-gpu-gateway
spec:
  replicas: 3
  podManagementPolicy: Parallel
  serviceName: otelcol-gpu-gateway
  selector:
    matchLabels:
      app.kubernetes.io/name: otelcol-gpu-gateway
  template:
    metadata:
      labels:
        app.kubernetes.io/name: otelcol-gpu-gateway
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8888"
    spec:
      serviceAccountName: otelcol-gpu-gateway
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: otelcol-gpu-gateway
      containers:
        - name: collector
          image: otel/opentelemetry-collector-contrib:0.165.0
          args:
            - --config=/conf/gateway.yaml
          env:
            # Replace this with your backend's OTLP/HTTP address.
            - {name: BACKEND_OTLP_ENDPOINT, value: "https://backend.example:4318"}
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
            - {name: GOMEMLIMIT, value: 1200MiB}
          ports:
            - {name: otlp-http, containerPort: 4318}
            - {name: health, containerPort: 13133}
            - {name: telemetry, containerPort: 8888}
          # Opening a full queue can be slow.
          startupProbe:
            httpGet: {path: /, port: health}
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /, port: health}
            periodSeconds: 20
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /, port: health}
            timeoutSeconds: 5
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {cpu: "4", memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: config, mountPath: /conf, readOnly: true}
            - {name: queue, mountPath: /var/lib/otelcol}
      volumes:
        - {name: config, configMap: {name: otelcol-gpu-gateway}}
  volumeClaimTemplates:
    - metadata:
        name: queue
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 40Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: otelcol-gpu-gateway
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: otelcol-gpu-gateway
