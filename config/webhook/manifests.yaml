---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: leaseguard
webhooks:
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: leaseguard-webhook
      namespace: leaseguard-system
      path: /stretch-pod
  failurePolicy: Ignore
  name: stretch.leaseguard.io
  reinvocationPolicy: IfNeeded
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - v1
    operations:
    - CREATE
    resources:
    - pods
  sideEffects: None
  timeoutSeconds: 5
