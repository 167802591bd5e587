package risk

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/rules/repair"
	"leaseguard.io/leaseguard/internal/rules/stretch"
)

// Failover is about how long there is no leader. A standby's polling moves it by a retry period or two.
type Failover struct {
	// Seconds is absent if it is not known.
	Seconds *int32 `json:"seconds,omitempty"`
	// Plus is a further wait that the election does not bound.
	Plus Wait `json:"plus,omitempty"`
}

// Wait is a time that LeaseGuard cannot put a number on.
type Wait string

// The waits, from the shortest.
const (
	// ForPoll is a standby's retry period, where that is not known.
	ForPoll Wait = "Poll"
	// ForRestart lasts until the kubelet has restarted the container.
	ForRestart Wait = "Restart"
	// ForNewPod is the time to mark the node as not Ready, and to start a pod on another.
	ForNewPod Wait = "NewPod"
	// ForNode lasts until the node returns, or somebody removes it.
	ForNode Wait = "Node"
)

const (
	// exitReport is about how long a kubelet takes to report an exit, on which LeaseGuard releases the Lease.
	exitReport = time.Second
	// usualToleration is what the API server gives a pod that sets none for an unreachable node.
	usualToleration = 5 * time.Minute
)

// longer is the failover of a controller that needs both leaders.
func (f Failover) longer(other Failover) Failover {
	if f.Seconds == nil || other.Seconds == nil {
		return Failover{}
	}
	waits := []Wait{"", ForPoll, ForRestart, ForNewPod, ForNode}
	return Failover{Seconds: new(max(*f.Seconds, *other.Seconds)), Plus: waits[max(slices.Index(waits, f.Plus), slices.Index(waits, other.Plus))]}
}

// after is the failover to a standby that may take the lock after d.
func (l leader) after(d time.Duration) Failover {
	if l.own.Retry == 0 {
		return Failover{Seconds: roundUp(d), Plus: ForPoll}
	}
	return Failover{Seconds: roundUp(d + l.own.Retry)}
}

func (l leader) released() bool { return l.guarded && stretch.Releasable(l.s, l.e) }

func (l leader) crash() Failover {
	wait := l.recorded
	switch holder := l.e.HolderPod; {
	case l.e.Shape == lock.ForLife || holder != nil && l.e.Record.Holder == holder.Name:
		// The restarted process finds its own name on the lock.
		return Failover{Seconds: roundUp(0), Plus: ForRestart}
	case l.released():
		wait = exitReport
	case l.bridged:
		// The bridge writes the controller's own duration back.
		wait = l.own.Lease
	}
	if wait == 0 {
		return Failover{}
	}
	if len(l.s.Candidates(l.e)) < 2 {
		return Failover{Seconds: roundUp(wait), Plus: ForRestart}
	}
	return l.after(wait)
}

func (l leader) lostNode() Failover {
	candidates := l.s.Candidates(l.e)
	if l.e.Shape == lock.ForLife || l.recorded == 0 || len(candidates) == 0 {
		return Failover{}
	}
	if slices.ContainsFunc(candidates, func(c snapshot.Process) bool { return c.Pod.Spec.NodeName != candidates[0].Pod.Spec.NodeName }) {
		// Whether a pod can be fenced shows only once it is stretched.
		if wait, fenced := repair.FencedAfter(l.s, l.e); fenced && l.released() && !l.planned {
			return l.after(wait)
		}
		return l.after(l.recorded)
	}
	toleration, evicted := tolerationOf(&l.s.Workload.Template.Spec)
	switch {
	case l.isDeployment() && l.guarded && l.s.Guard.Spec.EvictStuckPods:
		return Failover{Seconds: roundUp(l.recorded), Plus: ForNewPod}
	case l.isDeployment() && evicted && l.released():
		// LeaseGuard releases a Lease that has run out, which spares the new pod its wait.
		return Failover{Seconds: roundUp(max(toleration, l.recorded)), Plus: ForNewPod}
	case l.isDeployment() && evicted:
		return Failover{Seconds: roundUp(toleration + l.recorded), Plus: ForNewPod}
	}
	return Failover{Seconds: roundUp(0), Plus: ForNode}
}

// tolerationOf says how long a pod stays on a node that cannot be reached. It is false if that is for ever.
func tolerationOf(pod *corev1.PodSpec) (time.Duration, bool) {
	for _, t := range pod.Tolerations {
		if (t.Key == "" || t.Key == corev1.TaintNodeUnreachable) && (t.Effect == "" || t.Effect == corev1.TaintEffectNoExecute) {
			if t.TolerationSeconds == nil {
				return 0, false
			}
			return time.Duration(max(0, min(*t.TolerationSeconds, 1<<30))) * time.Second, true
		}
	}
	return usualToleration, true
}
