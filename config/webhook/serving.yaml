apiVersion: v1
kind: Service
metadata:
  name: leaseguard-webhook
  namespace: leaseguard-system
spec:
  selector:
    app.kubernetes.io/name: leaseguard
  ports:
  - {name: webhook, port: 443, targetPort: webhook}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: leaseguard-certificate
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: leaseguard-certificate}
subjects:
- {kind: ServiceAccount, name: leaseguard, namespace: leaseguard-system}
