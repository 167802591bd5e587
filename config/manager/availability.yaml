apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: leaseguard
  namespace: leaseguard-system
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: leaseguard
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: leaseguard
description: LeaseGuard is scheduled first and evicted last, but displaces no other pod.
value: 1000000000
preemptionPolicy: Never
