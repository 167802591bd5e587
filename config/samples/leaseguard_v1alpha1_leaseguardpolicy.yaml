apiVersion: leaseguard.io/v1alpha1
kind: LeaseGuardPolicy
metadata:
  name: default
spec:
  template:
    mode: Observe
