# The gateway follows the labels of pods and namespaces. See docs/teams.md.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: otelcol-gpu-gateway
  namespace: otelcol-gpu
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: otelcol-gpu-gateway
rules:
  - {apiGroups: [""], resources: [pods, namespaces], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: otelcol-gpu-gateway
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: otelcol-gpu-gateway}
subjects:
  - {kind: ServiceAccount, name: otelcol-gpu-gateway, namespace: otelcol-gpu}
