package controller

// Guards, their status, and the finalizer that undoes a stretch.
// +kubebuilder:rbac:groups=leaseguard.io,resources=leaseguards,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=leaseguard.io,resources=leaseguards/status,verbs=update
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// Policies, their status, the guards that they keep, and the labels of namespaces.
// +kubebuilder:rbac:groups=leaseguard.io,resources=leaseguardpolicies,verbs=list;watch
// +kubebuilder:rbac:groups=leaseguard.io,resources=leaseguardpolicies/status,verbs=update
// +kubebuilder:rbac:groups=leaseguard.io,resources=leaseguards,verbs=create;delete
// +kubebuilder:rbac:groups="",resources=namespaces,verbs=list;watch

// Watching a target, its locks, and the heartbeats of its node and of the API servers where a holder may be lost; finding elections for a policy.
// +kubebuilder:rbac:groups=apps,resources=deployments;statefulsets;daemonsets,verbs=get;list;watch
// +kubebuilder:rbac:groups="",resources=pods;configmaps;nodes,verbs=get;list;watch
// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,verbs=get;list;watch

// Evidence, read only after a symptom.
// +kubebuilder:rbac:groups="",resources=pods/log;serviceaccounts;namespaces;services,verbs=get
// +kubebuilder:rbac:groups="",resources=events;resourcequotas,verbs=list
// +kubebuilder:rbac:groups=discovery.k8s.io,resources=endpointslices,verbs=list
// +kubebuilder:rbac:groups=admissionregistration.k8s.io,resources=mutatingwebhookconfigurations;validatingwebhookconfigurations,verbs=list
// +kubebuilder:rbac:groups=authorization.k8s.io,resources=subjectaccessreviews,verbs=create

// Deleting an orphaned lock, and releasing a dead holder's Lease.
// +kubebuilder:rbac:groups="",resources=configmaps,verbs=delete
// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,verbs=patch

// Stretching: the label, a dry run of a pod, and removing a pod that was missed, is stuck, or is a fenced or deposed leader.
// +kubebuilder:rbac:groups=apps,resources=deployments;statefulsets;daemonsets,verbs=patch
// +kubebuilder:rbac:groups=operators.coreos.com,resources=clusterserviceversions,verbs=get;patch
// +kubebuilder:rbac:groups="",resources=pods,verbs=create;delete
// +kubebuilder:rbac:groups="",resources=pods/eviction,verbs=create

// Giving LeaseGuard's own rollouts a change cause, for `kubectl rollout history`.
// +kubebuilder:rbac:groups=apps,resources=replicasets;controllerrevisions,verbs=list;patch

// Cluster API's Machines, watched only for a guard that sets maxBootstrapTokenTTL.
// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=machines,verbs=list;watch
