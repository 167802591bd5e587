apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: leaseguard
  namespace: leaseguard-system
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: leaseguard
      app.kubernetes.io/component: metrics
  endpoints:
  - port: metrics
    # A longer interval can miss a minute without a leader.
    interval: 15s
    scheme: https
    authorization:
      credentials: {name: leaseguard-scraper, key: token}
    tlsConfig:
      serverName: leaseguard-metrics.leaseguard-system.svc
      ca:
        secret: {name: leaseguard-tls, key: ca.crt}
---
# An identity that can only read metrics, so that Prometheus need not present its own.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: leaseguard-scraper
  namespace: leaseguard-system
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: leaseguard-scraper
  namespace: leaseguard-system
  annotations:
    kubernetes.io/service-account.name: leaseguard-scraper
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: leaseguard-scraper
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: leaseguard-metrics-reader}
subjects:
- {kind: ServiceAccount, name: leaseguard-scraper, namespace: leaseguard-system}
