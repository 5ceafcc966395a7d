# Sets each GPU node's condition GPUUnhealthy from the Collector's verdicts. See docs/schedulers.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rights.yaml
  - daemonset.yaml
images:
  - name: otelcol-gpu
    newTag: 0.2.0
