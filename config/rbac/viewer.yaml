# Only reading is aggregated: a guard makes LeaseGuard act, so writing one is an administrator's right.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: leaseguard-viewer
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
- apiGroups: [leaseguard.io]
  resources: [leaseguards, leaseguardpolicies]
  verbs: [get, list, watch]
