# The written part of the ClusterServiceVersion. The rest comes from config/default, the CRD and the examples.
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  annotations:
    capabilities: Seamless Upgrades
    categories: Monitoring
    description: Keeps Kubernetes controllers leading.
    operatorframework.io/suggested-namespace: leaseguard-system
    features.operators.openshift.io/disconnected: "true"
    features.operators.openshift.io/fips-compliant: "false"
    features.operators.openshift.io/proxy-aware: "false"
    features.operators.openshift.io/tls-profiles: "false"
    features.operators.openshift.io/token-auth-aws: "false"
    features.operators.openshift.io/token-auth-azure: "false"
    features.operators.openshift.io/token-auth-gcp: "false"
  labels:
    operatorframework.io/arch.amd64: supported
    operatorframework.io/arch.arm64: supported
    operatorframework.io/os.linux: supported
spec:
  displayName: LeaseGuard
  description: |
    LeaseGuard watches the leader election of controllers whose code you cannot change.

    - It deletes a leader-for-life lock, or releases a Lease, once the holder is proven dead.
    - It lengthens the renew deadline of a controller that keeps losing leadership to API timeouts.
    - It says why an election fails, with a fix that can be pasted.

    One LeaseGuardPolicy finds every controller and keeps a LeaseGuard for it. Without proof that an action is safe, it only reports.
  keywords: [leader election, lease, high availability, controllers]
  provider:
    name: LeaseGuard
  maturity: alpha
  # The first release with a sleep hook. The bridge's native sidecar needs 1.29.
  minKubeVersion: 1.30.0
  installModes:
  - {type: OwnNamespace, supported: false}
  - {type: SingleNamespace, supported: false}
  - {type: MultiNamespace, supported: false}
  - {type: AllNamespaces, supported: true}
