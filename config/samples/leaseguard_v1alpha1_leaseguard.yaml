apiVersion: leaseguard.io/v1alpha1
kind: LeaseGuard
metadata:
  name: capi-bootstrap
  namespace: capi-kubeadm-bootstrap-system
spec:
  targetRef: {kind: Deployment, name: capi-kubeadm-bootstrap-controller-manager}
  locks:
  - kind: Lease
    name: kubeadm-bootstrap-manager-leader-election-capi
