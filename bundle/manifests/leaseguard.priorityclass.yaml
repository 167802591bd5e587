# Generated from config/ by `make generate`. Do not edit.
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
