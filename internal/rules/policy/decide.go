package policy

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/survey"
)

// staticPodGrace outlasts an upgrade of a static pod, during which its object is deleted and made again.
const staticPodGrace = time.Minute

// Change is one write to a guard.
type Change struct {
	// Stored is nil for a guard to create, and Wanted for one to delete.
	Stored *v1alpha1.LeaseGuard
	Wanted *Wanted
	Target survey.Target
	// Policy answers for the change, and Why explains a deletion.
	Policy, Why string
}

// Plan is what to write, and what each policy is to say.
type Plan struct {
	Changes []Change
	reports map[string]*report
}

type planner struct {
	*Fleet
	Plan
	cluster *survey.Cluster
	now     time.Time
	// owners holds the guard that acts on each lock, and names every guard's name.
	owners map[lock.Key]owner
	names  sets.Set[types.NamespacedName]
	// accounted are the locks that a guard names or a report mentions, and found those that a workload may hold.
	accounted, found sets.Set[lock.Key]
	// counts holds how many guards each policy has, in a namespace and, under "", in all.
	counts map[quota]int32
}

type owner struct {
	survey.Target
	guard       string
	handWritten bool
}

type quota struct{ policy, namespace string }

// Decide says which guards to create, change and delete. It deletes one only for a fact that the cluster shows,
// never because a search found nothing.
func (f *Fleet) Decide(cluster *survey.Cluster, now time.Time) Plan {
	p := &planner{
		Fleet: f, reports: map[string]*report{}, cluster: cluster, now: now,
		owners: map[lock.Key]owner{}, names: sets.New[types.NamespacedName](), accounted: sets.New[lock.Key](), found: foundLocks(cluster), counts: map[quota]int32{},
	}
	for _, policy := range f.policies {
		p.reports[policy.Name] = &report{policy: policy}
	}
	for _, guard := range f.guards {
		p.note(guard)
	}
	exists := sets.New[survey.Target]()
	for i := range cluster.Workloads {
		exists.Insert(survey.TargetFor(cluster.Workloads[i].Workload))
		p.workload(&cluster.Workloads[i])
	}
	for _, guard := range f.guards {
		if guard.Policy() != "" && !exists.Has(survey.TargetOf(guard)) {
			p.withoutWorkload(guard)
		}
	}
	p.reportUnattributed()
	return p.Plan
}

func (p *planner) note(guard *v1alpha1.LeaseGuard) {
	p.names.Insert(types.NamespacedName{Namespace: guard.Namespace, Name: guard.Name})
	this := owner{survey.TargetOf(guard), guard.Name, guard.Policy() == ""}
	name := func(key lock.Key, acts bool) {
		p.accounted.Insert(key)
		if earlier, taken := p.owners[key]; acts && (!taken || this.precedes(earlier)) {
			p.owners[key] = this
		}
	}
	for _, ref := range guard.Spec.Locks {
		key := lock.KeyOf(ref, guard.Namespace)
		name(key, !this.handWritten || key.Namespace == guard.Namespace)
	}
	for _, l := range guard.Status.Locks {
		name(keyOfStatus(l), this.handWritten && l.InReach)
	}
	if !this.handWritten {
		p.count(guard.Policy(), guard.Namespace)
	}
}

func (o owner) precedes(other owner) bool {
	if o.handWritten != other.handWritten {
		return o.handWritten
	}
	return o.Compare(other.Target) < 0
}

func (p *planner) count(policy, namespace string) {
	p.counts[quota{policy, ""}]++
	p.counts[quota{policy, namespace}]++
}

func (p *planner) workload(w *survey.Workload) {
	target := survey.TargetFor(w.Workload)
	stored := p.generated[target]
	namespace, known := p.cluster.Namespaces[w.Namespace]
	if !known || namespace.Deleting || stored != nil && p.isStalled(stored) {
		p.keep(stored)
		return
	}
	selecting := p.selecting(namespace, w)
	if len(selecting) == 0 {
		p.remove(stored, "no policy selects its workload")
		return
	}
	switch handWritten := p.handWritten[target]; {
	case handWritten != nil:
		p.each(selecting, func(r *report) { r.handWritten++ })
		// The new guard starts from this one's status, and this one drops its finalizer once it has seen that.
		if stored != nil && handWritten.Status.ObservedGeneration > 0 && !slices.Contains(stored.Finalizers, v1alpha1.UndoFinalizer) {
			p.remove(stored, "the hand-written guard "+handWritten.Name+" has taken over")
		}
	case w.OptedOut:
		p.each(selecting, func(r *report) { r.optedOut++ })
		p.remove(stored, "its workload has the annotation "+v1alpha1.IgnoreAnnotation)
	case stored != nil && stored.DeletionTimestamp != nil:
		// It is made again once it has undone its stretch.
		p.keep(stored)
	case p.guard(selecting[0], w, stored):
		p.each(selecting[1:], func(r *report) { r.overridden++ })
	}
}

// isStalled reports whether a guard's policy has a mistake in it, so that nobody can tell what it is meant to select.
func (p *planner) isStalled(guard *v1alpha1.LeaseGuard) bool {
	policy := p.policyNamed(guard.Policy())
	return policy != nil && policy.invalid != nil
}

func (p *planner) each(policies []*policy, do func(*report)) {
	for _, policy := range policies {
		do(p.reports[policy.Name])
	}
}

// guard brings a workload's guard in line with the policy, and reports whether it is to have one.
func (p *planner) guard(policy *policy, w *survey.Workload, stored *v1alpha1.LeaseGuard) bool {
	r, target := p.reports[policy.Name], survey.TargetFor(w.Workload)
	locks := p.locks(r, w, stored)
	switch {
	case len(locks) == 0:
		p.remove(stored, "its workload has no lock left that another guard does not name")
		return false
	case stored == nil && !p.hasRoom(r, w):
		return false
	case stored == nil:
		p.count(policy.Name, w.Namespace)
	default:
		r.guards = append(r.guards, stored)
	}
	for _, ref := range locks {
		if key := lock.KeyOf(ref, w.Namespace); p.owners[key] == (owner{}) {
			p.owners[key] = owner{Target: target, guard: w.Ref.PolicyGuardName()}
		}
	}
	if wanted := (&Wanted{Policy: policy.Name, Target: target, Template: policy.Spec.Template, Locks: locks}); stored == nil || !wanted.isMetBy(stored) {
		p.Changes = append(p.Changes, Change{Stored: stored, Wanted: wanted, Target: target, Policy: policy.Name})
	}
	return true
}

func (p *planner) hasRoom(r *report, w *survey.Workload) bool {
	policy, name := r.policy, w.Ref.PolicyGuardName()
	const full = "The policy has reached its limit of %d guards%s. Raise spec.%s, or write this guard by hand."
	switch {
	case w.Deleting:
	case p.names.Has(types.NamespacedName{Namespace: w.Namespace, Name: name}):
		r.about(w, v1alpha1.UnguardedNameTaken, fmt.Sprintf("A hand-written guard of another workload is called %s. Rename it, or write this workload's guard by hand.", name))
	case p.counts[quota{policy.Name, w.Namespace}] >= policy.Spec.MaxGuardsPerNamespace:
		r.about(w, v1alpha1.UnguardedTooManyGuards, fmt.Sprintf(full, policy.Spec.MaxGuardsPerNamespace, " in this namespace", "maxGuardsPerNamespace"))
	case p.counts[quota{policy.Name, ""}] >= policy.Spec.MaxGuards:
		r.about(w, v1alpha1.UnguardedTooManyGuards, fmt.Sprintf(full, policy.Spec.MaxGuards, "", "maxGuards"))
	default:
		return true
	}
	return false
}

// withoutWorkload waits for the guard's own watch to miss the workload too, since a survey may have had no room for it.
func (p *planner) withoutWorkload(guard *v1alpha1.LeaseGuard) {
	ready := meta.FindStatusCondition(guard.Status.Conditions, v1alpha1.ConditionReady)
	switch {
	case p.policyNamed(guard.Policy()) == nil:
		p.remove(guard, "its policy was deleted")
	case ready == nil || ready.Reason != v1alpha1.ReadyTargetNotFound,
		guard.Spec.TargetRef.Kind == v1alpha1.KindPod && p.now.Sub(ready.LastTransitionTime.Time) < staticPodGrace:
		p.keep(guard)
	default:
		p.remove(guard, "its workload was deleted")
	}
}

// keep leaves a guard, if there is one, as it is.
func (p *planner) keep(guard *v1alpha1.LeaseGuard) {
	if guard != nil && p.reports[guard.Policy()] != nil {
		r := p.reports[guard.Policy()]
		r.guards = append(r.guards, guard)
	}
}

// remove deletes a guard, if there is one. Its finalizer undoes any stretch.
func (p *planner) remove(guard *v1alpha1.LeaseGuard, why string) {
	if guard != nil && guard.DeletionTimestamp == nil {
		p.Changes = append(p.Changes, Change{Stored: guard, Target: survey.TargetOf(guard), Policy: guard.Policy(), Why: why})
	}
}

// reportUnattributed tells of what belongs to no workload. A policy that selects workloads by label cannot tell whether it is meant.
func (p *planner) reportUnattributed() {
	for _, policy := range p.policies {
		r := p.reports[policy.Name]
		selects := func(name string) bool {
			namespace, known := p.cluster.Namespaces[name]
			return known && !namespace.Deleting && policy.selectsNamespace(namespace)
		}
		overfull := func(namespaces sets.Set[string], reason v1alpha1.UnguardedReason, limit string) {
			for namespace := range namespaces {
				if selects(namespace) {
					r.unguarded = append(r.unguarded, v1alpha1.UnguardedElection{Namespace: namespace, Reason: reason, Message: "The namespace has had more than " + limit +
						", and LeaseGuard looks at no further ones. Write its guards by hand. Or delete at least half, and LeaseGuard looks again within ten minutes."})
				}
			}
		}
		overfull(p.cluster.TooManyLocks, v1alpha1.UnguardedTooManyLocks, fmt.Sprint(survey.MaxLocksPerNamespace, " locks"))
		overfull(p.cluster.TooManyWorkloads, v1alpha1.UnguardedTooManyWorkloads, fmt.Sprint(survey.MaxWorkloadBytes>>20, " MiB of workloads of one kind"))
		for _, l := range p.cluster.Strays {
			if selects(l.Namespace) && policy.workloads.Empty() && !p.accounted.Has(l.Key) && !p.found.Has(l.Key) {
				r.unguarded = append(r.unguarded, v1alpha1.UnguardedElection{Namespace: l.Namespace, Lock: l.Key.String(), Reason: v1alpha1.UnguardedHolderUnknown,
					Message: "Nothing ties its holder to a workload. It may run outside the cluster, as a managed control plane does. If it runs here, write its guard by hand."})
			}
		}
	}
}
