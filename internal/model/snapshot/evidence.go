package snapshot

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/electionlog"
	"leaseguard.io/leaseguard/internal/model/knob"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/machine"
)

// Evidence is what is fetched only after a symptom. Whatever could not be read is absent.
type Evidence struct {
	// Pending means that more is on its way, so that absence proves nothing yet.
	Pending bool
	Logs    map[ProcessID]electionlog.Summary
	Access  map[lock.Key]Access
	// Namespaces holds the state of the namespace of each lock that does not exist.
	Namespaces map[string]NamespaceState
	// FullQuotas holds, for a lock that does not exist, a quota that has no room for it.
	FullQuotas map[lock.Key]*Quota
	// Webhooks lists the admission webhooks that a write to the lock must pass.
	Webhooks map[lock.Key][]Webhook
	Account  *Account
	// ProbeKills holds the kubelet's word that it killed a container over a failed probe.
	ProbeKills map[ContainerID]string
	// Nodes holds the nodes of leaders that stopped renewing, and APIServers is read with them.
	Nodes      map[string]NodeReport
	APIServers []APIServer
	// HeldLocks holds, for a lock that may be misnamed, those that the target's pods do hold.
	HeldLocks map[lock.Key][]lock.Key
	// Neighbours are the elections of all targets, to compare over the same minutes.
	Neighbours []Neighbour
	// Bootstrap is nil unless the target is a kubeadm bootstrap controller whose Machines could be read.
	Bootstrap *Bootstrap
	// Refused lists what LeaseGuard was not permitted to read.
	Refused []error
	// Failed lists the reads that were given up for another reason.
	Failed []error
}

// ContainerID identifies a container across its restarts.
type ContainerID struct {
	Pod       types.UID
	Container string
}

// Access is what the target's ServiceAccount may do to a lock.
type Access struct {
	// Missing lists the election's verbs that no rule allows.
	Missing []string
	// Refusal is an authorizer's reason for an outright denial, which no Role overrides.
	Refusal string
}

// NamespaceState is whether a namespace can hold a lock.
type NamespaceState int

// The states.
const (
	NamespaceActive NamespaceState = iota
	NamespaceTerminating
	NamespaceMissing
)

// Quota is one limit of a ResourceQuota.
type Quota struct {
	Name, Resource string
	Hard, Used     int64
}

// Account is the target's ServiceAccount.
type Account struct {
	Missing bool
	Created time.Time
}

// tokenLife is the longest that the kubelet leaves a pod's token in place.
const tokenLife = time.Hour

// Invalidates reports whether the pod's token, at that time, may have been issued for an account that no longer exists.
func (a Account) Invalidates(pod *corev1.Pod, at time.Time) bool {
	return !HasOwnCredentials(&pod.Spec) && (a.Missing || a.Created.After(pod.CreationTimestamp.Time) && at.Sub(a.Created) < tokenLife)
}

// HasOwnCredentials reports whether a pod is given a kubeconfig, so that it may not act as its ServiceAccount, or not in this cluster.
func HasOwnCredentials(spec *corev1.PodSpec) bool {
	return slices.ContainsFunc(spec.Containers, func(c corev1.Container) bool {
		flag, _, flagErr := knob.Lookup(&c, "--kubeconfig")
		variable, _, variableErr := knob.Lookup(&c, "KUBECONFIG")
		return flag+variable != "" || flagErr != nil || variableErr != nil
	})
}

// Webhook is an admission webhook in a lock's renewal path.
type Webhook struct {
	// Resource is mutatingwebhookconfiguration or validatingwebhookconfiguration.
	Resource      string
	Configuration string
	Name          string
	FailsClosed   bool
	// Conditional means that it has match conditions, which may exempt the lock.
	Conditional bool
	// Down means that its Service has no ready endpoint.
	Down bool
}

// Blocks reports whether no write to the lock can succeed.
func (w Webhook) Blocks() bool { return w.Down && w.FailsClosed && !w.Conditional }

// Bootstrap is what waits for a kubeadm bootstrap controller.
type Bootstrap struct {
	Joining []machine.Machine
	Lost    machine.Lost
}

// ExpiredToken returns what the status already says of a Machine's token, or nil.
func (s *Snapshot) ExpiredToken(m machine.Machine) *v1alpha1.ExpiredToken {
	stored := s.Guard.Status.BootstrapTokens.Expired
	if i := slices.IndexFunc(stored, func(expired v1alpha1.ExpiredToken) bool { return expired.UID == m.UID }); i >= 0 {
		return &stored[i]
	}
	return nil
}

// InReach reports whether the guard may write a lock: one in its own namespace, or a Lease that the target may update.
func (s *Snapshot) InReach(e *Election) bool {
	if e.Namespace == s.Guard.Namespace || e.Kind != v1alpha1.KindLease {
		return e.Namespace == s.Guard.Namespace
	}
	if access, checked := s.Evidence.Access[e.Key]; checked {
		return !slices.Contains(access.Missing, "update")
	}
	stored := s.storedLock(e.Key)
	return stored != nil && stored.InReach
}
