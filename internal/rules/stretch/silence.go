package stretch

import (
	"slices"
	"time"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/knob"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
)

// longestLease keeps a malformed record from holding up a stretch for good. No guard may ask for more.
const longestLease = time.Hour

// patience is how long a live holder may go without a renewal. It errs on the short side, since a false silence only delays a step.
func patience(e *snapshot.Election) time.Duration {
	if e.History.Period == 0 {
		return lock.MinSilence
	}
	return e.History.SilenceThreshold()
}

// silent reports whether a lock names a holder that is not seen to renew. One on a lost node counts as Led until its lease ends.
func (p *planner) silent(e *snapshot.Election) bool {
	return e.Record.Holder != "" && (e.State != snapshot.Led || !e.History.Renewing || p.s.Clock.Now.Sub(e.History.Changed) >= patience(e))
}

// standbys are the candidates that could take over a lock, longest waiting first.
func (p *planner) standbys(e *snapshot.Election) []snapshot.Process {
	return slices.DeleteFunc(p.s.Candidates(e), func(c snapshot.Process) bool { return c.Pod == e.Leader() || p.unreachable(c.Pod) })
}

// beingWaitedOut reports whether a silent holder's lease has yet to end for its standbys.
// Each counts from when it first read the record, whatever time the record gives.
func (p *planner) beingWaitedOut(e *snapshot.Election) bool {
	from := e.History.Changed
	if standbys := p.standbys(e); len(standbys) > 0 && !standbys[0].Started.After(p.s.Clock.Now) {
		from = snapshot.Latest(from, standbys[0].Started)
	}
	// A standby may be one retry late both in reading the record and in taking the lock.
	return p.silent(e) && p.s.Clock.Now.Sub(from) < min(e.Record.Duration, longestLease)+2*patience(e)
}

// sparingStandbys holds back a plan's step while a standby waits out a silent leader. Every step replaces pods or leads to that.
func (p *planner) sparingStandbys(plan Plan) Plan {
	// Without a basis, a missed pod may not wait at all, and would lead beside the silent leader.
	if plan.Step == Nothing || plan.Step == ReplaceMissed && p.status.Phase == v1alpha1.PhaseUndoing {
		return plan
	}
	for _, e := range p.elections() {
		standbys := p.standbys(e)
		if len(standbys) > 0 && e.Shape == lock.Expiring && e.Record.Holder == "" && !p.s.Clock.ElapsedOrRequeue(e.History.Changed, 2*patience(e)) {
			return p.progress("The next change to the pods waits until a standby has taken %s, which was released a moment ago.", e.Key)
		}
		if len(standbys) > 0 && p.beingWaitedOut(e) {
			// A renewal wakes no pass.
			p.s.Clock.RequeueAfter(2 * time.Second)
			return p.progress("The next change to the pods waits until %s is renewed or taken over. Its holder is silent, "+
				"and replacing standby pod %s would start its %ds wait again.", e.Key, standbys[0].Pod.Name, knob.Seconds(e.Record.Duration))
		}
	}
	return plan
}
