- name: flux-kustomize-controller
  since: 1.0.0
  images: [fluxcd/kustomize-controller]
  locks: [{name: kustomize-controller-leader-election, renamedBy: [--watch-label-selector]}]
  leasePrefix: kustomize-controller-leader-election-
  election: {enabledBy: [--enable-leader-election], offByDefault: true}
  defaults: [{lease: 35s, renew: 30s, retry: 5s}]
  knobs: &knobs
    leaseDuration: --leader-election-lease-duration
    renewDeadline: --leader-election-renew-deadline
    retryPeriod: --leader-election-retry-period
    format: Duration
  honorsRecord: {since: 1.0.0}
  sources:
  - {repository: fluxcd/kustomize-controller, refs: [v1.0.0..v1.9.4], paths: [main.go, go.mod]}
  - {repository: fluxcd/pkg, refs: [e2cfd1a2d], paths: [runtime/leaderelection]}

- name: flux-helm-controller
  since: 0.34.0
  images: [fluxcd/helm-controller]
  locks: [{name: helm-controller-leader-election, renamedBy: [--watch-label-selector]}]
  leasePrefix: helm-controller-leader-election-
  election: {enabledBy: [--enable-leader-election], offByDefault: true}
  defaults: [{lease: 35s, renew: 30s, retry: 5s}]
  knobs: *knobs
  honorsRecord: {since: 0.34.0}
  sources:
  - {repository: fluxcd/helm-controller, refs: [v0.34.0..v1.6.3], paths: [main.go, go.mod]}
  - {repository: fluxcd/pkg, refs: [e2cfd1a2d], paths: [runtime/leaderelection]}

- name: flux-source-controller
  since: 1.0.0
  images: [fluxcd/source-controller]
  locks: [{name: source-controller-leader-election, renamedBy: [--watch-label-selector]}]
  leasePrefix: source-controller-leader-election-
  election: {enabledBy: [--enable-leader-election], offByDefault: true}
  defaults: [{lease: 35s, renew: 30s, retry: 5s}]
  knobs: *knobs
  honorsRecord: {since: 1.0.0}
  sources:
  - {repository: fluxcd/source-controller, refs: [v1.0.0..v1.9.1], paths: [main.go, go.mod]}
  - {repository: fluxcd/pkg, refs: [e2cfd1a2d], paths: [runtime/leaderelection]}

- name: flux-notification-controller
  since: 1.0.0
  images: [fluxcd/notification-controller]
  locks: [{name: notification-controller-leader-election}]
  election: {enabledBy: [--enable-leader-election], offByDefault: true}
  defaults: [{lease: 35s, renew: 30s, retry: 5s}]
  knobs: *knobs
  honorsRecord: {since: 1.0.0}
  sources:
  - {repository: fluxcd/notification-controller, refs: [v1.0.0..v1.9.3], paths: [main.go, go.mod]}
  - {repository: fluxcd/pkg, refs: [e2cfd1a2d], paths: [runtime/leaderelection]}
