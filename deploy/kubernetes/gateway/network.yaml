apiVersion: v1
kind: Service
metadata:
  name: otelcol-gpu-gateway
spec:
  selector:
    app.kubernetes.io/name: otelcol-gpu-gateway
  # A node's batches stay in order only within one gateway's queue.
  sessionAffinity: ClientIP
  ports:
    - {name: otlp-http, port: 4318, targetPort: otlp-http}
---
# The gateway asks for no credentials, so only the agents may send to it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: otelcol-gpu-gateway
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: otelcol-gpu-gateway
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: otelcol-gpu
      ports:
        - port: otlp-http
    - ports:
        - port: telemetry
