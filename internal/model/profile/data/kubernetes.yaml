- name: kube-controller-manager
  since: 1.25.0
  images: [kube-controller-manager]
  locks:
  - name: kube-controller-manager
    nameFrom: [--leader-elect-resource-name]
    namespace: kube-system
    namespaceFrom: [--leader-elect-resource-namespace]
  election: &onByDefault {enabledBy: [--leader-elect]}
  defaults: [{lease: 15s, renew: 10s, retry: 2s}]
  knobs: &knobs
    leaseDuration: --leader-elect-lease-duration
    renewDeadline: --leader-elect-renew-deadline
    retryPeriod: --leader-elect-retry-period
    format: Duration
  honorsRecord: {since: 1.27.0}
  # By 1.37 a feature gate makes it release.
  neverReleases: {before: 1.35.0-0}
  sources:
  - repository: kubernetes/kubernetes
    refs: [v1.25.3, v1.27.0, v1.34.3, v1.37.0]
    paths: [cmd/kube-controller-manager/app/controllermanager.go, cmd/kube-controller-manager/app/options/options.go]

- name: kube-scheduler
  since: 1.25.0
  images: [kube-scheduler]
  locks:
  - name: kube-scheduler
    nameFrom: [--leader-elect-resource-name]
    namespace: kube-system
    namespaceFrom: [--leader-elect-resource-namespace]
  election: *onByDefault
  configFile: [--config]
  defaults: [{lease: 15s, renew: 10s, retry: 2s}]
  knobs: *knobs
  honorsRecord: {since: 1.27.0}
  sideEffects: KubernetesOnly
  # The config file can name a kubeconfig, or an extender that binds pods with credentials of its own.
  externalWith: [--config, --master]
  sources:
  - repository: kubernetes/kubernetes
    refs: [v1.25.3, v1.27.0, v1.34.3, v1.37.0]
    paths: [cmd/kube-scheduler/app/options/options.go, pkg/scheduler/apis/config/v1/defaults.go]
  - {repository: kubernetes/kubernetes, refs: [025f2834a], paths: [pkg/scheduler/framework/plugins/defaultbinder]}

- name: cluster-autoscaler
  since: 1.22.0
  images: [autoscaling/cluster-autoscaler, cluster-autoscaler]
  locks:
  - name: cluster-autoscaler
    nameFrom: [--leader-elect-resource-name, --lease-resource-name]
    namespace: kube-system
    namespaceFrom: [--namespace]
  election: *onByDefault
  defaults: [{lease: 15s, renew: 10s, retry: 2s}]
  knobs:
    leaseDuration: --leader-elect-lease-duration
    renewDeadline: --leader-elect-renew-deadline
    retryPeriod: --leader-elect-retry-period
    format: Duration
    # These define the flags after parsing the command line.
    except: [1.26.5, 1.27.4, 1.28.1, 1.32.0]
  honorsRecord: {since: 1.27.1}
  charts:
  - name: cluster-autoscaler
    values:
      --leader-elect-lease-duration: extraArgs.leader-elect-lease-duration
      --leader-elect-renew-deadline: extraArgs.leader-elect-renew-deadline
  sources:
  - repository: kubernetes/autoscaler
    refs: [cluster-autoscaler-1.22.0..cluster-autoscaler-1.36.1]
    paths: [cluster-autoscaler/main.go, cluster-autoscaler/go.mod]
  - {repository: kubernetes/autoscaler, refs: [55c37cd5eb], paths: [cluster-autoscaler/charts]}

- name: vpa-recommender
  since: 1.2.0
  images: [autoscaling/vpa-recommender, vpa-recommender]
  locks:
  - name: vpa-recommender
    nameFrom: [--leader-elect-resource-name]
    namespace: kube-system
    namespaceFrom: [--leader-elect-resource-namespace]
    before: 1.3.0
  - name: vpa-recommender-lease
    nameFrom: [--leader-elect-resource-name]
    namespace: kube-system
    namespaceFrom: [--leader-elect-resource-namespace]
    since: 1.3.0
  election: &offByDefault {enabledBy: [--leader-elect], offByDefault: true}
  defaults: [{lease: 15s, renew: 10s, retry: 2s}]
  knobs: *knobs
  honorsRecord: {since: 1.2.0}
  # It may query Prometheus, which changes nothing.
  sideEffects: KubernetesOnly
  sources:
  - repository: kubernetes/autoscaler
    refs: [vertical-pod-autoscaler-1.2.0..vertical-pod-autoscaler-1.7.1]
    paths: [vertical-pod-autoscaler/pkg/recommender/main.go, vertical-pod-autoscaler/go.mod]
  - {repository: kubernetes/autoscaler, refs: [vertical-pod-autoscaler-1.7.1], paths: [vertical-pod-autoscaler/pkg/recommender]}

- name: vpa-updater
  since: 1.2.0
  images: [autoscaling/vpa-updater, vpa-updater]
  locks:
  - name: vpa-updater
    nameFrom: [--leader-elect-resource-name]
    namespace: kube-system
    namespaceFrom: [--leader-elect-resource-namespace]
  election: *offByDefault
  defaults: [{lease: 15s, renew: 10s, retry: 2s}]
  knobs: *knobs
  honorsRecord: {since: 1.2.0}
  sideEffects: KubernetesOnly
  sources:
  - repository: kubernetes/autoscaler
    refs: [vertical-pod-autoscaler-1.2.0..vertical-pod-autoscaler-1.7.1]
    paths: [vertical-pod-autoscaler/pkg/updater/main.go, vertical-pod-autoscaler/go.mod]
  - {repository: kubernetes/autoscaler, refs: [vertical-pod-autoscaler-1.7.1], paths: [vertical-pod-autoscaler/pkg/updater]}

- name: descheduler
  since: 0.24.0
  images: [descheduler/descheduler, descheduler]
  locks:
  - name: descheduler
    nameFrom: [--leader-elect-resource-name]
    namespace: kube-system
    namespaceFrom: [--leader-elect-resource-namespace]
  election: {enabledBy: [--leader-elect], disabledBy: [--dry-run], offByDefault: true}
  defaults: [{lease: 137s, renew: 107s, retry: 26s}]
  knobs: *knobs
  # 0.29 replaces client-go with an untagged commit.
  honorsRecord: {since: 0.30.0}
  # It may query Prometheus, which changes nothing.
  sideEffects: KubernetesOnly
  externalWith: [--client-connection-kubeconfig]
  charts:
  - name: descheduler
    values:
      --leader-elect-lease-duration: leaderElection.leaseDuration
      --leader-elect-renew-deadline: leaderElection.renewDeadline
  sources:
  - repository: kubernetes-sigs/descheduler
    refs: [v0.24.0..v0.36.0]
    paths: [cmd/descheduler/app/options/options.go, pkg/descheduler/descheduler.go, go.mod]
  - {repository: kubernetes-sigs/descheduler, refs: [v0.36.0], paths: [pkg]}
  - {repository: kubernetes-sigs/descheduler, refs: [7d2b28bf2], paths: [charts/descheduler]}

- name: kueue
  since: 0.6.0
  images: [kueue/kueue, kueue]
  locks: [{name: c1f6bfd2.kueue.x-k8s.io}]
  defaults: [{lease: 15s, renew: 10s, retry: 2s}]
  advice: >-
    In ConfigMap kueue-manager-config, key controller_manager_config.yaml, set leaderElection.leaseDuration to {lease}
    and leaderElection.renewDeadline to {renew}, then restart the pods.
  honorsRecord: {since: 0.6.0}
  sources:
  - repository: kubernetes-sigs/kueue
    refs: [v0.6.0..v0.19.2]
    paths: [apis/config/v1beta2/defaults.go, config/default/manager_config_patch.yaml, go.mod]
