# LeaseGuard fills this in, and rotates it.
apiVersion: v1
kind: Secret
metadata:
  name: leaseguard-tls
  namespace: leaseguard-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: leaseguard-certificate
  namespace: leaseguard-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: leaseguard-certificate}
subjects:
- {kind: ServiceAccount, name: leaseguard, namespace: leaseguard-system}
