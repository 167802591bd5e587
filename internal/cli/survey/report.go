package survey

import (
	"cmp"
	"slices"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/knob"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/rules/diagnose"
	"leaseguard.io/leaseguard/internal/rules/loss"
)

// Election is the diagnosis of one workload's locks, or of a lock of no known workload.
type Election struct {
	Namespace string `json:"namespace"`
	// Workload is Kind/name.
	Workload string `json:"workload,omitempty"`
	// Guard names the LeaseGuard whose spec and record were used.
	Guard    string             `json:"guard,omitempty"`
	Locks    []Lock             `json:"locks"`
	Findings []v1alpha1.Finding `json:"findings"`
}

// Lock is one lock of an Election.
type Lock struct {
	Kind      v1alpha1.LockKind `json:"kind"`
	Namespace string            `json:"namespace"`
	Name      string            `json:"name"`
	State     State             `json:"state"`
	Holder    string            `json:"holder,omitempty"`
	// Timings are lease/renew/retry, with a question mark for one that is not known.
	Timings string `json:"timings,omitempty"`
}

// State is whether a lock has a leader.
type State string

// The states.
const (
	Held    State = "Held"
	Vacant  State = "Vacant"
	Idle    State = "Idle"
	Unknown State = "Unknown"
)

var states = map[snapshot.State]State{snapshot.Led: Held, snapshot.Vacant: Vacant, snapshot.Idle: Idle, snapshot.Undecided: Unknown}

// Worst is the severity of the worst finding, or empty.
func (e Election) Worst() v1alpha1.Severity {
	if len(e.Findings) == 0 {
		return ""
	}
	return e.Findings[0].Severity
}

func (e Election) urgency() int {
	urgency := 2 * e.Worst().Rank()
	if e.Workload != "" && slices.ContainsFunc(e.Locks, func(l Lock) bool { return l.State == Vacant || l.State == Unknown }) {
		urgency++
	}
	return urgency
}

func (x *examination) report() Election {
	t := x.target
	election := Election{Locks: []Lock{}, Findings: append([]v1alpha1.Finding{}, t.logged...)}
	if t.workload != nil {
		election.Namespace, election.Workload = t.workload.Namespace, t.workload.Ref.String()
	} else {
		election.Namespace = t.locks[0].Namespace
	}
	if t.stored {
		election.Guard = t.guard.Name
	}
	if s := x.snapshot; s != nil {
		ledger := loss.Account(s)
		election.Findings = append(election.Findings, diagnose.Diagnose(s, &ledger).Findings...)
		for _, e := range s.Elections {
			// A timing that cannot be read is shown as unknown.
			timings, _ := s.Timings(e.Container)
			election.Locks = append(election.Locks, describeLock(e.Lock, states[x.stateOf(e)], timings))
		}
		return election
	}
	for _, key := range t.locks {
		trail, read := x.trails[key]
		state := states[trail.state(x.now())]
		if trail.Key = key; !read || trail.Shape == lock.ForLife {
			state = Unknown
		}
		election.Locks = append(election.Locks, describeLock(trail.Lock, state, knob.Timings{}))
		election.Findings = append(election.Findings, diagnose.ControlPlaneLock(trail.Lock, trail.history, x.now())...)
	}
	return election
}

func describeLock(l lock.Lock, state State, timings knob.Timings) Lock {
	described := Lock{Kind: l.Kind, Namespace: l.Namespace, Name: l.Name, State: state, Holder: snapshot.HolderText(l.Holder())}
	if l.Record.Holder != "" && l.Record.Duration != cmp.Or(timings.Lease, l.Record.Duration) {
		// The leader does not run with the template's timings: it may be stretched.
		timings = knob.Timings{}
	}
	if l.Record.Holder != "" {
		timings.Lease = l.Record.Duration
	}
	switch {
	case l.Shape == lock.ForLife:
		described.Timings = "for life"
	case timings != knob.Timings{}:
		described.Timings = timings.String()
	}
	return described
}
