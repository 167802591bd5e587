# These are built on knative.dev/pkg, which has a Lease for each reconciler and bucket.

- name: knative-serving
  since: 1.2.0
  images: [knative.dev/serving/cmd/controller, knative.dev/serving/cmd/autoscaler-hpa, knative.dev/serving/cmd/webhook]
  versionLabel: true
  family: &buckets {pattern: "*.??-of-??", many: true}
  election: &election
    disabledBy: [--disable-ha]
    # Each pod of a StatefulSet then owns the bucket of its ordinal, without a Lease.
    replacedBy: [STATEFUL_CONTROLLER_ORDINAL]
  defaults: &defaults [{lease: 60s, renew: 40s, retry: 10s}]
  advice: &advice In ConfigMap config-leader-election, set lease-duration to {lease} and renew-deadline to {renew}, then restart the pods.
  honorsRecord: {since: 1.12.0}
  rejoins: true
  sources:
  - {repository: knative/serving, refs: [knative-v1.2.0..knative-v1.23.0], paths: [cmd, config, vendor/knative.dev/pkg/leaderelection, go.mod]}
  - &library {repository: knative/pkg, refs: [521cb33b3, 5c420018d], paths: [leaderelection, injection/sharedmain]}

- name: knative-eventing
  since: 1.2.0
  images:
  - knative.dev/eventing/cmd/controller
  - knative.dev/eventing/cmd/webhook
  - knative.dev/eventing/cmd/mtchannel_broker
  - knative.dev/eventing/cmd/in_memory/channel_controller
  - knative.dev/eventing/cmd/in_memory/channel_dispatcher
  versionLabel: true
  family: *buckets
  election: *election
  defaults: *defaults
  advice: *advice
  honorsRecord: {since: 1.12.0}
  rejoins: true
  sources:
  - {repository: knative/eventing, refs: [knative-v1.2.0..knative-v1.22.2], paths: [cmd, config, vendor/knative.dev/pkg/leaderelection, go.mod]}
  - *library

- name: tekton-pipelines-controller
  since: 0.53.0
  images: [tektoncd/pipeline/cmd/controller, tektoncd/pipeline/controller-*]
  family: *buckets
  election: *election
  defaults: *defaults
  advice: In ConfigMap config-leader-election-controller, set lease-duration to {lease} and renew-deadline to {renew}, then restart the pods.
  honorsRecord: {since: 0.59.0}
  rejoins: true
  sources:
  - {repository: tektoncd/pipeline, refs: [v0.53.0..v1.15.0], paths: [cmd/controller, config, vendor/knative.dev/pkg/leaderelection, go.mod]}
  - *library

- name: tekton-pipelines-webhook
  since: 0.53.0
  images: [tektoncd/pipeline/cmd/webhook, tektoncd/pipeline/webhook-*]
  family: *buckets
  election: *election
  defaults: *defaults
  advice: In ConfigMap config-leader-election-webhook, set lease-duration to {lease} and renew-deadline to {renew}, then restart the pods.
  honorsRecord: {since: 0.59.0}
  rejoins: true
  sources:
  - {repository: tektoncd/pipeline, refs: [v0.53.0..v1.15.0], paths: [cmd/webhook, config, vendor/knative.dev/pkg/leaderelection, go.mod]}
  - *library

- name: tekton-pipelines-events
  since: 0.53.0
  images: [tektoncd/pipeline/cmd/events, tektoncd/pipeline/events-*]
  family: *buckets
  election: *election
  defaults: *defaults
  advice: In ConfigMap config-leader-election-events, set lease-duration to {lease} and renew-deadline to {renew}, then restart the pods.
  honorsRecord: {since: 0.59.0}
  rejoins: true
  sources:
  - {repository: tektoncd/pipeline, refs: [v0.53.0..v1.15.0], paths: [cmd/events, config, vendor/knative.dev/pkg/leaderelection, go.mod]}
  - *library

- name: tekton-pipelines-resolvers
  since: 0.53.0
  images: [tektoncd/pipeline/cmd/resolvers, tektoncd/pipeline/resolvers-*]
  family: *buckets
  election: *election
  defaults: *defaults
  advice: In ConfigMap config-leader-election-resolvers, set lease-duration to {lease} and renew-deadline to {renew}, then restart the pods.
  honorsRecord: {since: 0.59.0}
  rejoins: true
  sources:
  - {repository: tektoncd/pipeline, refs: [v0.53.0..v1.15.0], paths: [cmd/resolvers, config, vendor/knative.dev/pkg/leaderelection, go.mod]}
  - *library
