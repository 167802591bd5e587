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
  neverReleases: &keeps {before: 1.16.0-0}
  sources:
  - {repository: kubernetes-sigs/cluster-api, refs: [v1.0.0..v1.15.1], paths: [main.go, core/main.go, go.mod]}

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
    refs: [v1.0.0..v1.15.1]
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
  - {repository: kubernetes-sigs/cluster-api, refs: [v1.0.0..v1.15.1], paths: [controlplane/kubeadm/main.go, go.mod]}

- name: cluster-api-aws
  since: 1.2.0
  images: [cluster-api-aws/cluster-api-aws-controller, cluster-api-aws-controller]
  locks: [{name: controller-leader-elect-capa, namespaceFrom: [--leader-elect-namespace]}]
  election: *election
  defaults: [{lease: 15s, renew: 10s, retry: 2s}]
  knobs: {<<: *knobs, since: 2.5.0}
  honorsRecord: {since: 2.3.0}
  neverReleases: {before: 2.14.0-0}
  fixes: [{before: 2.5.0, text: cluster-api-provider-aws 2.5.0 has flags for the lease duration and the renew deadline.}]
  sources:
  - {repository: kubernetes-sigs/cluster-api-provider-aws, refs: [v1.2.0..v2.13.1], paths: [main.go, config/manager, go.mod]}

- name: cluster-api-azure
  since: 1.11.0
  images: [cluster-api-azure/cluster-api-azure-controller, cluster-api-azure-controller]
  locks: [{name: controller-leader-election-capz, namespaceFrom: [--leader-election-namespace]}]
  election: *election
  defaults: [{lease: 15s, renew: 10s, retry: 2s}]
  knobs: *knobs
  honorsRecord: {since: 1.11.0}
  neverReleases: {before: 1.30.0-0}
  sources:
  - {repository: kubernetes-sigs/cluster-api-provider-azure, refs: [v1.11.0..v1.29.0], paths: [main.go, config/manager, go.mod]}

- name: cluster-api-vsphere
  since: 1.8.0
  images: [cluster-api-vsphere/cluster-api-vsphere-controller, cluster-api-vsphere-controller]
  locks: [{name: capv-controller-manager-runtime, nameFrom: [--leader-election-id]}]
  election: {enabledBy: [--leader-elect]}
  defaults: [{lease: 15s, renew: 10s, retry: 2s}]
  knobs: *knobs
  honorsRecord: {since: 1.8.0}
  neverReleases: {before: 1.19.0-0}
  sources:
  - {repository: kubernetes-sigs/cluster-api-provider-vsphere, refs: [v1.8.0..v1.18.0], paths: [main.go, pkg/manager, config/manager, go.mod]}
