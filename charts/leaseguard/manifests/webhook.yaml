# Generated from config/ by `make generate`. Do not edit.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: leaseguard
  name: leaseguard-certificate
rules:
- apiGroups:
  - admissionregistration.k8s.io
  resources:
  - mutatingwebhookconfigurations
  verbs:
  - list
  - watch
- apiGroups:
  - admissionregistration.k8s.io
  resourceNames:
  - leaseguard
  resources:
  - mutatingwebhookconfigurations
  verbs:
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/name: leaseguard
  name: leaseguard-certificate
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: leaseguard-certificate
subjects:
- kind: ServiceAccount
  name: leaseguard
  namespace: leaseguard-system
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/name: leaseguard
  name: leaseguard-webhook
  namespace: leaseguard-system
spec:
  ports:
  - name: webhook
    port: 443
    targetPort: webhook
  selector:
    app.kubernetes.io/name: leaseguard
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  labels:
    app.kubernetes.io/name: leaseguard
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
  objectSelector:
    matchLabels:
      leaseguard.io/stretched: "true"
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
    scope: Namespaced
  sideEffects: None
  timeoutSeconds: 5
