- name: cert-manager
  since: 1.8.0
  images: [jetstack/cert-manager-controller, cert-manager-controller]
  versionLabel: true
  locks: [{name: cert-manager-controller, namespace: kube-system, namespaceFrom: [--leader-election-namespace]}]
  election: {enabledBy: [--leader-elect]}
  configFile: [--config]
  defaults: [{lease: 60s, renew: 40s, retry: 15s}]
  knobs: &knobs
    leaseDuration: --leader-election-lease-duration
    renewDeadline: --leader-election-renew-deadline
    retryPeriod: --leader-election-retry-period
    format: Duration
  honorsRecord: {since: 1.12.0}
  charts: &charts
  - name: cert-manager
    values:
      --leader-election-lease-duration: global.leaderElection.leaseDuration
      --leader-election-renew-deadline: global.leaderElection.renewDeadline
      --leader-election-retry-period: global.leaderElection.retryPeriod
  sources:
  - {repository: cert-manager/cert-manager, refs: [v1.8.0..v1.21.1], paths: [cmd/controller/app, cmd/controller/go.mod]}
  - {repository: cert-manager/cert-manager, refs: [v1.21.1], paths: [deploy/charts/cert-manager]}

- name: cert-manager-cainjector
  since: 1.8.0
  images: [jetstack/cert-manager-cainjector, cert-manager-cainjector]
  versionLabel: true
  locks: [{name: cert-manager-cainjector-leader-election, namespace: kube-system, namespaceFrom: [--leader-election-namespace]}]
  election: {enabledBy: [--leader-elect]}
  configFile: [--config]
  defaults: [{lease: 60s, renew: 40s, retry: 15s}]
  knobs: *knobs
  honorsRecord: {since: 1.12.0}
  sideEffects: KubernetesOnly
  # The config file can name a kubeconfig.
  externalWith: [--config]
  charts: *charts
  sources:
  - {repository: cert-manager/cert-manager, refs: [v1.8.0..v1.21.1], paths: [cmd/cainjector/app, cmd/cainjector/go.mod]}
  - {repository: cert-manager/cert-manager, refs: [v1.21.1], paths: [pkg/controller/cainjector]}
  - {repository: cert-manager/cert-manager, refs: [v1.21.1], paths: [deploy/charts/cert-manager]}
