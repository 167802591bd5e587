- name: cluster-api
  since: 1.0.0
  images: [cluster-api/cluster-api-controller, cluster-api-controller]
  locks: [{name: controller-leader-election-capi}]
  election: &election {enabledBy: [--leader-elect], offByDefault: true}
  defaults: [{lease: 15s, renew: 10s, retry: 2s}]
  knobs: &knobs
    leaseDuration: --leader-elect-lease-duration
    renewDeadline: --leader-elect-renew-deadline
    retryPeriod: --leader-elect-retry-period
    format: Duration
  honorsRecord: &honors {since: 1.5.0}
  neverReleases: &keeps {before: 1.15.0-0}
  sources:
  - {repository: kubernetes-sigs/cluster-api, refs: [v1.0.0..v1.14.0], paths: [main.go, core/main.go, go.mod]}

- name: cluster-api-kubeadm-bootstrap
  since: 1.0.0
  images: [cluster-api/kubeadm-bootstrap-controller, kubeadm-bootstrap-controller]
  locks: [{name: kubeadm-bootstrap-manager-leader-election-capi}]
  election: *election
  defaults: [{lease: 15s, renew: 10s, retry: 2s}]
  knobs: *knobs
  honorsRecord: *honors
  neverReleases: *keeps
  bootstrapTokenTTL: --bootstrap-token-ttl
  # Older releases refresh a token only until the Machine's infrastructure is ready.
  refreshesTokens: {since: 1.1.5}
  sources:
  - repository: kubernetes-sigs/cluster-api
    refs: [v1.0.0..v1.14.0]
    paths: [bootstrap/kubeadm/main.go, bootstrap/kubeadm/internal/controllers/kubeadmconfig_controller.go, go.mod]

- name: cluster-api-kubeadm-control-plane
  since: 1.0.0
  images: [cluster-api/kubeadm-control-plane-controller, kubeadm-control-plane-controller]
  locks: [{name: kubeadm-control-plane-manager-leader-election-capi}]
  election: *election
  defaults: [{lease: 60s, renew: 40s, retry: 5s}]
  knobs: *knobs
  honorsRecord: *honors
  neverReleases: *keeps
  sources:
  - {repository: kubernetes-sigs/cluster-api, refs: [v1.0.0..v1.14.0], paths: [controlplane/kubeadm/main.go, go.mod]}
