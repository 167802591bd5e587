# Tags such as edge-26.8.3 are not read as versions, so a lock that came late counts only if it is held.

- name: linkerd-destination
  images: [linkerd/controller]
  runs: destination
  locks: [{name: linkerd-destination-endpoint-write, namespaceFrom: [--controller-namespace], ifHeld: true}]
  defaults: [{lease: 30s, renew: 10s, retry: 2s}]
  rejoins: true
  sources:
  - repository: linkerd/linkerd2
    refs: [b24cd4059]
    paths: [controller/api/destination/external-workload, controller/cmd/destination, charts/linkerd-control-plane]

- name: linkerd-policy
  images: [linkerd/controller]
  runs: linkerd-policy-controller
  locks: [{name: policy-controller-write, namespaceFrom: [--control-plane-namespace]}]
  # It elects with kubert, which renews one second before the lease ends.
  defaults: &kubert [{lease: 30s, renew: 1s, retry: 29s}]
  leadsOnRead: true
  rejoins: true
  sources:
  - {repository: linkerd/linkerd2, refs: [b24cd4059], paths: [policy-controller/runtime/src, charts/linkerd-control-plane]}
  - &library {repository: olix0r/kubert, refs: [f46649e], paths: [kubert/src/lease.rs]}

# The same, in the releases that give it an image of its own.
- name: linkerd-policy-controller
  images: [linkerd/policy-controller]
  locks: [{name: policy-controller-write, namespaceFrom: [--control-plane-namespace], ifHeld: true}]
  defaults: *kubert
  leadsOnRead: true
  rejoins: true
  sources:
  - {repository: linkerd/linkerd2, refs: [stable-2.14.10], paths: [policy-controller/src/main.rs, charts/linkerd-control-plane]}
  - *library

- name: linkerd-service-mirror
  images: [linkerd/controller]
  runs: service-mirror
  family: {pattern: "*service-mirror-write*", namespaceFrom: [--namespace]}
  defaults: [{lease: 30s, renew: 10s, retry: 2s}]
  rejoins: true
  sources:
  - {repository: linkerd/linkerd2, refs: [b24cd4059], paths: [multicluster/cmd/service-mirror, multicluster/charts/linkerd-multicluster]}
