# The agents send OTLP to gateways, which queue it on disk for the backend. See docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: otelcol-gpu
resources:
  - ../agent
  - statefulset.yaml
  - network.yaml
  - rights.yaml
configMapGenerator:
  - name: otelcol-gpu
    behavior: merge
    files: [forward.yaml]
  - name: otelcol-gpu-gateway
    files: [gateway.yaml]
patches:
  - target: {kind: DaemonSet, name: otelcol-gpu}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --config=/etc/otelcol-gpu/otlp.yaml}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --config=/conf/forward.yaml}
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: {name: OTELCOL_GPU_OTLP_ENDPOINT, value: "http://otelcol-gpu-gateway:4318"}
      # Scraped as well as sent, every GPU would count twice. Only the Collector's own metrics are left to scrape.
      - {op: replace, path: /spec/template/metadata/annotations/prometheus.io~1port, value: "8888"}
