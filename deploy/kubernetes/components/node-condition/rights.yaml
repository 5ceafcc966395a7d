apiVersion: v1
kind: ServiceAccount
metadata:
  name: otelcol-gpu-node-condition
  namespace: otelcol-gpu
---
# RBAC cannot say "its own node" or "one condition". The policy below does.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: otelcol-gpu-node-condition
rules:
  - {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: otelcol-gpu-node-condition
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: otelcol-gpu-node-condition}
subjects:
  - {kind: ServiceAccount, name: otelcol-gpu-node-condition, namespace: otelcol-gpu}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: otelcol-gpu-node-condition
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [nodes/status]}
  matchConditions:
    # kustomize does not rewrite this text, so it must still match with another namespace or a prefix to the name.
    - name: our-service-account
      expression: request.userInfo.username.matches('^system:serviceaccount:[^:]+:.*otelcol-gpu-node-condition')
  variables:
    - name: tokenNode
      expression: request.userInfo.?extra[?'authentication.kubernetes.io/node-name'][?0].orValue('')
    - {name: new, expression: dyn(object)}
    - {name: old, expression: dyn(oldObject)}
  validations:
    - expression: variables.tokenNode == object.metadata.name
      message: this token may change only the node that its pod runs on
      reason: Forbidden
    # A patch of the status can change labels, annotations, owners and finalizers too. The server keeps the spec as it was.
    - expression: >-
        [variables.new.metadata, variables.old.metadata].all(fields, fields.all(key,
          key == 'managedFields' || variables.new.metadata[?key] == variables.old.metadata[?key]))
      message: this token may not change the node's labels, annotations or other metadata
      reason: Forbidden
    - expression: >-
        [variables.new.status, variables.old.status].all(fields, fields.all(key,
          key == 'conditions' || variables.new.status[?key] == variables.old.status[?key])) &&
        variables.new.status.?conditions.orValue([]).filter(c, c.type != 'GPUUnhealthy') ==
        variables.old.status.?conditions.orValue([]).filter(c, c.type != 'GPUUnhealthy')
      message: this token may change nothing in the node's status but the condition GPUUnhealthy
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: otelcol-gpu-node-condition
spec:
  policyName: otelcol-gpu-node-condition
  validationActions: [Deny]
