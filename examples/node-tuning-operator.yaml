# Up to OpenShift 4.6, a leader-for-life ConfigMap can outlive its pod. The successor waits for ever, and a cluster
# upgrade fails. LeaseGuard deletes the lock once its holder is proven dead.
apiVersion: leaseguard.io/v1alpha1
kind: LeaseGuard
metadata:
  name: node-tuning-operator
  namespace: openshift-cluster-node-tuning-operator
spec:
  targetRef: {kind: Deployment, name: cluster-node-tuning-operator}
  stretch:
    # The Cluster Version Operator owns this Deployment.
    method: None
