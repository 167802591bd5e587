# Generated from config/ by `make generate`. Do not edit.
apiVersion: v1
kind: Namespace
metadata:
  labels:
    app.kubernetes.io/name: leaseguard
    pod-security.kubernetes.io/enforce: restricted
  name: leaseguard-system
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  labels:
    app.kubernetes.io/name: leaseguard
  name: leaseguardpolicies.leaseguard.io
spec:
  group: leaseguard.io
  names:
    kind: LeaseGuardPolicy
    listKind: LeaseGuardPolicyList
    plural: leaseguardpolicies
    shortNames:
    - lgp
    singular: leaseguardpolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.template.mode
      name: Mode
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.guarded
      name: Guarded
      type: integer
    - jsonPath: .status.unhealthy
      name: Unhealthy
      type: integer
    - jsonPath: .status.stretched
      name: Stretched
      type: integer
    - jsonPath: .status.unguarded
      name: Unguarded
      type: integer
    - jsonPath: .spec.priority
      name: Priority
      priority: 1
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          LeaseGuardPolicy finds the controllers that hold leader elections, and keeps one LeaseGuard for each.
          An empty spec observes every election in the cluster. A hand-written guard always wins over a policy.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            default: {}
            description: Spec selects workloads and says what their guards look like.
            properties:
              maxGuards:
                default: 1000
                description: MaxGuards is how many guards the policy may make. Lowering
                  it removes none.
                format: int32
                maximum: 10000
                minimum: 1
                type: integer
              maxGuardsPerNamespace:
                default: 100
                description: MaxGuardsPerNamespace is how many guards the policy may
                  make in one namespace. Lowering it removes none.
                format: int32
                maximum: 1000
                minimum: 1
                type: integer
              namespaceSelector:
                description: NamespaceSelector selects namespaces by their labels.
                  Unset or empty, it selects all.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              priority:
                default: 0
                description: |-
                  Priority decides between policies that select the same workload. The highest wins, and of equals the first by name.
                  Templates are never merged.
                format: int32
                type: integer
              selector:
                description: |-
                  Selector selects workloads by their own labels, not those of their pods. Unset or empty, it selects all.
                  A workload opts out with the annotation leaseguard.io/ignore=true, on itself or on its pod template.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              template:
                default: {}
                description: |-
                  Template holds any field of a guard's spec but targetRef and locks. The policy keeps the fields that are set here
                  as they are set. The others have a guard's defaults, and may be changed on each guard.
                properties:
                  evictStuckPods:
                    description: EvictStuckPods is each guard's spec.evictStuckPods.
                    type: boolean
                  mode:
                    default: Observe
                    description: Mode is Observe to report and change nothing, or
                      Enforce to repair.
                    enum:
                    - Enforce
                    - Observe
                    type: string
                  profile:
                    description: Profile is each guard's spec.profile.
                    maxLength: 63
                    type: string
                  releaseLeases:
                    description: ReleaseLeases is each guard's spec.releaseLeases.
                    type: boolean
                  sideEffects:
                    description: SideEffects is each guard's spec.sideEffects. KubernetesOnly
                      must be true of every controller that the policy selects.
                    enum:
                    - KubernetesOnly
                    - External
                    type: string
                  stabilityWindow:
                    description: StabilityWindow is each guard's spec.stabilityWindow.
                    maxLength: 20
                    pattern: ^([0-9]{1,6}(\.[0-9]{1,3})?(ms|s|m|h))+$
                    type: string
                    x-kubernetes-validations:
                    - message: must be at least 10s
                      rule: duration(self) >= duration('10s')
                  stretch:
                    description: Stretch holds fields of each guard's spec.stretch.
                    properties:
                      afterTimeouts:
                        description: AfterTimeouts is each guard's spec.stretch.afterTimeouts.
                        format: int32
                        maximum: 10
                        minimum: 1
                        type: integer
                      knobs:
                        description: Knobs is each guard's spec.stretch.knobs.
                        properties:
                          format:
                            default: Duration
                            description: 'Format is how the values are written: Duration
                              (137s), Seconds (137) or Milliseconds (137000).'
                            enum:
                            - Duration
                            - Seconds
                            - Milliseconds
                            type: string
                          leaseDuration:
                            description: LeaseDuration sets the lease duration, for
                              example --leader-elect-lease-duration.
                            maxLength: 100
                            pattern: ^(--?[A-Za-z][-A-Za-z0-9_.]*|[A-Za-z][A-Za-z0-9]*_[A-Za-z0-9_]*)$
                            type: string
                          renewDeadline:
                            description: RenewDeadline sets the renew deadline, for
                              example --leader-elect-renew-deadline.
                            maxLength: 100
                            pattern: ^(--?[A-Za-z][-A-Za-z0-9_.]*|[A-Za-z][A-Za-z0-9]*_[A-Za-z0-9_]*)$
                            type: string
                          retryPeriod:
                            description: RetryPeriod sets the retry period. It is
                              read and never changed.
                            maxLength: 100
                            pattern: ^(--?[A-Za-z][-A-Za-z0-9_.]*|[A-Za-z][A-Za-z0-9]*_[A-Za-z0-9_]*)$
                            type: string
                        required:
                        - leaseDuration
                        - renewDeadline
                        type: object
                        x-kubernetes-validations:
                        - fieldPath: .renewDeadline
                          message: must differ from leaseDuration
                          rule: self.leaseDuration != self.renewDeadline
                      leaseDuration:
                        description: LeaseDuration is each guard's spec.stretch.leaseDuration.
                        maxLength: 20
                        pattern: ^([0-9]{1,6}(\.[0-9]{1,3})?(ms|s|m|h))+$
                        type: string
                        x-kubernetes-validations:
                        - message: must be between 10s and 1h
                          rule: duration(self) >= duration('10s') && duration(self)
                            <= duration('1h')
                      maxBootstrapTokenTTL:
                        description: |-
                          MaxBootstrapTokenTTL is each guard's spec.stretch.maxBootstrapTokenTTL. A guard of any other controller than
                          Cluster API's kubeadm bootstrap controller is not Ready with it.
                        maxLength: 20
                        pattern: ^([0-9]{1,6}(\.[0-9]{1,3})?(ms|s|m|h))+$
                        type: string
                        x-kubernetes-validations:
                        - message: must be between 10s and 24h
                          rule: duration(self) >= duration('10s') && duration(self)
                            <= duration('24h')
                      method:
                        description: Method is each guard's spec.stretch.method.
                        enum:
                        - Settings
                        - Bridge
                        - None
                        type: string
                      pinned:
                        description: Pinned is each guard's spec.stretch.pinned.
                        type: boolean
                      relaxAfter:
                        description: RelaxAfter is each guard's spec.stretch.relaxAfter.
                        maxLength: 20
                        pattern: ^([0-9]{1,6}(\.[0-9]{1,3})?(ms|s|m|h))+$
                        type: string
                        x-kubernetes-validations:
                        - message: must be at least 10s
                          rule: duration(self) >= duration('10s')
                      renewDeadline:
                        description: RenewDeadline is each guard's spec.stretch.renewDeadline.
                        maxLength: 20
                        pattern: ^([0-9]{1,6}(\.[0-9]{1,3})?(ms|s|m|h))+$
                        type: string
                        x-kubernetes-validations:
                        - message: must be at least 3s
                          rule: duration(self) >= duration('3s')
                      standbys:
                        description: Standbys is each guard's spec.stretch.standbys.
                          HonorRecordedDuration must be true of every controller that
                          the policy selects.
                        enum:
                        - HonorRecordedDuration
                        - AcceptTwoLeaderRisk
                        type: string
                      window:
                        description: Window is each guard's spec.stretch.window.
                        maxLength: 20
                        pattern: ^([0-9]{1,6}(\.[0-9]{1,3})?(ms|s|m|h))+$
                        type: string
                        x-kubernetes-validations:
                        - message: must be at least 10s
                          rule: duration(self) >= duration('10s')
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .renewDeadline
                      message: must be shorter than leaseDuration
                      rule: '!has(self.renewDeadline) || duration(has(self.leaseDuration)
                        ? self.leaseDuration : ''137s'') > duration(self.renewDeadline)'
                type: object
            type: object
          status:
            default:
              observedGeneration: -1
            description: Status sums up the policy's guards, and names the elections
              that have none.
            properties:
              conditions:
                description: |-
                  Conditions are Ready (the policy itself works), AllGuarded (it found no election that it could not guard)
                  and AllHealthy (none of its guards counts as unhealthy).
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      default: ""
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              guarded:
                description: Guarded counts the policy's guards.
                format: int32
                type: integer
              handWritten:
                description: HandWritten counts the selected workloads that have a
                  hand-written guard instead.
                format: int32
                type: integer
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  this status describes.
                format: int64
                type: integer
              optedOut:
                description: OptedOut counts the selected workloads with the annotation
                  leaseguard.io/ignore.
                format: int32
                type: integer
              overridden:
                description: Overridden counts the selected workloads that have the
                  guard of a policy that comes first.
                format: int32
                type: integer
              stretched:
                description: Stretched counts those whose Stretched condition is True.
                format: int32
                type: integer
              unguarded:
                description: Unguarded counts the elections that the policy could
                  not guard.
                format: int32
                type: integer
              unguardedElections:
                description: UnguardedElections names the first of them, and says
                  why.
                items:
                  description: UnguardedElection is an election that a policy could
                    not guard, or not as its template says.
                  properties:
                    lock:
                      description: Lock is the lock, as Kind/namespace/name, if the
                        reason is about one.
                      type: string
                    message:
                      description: Message gives the cause and the next step.
                      type: string
                    namespace:
                      description: Namespace is the workload's namespace, or else
                        the lock's.
                      type: string
                    reason:
                      description: Reason is LockNotWritable, LockShared, LockUnknown,
                        HolderUnknown, TooManyGuards, TooManyLocks, TooManyWorkloads,
                        NameTaken, LookupFailed or WriteFailed.
                      type: string
                    workload:
                      description: Workload is the controller, as Kind/name, if it
                        is known.
                      type: string
                  required:
                  - message
                  - namespace
                  - reason
                  type: object
                maxItems: 20
                type: array
                x-kubernetes-list-type: atomic
              unhealthy:
                description: Unhealthy counts those whose Ready, LeaderElected or
                  ElectionStable condition is False.
                format: int32
                type: integer
            type: object
        type: object
        x-kubernetes-validations:
        - message: the name labels the policy's guards, so it may have at most 63
            characters
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  labels:
    app.kubernetes.io/name: leaseguard
  name: leaseguards.leaseguard.io
spec:
  group: leaseguard.io
  names:
    kind: LeaseGuard
    listKind: LeaseGuardList
    plural: leaseguards
    shortNames:
    - lg
    singular: leaseguard
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.targetRef.name
      name: Target
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: State
      type: string
    - jsonPath: .status.conditions[?(@.type=="LeaderElected")].reason
      name: Election
      type: string
    - jsonPath: .status.conditions[?(@.type=="ElectionStable")].reason
      name: Stability
      type: string
    - jsonPath: .status.timeouts
      name: Timeouts
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Stretched")].reason
      name: Stretch
      type: string
    - jsonPath: .status.locks[0].holder
      name: Holder
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          LeaseGuard watches one controller's leader election. It says why the election fails, frees a lock whose
          holder is proven dead, and after repeated timeouts stretches the controller: it restarts it with a longer
          lease duration and renew deadline. Without proof that an action is safe, it only reports.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec names the controller and sets what LeaseGuard may do
              to it.
            properties:
              evictStuckPods:
                description: |-
                  EvictStuckPods lets LeaseGuard evict a pod that has the finding Leaderless or Unauthorized, and a leader on a lost
                  node that has no standby. Evictions honour disruption budgets, and are at least ten minutes apart.
                type: boolean
              locks:
                description: |-
                  Locks are the Leases or ConfigMaps with which the controller elects its leader. Leave them out if a profile
                  knows them; `kubectl leaseguard discover` finds the others. LeaseGuard changes no other lock.
                items:
                  description: LockReference names a lock.
                  properties:
                    container:
                      description: |-
                        Container is the container that competes for this lock. It is needed only where a pod
                        has several, and no log says which one acquired the lock.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    kind:
                      description: |-
                        Kind is Lease or ConfigMap. A ConfigMap with the leader annotation expires like a Lease;
                        one with neither that annotation nor data is a leader-for-life lock, which is held until its owner pod is deleted.
                      enum:
                      - Lease
                      - ConfigMap
                      type: string
                    name:
                      description: Name is the lock's name.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    namespace:
                      description: Namespace is the lock's namespace, if not the guard's.
                        A ConfigMap in another namespace is never changed.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                maxItems: 30
                type: array
                x-kubernetes-list-type: atomic
                x-kubernetes-validations:
                - message: a lock is listed twice
                  rule: 'self.all(a, self.exists_one(b, a.kind == b.kind && a.name
                    == b.name && (has(a.__namespace__) ? a.__namespace__ : '''') ==
                    (has(b.__namespace__) ? b.__namespace__ : '''')))'
              mode:
                default: Enforce
                description: |-
                  Mode is Enforce to repair, or Observe to report and change nothing.
                  The annotation leaseguard.io/paused=true stops every repair in either mode.
                enum:
                - Enforce
                - Observe
                type: string
              profile:
                description: |-
                  Profile names a built-in description of a well-known controller, with its locks and its timing flags.
                  If it is unset, one is chosen by the container's image.
                maxLength: 63
                type: string
              releaseLeases:
                default: true
                description: |-
                  ReleaseLeases clears the holder of a Lease once that holder is proven dead,
                  so that its successor need not wait for the lease to expire.
                type: boolean
              sideEffects:
                description: |-
                  SideEffects says what the controller changes while it leads. KubernetesOnly means nothing but objects of this
                  cluster, as its own ServiceAccount. If such a leader is stretched and its node is lost, LeaseGuard removes its pod,
                  waits until the API server refuses the pod's token, and releases the Lease. With External, the standby waits
                  out the stretched lease. Unset, it is what the profile says, or else External.
                enum:
                - KubernetesOnly
                - External
                type: string
              stabilityWindow:
                default: 1h
                description: StabilityWindow is how far back ElectionStable and the
                  findings about lost leadership look.
                maxLength: 20
                pattern: ^([0-9]{1,6}(\.[0-9]{1,3})?(ms|s|m|h))+$
                type: string
                x-kubernetes-validations:
                - message: must be at least 10s
                  rule: duration(self) >= duration('10s')
              stretch:
                default: {}
                description: Stretch sets when and how the controller is restarted
                  with a longer lease duration and renew deadline.
                properties:
                  afterTimeouts:
                    default: 3
                    description: AfterTimeouts is how many losses of leadership to
                      a timeout, within window, start a stretch.
                    format: int32
                    maximum: 10
                    minimum: 1
                    type: integer
                  knobs:
                    description: |-
                      Knobs names the flags or environment variables that set the controller's timings. It is not needed where the pod already
                      carries a --leader-elect-* or --leader-election-* timing flag.
                    properties:
                      format:
                        default: Duration
                        description: 'Format is how the values are written: Duration
                          (137s), Seconds (137) or Milliseconds (137000).'
                        enum:
                        - Duration
                        - Seconds
                        - Milliseconds
                        type: string
                      leaseDuration:
                        description: LeaseDuration sets the lease duration, for example
                          --leader-elect-lease-duration.
                        maxLength: 100
                        pattern: ^(--?[A-Za-z][-A-Za-z0-9_.]*|[A-Za-z][A-Za-z0-9]*_[A-Za-z0-9_]*)$
                        type: string
                      renewDeadline:
                        description: RenewDeadline sets the renew deadline, for example
                          --leader-elect-renew-deadline.
                        maxLength: 100
                        pattern: ^(--?[A-Za-z][-A-Za-z0-9_.]*|[A-Za-z][A-Za-z0-9]*_[A-Za-z0-9_]*)$
                        type: string
                      retryPeriod:
                        description: RetryPeriod sets the retry period. It is read
                          and never changed.
                        maxLength: 100
                        pattern: ^(--?[A-Za-z][-A-Za-z0-9_.]*|[A-Za-z][A-Za-z0-9]*_[A-Za-z0-9_]*)$
                        type: string
                    required:
                    - leaseDuration
                    - renewDeadline
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .renewDeadline
                      message: must differ from leaseDuration
                      rule: self.leaseDuration != self.renewDeadline
                  leaseDuration:
                    default: 137s
                    description: 'LeaseDuration is the stretched lease duration: how
                      long standbys wait for a leader that has stopped renewing.'
                    maxLength: 20
                    pattern: ^([0-9]{1,6}(\.[0-9]{1,3})?(ms|s|m|h))+$
                    type: string
                    x-kubernetes-validations:
                    - message: must be between 10s and 1h
                      rule: duration(self) >= duration('10s') && duration(self) <=
                        duration('1h')
                  maxBootstrapTokenTTL:
                    description: |-
                      MaxBootstrapTokenTTL is for Cluster API's kubeadm bootstrap controller. Set, it makes LeaseGuard watch
                      Machines, and double --bootstrap-token-ttl, up to this ceiling, when a token expires before its Machine
                      has joined. A longer TTL lengthens the life of a credential.
                    maxLength: 20
                    pattern: ^([0-9]{1,6}(\.[0-9]{1,3})?(ms|s|m|h))+$
                    type: string
                    x-kubernetes-validations:
                    - message: must be between 10s and 24h
                      rule: duration(self) >= duration('10s') && duration(self) <=
                        duration('24h')
                  method:
                    default: Settings
                    description: |-
                      Method is Settings to use the controller's own flags or environment, Bridge to inject a sidecar that
                      renews the Lease for a controller that has no such settings, or None never to stretch.
                    enum:
                    - Settings
                    - Bridge
                    - None
                    type: string
                  pinned:
                    description: Pinned stretches the controller now and for as long
                      as it is set, whether or not it has timed out.
                    type: boolean
                  relaxAfter:
                    default: 168h
                    description: |-
                      RelaxAfter undoes the stretch once this long has passed with no gap in renewals that the
                      original deadline would not have survived.
                    maxLength: 20
                    pattern: ^([0-9]{1,6}(\.[0-9]{1,3})?(ms|s|m|h))+$
                    type: string
                    x-kubernetes-validations:
                    - message: must be at least 10s
                      rule: duration(self) >= duration('10s')
                  renewDeadline:
                    description: |-
                      RenewDeadline is the stretched renew deadline: the longest API stall that the leader survives.
                      The default is 65s, or 107s where a profile knows that the controller never releases its lock.
                      It is lowered as far as needed for a leader that is cut off to stop before its lease ends.
                    maxLength: 20
                    pattern: ^([0-9]{1,6}(\.[0-9]{1,3})?(ms|s|m|h))+$
                    type: string
                    x-kubernetes-validations:
                    - message: must be at least 3s
                      rule: duration(self) >= duration('3s')
                  standbys:
                    description: |-
                      Standbys says how an unstretched pod behaves beside a stretched leader. Every rollout has both for a while.
                      HonorRecordedDuration states that it waits as long as the Lease says, as client-go does from v0.27.
                      AcceptTwoLeaderRisk stretches although it may not: then a leader that stalls during a rollout can
                      overlap with its successor. Unset, LeaseGuard stretches only where it can tell that this is safe.
                    enum:
                    - HonorRecordedDuration
                    - AcceptTwoLeaderRisk
                    type: string
                  window:
                    default: 72h
                    description: Window is how long a timeout counts toward afterTimeouts.
                    maxLength: 20
                    pattern: ^([0-9]{1,6}(\.[0-9]{1,3})?(ms|s|m|h))+$
                    type: string
                    x-kubernetes-validations:
                    - message: must be at least 10s
                      rule: duration(self) >= duration('10s')
                type: object
                x-kubernetes-validations:
                - fieldPath: .renewDeadline
                  message: must be shorter than leaseDuration
                  rule: '!has(self.renewDeadline) || duration(self.leaseDuration)
                    > duration(self.renewDeadline)'
              targetRef:
                description: TargetRef is the controller's workload, in the guard's
                  namespace. It cannot be changed.
                properties:
                  kind:
                    description: |-
                      Kind is Deployment, StatefulSet or DaemonSet. Pod is for a static pod, and covers the same static pod on
                      other nodes. LeaseGuard cannot stretch a static pod, and prints the change to make instead.
                    enum:
                    - Deployment
                    - StatefulSet
                    - DaemonSet
                    - Pod
                    type: string
                  name:
                    description: Name is the workload's name.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                required:
                - kind
                - name
                type: object
                x-kubernetes-validations:
                - message: targetRef is immutable; create another guard
                  rule: self == oldSelf
            required:
            - targetRef
            type: object
          status:
            default:
              observedGeneration: -1
            description: |-
              Status is what LeaseGuard last saw, and what it has done. It stays as it is while LeaseGuard is not running;
              `kubectl leaseguard status` tells whether it is stale.
            properties:
              actions:
                description: Actions lists what LeaseGuard did recently, oldest first.
                items:
                  description: Action is one change that LeaseGuard made.
                  properties:
                    message:
                      description: Message says why.
                      type: string
                    object:
                      description: Object is what it was done to, as Kind/namespace/name.
                      type: string
                    time:
                      description: Time is when it was made.
                      format: date-time
                      type: string
                    type:
                      description: Type says what was done.
                      type: string
                  required:
                  - message
                  - object
                  - time
                  - type
                  type: object
                maxItems: 20
                type: array
                x-kubernetes-list-type: atomic
              bootstrapTokens:
                description: BootstrapTokens records Cluster API's expired bootstrap
                  tokens, for a guard that sets spec.stretch.maxBootstrapTokenTTL.
                properties:
                  expired:
                    description: Expired lists the Machines whose token expired before
                      they joined, until they are replaced.
                    items:
                      description: ExpiredToken names a Machine that can no longer
                        join.
                      properties:
                        name:
                          description: Name is the Machine's name.
                          type: string
                        namespace:
                          description: Namespace is the Machine's namespace.
                          type: string
                        uid:
                          description: UID is the Machine's UID.
                          type: string
                        why:
                          description: Why says how it is known that the token was
                            not refreshed.
                          type: string
                      required:
                      - name
                      - namespace
                      - uid
                      - why
                      type: object
                    maxItems: 50
                    type: array
                    x-kubernetes-list-type: atomic
                  raise:
                    description: Raise is present while a longer TTL is wanted.
                    properties:
                      from:
                        description: From is the TTL of the tokens written before
                          Time.
                        type: string
                      lastNeeded:
                        description: LastNeeded is the last time that a joining Machine
                          outlasted the controller's own TTL.
                        format: date-time
                        type: string
                      time:
                        description: Time is when it was decided.
                        format: date-time
                        type: string
                      to:
                        description: To is the TTL that is wanted.
                        type: string
                    required:
                    - from
                    - lastNeeded
                    - time
                    - to
                    type: object
                type: object
              conditions:
                description: |-
                  Conditions are Ready (the guard itself works), LeaderElected (every lock has a live holder, or
                  none is needed), ElectionStable (no repeated loss of leadership) and Stretched (every pod runs
                  with the longer lease duration and renew deadline).
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      default: ""
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              findings:
                description: Findings say what is wrong and how to fix it, worst first.
                items:
                  description: Finding is one thing that is wrong with an election,
                    or worth knowing about it.
                  properties:
                    evidence:
                      description: Evidence lists what was seen.
                      items:
                        type: string
                      maxItems: 6
                      type: array
                      x-kubernetes-list-type: atomic
                    lastOccurred:
                      description: |-
                        LastOccurred is set if the finding only explains past losses of leadership, and is the time of the latest.
                        Such a finding stays for spec.stabilityWindow, although its cause may be gone.
                      format: date-time
                      type: string
                    message:
                      description: Message gives the cause in one line.
                      type: string
                    reason:
                      description: Reason names the cause.
                      type: string
                    remedy:
                      description: Remedy says what to do.
                      properties:
                        command:
                          description: Command is a shell command that applies the
                            fix or takes the next step toward it.
                          type: string
                        manifest:
                          description: Manifest is YAML for `kubectl apply -f -`.
                          type: string
                        summary:
                          description: Summary describes the fix.
                          type: string
                      type: object
                    severity:
                      description: Severity is Critical when nobody leads, Warning
                        when leadership is at risk, else Info.
                      enum:
                      - Info
                      - Warning
                      - Critical
                      type: string
                  required:
                  - message
                  - reason
                  - severity
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
              history:
                description: |-
                  History records stalls and times without a leader, and counts what has left terms, losses and actions.
                  `kubectl leaseguard history` draws it.
                properties:
                  closestCall:
                    description: ClosestCall is the gap in renewals that came nearest
                      to ending a term, among those that did not.
                    properties:
                      ended:
                        description: Ended is when renewals resumed.
                        format: date-time
                        type: string
                      gap:
                        description: Gap is the time between the two renewals.
                        type: string
                      limit:
                        description: 'Limit is the gap at which the leader gives up:
                          its retry period and its renew deadline. It is absent if
                          that is not known.'
                        type: string
                      stretched:
                        description: Stretched is true if the leader was stretched.
                        type: boolean
                    required:
                    - ended
                    - gap
                    type: object
                  episodes:
                    description: |-
                      Episodes are stalls and times without a leader, and the terms, losses and actions that have left their own lists, oldest first.
                      Episodes of one type are merged when there are too many, and keep their count and total length.
                    items:
                      description: Episode is something that happened once, or several
                        times between two instants.
                      properties:
                        cause:
                          description: Cause is that of a Lost episode.
                          type: string
                        count:
                          description: Count is how many times it happened, if more
                            than once.
                          format: int32
                          type: integer
                        from:
                          description: From is when it began.
                          format: date-time
                          type: string
                        to:
                          description: To is when it ended. It is absent for an instant,
                            and while no leader is needed.
                          format: date-time
                          type: string
                        total:
                          description: Total is how long those times lasted together.
                          type: string
                        type:
                          description: |-
                            Type is APIStall (LeaseGuard's own calls went unanswered), Survived or SurvivedStretched (the leader did not renew,
                            and then went on), KeptLeading (it led before and after an APIStall that hid its renewals), NoLeader, NoLeaderNeeded,
                            NotObserved (LeaseGuard was not running, or could not tell), NewLeader, Lost, or the type of an action.
                          type: string
                      required:
                      - from
                      - type
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  since:
                    description: Since is when the record begins. It says nothing
                      about earlier times.
                    format: date-time
                    type: string
                type: object
              locks:
                description: Locks gives each lock's holder.
                items:
                  description: LockStatus describes one lock.
                  properties:
                    container:
                      description: |-
                        Container is the container whose log last showed that it acquired the lock. It is set only where a pod
                        has several, and neither the guard nor a profile names the one that elects.
                      type: string
                    holder:
                      description: Holder is the identity that the lock names. That
                        process may have stopped.
                      type: string
                    inReach:
                      description: |-
                        InReach is true if this guard may write the lock: it is in the guard's namespace, or it is
                        a Lease that the target's ServiceAccount may update. Of several such guards, only one acts on the lock.
                      type: boolean
                    kind:
                      description: Kind is Lease or ConfigMap.
                      enum:
                      - Lease
                      - ConfigMap
                      type: string
                    lastSeen:
                      description: |-
                        LastSeen is the pod in which the lock's holder was last seen running. LeaseGuard needs it to prove that
                        the holder has stopped once the pod is gone.
                      properties:
                        bootID:
                          description: 'BootID is a boot of the node that the process
                            cannot outlive: one from while it led, or from after its
                            pod was removed.'
                          type: string
                        container:
                          description: Container is the container that competes for
                            a Lease.
                          type: string
                        contested:
                          description: Contested is true if another pod may have led
                            under the identity of an unnamed holder. Its Lease is
                            then left to expire.
                          type: boolean
                        earlierNode:
                          description: EarlierNode is where an earlier pod of this
                            name was removed while it ran, or "*" if that is not known.
                          type: string
                        fenceable:
                          description: |-
                            Fenceable is true of a stretched pod that removing stops from writing to the cluster: it signs in with its projected
                            token alone, a ReplicaSet owns it, and it has no persistent volume. See spec.sideEffects.
                          type: boolean
                        gracePeriodSeconds:
                          description: GracePeriodSeconds is how long the pod's process
                            may go on once its kubelet has been told to stop it.
                          format: int64
                          type: integer
                        holder:
                          description: Holder is the identity on a Lease.
                          type: string
                        lockUID:
                          description: LockUID is the UID of the lock that it held.
                          type: string
                        loggedAcquisition:
                          description: |-
                            LoggedAcquisition is true if the container's log says that it acquired the Lease.
                            It is read only where the identity leaves the pod or the container in doubt.
                          type: boolean
                        machine:
                          description: Machine is the node's machine ID and system
                            UUID, which tell it from a later node of the same name.
                          type: string
                        node:
                          description: Node is the node that it ran on.
                          type: string
                        outlivedExits:
                          description: OutlivedExits counts the container's exits
                            after which the holder still renewed. They were exits
                            of earlier processes.
                          format: int32
                          type: integer
                        peersUntil:
                          description: |-
                            PeersUntil is when the youngest pod was created that is known to have run beside an unnamed holder.
                            A younger one may have inherited its identity.
                          format: date-time
                          type: string
                        pod:
                          description: Pod is the pod's name.
                          type: string
                        podUID:
                          description: PodUID is the pod's UID.
                          type: string
                        randomName:
                          description: RandomName is true if the identity contains
                            the pod's generated name or its UID, so that no process
                            outside the pod can have it.
                          type: boolean
                        stopped:
                          description: Stopped is true once the kubelet has reported
                            that the pod stopped for good.
                          type: boolean
                        unnamed:
                          description: Unnamed is true if the identity names no pod,
                            so that only the container's log ties the holder to this
                            one.
                          type: boolean
                        unstartedPods:
                          description: UnstartedPods were created by PeersUntil, but
                            had not started while the holder ran. They may have waited
                            for its volume or its port.
                          items:
                            description: |-
                              UID is a type that holds unique ID values, including UUIDs.  Because we
                              don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                              intent and helps make sure that UIDs and names do not get conflated.
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - lockUID
                      - pod
                      - podUID
                      type: object
                    leaseDurationSeconds:
                      description: LeaseDurationSeconds is the duration that the holder
                        recorded.
                      format: int32
                      type: integer
                    name:
                      description: Name is the lock's name.
                      type: string
                    namespace:
                      description: Namespace is the lock's namespace.
                      type: string
                    transitions:
                      description: Transitions is the lock's own count of changes
                        of holder.
                      format: int32
                      type: integer
                  required:
                  - kind
                  - name
                  - namespace
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              losses:
                description: Losses lists recent losses of leadership, oldest first.
                  A rollout or a handover is not a loss.
                items:
                  description: Loss is one involuntary end of a term.
                  properties:
                    apiServer:
                      description: APIServer is the host of an API server that was
                        failing at that time, while another went on.
                      type: string
                    cause:
                      description: Cause is the reason of a finding, such as APITimeout
                        or Forbidden, or else OOMKilled, Crashed or Unexplained.
                      type: string
                    container:
                      description: Container is the container's name.
                      type: string
                    evidence:
                      description: Evidence lists the observations behind the cause
                        and the scope.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    honorsRecordImage:
                      description: |-
                        HonorsRecordImage is the container's image, if its log shows that as a standby it waits for the lease duration
                        on the Lease rather than its own. Such an image can be stretched safely.
                      type: string
                    lock:
                      description: Lock is the lock, as Kind/namespace/name.
                      type: string
                    node:
                      description: Node is the pod's node.
                      type: string
                    peerHealthy:
                      description: PeerHealthy is true if another replica could take
                        over while this one was cut off.
                      type: boolean
                    pod:
                      description: Pod is the pod's name.
                      type: string
                    podUID:
                      description: PodUID is the pod's UID.
                      type: string
                    run:
                      description: Run is the container's restart count at the time.
                      format: int32
                      type: integer
                    scope:
                      description: 'Scope says who could not reach the API server:
                        this Pod, its whole Node, or everyone (ControlPlane). It is
                        empty if that is not known.'
                      type: string
                    stillRunning:
                      description: StillRunning is true if the process was still running
                        and ready after another had taken the lock.
                      type: boolean
                    stretched:
                      description: Stretched is true if its pod had LeaseGuard's longer
                        timings.
                      type: boolean
                    time:
                      description: |-
                        Time is when leadership was lost: when the leader exited or gave up the lock. If its node went down,
                        or it was fenced, or the lock was taken from it first, it is the time of its last renewal.
                      format: date-time
                      type: string
                    unrenewed:
                      description: Unrenewed is how long the leader had been unable
                        to renew by then. It is given for a stall that LeaseGuard
                        watched.
                      type: string
                    webhook:
                      description: Webhook is the admission webhook that the log blames.
                      type: string
                    withoutLeader:
                      description: |-
                        WithoutLeader is how long it then took until the lock had a leader again. It is absent until then,
                        and if LeaseGuard did not see the next leader take the lock.
                      type: string
                  required:
                  - cause
                  - lock
                  - time
                  type: object
                maxItems: 20
                type: array
                x-kubernetes-list-type: atomic
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  this status describes.
                format: int64
                type: integer
              operatorLease:
                description: |-
                  OperatorLease is LeaseGuard's own Lease, as namespace/name. This status is up to date only while that
                  Lease is renewed. It is absent if LeaseGuard runs without leader election.
                type: string
              stretch:
                description: Stretch records the longer timings that LeaseGuard has
                  set. The Stretched condition sums it up.
                properties:
                  basis:
                    description: |-
                      Basis is how LeaseGuard knows that an unstretched pod will not take over from a stretched leader too early:
                      Declared or RiskAccepted (spec.stretch.standbys), Profile, LogWording (the image's log) or SinglePod
                      (two pods never run at once). If it becomes None, the stretch is undone.
                    type: string
                  countFrom:
                    description: |-
                      CountFrom is when a stretch was last undone for being no longer needed, or the time in the guard's
                      annotation leaseguard.io/relax. Earlier timeouts no longer count.
                    format: date-time
                    type: string
                  interim:
                    description: |-
                      Interim is the annotation during the first of the two rollouts that undo a stretch whose basis is None.
                      Its pods wait for the long lease duration as standbys, and have their original renew deadline as leaders.
                    type: string
                  lastNeeded:
                    description: |-
                      LastNeeded is the last time that the original deadline would not have been enough.
                      It is absent from a stretch that no timeout caused.
                    format: date-time
                    type: string
                  lastReplacement:
                    description: LastReplacement is when the last such pod was replaced.
                    format: date-time
                    type: string
                  lastStall:
                    description: LastStall is the latest stall that the leader survived.
                    properties:
                      ended:
                        description: Ended is when renewals resumed.
                        format: date-time
                        type: string
                      length:
                        description: Length is how long the gap was.
                        type: string
                    required:
                    - ended
                    - length
                    type: object
                  loggedImages:
                    description: |-
                      LoggedImages are the images in the pod template whose log has shown a client that waits
                      the recorded lease duration. They are forgotten when the stretch ends.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  original:
                    description: Original holds each lock's timings from before the
                      stretch.
                    items:
                      description: OriginalTimings is how a lock was timed before
                        a stretch.
                      properties:
                        leaseDuration:
                          description: LeaseDuration is the duration that the lock
                            recorded.
                          type: string
                        lock:
                          description: Lock is the lock, as Kind/namespace/name.
                          type: string
                        retryPeriod:
                          description: RetryPeriod is the time between its renewals.
                          type: string
                      required:
                      - leaseDuration
                      - lock
                      - retryPeriod
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  phase:
                    description: Phase is Applying, InForce or Undoing. It is recorded
                      before the workload is changed.
                    type: string
                  rejected:
                    description: Rejected lists settings that were rolled back. None
                      is tried again on the same revision.
                    items:
                      description: RejectedSetting is a stretch that failed.
                      properties:
                        revision:
                          description: Revision is the hash of what it was tried on.
                          type: string
                        setting:
                          description: Setting is the annotation that was tried.
                          type: string
                        why:
                          description: Why says how it failed.
                          type: string
                      required:
                      - revision
                      - setting
                      - why
                      type: object
                    maxItems: 5
                    type: array
                    x-kubernetes-list-type: atomic
                  replacements:
                    description: Replacements counts the pods replaced in a row because
                      they started without the stretch while LeaseGuard's webhook
                      was down.
                    format: int32
                    type: integer
                  reverts:
                    description: Reverts counts how often someone else removed the
                      label leaseguard.io/stretched from the pod template. A change
                      to the guard's spec resets it.
                    format: int32
                    type: integer
                  revision:
                    description: Revision is a hash of the images, flags and environment
                      that the setting was worked out for.
                    type: string
                  setting:
                    description: Setting is the value of the annotation leaseguard.io/stretch
                      on the pod template.
                    type: string
                  since:
                    description: Since is when the phase began.
                    format: date-time
                    type: string
                  stallsSurvived:
                    description: StallsSurvived counts the gaps in renewals that were
                      longer than the original renew deadline, and that the leader
                      survived.
                    format: int32
                    type: integer
                  undoReason:
                    description: UndoReason is why the stretch is being undone.
                    type: string
                  until:
                    description: |-
                      Until is the guard's annotation leaseguard.io/stretch-until, as LeaseGuard last read it. While the two differ,
                      the Stretched condition does not describe that window.
                    format: date-time
                    type: string
                  verifyingSince:
                    description: |-
                      VerifyingSince is when the rollout's deadline began to run. It is absent while the rollout waits
                      for something unrelated to the stretch, such as a lost node, an image or the scheduler.
                    format: date-time
                    type: string
                  written:
                    description: |-
                      Written identifies the version of the workload that this phase's change produced.
                      It is absent until that change is made.
                    properties:
                      generation:
                        description: Generation is the workload's generation.
                        format: int64
                        type: integer
                      uid:
                        description: UID is the workload's UID.
                        type: string
                    required:
                    - generation
                    - uid
                    type: object
                type: object
              terms:
                description: Terms lists the latest leaders of each lock, oldest first.
                items:
                  description: Term is one process's time as leader.
                  properties:
                    acquired:
                      description: Acquired is when LeaseGuard saw it take the lock,
                        by LeaseGuard's clock. It is absent if LeaseGuard was not
                        watching.
                      format: date-time
                      type: string
                    container:
                      description: Container is the container's name.
                      type: string
                    ended:
                      description: Ended is true once LeaseGuard has decided whether
                        the term ended in a loss or in an orderly handover.
                      type: boolean
                    holder:
                      description: Holder is the identity on the lock.
                      type: string
                    lock:
                      description: Lock is the lock, as Kind/namespace/name.
                      type: string
                    node:
                      description: Node is the pod's node.
                      type: string
                    pod:
                      description: Pod is the pod's name.
                      type: string
                    podUID:
                      description: PodUID is the pod's UID.
                      type: string
                    since:
                      description: Since is when it asked for the lock, by its own
                        clock. A slow API server may have granted it later.
                      format: date-time
                      type: string
                  required:
                  - holder
                  - lock
                  - since
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
              timeouts:
                description: Timeouts is how many of the losses count toward spec.stretch.afterTimeouts.
                format: int32
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/name: leaseguard
  name: leaseguard
  namespace: leaseguard-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/name: leaseguard
  name: leaseguard
  namespace: leaseguard-system
rules:
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
- apiGroups:
  - coordination.k8s.io
  resourceNames:
  - leaseguard
  resources:
  - leases
  verbs:
  - get
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/name: leaseguard
  name: leaseguard-certificate
  namespace: leaseguard-system
rules:
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resourceNames:
  - leaseguard-tls
  resources:
  - secrets
  verbs:
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: leaseguard
  name: leaseguard
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - delete
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - events
  - resourcequotas
  verbs:
  - list
- apiGroups:
  - ""
  resources:
  - namespaces
  - nodes
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - create
  - delete
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - pods/eviction
  verbs:
  - create
- apiGroups:
  - ""
  resources:
  - pods/log
  - serviceaccounts
  - services
  verbs:
  - get
- apiGroups:
  - admissionregistration.k8s.io
  resources:
  - mutatingwebhookconfigurations
  - validatingwebhookconfigurations
  verbs:
  - list
- apiGroups:
  - apps
  resources:
  - controllerrevisions
  - replicasets
  verbs:
  - list
  - patch
- apiGroups:
  - apps
  resources:
  - daemonsets
  - deployments
  - statefulsets
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - authentication.k8s.io
  resources:
  - tokenreviews
  verbs:
  - create
- apiGroups:
  - authorization.k8s.io
  resources:
  - subjectaccessreviews
  verbs:
  - create
- apiGroups:
  - cluster.x-k8s.io
  resources:
  - machines
  verbs:
  - list
  - watch
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - discovery.k8s.io
  resources:
  - endpointslices
  verbs:
  - list
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - leaseguard.io
  resources:
  - leaseguardpolicies
  verbs:
  - list
  - watch
- apiGroups:
  - leaseguard.io
  resources:
  - leaseguardpolicies/status
  - leaseguards/status
  verbs:
  - update
- apiGroups:
  - leaseguard.io
  resources:
  - leaseguards
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - operators.coreos.com
  resources:
  - clusterserviceversions
  verbs:
  - get
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: leaseguard
  name: leaseguard-certificate
rules:
- apiGroups:
  - admissionregistration.k8s.io
  resources:
  - mutatingwebhookconfigurations
  verbs:
  - list
  - watch
- apiGroups:
  - admissionregistration.k8s.io
  resourceNames:
  - leaseguard
  resources:
  - mutatingwebhookconfigurations
  verbs:
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: leaseguard
  name: leaseguard-metrics-reader
rules:
- nonResourceURLs:
  - /metrics
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: leaseguard
    rbac.authorization.k8s.io/aggregate-to-view: "true"
  name: leaseguard-viewer
rules:
- apiGroups:
  - leaseguard.io
  resources:
  - leaseguards
  - leaseguardpolicies
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/name: leaseguard
  name: leaseguard
  namespace: leaseguard-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: leaseguard
subjects:
- kind: ServiceAccount
  name: leaseguard
  namespace: leaseguard-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/name: leaseguard
  name: leaseguard-certificate
  namespace: leaseguard-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: leaseguard-certificate
subjects:
- kind: ServiceAccount
  name: leaseguard
  namespace: leaseguard-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/name: leaseguard
  name: leaseguard
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: leaseguard
subjects:
- kind: ServiceAccount
  name: leaseguard
  namespace: leaseguard-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/name: leaseguard
  name: leaseguard-certificate
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: leaseguard-certificate
subjects:
- kind: ServiceAccount
  name: leaseguard
  namespace: leaseguard-system
---
apiVersion: v1
kind: Secret
metadata:
  labels:
    app.kubernetes.io/name: leaseguard
  name: leaseguard-tls
  namespace: leaseguard-system
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/component: metrics
    app.kubernetes.io/name: leaseguard
  name: leaseguard-metrics
  namespace: leaseguard-system
spec:
  ports:
  - name: metrics
    port: 8443
    targetPort: metrics
  selector:
    app.kubernetes.io/name: leaseguard
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/name: leaseguard
  name: leaseguard-webhook
  namespace: leaseguard-system
spec:
  ports:
  - name: webhook
    port: 443
    targetPort: webhook
  selector:
    app.kubernetes.io/name: leaseguard
---
apiVersion: scheduling.k8s.io/v1
description: LeaseGuard is scheduled first and evicted last, but displaces no other
  pod.
kind: PriorityClass
metadata:
  labels:
    app.kubernetes.io/name: leaseguard
  name: leaseguard
preemptionPolicy: Never
value: 1000000000
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/name: leaseguard
  name: leaseguard
  namespace: leaseguard-system
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: leaseguard
  template:
    metadata:
      annotations:
        leaseguard.io/bridge-image: leaseguard:dev
      labels:
        app.kubernetes.io/name: leaseguard
    spec:
      containers:
      - args:
        - --leader-elect
        - --metrics-bind-address=:8443
        - --webhook-cert-secret=leaseguard-tls
        env:
        - name: BRIDGE_IMAGE
          valueFrom:
            fieldRef:
              apiVersion: v1
              fieldPath: metadata.annotations['leaseguard.io/bridge-image']
        image: leaseguard:dev
        imagePullPolicy: IfNotPresent
        lifecycle:
          preStop:
            sleep:
              seconds: 2
        livenessProbe:
          failureThreshold: 6
          httpGet:
            path: /healthz
            port: probes
          timeoutSeconds: 5
        name: manager
        ports:
        - containerPort: 9443
          name: webhook
        - containerPort: 8443
          name: metrics
        - containerPort: 8081
          name: probes
        readinessProbe:
          httpGet:
            path: /readyz
            port: probes
          periodSeconds: 3
          timeoutSeconds: 3
        resources:
          requests:
            cpu: 10m
            memory: 64Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /tmp/k8s-webhook-server/serving-certs
          name: certificate
          readOnly: true
      nodeSelector:
        kubernetes.io/os: linux
      priorityClassName: leaseguard
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: leaseguard
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            app.kubernetes.io/name: leaseguard
        matchLabelKeys:
        - pod-template-hash
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
      volumes:
      - name: certificate
        secret:
          secretName: leaseguard-tls
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    app.kubernetes.io/name: leaseguard
  name: leaseguard
  namespace: leaseguard-system
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: leaseguard
  unhealthyPodEvictionPolicy: AlwaysAllow
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  labels:
    app.kubernetes.io/name: leaseguard
  name: leaseguard
webhooks:
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: leaseguard-webhook
      namespace: leaseguard-system
      path: /stretch-pod
  failurePolicy: Ignore
  name: stretch.leaseguard.io
  objectSelector:
    matchLabels:
      leaseguard.io/stretched: "true"
  reinvocationPolicy: IfNeeded
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - v1
    operations:
    - CREATE
    resources:
    - pods
    scope: Namespaced
  sideEffects: None
  timeoutSeconds: 5
