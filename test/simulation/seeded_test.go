package simulation

import (
	"math/rand/v2"
	"time"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/knob"
)

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func upTo(r *rand.Rand, limit time.Duration) time.Duration {
	return time.Duration(r.Int64N(int64(limit) + 1))
}

// aftermath is long enough for the slowest proof to follow the end of the last fault.
const aftermath = 130 * time.Second

func seeded(seed uint64) schedule {
	r := rand.New(rand.NewPCG(seed, 0))
	s := schedule{Seed: seed, Fleet: seededFleet(r)}
	seededIdentity(rand.New(rand.NewPCG(seed, 2)), &s.Fleet)
	seededProcess(rand.New(rand.NewPCG(seed, 3)), &s.Fleet)
	kinds := faultKinds(s.Fleet)
	// Half of the schedules draw on a few kinds alone, which makes a rare combination of those likely.
	if r.IntN(2) == 0 {
		r.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
		kinds = kinds[:3+r.IntN(3)]
	}
	// Faults come in bursts, since it takes several at once to do harm.
	var at time.Duration
	for range 2 + r.IntN(3) {
		at += 5*time.Second + upTo(r, 50*time.Second)
		for range 1 + r.IntN(5) {
			f := seededFault(r, oneOf(r, kinds...), s.Fleet)
			f.At = at + upTo(r, oneOf(r, time.Second, 10*time.Second, 10*time.Second, s.Fleet.Duration))
			s.Faults = append(s.Faults, f)
			s.Length = max(s.Length, f.At+min(f.Length, 3*time.Minute)+aftermath)
		}
	}
	return s
}

func seededFleet(r *rand.Rand) fleet {
	chance := func(in int) bool { return r.IntN(in) == 0 }
	f := fleet{
		Elector:  oneOf(r, clientGo, clientGo, clientGo, clientGo, clientGo, clientGo, fabric8, leaderForLife, leaderForLife, leaderForLife),
		Replicas: oneOf(r, 1, 2, 2, 2, 3),
		Naming:   oneOf(r, randomNames, randomNames, randomNames, ordinalNames, ordinalNames, ordinalNames, nodeNames, fixedNames),
		Timings: oneOf(r, stockTimings, stockTimings, stockTimings,
			knob.Timings{Lease: 15 * time.Second, Renew: 10 * time.Second, Retry: 5 * time.Second},
			knob.Timings{Lease: 30 * time.Second, Renew: 15 * time.Second, Retry: 7500 * time.Millisecond}),
		UsesGracePeriod: chance(2), Duration: oneOf(r, defaultDuration, 60*time.Second), StandbyOperator: chance(3),
	}
	switch f.Elector {
	case clientGo:
		f.OldClient, f.HalfTimeout, f.ReleaseOnExit, f.JSON, f.QuietLog = chance(4), chance(2), chance(2), chance(6), chance(5)
		f.Reused, f.Bridged, f.Recognised = chance(2) && f.Naming != fixedNames, !chance(4), chance(2)
		// The namesake has no bridge, and an old client without one beside a bridged leader is a risk that a guard must accept by name.
		f.Namesake = chance(2) && !f.Reused && f.Naming != randomNames && (!f.OldClient || !f.Bridged)
		if chance(2) {
			seededStretch(r, &f)
		}
	case fabric8:
		f.Reused = f.Naming != fixedNames
	case leaderForLife:
		f.Reused, f.Naming = true, oneOf(r, randomNames, randomNames, ordinalNames)
		f.GarbageCollector, f.ReadsNodes = chance(3), chance(4)
	}
	for node := range f.Skews {
		limit := oneOf(r, time.Second, time.Second, 30*time.Second, 10*time.Minute)
		if f.Elector == fabric8 {
			// It cannot keep a leader on clocks that are far apart.
			limit = time.Second
		}
		f.Skews[node] = upTo(r, 2*limit) - limit
	}
	return f
}

// seededIdentity gives a share of client-go's fleets an identity that names no pod outright, and a share a proxy.
func seededIdentity(r *rand.Rand, f *fleet) {
	if f.Elector != clientGo {
		return
	}
	switch f.Proxy = r.IntN(5) == 0; {
	case r.IntN(3) > 0:
	case f.Reused && f.Naming != fixedNames:
		f.Identity = inherited
	default:
		f.Identity = oneOf(r, suffixed, anonymous, anonymous)
	}
}

// seededProcess gives a share of the fleets a busy runtime, and a share client-go's recovery.
func seededProcess(r *rand.Rand, f *fleet) {
	f.StartLag = oneOf(r, 0, 0, busyRuntime)
	f.Recovers = f.Elector == clientGo && !f.OldClient && r.IntN(6) == 0
}

// seededStretch favours the fleets that can be fenced, and their External twins.
func seededStretch(r *rand.Rand, f *fleet) {
	f.Stretched, f.Bridged, f.Spread, f.Namesake = true, r.IntN(2) == 0, r.IntN(4) > 0, false
	f.Naming, f.NeverReleases = oneOf(r, randomNames, randomNames, f.Naming), !f.ReleaseOnExit && r.IntN(2) == 0
	f.Replicas, f.UsesGracePeriod = max(f.Replicas, oneOf(r, 1, 2, 2)), r.IntN(4) > 0
	f.SideEffects = oneOf(r, v1alpha1.SideEffectsKubernetesOnly, v1alpha1.SideEffectsKubernetesOnly, v1alpha1.SideEffectsExternal)
}

// faultKinds lists what can befall a fleet, each as often as it is to be drawn.
func faultKinds(f fleet) []faultKind {
	kinds := []faultKind{
		stall, cut, cut, refuse, throttle, unavailable, slow, lateRequests, lateReplies, lostReplies,
		killController, killController, stopController, lagStatus, evict, deletePod, forceDelete, forceDelete, rollOut, scaleDown,
		cutNode, cutNode, stopKubelet, powerOff, powerOffAndTaint, clockAhead, stepClockForward, stepClockBack,
		killOperator, refuseStatus, lagWatches, freezeWatches, breakWatches,
	}
	if f.Elector == leaderForLife {
		return append(kinds, forceDelete, forceDelete, cutNode, stopKubelet, powerOff)
	}
	kinds = append(kinds, stall, cut, killController, killController, killController, lagStatus, clockAhead, annotate)
	if f.Elector == clientGo {
		kinds = append(kinds, killBridge, killBridge)
	}
	if f.Proxy {
		kinds = append(kinds, killProxy, killProxy, killProxy)
	}
	if f.Stretched {
		kinds = append(kinds, cutNode, cutNode, cutNode, cut, forceDelete, forceDelete, powerOff, holdNodeStatus, freezeAPIServer, freezeAPIServer, loseEtcd, lagPodCache)
	}
	// Toggling would put an old client without the bridge beside a bridged leader.
	if f.Elector == clientGo && !f.OldClient {
		kinds = append(kinds, toggleBridge, toggleBridge)
	}
	return kinds
}

func seededFault(r *rand.Rand, kind faultKind, fl fleet) fault {
	f := fault{Kind: kind, Victim: oneOf(r, theLeader, theLeader, theLeader, theSamePod, aStandby)}
	operators := theOperator
	if fl.StandbyOperator {
		operators = oneOf(r, theOperator, theActingOperator, theActingOperator, theStandbyOperator)
	}
	switch kind {
	case killController, stopController, killBridge:
		f.Length = upTo(r, oneOf(r, time.Second, time.Second, 40*time.Second))
	case lagPodCache:
		// LeaseGuard cannot see a longer lag, which is among its limits.
		f.Length = upTo(r, catchUp)
	case lagStatus, holdNodeStatus:
		f.Length = upTo(r, 30*time.Second)
	case evict, deletePod, forceDelete, killProxy:
	case cutNode, stopKubelet, powerOff, powerOffAndTaint, clockAhead, freezeAPIServer, loseEtcd:
		f.Length = 5*time.Second + upTo(r, oneOf(r, 30*time.Second, 3*time.Minute))
	case stepClockForward, stepClockBack:
		f.Length = upTo(r, oneOf(r, 5*time.Second, time.Minute, 10*time.Minute))
	case rollOut, toggleBridge, annotate:
		f.Victim = ""
	case killOperator, refuseStatus, scaleDown:
		f.Victim, f.Length = operators, upTo(r, oneOf(r, time.Second, 40*time.Second, 2*time.Minute))
	case lagWatches, freezeWatches, breakWatches:
		f.Victim, f.Length = operators, upTo(r, oneOf(r, 10*time.Second, 2*time.Minute))
		f.Resource = oneOf(r, "pods", "pods", "leases", "leases", "nodes", "configmaps")
	default:
		f.Victim = oneOf(r, f.Victim, f.Victim, f.Victim, everyone, everyone, operators, operators)
		f.Length = upTo(r, 30*time.Second) + oneOf(r, 0, 0, fl.Duration/2, fl.Duration-10*time.Second)
	}
	return f
}
