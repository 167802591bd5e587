---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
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
