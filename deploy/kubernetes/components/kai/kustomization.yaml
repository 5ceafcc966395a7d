# Reads the shares of the KAI scheduler from the kubelet's Pods API, which is on from Kubernetes 1.37. See docs/sharing.md.
# This also lets the pod read the whole spec of every pod on the node, with any secret that is written into one.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - policy.yaml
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
            containers:
              - name: collector
                volumeMounts:
                  - {name: pods-api, mountPath: /host/var/lib/kubelet/pods-api, readOnly: true}
            volumes:
              - {name: pods-api, hostPath: {path: /var/lib/kubelet/pods-api, type: DirectoryOrCreate}}
