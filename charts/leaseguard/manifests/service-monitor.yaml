# Generated from config/ by `make generate`. Do not edit.
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/name: leaseguard
  name: leaseguard-scraper
  namespace: leaseguard-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/name: leaseguard
  name: leaseguard-scraper
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: leaseguard-metrics-reader
subjects:
- kind: ServiceAccount
  name: leaseguard-scraper
  namespace: leaseguard-system
---
apiVersion: v1
kind: Secret
metadata:
  annotations:
    kubernetes.io/service-account.name: leaseguard-scraper
  labels:
    app.kubernetes.io/name: leaseguard
  name: leaseguard-scraper
  namespace: leaseguard-system
type: kubernetes.io/service-account-token
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  labels:
    app.kubernetes.io/name: leaseguard
  name: leaseguard
  namespace: leaseguard-system
spec:
  endpoints:
  - authorization:
      credentials:
        key: token
        name: leaseguard-scraper
    interval: 15s
    port: metrics
    scheme: https
    tlsConfig:
      ca:
        secret:
          key: ca.crt
          name: leaseguard-tls
      serverName: leaseguard-metrics.leaseguard-system.svc
  selector:
    matchLabels:
      app.kubernetes.io/component: metrics
      app.kubernetes.io/name: leaseguard
