# Each service's controller has version numbers of its own, so nothing is assumed of its client-go.
- name: ack
  images: [aws-controllers-k8s/*-controller]
  family: {pattern: "*.services.k8s.aws", namespaceFrom: [--leader-election-namespace]}
  election: {enabledBy: [--enable-leader-election], offByDefault: true}
  defaults: [{lease: 15s, renew: 10s, retry: 2s}]
  sources:
  - {repository: aws-controllers-k8s/runtime, refs: [v0.17.0..v0.61.0], paths: [pkg/config/config.go]}
  - {repository: aws-controllers-k8s/s3-controller, refs: [v0.0.3..v1.10.0], paths: [cmd/controller/main.go, helm, config/controller]}

- name: cloud-controller-manager-aws
  since: 1.25.0
  images: [provider-aws/cloud-controller-manager]
  locks: &locks
  - name: cloud-controller-manager
    nameFrom: [--leader-elect-resource-name]
    namespace: kube-system
    namespaceFrom: [--leader-elect-resource-namespace]
  election: &election {enabledBy: [--leader-elect]}
  defaults: &defaults [{lease: 15s, renew: 10s, retry: 2s}]
  knobs: &knobs
    leaseDuration: --leader-elect-lease-duration
    renewDeadline: --leader-elect-renew-deadline
    retryPeriod: --leader-elect-retry-period
    format: Duration
  honorsRecord: {since: 1.27.0}
  neverReleases: {before: 1.39.0-0}
  charts: [{name: aws-cloud-controller-manager, list: args}]
  sources:
  - {repository: kubernetes/cloud-provider-aws, refs: [v1.25.0..v1.38.0], paths: [cmd/aws-cloud-controller-manager, charts, go.mod]}
  - &library {repository: kubernetes/cloud-provider, refs: [v0.25.0..v0.38.0], paths: [app, options]}

- name: cloud-controller-manager-azure
  since: 1.25.0
  images: [azure-cloud-controller-manager]
  locks: *locks
  election: *election
  defaults: *defaults
  knobs: *knobs
  honorsRecord: {since: 1.27.1}
  neverReleases: {before: 1.38.0-0}
  charts:
  - name: cloud-provider-azure
    unlabelled: true
    values:
      --leader-elect-lease-duration: cloudControllerManager.leaderElectLeaseDuration
      --leader-elect-renew-deadline: cloudControllerManager.leaderElectRenewDeadline
  sources:
  - {repository: kubernetes-sigs/cloud-provider-azure, refs: [v1.25.0..v1.37.8], paths: [cmd/cloud-controller-manager, helm, go.mod]}
  - *library

- name: cloud-controller-manager-gcp
  since: 30.1.4
  images: [cloud-provider-gcp/cloud-controller-manager]
  locks: *locks
  election: *election
  defaults: *defaults
  knobs: *knobs
  honorsRecord: {since: 30.1.4}
  neverReleases: {before: 38.0.0-0}
  sources:
  - {repository: kubernetes/cloud-provider-gcp, refs: [v30.1.4..v37.3.18], paths: [cmd/cloud-controller-manager, deploy/packages/default, go.mod]}
  - *library

- name: cloud-controller-manager-openstack
  since: 1.25.0
  images: [provider-os/openstack-cloud-controller-manager, openstack-cloud-controller-manager]
  locks: *locks
  election: *election
  defaults: *defaults
  knobs: *knobs
  honorsRecord: {since: 1.27.0}
  neverReleases: {before: 1.38.0-0}
  sources:
  - {repository: kubernetes/cloud-provider-openstack, refs: [v1.25.0..v1.37.1], paths: [cmd/openstack-cloud-controller-manager, manifests/controller-manager, go.mod]}
  - *library

- name: cloud-controller-manager-vsphere
  since: 1.25.0
  images: [cloud-pv-vsphere/cloud-provider-vsphere]
  locks: *locks
  election: *election
  defaults: *defaults
  knobs: *knobs
  honorsRecord: {since: 1.27.0}
  neverReleases: {before: 1.39.0-0}
  sources:
  - {repository: kubernetes/cloud-provider-vsphere, refs: [v1.25.0..v1.38.0], paths: [cmd/vsphere-cloud-controller-manager, manifests/controller-manager, go.mod]}
  - *library
