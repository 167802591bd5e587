# "could not find a JWS signature": a node joins more slowly than its bootstrap token lives. LeaseGuard sees Machines
# miss that deadline and doubles --bootstrap-token-ttl, up to this ceiling.
apiVersion: leaseguard.io/v1alpha1
kind: LeaseGuard
metadata:
  name: capi-kubeadm-bootstrap
  namespace: capi-kubeadm-bootstrap-system
spec:
  targetRef: {kind: Deployment, name: capi-kubeadm-bootstrap-controller-manager}
  stretch:
    maxBootstrapTokenTTL: 1h
