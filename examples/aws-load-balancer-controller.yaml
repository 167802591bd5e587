# "leases.coordination.k8s.io ... is forbidden" for ever, in a Running pod. LeaseGuard names the missing verbs and
# prints the Role to apply. It stays quiet about the one "leader election lost" of an ordinary handover.
apiVersion: leaseguard.io/v1alpha1
kind: LeaseGuard
metadata:
  name: aws-load-balancer-controller
  namespace: kube-system
spec:
  targetRef: {kind: Deployment, name: aws-load-balancer-controller}
