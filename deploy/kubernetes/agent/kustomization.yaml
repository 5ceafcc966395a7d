# One Collector on each GPU node, for Prometheus to scrape. See docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: otelcol-gpu
resources:
  - namespace.yaml
  - daemonset.yaml
configMapGenerator:
  - name: otelcol-gpu
    files: [node.yaml]
images:
  - name: otelcol-gpu
    newTag: 0.2.0
