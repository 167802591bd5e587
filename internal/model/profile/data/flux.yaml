- name: flux-kustomize-controller
  since: 1.0.0
  images: [fluxcd/kustomize-controller]
  locks: [{name: kustomize-controller-leader-election, renamedBy: [--watch-label-selector]}]
  family: {pattern: kustomize-controller-leader-election-*}
  election: {enabledBy: [--enable-leader-election], offByDefault: true}
  defaults: [{lease: 35s, renew: 30s, retry: 5s}]
  knobs: &knobs
    leaseDuration: --leader-election-lease-duration
    renewDeadline: --leader-election-renew-deadline
    retryPeriod: --leader-election-retry-period
    format: Duration
  honorsRecord: {since: 1.0.0}
  charts: [{name: flux2, list: kustomizeController.container.additionalArgs}]
  sources:
  - {repository: fluxcd/kustomize-controller, refs: [v1.0.0..v1.9.4], paths: [main.go, go.mod]}
  - {repository: fluxcd/pkg, refs: [e2cfd1a2d], paths: [runtime/leaderelection]}
  - {repository: fluxcd-community/helm-charts, refs: [82a385b], paths: [charts/flux2]}

- name: flux-helm-controller
  since: 0.34.0
  images: [fluxcd/helm-controller]
  locks: [{name: helm-controller-leader-election, renamedBy: [--watch-label-selector]}]
  family: {pattern: helm-controller-leader-election-*}
  election: {enabledBy: [--enable-leader-election], offByDefault: true}
  defaults: [{lease: 35s, renew: 30s, retry: 5s}]
  knobs: *knobs
  honorsRecord: {since: 0.34.0}
  charts: [{name: flux2, list: helmController.container.additionalArgs}]
  sources:
  - {repository: fluxcd/helm-controller, refs: [v0.34.0..v1.6.3], paths: [main.go, go.mod]}
  - {repository: fluxcd/pkg, refs: [e2cfd1a2d], paths: [runtime/leaderelection]}
  - {repository: fluxcd-community/helm-charts, refs: [82a385b], paths: [charts/flux2]}

- name: flux-source-controller
  since: 1.0.0
  images: [fluxcd/source-controller]
  locks: [{name: source-controller-leader-election, renamedBy: [--watch-label-selector]}]
  family: {pattern: source-controller-leader-election-*}
  election: {enabledBy: [--enable-leader-election], offByDefault: true}
  defaults: [{lease: 35s, renew: 30s, retry: 5s}]
  knobs: *knobs
  honorsRecord: {since: 1.0.0}
  charts: [{name: flux2, list: sourceController.container.additionalArgs}]
  sources:
  - {repository: fluxcd/source-controller, refs: [v1.0.0..v1.9.1], paths: [main.go, go.mod]}
  - {repository: fluxcd/pkg, refs: [e2cfd1a2d], paths: [runtime/leaderelection]}
  - {repository: fluxcd-community/helm-charts, refs: [82a385b], paths: [charts/flux2]}

- name: flux-notification-controller
  since: 1.0.0
  images: [fluxcd/notification-controller]
  locks: [{name: notification-controller-leader-election}]
  election: {enabledBy: [--enable-leader-election], offByDefault: true}
  defaults: [{lease: 35s, renew: 30s, retry: 5s}]
  knobs: *knobs
  honorsRecord: {since: 1.0.0}
  charts: [{name: flux2, list: notificationController.container.additionalArgs}]
  sources:
  - {repository: fluxcd/notification-controller, refs: [v1.0.0..v1.9.3], paths: [main.go, go.mod]}
  - {repository: fluxcd/pkg, refs: [e2cfd1a2d], paths: [runtime/leaderelection]}
  - {repository: fluxcd-community/helm-charts, refs: [82a385b], paths: [charts/flux2]}

- name: flux-image-reflector-controller
  since: 0.27.0
  images: [fluxcd/image-reflector-controller]
  locks: [{name: image-reflector-controller-leader-election, renamedBy: [--watch-label-selector]}]
  family: {pattern: image-reflector-controller-leader-election-*}
  election: {enabledBy: [--enable-leader-election], offByDefault: true}
  defaults: [{lease: 35s, renew: 30s, retry: 5s}]
  knobs: *knobs
  honorsRecord: {since: 0.28.0}
  charts: [{name: flux2, list: imageReflectionController.container.additionalArgs}]
  sources:
  - {repository: fluxcd/image-reflector-controller, refs: [v0.27.0..v1.2.0], paths: [main.go, config/manager, go.mod]}
  - {repository: fluxcd/pkg, refs: [e2cfd1a2d], paths: [runtime/leaderelection]}
  - {repository: fluxcd-community/helm-charts, refs: [82a385b], paths: [charts/flux2]}

- name: flux-image-automation-controller
  since: 0.32.0
  images: [fluxcd/image-automation-controller]
  locks: [{name: image-automation-controller-leader-election, renamedBy: [--watch-label-selector]}]
  family: {pattern: image-automation-controller-leader-election-*}
  election: {enabledBy: [--enable-leader-election], offByDefault: true}
  defaults: [{lease: 35s, renew: 30s, retry: 5s}]
  knobs: *knobs
  honorsRecord: {since: 0.34.0}
  charts: [{name: flux2, list: imageAutomationController.container.additionalArgs}]
  sources:
  - {repository: fluxcd/image-automation-controller, refs: [v0.32.0..v1.2.1], paths: [main.go, config/manager, go.mod]}
  - {repository: fluxcd/pkg, refs: [e2cfd1a2d], paths: [runtime/leaderelection]}
  - {repository: fluxcd-community/helm-charts, refs: [82a385b], paths: [charts/flux2]}

- name: flagger
  since: 1.22.0
  images: [fluxcd/flagger]
  locks:
  - {kind: ConfigMap, name: flagger-leader-election, namespace: kube-system, namespaceFrom: [--namespace, --leader-election-namespace], before: 1.38.0}
  - {name: flagger-leader-election, namespace: kube-system, namespaceFrom: [--namespace, --leader-election-namespace]}
  election: {enabledBy: [--enable-leader-election], offByDefault: true}
  defaults: [{lease: 60s, renew: 15s, retry: 5s}]
  honorsRecord: {since: 1.34.0}
  sources:
  - {repository: fluxcd/flagger, refs: [v1.22.0..v1.44.0], paths: [cmd/flagger/main.go, charts/flagger, go.mod]}
