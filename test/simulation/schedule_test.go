package simulation

import (
	"math/rand/v2"
	"time"

	"leaseguard.io/leaseguard/internal/knob"
)

// naming is how a workload's pods get their hostnames.
type naming int

const (
	// randomNames is a Deployment, which surges.
	randomNames naming = iota
	// ordinalNames is a StatefulSet, whose next pod has the same name on any node.
	ordinalNames
	// nodeNames is a DaemonSet under hostNetwork.
	nodeNames
)

// fleet describes the controller's workload.
type fleet struct {
	Replicas int
	Naming   naming
	// Reused makes the identity the bare hostname.
	Reused  bool
	Timings knob.Timings
	// OldClient reads before every write and waits its own duration, as client-go did before v0.27.
	OldClient bool
	// HalfTimeout gives each call half the renew deadline, as controller-runtime does.
	HalfTimeout   bool
	ReleaseOnExit bool
	JSON          bool
	Bridged       bool
	// Duration is what the bridge records.
	Duration time.Duration
	// Skews are the nodes' clock offsets.
	Skews [nodes]time.Duration
}

const nodes = 3

var stockTimings = knob.Timings{Lease: 15 * time.Second, Renew: 10 * time.Second, Retry: 2 * time.Second}

const defaultDuration = 137 * time.Second

type faultKind string

// Faults of the network last for the fault's length.
const (
	stall        faultKind = "stall"
	cut          faultKind = "cut"
	refuse       faultKind = "refuse"
	throttle     faultKind = "throttle"
	unavailable  faultKind = "unavailable"
	slow         faultKind = "slow"
	lateRequests faultKind = "late requests"
	lateReplies  faultKind = "late replies"
	lostReplies  faultKind = "lost replies"
)

// After a kill, the fault's length is how long the victim stays down.
const (
	killController faultKind = "kill controller"
	stopController faultKind = "stop controller"
	killBridge     faultKind = "kill bridge"
	killOperator   faultKind = "kill operator"
)

const (
	// lagStatus delays by the fault's length the kubelet's reports that are made within it.
	lagStatus faultKind = "lag status"
	// forceDelete removes the pod's object, and its processes only after the fault's length.
	forceDelete  faultKind = "force delete"
	rollOut      faultKind = "roll out"
	toggleBridge faultKind = "toggle bridge"
	annotate     faultKind = "annotate"
)

type victim string

const (
	theLeader   victim = "leader"
	aStandby    victim = "standby"
	theOperator victim = "operator"
	everyone    victim = "everyone"
)

type fault struct {
	At     time.Duration
	Kind   faultKind
	Victim victim
	Length time.Duration
}

type schedule struct {
	Seed   uint64
	Fleet  fleet
	Faults []fault
	Length time.Duration
}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func upTo(r *rand.Rand, limit time.Duration) time.Duration {
	return time.Duration(r.Int64N(int64(limit)))
}

func seeded(seed uint64) schedule {
	r := rand.New(rand.NewPCG(seed, 0))
	s := schedule{Seed: seed, Fleet: seededFleet(r)}
	// Faults come in bursts, since it takes several at once to do harm.
	var at time.Duration
	for range 2 + r.IntN(3) {
		at += 5*time.Second + upTo(r, 50*time.Second)
		for range 1 + r.IntN(4) {
			f := seededFault(r, s.Fleet)
			f.At = at + upTo(r, oneOf(r, time.Second, 10*time.Second, 10*time.Second, s.Fleet.Duration))
			s.Faults = append(s.Faults, f)
			s.Length = max(s.Length, f.At+f.Length+30*time.Second)
		}
	}
	return s
}

func seededFleet(r *rand.Rand) fleet {
	f := fleet{
		Replicas: oneOf(r, 1, 2, 2, 2, 3),
		Naming:   oneOf(r, randomNames, randomNames, ordinalNames, ordinalNames, nodeNames),
		Timings: oneOf(r, stockTimings, stockTimings, stockTimings,
			knob.Timings{Lease: 15 * time.Second, Renew: 10 * time.Second, Retry: 5 * time.Second},
			knob.Timings{Lease: 30 * time.Second, Renew: 15 * time.Second, Retry: 7500 * time.Millisecond}),
		Reused: r.IntN(2) == 0, OldClient: r.IntN(4) == 0, HalfTimeout: r.IntN(2) == 0, ReleaseOnExit: r.IntN(2) == 0,
		JSON: r.IntN(6) == 0, Bridged: r.IntN(4) > 0, Duration: oneOf(r, defaultDuration, 60*time.Second),
	}
	for node := range f.Skews {
		limit := oneOf(r, time.Second, 30*time.Second, 10*time.Minute)
		f.Skews[node] = upTo(r, 2*limit) - limit
	}
	return f
}

func seededFault(r *rand.Rand, f fleet) fault {
	pod := oneOf(r, theLeader, theLeader, theLeader, aStandby)
	switch kind := oneOf(r, stall, stall, cut, cut, cut, refuse, throttle, unavailable, slow, lateRequests, lateReplies, lostReplies,
		killController, killController, killController, stopController, killBridge, killBridge, killOperator,
		lagStatus, lagStatus, forceDelete, rollOut, toggleBridge, toggleBridge, annotate); kind {
	case killController, stopController, killBridge, killOperator:
		return fault{Kind: kind, Victim: pod, Length: upTo(r, oneOf(r, time.Second, time.Second, 40*time.Second))}
	case lagStatus:
		return fault{Kind: kind, Victim: pod, Length: upTo(r, 30*time.Second)}
	case forceDelete:
		if f.Reused && f.Naming != randomNames {
			// Two live processes with one identity both lead, whatever else is in the cluster.
			kind = killController
		}
		return fault{Kind: kind, Victim: pod, Length: upTo(r, time.Minute)}
	case rollOut, toggleBridge, annotate:
		if kind == toggleBridge && f.OldClient {
			// This is the risk that a guard must accept by name.
			kind = rollOut
		}
		return fault{Kind: kind}
	default:
		return fault{Kind: kind, Victim: oneOf(r, pod, pod, pod, everyone, everyone, theOperator),
			Length: upTo(r, 30*time.Second) + oneOf(r, 0, 0, f.Duration/2, f.Duration-10*time.Second)}
	}
}
