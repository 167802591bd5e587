package cli

import (
	"cmp"
	"fmt"
	"slices"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/knob"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/observe/discover"
	"leaseguard.io/leaseguard/internal/rules"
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
	// Risk is absent where no leader is needed, and for a lock that nobody competes for.
	Risk *Risk `json:"risk,omitempty"`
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
	Silent  State = "Silent"
	Idle    State = "Idle"
	Unknown State = "Unknown"
)

var states = map[snapshot.State]State{snapshot.Led: Held, snapshot.Vacant: Vacant, snapshot.Silent: Silent, snapshot.Idle: Idle, snapshot.Undecided: Unknown}

// Worst is the severity of the worst finding, or empty.
func (e Election) Worst() v1alpha1.Severity {
	if len(e.Findings) == 0 {
		return ""
	}
	return e.Findings[0].Severity
}

func (e Election) urgency() int {
	urgency := 2 * e.Worst().Rank()
	if e.Workload != "" && slices.ContainsFunc(e.Locks, func(l Lock) bool { return l.State == Vacant || l.State == Silent || l.State == Unknown }) {
		urgency++
	}
	return urgency
}

// diagnoseAll applies the operator's rules to each election, and returns the worst first.
func diagnoseAll(observations []discover.Observation, stale func(*v1alpha1.LeaseGuard) bool) []Election {
	neighbours := stallsOf(observations)
	elections := make([]Election, len(observations))
	for i, seen := range observations {
		elections[i] = diagnoseOne(seen, neighbours)
		if assessment := assess(seen, elections[i].Locks, stale); assessment != nil {
			elections[i].Risk = &Risk{Assessment: *assessment}
		}
	}
	slices.SortStableFunc(elections, func(a, b Election) int { return b.urgency() - a.urgency() })
	return elections
}

// stallsOf lists the losses to a stall. That another leader survived says nothing: its deadline may be longer.
func stallsOf(observations []discover.Observation) (neighbours []snapshot.Neighbour) {
	for _, seen := range observations {
		if seen.Snapshot == nil {
			continue
		}
		neighbour := snapshot.Neighbour{Target: snapshot.TargetName(seen.Snapshot.Guard)}
		for _, l := range loss.Account(seen.Snapshot).Losses {
			if loss.IsStall(l) {
				neighbour.Stalls = append(neighbour.Stalls, snapshot.NeighbourStall{
					From: l.Time.Add(-knob.UsualRenew), To: l.Time.Time, Node: l.Node,
				})
			}
		}
		if len(neighbour.Stalls) > 0 {
			neighbours = append(neighbours, neighbour)
		}
	}
	return neighbours
}

func diagnoseOne(seen discover.Observation, neighbours []snapshot.Neighbour) Election {
	election := Election{Guard: seen.Guard, Locks: []Lock{}, Findings: []v1alpha1.Finding{}}
	if seen.Workload != nil {
		election.Namespace, election.Workload = seen.Workload.Namespace, seen.Workload.Ref.String()
	} else {
		election.Namespace = seen.Locks[0].Namespace
	}
	if seen.Log != nil {
		election.Findings = append(election.Findings, diagnose.FromLog(*seen.Log)...)
	}
	if seen.Snapshot != nil {
		s := *seen.Snapshot
		s.Evidence.Neighbours = neighbours
		election.Findings = append(election.Findings, rules.Diagnose(&s).Findings...)
		for _, e := range s.Elections {
			election.Locks = append(election.Locks, describeElection(&s, e))
		}
		return election
	}
	for _, l := range seen.Locks {
		state := states[snapshot.RecordState(l.Lock, l.History, seen.Time)]
		if unread := l.History.Began.IsZero() && !l.History.Dated; unread || l.Shape == lock.ForLife {
			state = Unknown
		}
		election.Locks = append(election.Locks, describeLock(l.Lock, state, knob.Timings{}))
		election.Findings = append(election.Findings, diagnose.ControlPlaneLock(l.Lock, l.History, seen.Time)...)
	}
	return election
}

// describeElection gives the timings of the holder's own pod, since a stretch shows there and not in the template.
func describeElection(s *snapshot.Snapshot, e *snapshot.Election) Lock {
	pod := e.HolderPod
	if active := s.ActivePods(); pod == nil && len(active) > 0 {
		pod = active[0]
	}
	// A timing that cannot be read is shown as unknown.
	timings, _ := s.Timings(e.Container)
	if pod != nil {
		timings, _ = s.TimingsIn(&pod.Spec, e.Container)
	}
	described := describeLock(e.Lock, states[e.ConfirmedState(s.Clock.Now)], timings)
	if e.HolderPod != nil && lock.Bridged(e.HolderPod) && e.Record.Duration != timings.Lease {
		// The bridge has no renew deadline or retry period that a flag would show.
		described.Timings = fmt.Sprintf("%ds, bridged", knob.Seconds(e.Record.Duration))
	}
	return described
}

func describeLock(l lock.Lock, state State, timings knob.Timings) Lock {
	described := Lock{Kind: l.Kind, Namespace: l.Namespace, Name: l.Name, State: state, Holder: snapshot.HolderText(l.Holder())}
	if l.Record.Holder != "" && l.Record.Duration != cmp.Or(timings.Lease, l.Record.Duration) {
		// The leader has its timings from somewhere else, such as a config file.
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
