apiVersion: v1
kind: Namespace
metadata:
  name: leaseguard-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
