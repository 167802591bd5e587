# Generated from config/ by `make generate`. Do not edit.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: leaseguard
  name: leaseguard-metrics-reader
rules:
- nonResourceURLs:
  - /metrics
  verbs:
  - get
