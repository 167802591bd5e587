- name: argo-rollouts
  since: 1.2.0
  images: [argoproj/argo-rollouts, argo-rollouts]
  locks:
  - {name: argo-rollouts-controller-lock, namespaceFrom: [POD_NAMESPACE], before: 1.10.0-0}
  - {name: argo-rollouts-controller-lock, namespaceFrom: [POD_NAMESPACE], suffixFrom: [--instance-id], since: 1.10.0-0}
  election: {enabledBy: [--leader-elect]}
  defaults: [{lease: 15s, renew: 10s, retry: 2s}]
  knobs:
    leaseDuration: --leader-election-lease-duration
    renewDeadline: --leader-election-renew-deadline
    retryPeriod: --leader-election-retry-period
    format: Duration
  entrypointOnly: true
  honorsRecord: {since: 1.7.0}
  neverReleases: {since: 1.4.0, before: 1.12.0-0}
  charts: [{name: argo-rollouts, list: controller.extraArgs}]
  sources:
  - repository: argoproj/argo-rollouts
    refs: [v1.2.0..v1.11.0]
    paths: [controller/controller.go, cmd/rollouts-controller/main.go, Dockerfile, manifests/base, go.mod]
  - {repository: argoproj/argo-helm, refs: [af0a9310], paths: [charts/argo-rollouts]}

- name: argo-workflows
  since: 3.0.3
  images: [argoproj/workflow-controller]
  locks: [{name: workflow-controller, namespaceFrom: [--namespace, -n]}]
  election: {disabledBy: [LEADER_ELECTION_DISABLE]}
  defaults: [{lease: 15s, renew: 10s, retry: 5s}]
  knobs:
    leaseDuration: LEADER_ELECTION_LEASE_DURATION
    renewDeadline: LEADER_ELECTION_RENEW_DEADLINE
    retryPeriod: LEADER_ELECTION_RETRY_PERIOD
    format: Duration
  honorsRecord: {since: 3.6.0}
  neverReleases: {since: 3.3.0, before: 4.2.0-0}
  charts: [{name: argo-workflows, list: controller.extraEnv}]
  sources:
  - {repository: argoproj/argo-workflows, refs: [v3.0.3..v4.1.2], paths: [cmd/workflow-controller/main.go, go.mod]}
  - {repository: argoproj/argo-helm, refs: [af0a9310], paths: [charts/argo-workflows]}

- name: argocd-applicationset-controller
  since: 2.6.0
  images: [argoproj/argocd]
  runs: argocd-applicationset-controller
  # Its manifest takes the switch from a key that its ConfigMap lacks by default.
  locks:
  - {name: 58ac56fa.applicationsets.argoproj.io, ifHeld: true}
  - {kind: ConfigMap, name: 58ac56fa.applicationsets.argoproj.io, ifHeld: true, before: 2.10.0-0}
  election: {enabledBy: [--enable-leader-election, ARGOCD_APPLICATIONSET_CONTROLLER_ENABLE_LEADER_ELECTION], offByDefault: true}
  defaults: [{lease: 15s, renew: 10s, retry: 2s}]
  honorsRecord: {since: 2.12.0}
  neverReleases: {before: 3.7.0-0}
  sources:
  - repository: argoproj/argo-cd
    refs: [v2.6.0..v3.6.7]
    paths: [cmd/argocd-applicationset-controller, manifests/base/applicationset-controller, go.mod]
