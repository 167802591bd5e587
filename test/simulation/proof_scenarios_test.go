package simulation

import (
	"testing"
	"time"
)

// story is a directed scenario. The leader and its standby are on any nodes, as the seed has it.
type story struct {
	fleet  func(*fleet)
	faults []fault
}

func (s story) schedule(seed uint64) schedule {
	schedule := scenario(s.fleet, s.faults...)
	schedule.Seed = seed
	return schedule
}

// forLife has a leader-for-life lock, no garbage collector, and a holder that uses its whole grace period.
func forLife(f *fleet) {
	f.Elector, f.Bridged, f.Reused, f.UsesGracePeriod = leaderForLife, false, true, true
}

func bridged(*fleet) {}

// longLease is not waited out before a slow proof is complete.
func longLease(f *fleet) { f.Duration = 5 * time.Minute }

// noBridge leaves the Lease to the operator.
var noBridge = at(onset, killBridge, theLeader, time.Hour)

// deadHolders are the deaths that LeaseGuard can prove, and how long after the first fault the standby must lead.
var deadHolders = map[event]struct {
	story
	within time.Duration
}{
	released + containerExit: {story{bridged, []fault{at(onset, killController, theLeader, time.Minute)}}, 6 * time.Second},
	released + podEnd:        {story{bridged, []fault{noBridge, at(onset, deletePod, theLeader, 0)}}, 7 * time.Second},
	released + eviction:      {story{bridged, []fault{noBridge, at(onset, evict, theLeader, 0)}}, 8 * time.Second},
	released + forcedDelete:  {story{longLease, []fault{noBridge, at(onset, forceDelete, theLeader, 0)}}, 125 * time.Second},
	released + reboot: {story{longLease, []fault{
		at(onset, powerOff, theLeader, 20*time.Second), at(onset+time.Second, forceDelete, theSamePod, 0),
	}}, 35 * time.Second},
	released + taint: {story{longLease, []fault{at(onset, powerOffAndTaint, theLeader, 2*time.Minute)}}, 75 * time.Second},

	deleted + podEnd:       {story{forLife, []fault{at(onset, deletePod, theLeader, 0)}}, 55 * time.Second},
	deleted + eviction:     {story{forLife, []fault{at(onset, evict, theLeader, 0)}}, 25 * time.Second},
	deleted + forcedDelete: {story{forLife, []fault{at(onset, forceDelete, theLeader, 0)}}, 140 * time.Second},
	deleted + reboot: {story{forLife, []fault{
		at(onset, powerOff, theLeader, 20*time.Second), at(onset+time.Second, forceDelete, theSamePod, 0),
	}}, 45 * time.Second},
	deleted + taint: {story{forLife, []fault{at(onset, powerOffAndTaint, theLeader, 2*time.Minute)}}, 85 * time.Second},
}

// takes is how often a scenario is run, with other placements and delays.
const takes = 5

func TestDeadHolderIsReplacedOnEachKindOfProof(t *testing.T) {
	for repair, death := range deadHolders {
		t.Run(string(repair), func(t *testing.T) {
			for seed := range uint64(takes) {
				result := simulate(t, death.schedule(seed))
				if expectOneLeader(t, result); result.tally[repair] != 1 {
					t.Fatalf("the repairs were %v\n%s", result.tally, result)
				}
				expectBetween(t, "the standby led", result.terms[1].from-onset, 0, death.within, result)
			}
		})
	}
}

// liveHolders are leaders that look dead, by the circumstance that makes them.
var liveHolders = map[circumstance]story{
	inGracePeriod: {forLife, []fault{at(onset, forceDelete, theLeader, 0)}},
	onCutOffNode:  {forLife, []fault{at(onset, cutNode, theLeader, 200*time.Second), at(onset+time.Second, forceDelete, theLeader, 0)}},
	onReturnedNode: {forLife, []fault{
		at(onset, cutNode, theLeader, 100*time.Second), at(onset+70*time.Second, forceDelete, theLeader, 0),
	}},
	withoutKubelet: {forLife, []fault{
		at(onset, stopKubelet, theLeader, 200*time.Second), at(onset+time.Second, forceDelete, theLeader, 0),
	}},
	// The container exits while the clock is ahead, and its next run leads on under the same identity.
	// The operator then restarts, and has only the status to tell it so.
	afterClockStep: {func(f *fleet) { f.Replicas, f.Bridged, f.Reused, f.Recognised = 1, false, true, true }, []fault{
		at(onset, clockAhead, theLeader, 20*time.Second), at(onset+5*time.Second, killController, theLeader, 0),
		at(onset+40*time.Second, killOperator, theOperator, time.Second),
	}},
	// The namesake gets the Lease while the workload has no pod. Then the workload's standby exits.
	asNamesake: {func(f *fleet) { f.Replicas, f.Bridged, f.Naming, f.Namesake = 1, false, ordinalNames, true }, []fault{
		at(onset, killController, theNamesake, 10*time.Second), at(onset, killController, aReplica, 0),
		at(onset+5*time.Second, cut, aReplica, 40*time.Second), at(onset+time.Minute, killController, aReplica, time.Minute),
	}},
}

func TestLiveHolderKeepsItsLock(t *testing.T) {
	for circumstance, story := range liveHolders {
		t.Run(string(circumstance), story.expectOneLeader)
	}
}

var (
	cutOffBridge = story{bridged, []fault{at(onset, cut, theLeader, 200*time.Second)}}
	// The exit is reported only once the next run has renewed, and that run then falls silent.
	restartedAndCutOff = story{func(f *fleet) { f.Bridged, f.Reused, f.Recognised = false, true, true }, []fault{
		at(onset, lagStatus, theLeader, 8*time.Second), at(onset+time.Second, killController, theLeader, 0), at(onset+8*time.Second, cut, theLeader, time.Minute),
	}}
	removedAndCutOff = story{func(f *fleet) { f.UsesGracePeriod = true }, []fault{
		at(onset, cutNode, theLeader, time.Minute), at(onset+time.Second, forceDelete, theLeader, 0),
	}}
	// The bridge must not take the next run for the leader, and acknowledge its renewals.
	restartedBehindBridge = story{func(f *fleet) { f.Reused, f.Recognised = true, true }, []fault{
		at(onset, cut, theLeader, time.Minute), at(onset+3*time.Second, killController, theLeader, 0),
	}}
)

func TestSilentLeaderKeepsItsLease(t *testing.T) {
	for name, story := range map[string]story{
		"restarted and cut off": restartedAndCutOff, "removed and cut off": removedAndCutOff, "restarted behind its bridge": restartedBehindBridge,
	} {
		t.Run(name, story.expectOneLeader)
	}
}

func (s story) expectOneLeader(t *testing.T) {
	for seed := range uint64(takes) {
		expectOneLeader(t, simulate(t, s.schedule(seed)))
	}
}
