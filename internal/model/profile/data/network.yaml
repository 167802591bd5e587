- name: ako
  images: [ako/ako, ako]
  locks: [{name: ako-lease-lock, since: 1.9.1}]
  election:
    absent: {before: 1.9.1}
    loneStatefulSet: {name: ako, since: 2.1.1}
  defaults: [{lease: 15s, renew: 10s, retry: 2s}]
  honorsRecord: {since: 1.12.1}
  fixes:
  - since: 1.9.1
    before: 2.1.1
    text: AKO 2.1.1 skips the election when its StatefulSet has one replica.
  sources:
  - repository: vmware/load-balancer-and-ingress-services-for-kubernetes
    refs: [release-1.8.1..release-2.1.1, ba495be9e]
    paths: [pkg/utils/leader_election.go, pkg/utils/utils.go, internal/k8s/ako_init.go, go.mod]

- name: aws-load-balancer-controller
  since: 2.0.0
  images: [eks/aws-load-balancer-controller, aws-load-balancer-controller]
  locks:
  - kind: ConfigMap
    name: aws-load-balancer-controller-leader
    nameFrom: [--leader-election-id]
    namespaceFrom: [--leader-election-namespace]
    before: 2.8.1
  - name: aws-load-balancer-controller-leader
    nameFrom: [--leader-election-id]
    namespaceFrom: [--leader-election-namespace]
    since: 2.5.0
  election: {enabledBy: [--enable-leader-election]}
  defaults: [{lease: 15s, renew: 10s, retry: 2s}]
  honorsRecord: {since: 2.8.1}
  neverReleases: {before: 3.9.0-0}
  sources:
  - {repository: kubernetes-sigs/aws-load-balancer-controller, refs: [v2.0.0..v3.8.0], paths: [pkg/config/runtime_config.go, go.mod]}

- name: consul-connect-injector
  since: 1.1.0
  images: [hashicorp/consul-k8s-control-plane, consul-k8s-control-plane]
  runs: inject-connect
  locks: [{name: consul-controller-lock}]
  defaults:
  - {lease: 90s, renew: 60s, retry: 15s, since: 1.7.12, before: 1.8.0-0}
  - {lease: 90s, renew: 60s, retry: 15s, since: 1.8.10, before: 1.9.0-0}
  - {lease: 90s, renew: 60s, retry: 15s, since: 1.9.3}
  - {lease: 15s, renew: 10s, retry: 2s}
  honorsRecord: {since: 1.4.2}
  neverReleases: {before: 2.2.0-0}
  fixes:
  - {before: 1.7.12, text: consul-k8s 1.7.12 raises the renew deadline from 10s to 60s.}
  - {since: 1.8.0-0, before: 1.8.10, text: consul-k8s 1.8.10 raises the renew deadline from 10s to 60s.}
  - {since: 1.9.0-0, before: 1.9.3, text: consul-k8s 1.9.3 raises the renew deadline from 10s to 60s.}
  sources:
  - {repository: hashicorp/consul-k8s, refs: [v1.1.0..v2.1.1], paths: [control-plane/subcommand/inject-connect, control-plane/go.mod]}

- name: ingress-nginx
  since: 1.3.1
  images: [ingress-nginx/controller, ingress-nginx/controller-chroot]
  versionLabel: true
  locks: [{name: ingress-controller-leader, nameFrom: [--election-id]}]
  election: {disabledBy: [--disable-leader-election]}
  defaults: [{lease: 30s, renew: 15s, retry: 7.5s}]
  derived:
    # 1.10.1 has the flag too, and 1.10.2 dropped it again.
    since: 1.11.0
    knob: --election-ttl
    format: Duration
    lease: {factor: 1}
    renew: {factor: 0.5}
    retry: {factor: 0.25}
  honorsRecord: {since: 1.9.1}
  neverReleases: {before: 1.16.0-0}
  fixes: [{before: 1.11.0, text: ingress-nginx 1.11.0 has --election-ttl.}]
  rejoins: true
  charts:
  - name: ingress-nginx
    values:
      --election-ttl: controller.electionTTL
  sources:
  - repository: kubernetes/ingress-nginx
    refs: [controller-v1.3.1..controller-v1.15.1]
    paths: [pkg/flags/flags.go, internal/ingress/controller/status.go, go.mod]
  - {repository: kubernetes/ingress-nginx, refs: [dbb11b92d], paths: [charts/ingress-nginx]}

# Its fork of client-go waits its own duration, and one revision may take a lock from another that is still live.
- name: istiod
  images: [istio/pilot, pilot]
  runs: discovery
  # Which elections run depends on its features, and all revisions compete for those that bear no revision's name.
  locks:
  - {kind: ConfigMap, name: istio-leader, ifHeld: true}
  - {kind: ConfigMap, name: istio-namespace-controller-election, ifHeld: true}
  - {kind: ConfigMap, name: istio-serviceexport-controller-election, ifHeld: true}
  - {kind: ConfigMap, name: istio-analyze-leader, ifHeld: true}
  - {kind: ConfigMap, name: istio-gateway-status-leader, ifHeld: true}
  - {kind: ConfigMap, name: istio-node-untaint, ifHeld: true}
  - {kind: ConfigMap, name: istio-ip-autoallocate, ifHeld: true}
  - {name: istio-status-leader, ifHeld: true}
  - {name: istio-gateway-deployment, suffix: default, suffixFrom: [REVISION], ifHeld: true}
  - {name: istio-gateway-status-leader, suffix: default, suffixFrom: [REVISION], ifHeld: true}
  election: {enabledBy: [ENABLE_LEADER_ELECTION]}
  defaults: [{lease: 30s, renew: 15s, retry: 7.5s}]
  keepsLeading: true
  rejoins: true
  sources:
  - {repository: istio/istio, refs: [86c9f01fd], paths: [pilot/pkg/leaderelection]}
  - {repository: istio/istio, refs: [1.30.3], paths: [pilot/pkg/bootstrap, pilot/pkg/serviceregistry/kube/controller/multicluster.go, manifests/charts/istio-control]}

- name: kube-vip
  since: 0.5.0
  images: [kube-vip/kube-vip, kube-vip]
  # In BGP mode it may run no election.
  family: {pattern: plndr-*, many: true, optional: true}
  defaults:
  - {lease: 5s, renew: 3s, retry: 1s, before: 1.1.0}
  - {lease: 15s, renew: 10s, retry: 2s, since: 1.1.0}
  knobs: {leaseDuration: vip_leaseduration, renewDeadline: vip_renewdeadline, retryPeriod: vip_retryperiod, format: Seconds}
  honorsRecord: {since: 0.6.1}
  carriesTraffic: true
  sources:
  - {repository: kube-vip/kube-vip, refs: [v0.5.0..v1.2.3], paths: [cmd/kube-vip.go, pkg/kubevip/config_envvar.go, go.mod]}

- name: cilium-operator
  since: 1.9.0
  images: [cilium/operator, cilium/operator-generic, cilium/operator-aws, cilium/operator-azure, cilium/operator-alibabacloud]
  locks: [{name: cilium-operator-resource-lock, namespace: default, namespaceFrom: [--k8s-namespace, CILIUM_K8S_NAMESPACE]}]
  configFile: [--config-dir, --config]
  defaults: [{lease: 15s, renew: 10s, retry: 2s}]
  knobs: &knobs
    leaseDuration: --leader-election-lease-duration
    renewDeadline: --leader-election-renew-deadline
    retryPeriod: --leader-election-retry-period
    format: Duration
  # 1.14 has a fork of client-go.
  honorsRecord: {since: 1.15.0}
  # Its chart labels the operator only from 1.20.
  charts: [{name: cilium, unlabelled: true, list: operator.extraArgs}]
  sources:
  - {repository: cilium/cilium, refs: [v1.9.0..v1.20.6], paths: [operator/cmd, install/kubernetes/cilium, go.mod]}

- name: tigera-operator
  since: 1.29.0
  images: [tigera/operator]
  locks: [{name: operator-lock}]
  election: {enabledBy: [--enable-leader-election]}
  defaults: [{lease: 15s, renew: 10s, retry: 2s}]
  knobs: {<<: *knobs, since: 1.44.0}
  honorsRecord: {since: 1.34.0}
  neverReleases: {before: 1.45.0-0}
  fixes: [{before: 1.44.0, text: Tigera operator 1.44.0 has flags for the lease duration and the renew deadline.}]
  sources:
  - {repository: tigera/operator, refs: [v1.29.0..v1.44.1], paths: [main.go, cmd/main.go, go.mod]}
  - {repository: projectcalico/calico, refs: [08069df7c], paths: [charts/tigera-operator]}

- name: contour
  since: 1.21.0
  images: [projectcontour/contour]
  runs: serve
  locks:
  - name: leader-elect
    nameFrom: [--leader-election-resource-name]
    namespace: projectcontour
    namespaceFrom: [--leader-election-resource-namespace, CONTOUR_NAMESPACE]
  election: {disabledBy: [--disable-leader-election]}
  defaults: [{lease: 15s, renew: 10s, retry: 2s}]
  knobs: *knobs
  honorsRecord: {since: 1.26.0}
  sources:
  - {repository: projectcontour/contour, refs: [v1.21.0..v1.34.0], paths: [cmd/contour/serve.go, examples/contour, go.mod]}

- name: contour-gateway-provisioner
  since: 1.23.0
  images: [projectcontour/contour]
  runs: gateway-provisioner
  locks:
  - {name: 0d879e31.projectcontour.io, namespace: projectcontour, namespaceFrom: [--leader-election-namespace, CONTOUR_PROVISIONER_NAMESPACE]}
  election: {enabledBy: [--enable-leader-election], offByDefault: true}
  defaults: [{lease: 15s, renew: 10s, retry: 2s}]
  honorsRecord: {since: 1.26.0}
  sources:
  - {repository: projectcontour/contour, refs: [v1.23.0..v1.34.0], paths: [cmd/contour/gatewayprovisioner.go, examples/gateway-provisioner, go.mod]}

- name: envoy-gateway
  since: 1.1.0
  images: [envoyproxy/gateway]
  runs: server
  locks: [{name: 5b9825d2.gateway.envoyproxy.io, namespace: envoy-gateway-system, namespaceFrom: [ENVOY_GATEWAY_NAMESPACE]}]
  defaults: [{lease: 15s, renew: 10s, retry: 2s}]
  advice: >-
    In ConfigMap envoy-gateway-config, key envoy-gateway.yaml, under provider.kubernetes.leaderElection,
    set leaseDuration to {lease} and renewDeadline to {renew}, then restart the pods.
  honorsRecord: {since: 1.1.0}
  neverReleases: {before: 1.11.0-0}
  charts:
  - name: gateway-helm
    advice: Under config.envoyGateway.provider.kubernetes.leaderElection, set leaseDuration to {lease} and renewDeadline to {renew}, then restart the pods.
  sources:
  - {repository: envoyproxy/gateway, refs: [v1.1.0..v1.10.1], paths: [internal/provider/kubernetes/kubernetes.go, api/v1alpha1, charts/gateway-helm, go.mod]}
