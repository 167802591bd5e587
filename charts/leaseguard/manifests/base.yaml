# Generated from config/ by `make generate`. Do not edit.
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/name: leaseguard
  name: leaseguard
  namespace: leaseguard-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/name: leaseguard
  name: leaseguard
  namespace: leaseguard-system
rules:
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
- apiGroups:
  - coordination.k8s.io
  resourceNames:
  - leaseguard
  resources:
  - leases
  verbs:
  - get
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/name: leaseguard
  name: leaseguard-certificate
  namespace: leaseguard-system
rules:
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resourceNames:
  - leaseguard-tls
  resources:
  - secrets
  verbs:
  - update
---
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
---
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/name: leaseguard
  name: leaseguard
  namespace: leaseguard-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: leaseguard
subjects:
- kind: ServiceAccount
  name: leaseguard
  namespace: leaseguard-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/name: leaseguard
  name: leaseguard-certificate
  namespace: leaseguard-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: leaseguard-certificate
subjects:
- kind: ServiceAccount
  name: leaseguard
  namespace: leaseguard-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/name: leaseguard
  name: leaseguard
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: leaseguard
subjects:
- kind: ServiceAccount
  name: leaseguard
  namespace: leaseguard-system
---
apiVersion: v1
kind: Secret
metadata:
  labels:
    app.kubernetes.io/name: leaseguard
  name: leaseguard-tls
  namespace: leaseguard-system
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/component: metrics
    app.kubernetes.io/name: leaseguard
  name: leaseguard-metrics
  namespace: leaseguard-system
spec:
  ports:
  - name: metrics
    port: 8443
    targetPort: metrics
  selector:
    app.kubernetes.io/name: leaseguard
---
apiVersion: scheduling.k8s.io/v1
description: LeaseGuard is scheduled first and evicted last, but displaces no other
  pod.
kind: PriorityClass
metadata:
  labels:
    app.kubernetes.io/name: leaseguard
  name: leaseguard
preemptionPolicy: Never
value: 1000000000
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    app.kubernetes.io/name: leaseguard
  name: leaseguard
  namespace: leaseguard-system
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: leaseguard
  unhealthyPodEvictionPolicy: AlwaysAllow
