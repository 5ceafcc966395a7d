# Reads flex:ai's shares and quotas. It is no default, because the folder cannot be made on a node whose /etc is read-only.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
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
                  - {name: flexai, mountPath: /host/etc/xpu, readOnly: true}
            volumes:
              - {name: flexai, hostPath: {path: /etc/xpu, type: DirectoryOrCreate}}
