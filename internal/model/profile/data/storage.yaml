- name: csi-provisioner
  since: 3.0.0
  images: [sig-storage/csi-provisioner, csi-provisioner, kubernetes-csi/external-provisioner]
  locks: [{perCSIDriver: true, namespaceFrom: [--leader-election-namespace]}]
  election: {enabledBy: [--leader-election], offByDefault: true}
  defaults: [{lease: 15s, renew: 10s, retry: 5s}]
  knobs: &knobs
    leaseDuration: --leader-election-lease-duration
    renewDeadline: --leader-election-renew-deadline
    retryPeriod: --leader-election-retry-period
    format: Duration
  honorsRecord: {since: 3.5.0}
  neverReleases: {before: 6.0.0-0}
  charts:
  - name: aws-ebs-csi-driver
    values:
      --leader-election-lease-duration: sidecars.provisioner.leaderElection.leaseDuration
      --leader-election-renew-deadline: sidecars.provisioner.leaderElection.renewDeadline
  sources:
  - {repository: kubernetes-csi/external-provisioner, refs: [v3.0.0..v6.3.0], paths: [cmd/csi-provisioner, go.mod]}
  - {repository: kubernetes-sigs/aws-ebs-csi-driver, refs: [v1.64.0], paths: [charts/aws-ebs-csi-driver]}

- name: csi-attacher
  since: 3.3.0
  images: [sig-storage/csi-attacher, csi-attacher, kubernetes-csi/external-attacher]
  locks: [{name: external-attacher-leader-, perCSIDriver: true, namespaceFrom: [--leader-election-namespace]}]
  election: {enabledBy: [--leader-election], offByDefault: true}
  defaults: [{lease: 15s, renew: 10s, retry: 5s}]
  knobs: *knobs
  honorsRecord: {since: 4.3.0}
  neverReleases: {before: 4.10.0-0}
  charts:
  - name: aws-ebs-csi-driver
    values:
      --leader-election-lease-duration: sidecars.attacher.leaderElection.leaseDuration
      --leader-election-renew-deadline: sidecars.attacher.leaderElection.renewDeadline
  sources:
  - {repository: kubernetes-csi/external-attacher, refs: [v3.3.0..v4.12.0], paths: [cmd/csi-attacher, go.mod]}
  - {repository: kubernetes-sigs/aws-ebs-csi-driver, refs: [v1.64.0], paths: [charts/aws-ebs-csi-driver]}

- name: csi-resizer
  since: 1.3.0
  images: [sig-storage/csi-resizer, csi-resizer, kubernetes-csi/external-resizer]
  locks: [{name: external-resizer-, perCSIDriver: true, namespaceFrom: [--leader-election-namespace]}]
  election: {enabledBy: [--leader-election], offByDefault: true}
  defaults: [{lease: 15s, renew: 10s, retry: 5s}]
  knobs: *knobs
  honorsRecord: {since: 1.8.0}
  neverReleases: {before: 2.0.0-0}
  charts:
  - name: aws-ebs-csi-driver
    values:
      --leader-election-lease-duration: sidecars.resizer.leaderElection.leaseDuration
      --leader-election-renew-deadline: sidecars.resizer.leaderElection.renewDeadline
  sources:
  - {repository: kubernetes-csi/external-resizer, refs: [v1.3.0..v2.2.1], paths: [cmd/csi-resizer, go.mod]}
  - {repository: kubernetes-sigs/aws-ebs-csi-driver, refs: [v1.64.0], paths: [charts/aws-ebs-csi-driver]}

- name: csi-snapshotter
  since: 4.2.0
  images: [sig-storage/csi-snapshotter, csi-snapshotter]
  locks: [{name: external-snapshotter-leader-, perCSIDriver: true, namespaceFrom: [--leader-election-namespace]}]
  election: {enabledBy: [--leader-election], offByDefault: true}
  defaults: [{lease: 15s, renew: 10s, retry: 5s}]
  knobs: *knobs
  honorsRecord: {since: 6.3.0}
  neverReleases: {before: 8.4.0-0}
  charts: [{name: aws-ebs-csi-driver, list: sidecars.snapshotter.additionalArgs}]
  sources:
  - {repository: kubernetes-csi/external-snapshotter, refs: [v4.2.0..v8.6.0], paths: [cmd/csi-snapshotter, go.mod]}
  - {repository: kubernetes-sigs/aws-ebs-csi-driver, refs: [v1.64.0], paths: [charts/aws-ebs-csi-driver]}

- name: csi-health-monitor
  since: 0.4.0
  images: [csi-external-health-monitor-controller]
  locks: [{name: external-health-monitor-leader-, perCSIDriver: true, namespaceFrom: [--leader-election-namespace]}]
  election: {enabledBy: [--leader-election], offByDefault: true}
  defaults: [{lease: 15s, renew: 10s, retry: 5s}]
  knobs: *knobs
  honorsRecord: {since: 0.9.0}
  charts: [{name: aws-ebs-csi-driver, list: sidecars.healthMonitor.additionalArgs}]
  sources:
  - {repository: kubernetes-csi/external-health-monitor, refs: [v0.4.0..v0.19.0], paths: [cmd/csi-external-health-monitor-controller, deploy, go.mod]}
  - {repository: kubernetes-sigs/aws-ebs-csi-driver, refs: [8754493b], paths: [charts/aws-ebs-csi-driver]}

- name: snapshot-controller
  since: 4.2.0
  images: [sig-storage/snapshot-controller, snapshot-controller]
  locks: [{name: snapshot-controller-leader, namespaceFrom: [--leader-election-namespace]}]
  election: {enabledBy: [--leader-election], offByDefault: true}
  defaults: [{lease: 15s, renew: 10s, retry: 5s}]
  knobs: *knobs
  honorsRecord: {since: 6.3.0}
  neverReleases: {before: 8.4.0-0}
  sideEffects: KubernetesOnly
  sources:
  - {repository: kubernetes-csi/external-snapshotter, refs: [v4.2.0..v8.6.0], paths: [cmd/snapshot-controller, go.mod]}
  - {repository: kubernetes-csi/external-snapshotter, refs: [v8.6.0], paths: [pkg/common-controller]}

- name: longhorn-manager
  since: 1.4.0
  images: [longhornio/longhorn-manager, longhorn-manager]
  runs: daemon
  locks:
  - {name: longhorn-manager-upgrade-lock}
  - {name: longhorn-manager-webhook-lock, since: 1.7.3}
  defaults: [{lease: 20s, renew: 10s, retry: 2s}]
  honorsRecord: {since: 1.5.0}
  # Both locks are held only during start-up.
  keepsLeading: true
  sources:
  - {repository: longhorn/longhorn-manager, refs: [v1.4.0..v1.12.1], paths: [upgrade/upgrade.go, app/daemon.go, go.mod]}
