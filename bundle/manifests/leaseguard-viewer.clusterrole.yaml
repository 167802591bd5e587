# Generated from config/ by `make generate`. Do not edit.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: leaseguard
    rbac.authorization.k8s.io/aggregate-to-view: "true"
  name: leaseguard-viewer
rules:
- apiGroups:
  - leaseguard.io
  resources:
  - leaseguards
  - leaseguardpolicies
  verbs:
  - get
  - list
  - watch
