- name: kyverno-admission-controller
  since: 1.10.0
  images: [kyverno/kyverno]
  locks: [{name: kyverno, namespace: kyverno, namespaceFrom: [KYVERNO_NAMESPACE]}]
  defaults: [{lease: 12s, renew: 10s, retry: 2s}]
  derived: &derived
    knob: --leaderElectionRetryPeriod
    format: Duration
    lease: {factor: 6}
    renew: {factor: 5}
    retry: {factor: 1}
  honorsRecord: {since: 1.10.0}
  neverReleases: {since: 1.10.0, before: 1.21.0-0}
  charts:
  - name: kyverno
    values:
      --leaderElectionRetryPeriod: admissionController.container.extraArgs.leaderElectionRetryPeriod
  sources:
  - {repository: kyverno/kyverno, refs: [v1.10.0..v1.20.0], paths: [cmd/kyverno/main.go, pkg/leaderelection, go.mod]}
  - {repository: kyverno/kyverno, refs: [v1.19.0], paths: [charts/kyverno]}

- name: kyverno-background-controller
  since: 1.10.0
  images: [kyverno/background-controller]
  locks: [{name: kyverno-background-controller, namespace: kyverno, namespaceFrom: [KYVERNO_NAMESPACE]}]
  defaults: [{lease: 12s, renew: 10s, retry: 2s}]
  derived: *derived
  honorsRecord: {since: 1.10.0}
  neverReleases: {since: 1.10.0, before: 1.21.0-0}
  charts:
  - name: kyverno
    values:
      --leaderElectionRetryPeriod: backgroundController.extraArgs.leaderElectionRetryPeriod
  sources:
  - {repository: kyverno/kyverno, refs: [v1.10.0..v1.20.0], paths: [cmd/background-controller/main.go, pkg/leaderelection, go.mod]}
  - {repository: kyverno/kyverno, refs: [v1.19.0], paths: [charts/kyverno]}

- name: kyverno-cleanup-controller
  since: 1.10.0
  images: [kyverno/cleanup-controller]
  locks: [{name: kyverno-cleanup-controller, namespace: kyverno, namespaceFrom: [KYVERNO_NAMESPACE]}]
  defaults: [{lease: 12s, renew: 10s, retry: 2s}]
  derived: *derived
  honorsRecord: {since: 1.10.0}
  neverReleases: {since: 1.10.0, before: 1.21.0-0}
  charts:
  - name: kyverno
    values:
      --leaderElectionRetryPeriod: cleanupController.extraArgs.leaderElectionRetryPeriod
  sources:
  - {repository: kyverno/kyverno, refs: [v1.10.0..v1.20.0], paths: [cmd/cleanup-controller/main.go, pkg/leaderelection, go.mod]}
  - {repository: kyverno/kyverno, refs: [v1.19.0], paths: [charts/kyverno]}

- name: kyverno-reports-controller
  since: 1.10.0
  images: [kyverno/reports-controller]
  locks: [{name: kyverno-reports-controller, namespace: kyverno, namespaceFrom: [KYVERNO_NAMESPACE]}]
  defaults: [{lease: 12s, renew: 10s, retry: 2s}]
  derived: *derived
  honorsRecord: {since: 1.10.0}
  neverReleases: {since: 1.10.0, before: 1.21.0-0}
  charts:
  - name: kyverno
    values:
      --leaderElectionRetryPeriod: reportsController.extraArgs.leaderElectionRetryPeriod
  sources:
  - {repository: kyverno/kyverno, refs: [v1.10.0..v1.20.0], paths: [cmd/reports-controller/main.go, pkg/leaderelection, go.mod]}
  - {repository: kyverno/kyverno, refs: [v1.19.0], paths: [charts/kyverno]}
