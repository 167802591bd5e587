# Repairs every election outside kube-system, and only observes those inside it.
apiVersion: leaseguard.io/v1alpha1
kind: LeaseGuardPolicy
metadata:
  name: default
spec:
  template:
    mode: Enforce
---
apiVersion: leaseguard.io/v1alpha1
kind: LeaseGuardPolicy
metadata:
  name: kube-system
spec:
  priority: 1
  namespaceSelector:
    matchLabels: {kubernetes.io/metadata.name: kube-system}
