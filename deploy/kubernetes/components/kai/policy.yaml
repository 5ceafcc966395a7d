# KAI keeps a pod's share in annotations and its GPU in labels, and lets the pod's owner change both. They are billed,
# so this refuses that. KAI itself sets the labels before it binds the pod.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: otelcol-gpu-kai-shares
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [pods]}
  variables:
    - {name: new, expression: "object.metadata.?labels.orValue({})"}
    - {name: old, expression: "oldObject.metadata.?labels.orValue({})"}
  validations:
    - expression: >-
        ['gpu-fraction', 'gpu-memory', 'gpu-fraction-container-name'].all(key,
          object.metadata.?annotations[?key] == oldObject.metadata.?annotations[?key])
      message: a pod's share of a GPU is billed and cannot be changed, so make a new pod
      reason: Forbidden
    - expression: >-
        oldObject.spec.?nodeName.orValue('') == '' || [variables.new, variables.old].all(labels, labels.all(key,
          !key.startsWith('runai-gpu-group') || variables.new[?key] == variables.old[?key]))
      message: the GPU group of a pod that has a node is billed and cannot be changed
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: otelcol-gpu-kai-shares
spec:
  policyName: otelcol-gpu-kai-shares
  validationActions: [Deny]
