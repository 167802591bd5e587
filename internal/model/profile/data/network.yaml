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
  neverReleases: {before: 3.6.0-0}
  sources:
  - {repository: kubernetes-sigs/aws-load-balancer-controller, refs: [v2.0.0..v3.5.0], paths: [pkg/config/runtime_config.go, go.mod]}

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
  neverReleases: {before: 2.1.0-0}
  fixes:
  - {before: 1.7.12, text: consul-k8s 1.7.12 raises the renew deadline from 10s to 60s.}
  - {since: 1.8.0-0, before: 1.8.10, text: consul-k8s 1.8.10 raises the renew deadline from 10s to 60s.}
  - {since: 1.9.0-0, before: 1.9.3, text: consul-k8s 1.9.3 raises the renew deadline from 10s to 60s.}
  sources:
  - {repository: hashicorp/consul-k8s, refs: [v1.1.0..v2.0.3], paths: [control-plane/subcommand/inject-connect, control-plane/go.mod]}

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
  sources:
  - repository: kubernetes/ingress-nginx
    refs: [controller-v1.3.1..controller-v1.15.1]
    paths: [pkg/flags/flags.go, internal/ingress/controller/status.go, go.mod]

# Its fork of client-go waits its own duration, and one revision may take a lock from another that is still live.
- name: istiod
  images: [istio/pilot, pilot]
  runs: discovery
  leasePrefix: istio-
  election: {enabledBy: [ENABLE_LEADER_ELECTION]}
  defaults: [{lease: 30s, renew: 15s, retry: 7.5s}]
  keepsLeading: true
  rejoins: true
  sources:
  - {repository: istio/istio, refs: [86c9f01fd], paths: [pilot/pkg/leaderelection]}

- name: kube-vip
  since: 0.5.0
  images: [kube-vip/kube-vip, kube-vip]
  leasePrefix: plndr-
  defaults:
  - {lease: 5s, renew: 3s, retry: 1s, before: 1.1.0}
  - {lease: 15s, renew: 10s, retry: 2s, since: 1.1.0}
  knobs: {leaseDuration: vip_leaseduration, renewDeadline: vip_renewdeadline, retryPeriod: vip_retryperiod, format: Seconds}
  honorsRecord: {since: 0.6.1}
  carriesTraffic: true
  sources:
  - {repository: kube-vip/kube-vip, refs: [v0.5.0..v1.2.3], paths: [cmd/kube-vip.go, pkg/kubevip/config_envvar.go, go.mod]}
