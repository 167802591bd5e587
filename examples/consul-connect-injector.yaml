# "context deadline exceeded", "leader election lost" and a restart loop. The injector has no timing flags, so it takes
# the bridge. LeaseGuard also says whether the pod, its node or the control plane is at fault.
apiVersion: leaseguard.io/v1alpha1
kind: LeaseGuard
metadata:
  name: consul-connect-injector
  namespace: consul
spec:
  targetRef: {kind: Deployment, name: consul-connect-injector}
  stretch:
    method: Bridge
