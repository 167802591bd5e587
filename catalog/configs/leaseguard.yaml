# Generated from config/ by `make generate`. Do not edit.
defaultChannel: candidate
description: Keeps Kubernetes controllers leading.
icon:
  base64data: PHN2ZyB4bWxucz0iaHR0cDovL3d3dy53My5vcmcvMjAwMC9zdmciIHZpZXdCb3g9IjAgMCA2NCA2NCI+PHBhdGggZD0iTTMyIDQgOSAxMnYxOWMwIDE0IDEwIDI0IDIzIDI5IDEzLTUgMjMtMTUgMjMtMjlWMTJ6IiBmaWxsPSIjMWY1ZmJmIi8+PGcgZmlsbD0ibm9uZSIgc3Ryb2tlPSIjZmZmIiBzdHJva2Utd2lkdGg9IjQiIHN0cm9rZS1saW5lY2FwPSJyb3VuZCIgc3Ryb2tlLWxpbmVqb2luPSJyb3VuZCI+PGNpcmNsZSBjeD0iMzIiIGN5PSIzMCIgcj0iMTMiLz48cGF0aCBkPSJNMzIgMjN2N2w1IDQiLz48L2c+PC9zdmc+Cg==
  mediatype: image/svg+xml
name: leaseguard
schema: olm.package
---
entries:
- name: leaseguard.v0.1.0
  skipRange: <0.1.0
name: candidate
package: leaseguard
schema: olm.channel
---
image: leaseguard-bundle:v0.1.0
name: leaseguard.v0.1.0
package: leaseguard
properties:
- type: olm.package
  value:
    packageName: leaseguard
    version: 0.1.0
- type: olm.gvk
  value:
    group: leaseguard.io
    kind: LeaseGuard
    version: v1alpha1
- type: olm.gvk
  value:
    group: leaseguard.io
    kind: LeaseGuardPolicy
    version: v1alpha1
- type: olm.csv.metadata
  value:
    annotations:
      alm-examples: |-
        [
          {
            "apiVersion": "leaseguard.io/v1alpha1",
            "kind": "LeaseGuard",
            "metadata": {
              "name": "capi-bootstrap",
              "namespace": "capi-kubeadm-bootstrap-system"
            },
            "spec": {
              "locks": [
                {
                  "kind": "Lease",
                  "name": "kubeadm-bootstrap-manager-leader-election-capi"
                }
              ],
              "targetRef": {
                "kind": "Deployment",
                "name": "capi-kubeadm-bootstrap-controller-manager"
              }
            }
          },
          {
            "apiVersion": "leaseguard.io/v1alpha1",
            "kind": "LeaseGuardPolicy",
            "metadata": {
              "name": "default"
            },
            "spec": {
              "template": {
                "mode": "Observe"
              }
            }
          }
        ]
      capabilities: Seamless Upgrades
      categories: Monitoring
      containerImage: leaseguard:dev
      description: Keeps Kubernetes controllers leading.
      features.operators.openshift.io/disconnected: "true"
      features.operators.openshift.io/fips-compliant: "false"
      features.operators.openshift.io/proxy-aware: "false"
      features.operators.openshift.io/tls-profiles: "false"
      features.operators.openshift.io/token-auth-aws: "false"
      features.operators.openshift.io/token-auth-azure: "false"
      features.operators.openshift.io/token-auth-gcp: "false"
      operatorframework.io/suggested-namespace: leaseguard-system
    crdDescriptions:
      owned:
      - description: 'LeaseGuard watches one controller''s leader election. It says
          why the election fails, frees a lock whose holder is proven dead, and after
          repeated timeouts stretches the controller: it restarts it with a longer
          lease duration and renew deadline. Without proof that an action is safe,
          it only reports.'
        displayName: LeaseGuard
        kind: LeaseGuard
        name: leaseguards.leaseguard.io
        specDescriptors:
        - description: EvictStuckPods lets LeaseGuard evict a pod that has the finding
            Leaderless or Unauthorized, and a leader on a lost node that has no standby.
            Evictions honour disruption budgets, and are at least ten minutes apart.
          displayName: Evict Stuck Pods
          path: evictStuckPods
          x-descriptors:
          - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
        - description: Locks are the Leases or ConfigMaps with which the controller
            elects its leader. Leave them out if a profile knows them; `kubectl leaseguard
            discover` finds the others. LeaseGuard changes no other lock.
          displayName: Locks
          path: locks
        - description: Mode is Enforce to repair, or Observe to report and change
            nothing. The annotation leaseguard.io/paused=true stops every repair in
            either mode.
          displayName: Mode
          path: mode
          x-descriptors:
          - urn:alm:descriptor:com.tectonic.ui:select:Enforce
          - urn:alm:descriptor:com.tectonic.ui:select:Observe
        - description: Profile names a built-in description of a well-known controller,
            with its locks and its timing flags. If it is unset, one is chosen by
            the container's image.
          displayName: Profile
          path: profile
        - description: ReleaseLeases clears the holder of a Lease once that holder
            is proven dead, so that its successor need not wait for the lease to expire.
          displayName: Release Leases
          path: releaseLeases
          x-descriptors:
          - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
        - description: SideEffects says what the controller changes while it leads.
            KubernetesOnly means nothing but objects of this cluster, as its own ServiceAccount.
            If such a leader is stretched and its node is lost, LeaseGuard removes
            its pod, waits until the API server refuses the pod's token, and releases
            the Lease. With External, the standby waits out the stretched lease. Unset,
            it is what the profile says, or else External.
          displayName: Side Effects
          path: sideEffects
          x-descriptors:
          - urn:alm:descriptor:com.tectonic.ui:select:KubernetesOnly
          - urn:alm:descriptor:com.tectonic.ui:select:External
        - description: StabilityWindow is how far back ElectionStable and the findings
            about lost leadership look.
          displayName: Stability Window
          path: stabilityWindow
        - description: Stretch sets when and how the controller is restarted with
            a longer lease duration and renew deadline.
          displayName: Stretch
          path: stretch
        - description: TargetRef is the controller's workload, in the guard's namespace.
            It cannot be changed.
          displayName: Target Ref
          path: targetRef
        statusDescriptors:
        - description: Actions lists what LeaseGuard did recently, oldest first.
          displayName: Actions
          path: actions
        - description: BootstrapTokens records Cluster API's expired bootstrap tokens,
            for a guard that sets spec.stretch.maxBootstrapTokenTTL.
          displayName: Bootstrap Tokens
          path: bootstrapTokens
        - description: Conditions are Ready (the guard itself works), LeaderElected
            (every lock has a live holder, or none is needed), ElectionStable (no
            repeated loss of leadership) and Stretched (every pod runs with the longer
            lease duration and renew deadline).
          displayName: Conditions
          path: conditions
          x-descriptors:
          - urn:alm:descriptor:io.kubernetes.conditions
        - description: Findings say what is wrong and how to fix it, worst first.
          displayName: Findings
          path: findings
        - description: History records stalls and times without a leader, and counts
            what has left terms, losses and actions. `kubectl leaseguard history`
            draws it.
          displayName: History
          path: history
        - description: Locks gives each lock's holder.
          displayName: Locks
          path: locks
        - description: Losses lists recent losses of leadership, oldest first. A rollout
            or a handover is not a loss.
          displayName: Losses
          path: losses
        - description: ObservedGeneration is the generation of the spec that this
            status describes.
          displayName: Observed Generation
          path: observedGeneration
        - description: OperatorLease is LeaseGuard's own Lease, as namespace/name.
            This status is up to date only while that Lease is renewed. It is absent
            if LeaseGuard runs without leader election.
          displayName: Operator Lease
          path: operatorLease
        - description: Stretch records the longer timings that LeaseGuard has set.
            The Stretched condition sums it up.
          displayName: Stretch
          path: stretch
        - description: Terms lists the latest leaders of each lock, oldest first.
          displayName: Terms
          path: terms
        - description: Timeouts is how many of the losses count toward spec.stretch.afterTimeouts.
          displayName: Timeouts
          path: timeouts
        version: v1alpha1
      - description: LeaseGuardPolicy finds the controllers that hold leader elections,
          and keeps one LeaseGuard for each. An empty spec observes every election
          in the cluster. A hand-written guard always wins over a policy.
        displayName: LeaseGuardPolicy
        kind: LeaseGuardPolicy
        name: leaseguardpolicies.leaseguard.io
        specDescriptors:
        - description: MaxGuards is how many guards the policy may make. Lowering
            it removes none.
          displayName: Max Guards
          path: maxGuards
        - description: MaxGuardsPerNamespace is how many guards the policy may make
            in one namespace. Lowering it removes none.
          displayName: Max Guards Per Namespace
          path: maxGuardsPerNamespace
        - description: NamespaceSelector selects namespaces by their labels. Unset
            or empty, it selects all.
          displayName: Namespace Selector
          path: namespaceSelector
        - description: Priority decides between policies that select the same workload.
            The highest wins, and of equals the first by name. Templates are never
            merged.
          displayName: Priority
          path: priority
        - description: Selector selects workloads by their own labels, not those of
            their pods. Unset or empty, it selects all. A workload opts out with the
            annotation leaseguard.io/ignore=true, on itself or on its pod template.
          displayName: Selector
          path: selector
        - description: Template holds any field of a guard's spec but targetRef and
            locks. The policy keeps the fields that are set here as they are set.
            The others have a guard's defaults, and may be changed on each guard.
          displayName: Template
          path: template
        statusDescriptors:
        - description: Conditions are Ready (the policy itself works), AllGuarded
            (it found no election that it could not guard) and AllHealthy (none of
            its guards counts as unhealthy).
          displayName: Conditions
          path: conditions
          x-descriptors:
          - urn:alm:descriptor:io.kubernetes.conditions
        - description: Guarded counts the policy's guards.
          displayName: Guarded
          path: guarded
        - description: HandWritten counts the selected workloads that have a hand-written
            guard instead.
          displayName: Hand Written
          path: handWritten
        - description: ObservedGeneration is the generation of the spec that this
            status describes.
          displayName: Observed Generation
          path: observedGeneration
        - description: OptedOut counts the selected workloads with the annotation
            leaseguard.io/ignore.
          displayName: Opted Out
          path: optedOut
        - description: Overridden counts the selected workloads that have the guard
            of a policy that comes first.
          displayName: Overridden
          path: overridden
        - description: Stretched counts those whose Stretched condition is True.
          displayName: Stretched
          path: stretched
        - description: Unguarded counts the elections that the policy could not guard.
          displayName: Unguarded
          path: unguarded
        - description: UnguardedElections names the first of them, and says why.
          displayName: Unguarded Elections
          path: unguardedElections
        - description: Unhealthy counts those whose Ready, LeaderElected or ElectionStable
            condition is False.
          displayName: Unhealthy
          path: unhealthy
        version: v1alpha1
    description: |
      LeaseGuard watches the leader election of controllers whose code you cannot change.

      - It deletes a leader-for-life lock, or releases a Lease, once the holder is proven dead.
      - It lengthens the renew deadline of a controller that keeps losing leadership to API timeouts.
      - It says why an election fails, with a fix that can be pasted.

      One LeaseGuardPolicy finds every controller and keeps a LeaseGuard for it. Without proof that an action is safe, it only reports.
    displayName: LeaseGuard
    installModes:
    - supported: false
      type: OwnNamespace
    - supported: false
      type: SingleNamespace
    - supported: false
      type: MultiNamespace
    - supported: true
      type: AllNamespaces
    keywords:
    - leader election
    - lease
    - high availability
    - controllers
    labels:
      operatorframework.io/arch.amd64: supported
      operatorframework.io/arch.arm64: supported
      operatorframework.io/os.linux: supported
    minKubeVersion: 1.30.0
    provider:
      name: LeaseGuard
relatedImages:
- image: leaseguard:dev
  name: leaseguard
- image: leaseguard-bundle:v0.1.0
  name: bundle
schema: olm.bundle
