apiVersion: v1
kind: ServiceAccount
metadata:
  name: leaseguard
  namespace: leaseguard-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: leaseguard
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: leaseguard}
subjects:
- {kind: ServiceAccount, name: leaseguard, namespace: leaseguard-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: leaseguard
  namespace: leaseguard-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: leaseguard}
subjects:
- {kind: ServiceAccount, name: leaseguard, namespace: leaseguard-system}
