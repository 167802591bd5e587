apiVersion: v1
kind: Service
metadata:
  name: leaseguard-metrics
  namespace: leaseguard-system
  labels:
    app.kubernetes.io/component: metrics
spec:
  selector:
    app.kubernetes.io/name: leaseguard
  ports:
  - {name: metrics, port: 8443, targetPort: metrics}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: leaseguard-metrics-reader
rules:
- nonResourceURLs: [/metrics]
  verbs: [get]
