# Serves dcgm-exporter's metrics on port 9400, in place of the default config. For agent: it sends nothing to a gateway.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configMapGenerator:
  - name: otelcol-gpu
    namespace: otelcol-gpu
    behavior: replace
    files: [dcgm-node.yaml]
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
              prometheus.io/port: "9400"
          spec:
            containers:
              - name: collector
                args:
                  - --config=/etc/otelcol-gpu/dcgm-compat.yaml
                  - --config=/conf/dcgm-node.yaml
  - target: {kind: DaemonSet, name: otelcol-gpu}
    patch: |
      - op: replace
        path: /spec/template/spec/containers/0/ports
        value:
          - {name: metrics, containerPort: 9400}
          - {name: health, containerPort: 13133}
