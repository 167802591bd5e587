- name: cloudnative-pg
  since: 1.17.1
  images: [cloudnative-pg/cloudnative-pg, cloudnative-pg]
  runs: controller
  locks: [{name: db9c8771.cnpg.io}]
  election: {enabledBy: [--leader-elect], offByDefault: true}
  defaults: [{lease: 15s, renew: 10s, retry: 2s}]
  knobs: {leaseDuration: --leader-lease-duration, renewDeadline: --leader-renew-deadline, format: Seconds}
  honorsRecord: {since: 1.20.1}
  charts: [{name: cloudnative-pg, list: additionalArgs}]
  sources:
  - {repository: cloudnative-pg/cloudnative-pg, refs: [v1.17.1..v1.30.0], paths: [internal/cmd/manager/controller, go.mod]}
  - {repository: cloudnative-pg/charts, refs: [b21ad2d], paths: [charts/cloudnative-pg]}

- name: crossplane
  since: 1.10.0
  images: [crossplane/crossplane, crossplane]
  runs: core
  locks: [{name: crossplane-leader-election-core}]
  election: &crossplane {enabledBy: [--leader-election, -l, LEADER_ELECTION], offByDefault: true}
  defaults: [{lease: 60s, renew: 50s, retry: 2s}]
  honorsRecord: {since: 1.13.0}
  sources:
  - {repository: crossplane/crossplane, refs: [v1.10.0..v2.3.4], paths: [cmd/crossplane/core/core.go, go.mod]}

- name: crossplane-rbac-manager
  since: 1.10.0
  images: [crossplane/crossplane, crossplane]
  runs: rbac
  locks: [{name: crossplane-leader-election-rbac}]
  election: *crossplane
  defaults: [{lease: 15s, renew: 10s, retry: 2s}]
  honorsRecord: {since: 1.13.0}
  sideEffects: KubernetesOnly
  sources:
  - {repository: crossplane/crossplane, refs: [v1.10.0..v2.3.4], paths: [cmd/crossplane/rbac/rbac.go, go.mod]}
  - {repository: crossplane/crossplane, refs: [v2.3.4], paths: [internal/controller/rbac]}

# Each provider has version numbers of its own, so nothing is assumed of its client-go.
- name: crossplane-provider
  images:
  - crossplane-contrib/provider-aws-*
  - crossplane-contrib/provider-azure-*
  - crossplane-contrib/provider-gcp-*
  - crossplane-contrib/provider-family-aws
  - crossplane-contrib/provider-family-azure
  - crossplane-contrib/provider-family-gcp
  - crossplane-contrib/provider-helm
  - crossplane-contrib/provider-kubernetes
  - upbound/provider-aws-*
  - upbound/provider-azure-*
  - upbound/provider-gcp-*
  - upbound/provider-family-aws
  - upbound/provider-family-azure
  - upbound/provider-family-gcp
  - upbound/provider-helm
  - upbound/provider-kubernetes
  family: {pattern: crossplane-leader-election-provider-*}
  election: *crossplane
  defaults: [{lease: 60s, renew: 50s, retry: 2s}]
  sources:
  - {repository: crossplane-contrib/provider-upjet-aws, refs: [v1.6.0..v2.6.0], paths: [cmd/provider]}
  - {repository: crossplane-contrib/provider-upjet-azure, refs: [v2.7.0], paths: [cmd/provider]}
  - {repository: crossplane-contrib/provider-upjet-gcp, refs: [17635b903], paths: [cmd/provider/storage]}
  - {repository: crossplane-contrib/provider-helm, refs: [v1.4.0], paths: [cmd/provider]}
  - {repository: crossplane-contrib/provider-kubernetes, refs: [v1.2.1], paths: [cmd/provider]}

- name: eck-operator
  since: 2.9.0
  images: [eck/eck-operator, eck-operator]
  locks: [{name: elastic-operator-leader, namespaceFrom: [--operator-namespace]}]
  election: {enabledBy: [--enable-leader-election]}
  defaults: [{lease: 15s, renew: 10s, retry: 2s}]
  honorsRecord: {since: 2.9.0}
  neverReleases: {before: 3.7.0-0}
  sources:
  - {repository: elastic/cloud-on-k8s, refs: [v2.9.0..v3.6.0], paths: [cmd/manager/main.go, go.mod]}

- name: external-secrets
  since: 0.6.0
  images: [external-secrets/external-secrets]
  runsNot: [certcontroller, webhook]
  versionLabel: true
  locks: [{name: external-secrets-controller, nameFrom: [--leader-election-id]}]
  election: &externalSecrets {enabledBy: [--enable-leader-election], offByDefault: true}
  defaults: [{lease: 15s, renew: 10s, retry: 2s}]
  knobs:
    leaseDuration: --leader-election-lease-duration
    renewDeadline: --leader-election-renew-deadline
    retryPeriod: --leader-election-retry-period
    format: Duration
    since: 2.8.0
  honorsRecord: {since: 0.8.8}
  neverReleases: {before: 3.1.0-0}
  fixes: [{before: 2.8.0, text: external-secrets 2.8.0 has flags for the lease duration and the renew deadline.}]
  charts:
  - name: external-secrets
    values:
      --leader-election-lease-duration: leaderElectionLeaseDuration
      --leader-election-renew-deadline: leaderElectionRenewDeadline
  sources:
  - {repository: external-secrets/external-secrets, refs: [v0.6.0..v3.0.0], paths: [cmd/controller/root.go, go.mod]}
  - {repository: external-secrets/external-secrets, refs: [v2.8.0, cc5bfbc22], paths: [deploy/charts/external-secrets]}

- name: external-secrets-cert-controller
  since: 0.6.0
  images: [external-secrets/external-secrets]
  runs: certcontroller
  versionLabel: true
  locks: [{name: crd-certs-controller}]
  election: *externalSecrets
  defaults: [{lease: 15s, renew: 10s, retry: 2s}]
  honorsRecord: {since: 0.8.8}
  neverReleases: {before: 3.1.0-0}
  sideEffects: KubernetesOnly
  sources:
  - {repository: external-secrets/external-secrets, refs: [v0.6.0..v3.0.0], paths: [cmd/controller/certcontroller.go, go.mod]}
  - {repository: external-secrets/external-secrets, refs: [v2.9.0, v3.0.0], paths: [pkg/controllers/crds, pkg/controllers/webhookconfig]}

- name: karpenter
  since: 0.32.0
  images: [karpenter/controller]
  versionLabel: true
  locks:
  - {name: karpenter-leader-election, before: 1.1.0}
  - name: karpenter-leader-election
    since: 1.1.0
    nameFrom: [--leader-election-name, LEADER_ELECTION_NAME]
    namespaceFrom: [--leader-election-namespace, LEADER_ELECTION_NAMESPACE]
  election:
    disabledBy: [--disable-leader-election, DISABLE_LEADER_ELECTION]
    formerly: {before: 1.0.0-0, enabledBy: [--leader-elect, LEADER_ELECT]}
  defaults: [{lease: 15s, renew: 10s, retry: 2s}]
  honorsRecord: {since: 0.32.0}
  sources:
  - {repository: kubernetes-sigs/karpenter, refs: [v0.32.0..v1.14.1], paths: [pkg/operator]}
  - {repository: aws/karpenter-provider-aws, refs: [v0.32.0..v1.14.1], paths: [go.mod]}

- name: keda
  since: 2.8.0
  images: [kedacore/keda]
  locks: [{name: operator.keda.sh, nameFrom: [--leader-election-id]}]
  election: {enabledBy: [--leader-elect], offByDefault: true}
  defaults: [{lease: 15s, renew: 10s, retry: 2s}]
  knobs:
    leaseDuration: KEDA_OPERATOR_LEADER_ELECTION_LEASE_DURATION
    renewDeadline: KEDA_OPERATOR_LEADER_ELECTION_RENEW_DEADLINE
    retryPeriod: KEDA_OPERATOR_LEADER_ELECTION_RETRY_PERIOD
    format: Duration
  honorsRecord: {since: 2.11.0}
  neverReleases: {before: 2.22.0-0}
  charts: [{name: keda, list: env}]
  sources:
  - {repository: kedacore/keda, refs: [v2.8.0..v2.21.2], paths: [cmd/operator/main.go, go.mod]}
  - {repository: kedacore/charts, refs: [1444d00], paths: [keda]}

# An OpenShift release names its images by digest alone, in one repository.
- name: node-tuning-operator
  runs: cluster-node-tuning-operator
  runsNot: [ocp-tuned, openshift-tuned]
  versionFrom: RELEASE_VERSION
  locks:
  # Leader-for-life until some time in 4.7, then an annotation lock, which from 4.11 is paired with the Lease.
  - {kind: ConfigMap, name: node-tuning-operator-lock, before: 4.14.0-0}
  - {name: node-tuning-operator-lock, since: 4.11.0-0}
  election: {enabledBy: [--enable-leader-election]}
  # Later releases give a single-node cluster 270s, 240s and 60s.
  defaults: [{lease: 137s, renew: 107s, retry: 26s, since: 4.8.0}]
  honorsRecord: {since: 4.14.0}
  fixes:
  - before: 4.7.0-0
    text: OpenShift 4.8 replaces the leader-for-life lock with one that expires.
  sources:
  - repository: openshift/cluster-node-tuning-operator
    refs: [release-4.1..release-5.2]
    paths: [cmd/cluster-node-tuning-operator/main.go, pkg/operator, pkg/util/leaderelection.go, manifests, go.mod]

- name: nvidia-gpu-operator
  since: 1.10.0
  images: [nvidia/gpu-operator]
  runs: gpu-operator
  locks: [{name: 53822513.nvidia.com, namespaceFrom: [--leader-elect-namespace]}]
  election: {enabledBy: [--leader-elect], offByDefault: true}
  defaults: [{lease: 15s, renew: 10s, retry: 2s}]
  derived:
    knob: --leader-lease-renew-deadline
    format: Duration
    lease: {factor: 1, offset: 5s}
    renew: {factor: 1}
    retry: {offset: 2s}
  honorsRecord: {since: 23.6.0}
  neverReleases: {before: 26.8.0-0}
  sources:
  - {repository: NVIDIA/gpu-operator, refs: [v1.10.0..v26.7.0], paths: [cmd/gpu-operator/main.go, go.mod]}

- name: opentelemetry-operator
  since: 0.60.0
  images: [opentelemetry-operator/opentelemetry-operator, opentelemetry-operator]
  runsNot: [webhook-server]
  locks: [{name: 9f7554c3.opentelemetry.io}]
  election:
    enabledBy: [--enable-leader-election, ENABLE_LEADER_ELECTION]
    offByDefault: true
    formerly: {before: 0.129.1, enabledBy: [--enable-leader-election], offByDefault: true}
  configFile: [--config-file]
  defaults: [{lease: 137s, renew: 107s, retry: 26s}]
  honorsRecord: {since: 0.78.0}
  sources:
  - {repository: open-telemetry/opentelemetry-operator, refs: [v0.60.0..v0.158.0], paths: [main.go, cmd, internal/config, internal/operator/setup.go, config/manager, go.mod]}

# OLM v0, that is olm-operator and catalog-operator, runs no election.
- name: olm-operator-controller
  since: 1.2.0
  images: [operator-framework/operator-controller]
  locks: [{name: 9c4404e7.operatorframework.io}]
  election: {enabledBy: [--leader-elect], offByDefault: true}
  defaults: [{lease: 137s, renew: 107s, retry: 26s}]
  honorsRecord: {since: 1.2.0}
  sources:
  - {repository: operator-framework/operator-controller, refs: [v1.2.0..v1.11.0], paths: [cmd/operator-controller, manifests, go.mod]}

- name: olm-catalogd
  since: 1.2.0
  images: [operator-framework/catalogd]
  locks: [{name: catalogd-operator-lock}]
  election: {enabledBy: [--leader-elect], offByDefault: true}
  defaults: [{lease: 137s, renew: 107s, retry: 26s}]
  honorsRecord: {since: 1.2.0}
  sources:
  - {repository: operator-framework/operator-controller, refs: [v1.2.0..v1.11.0], paths: [cmd/catalogd, manifests, go.mod]}

# It elects with fabric8, not client-go.
- name: strimzi
  since: 0.31.0
  images: [strimzi/operator]
  runs: cluster_operator_run.sh
  leadsOnRead: true
  locks: [{nameFrom: [STRIMZI_LEADER_ELECTION_LEASE_NAME], namespaceFrom: [STRIMZI_LEADER_ELECTION_LEASE_NAMESPACE]}]
  election: {enabledBy: [STRIMZI_LEADER_ELECTION_ENABLED], offByDefault: true}
  defaults: [{lease: 15s, renew: 10s, retry: 2s}]
  knobs:
    leaseDuration: STRIMZI_LEADER_ELECTION_LEASE_DURATION_MS
    renewDeadline: STRIMZI_LEADER_ELECTION_RENEW_DEADLINE_MS
    retryPeriod: STRIMZI_LEADER_ELECTION_RETRY_PERIOD_MS
    format: Milliseconds
  # From this release it is built on fabric8 7.5.0.
  honorsRecord: {since: 0.50.0}
  charts: [{name: strimzi-kafka-operator, list: extraEnvs}]
  sources:
  - repository: strimzi/strimzi-kafka-operator
    refs: [0.31.0..8541da1e3]
    paths: [cluster-operator/src/main/java/io/strimzi/operator/cluster/leaderelection, install/cluster-operator]
  - {repository: strimzi/strimzi-kafka-operator, refs: [0.41.0..1.2.0], paths: [pom.xml, helm-charts/helm3]}
  - {repository: fabric8io/kubernetes-client, refs: [v7.0.0..v7.8.0], paths: [kubernetes-client-api/src/main/java/io/fabric8/kubernetes/client/extended/leaderelection]}
