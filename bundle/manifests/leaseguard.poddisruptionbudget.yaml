# Generated from config/ by `make generate`. Do not edit.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    app.kubernetes.io/name: leaseguard
  name: leaseguard
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: leaseguard
  unhealthyPodEvictionPolicy: AlwaysAllow
