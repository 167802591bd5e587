- name: cluster-api-kubeadm-bootstrap
  images: [kubeadm-bootstrap-controller]
  locks: [{name: kubeadm-bootstrap-manager-leader-election-capi}]
  defaults: [{lease: 15s, renew: 10s, retry: 2s}]
  knobs:
    leaseDuration: --leader-elect-lease-duration
    renewDeadline: --leader-elect-renew-deadline
    retryPeriod: --leader-elect-retry-period
    format: Duration
  bootstrapTokenTTL: --bootstrap-token-ttl
  sources:
  - {repository: kubernetes-sigs/cluster-api, refs: [ae7ff047db], paths: [bootstrap/kubeadm/main.go]}
