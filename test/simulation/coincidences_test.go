package simulation

import (
	"testing"
	"time"
)

func frozen(when time.Duration, resource string, length time.Duration) fault {
	return fault{At: when, Kind: freezeWatches, Victim: theOperator, Resource: resource, Length: length}
}

func alone(f *fleet) { f.Replicas, f.Bridged = 1, false }

func aloneAndStretched(f *fleet) { external(f); f.Replicas, f.UsesGracePeriod = 1, true }

func withNamesake(f *fleet) { alone(f); f.Naming, f.Namesake = ordinalNames, true }

func ordinalForLife(f *fleet) { forLife(f); f.Replicas, f.Naming = 1, ordinalNames }

func ordinalIdentity(f *fleet) {
	f.Replicas, f.Naming, f.Reused, f.Recognised, f.UsesGracePeriod = 1, ordinalNames, true, true, true
}

// podReplaced is about when an evicted pod has been removed, and its successor is yet to be made.
const podReplaced = onset + 3500*time.Millisecond

// coincidences need several faults within a few seconds of each other, which the seeded schedules almost never draw.
var coincidences = map[string]story{
	"a stalled watch shows the boot before the holder's": {forLife, []fault{
		frozen(onset, "nodes", 35*time.Second), at(onset+time.Second, powerOff, theLeader, 10*time.Second),
		at(onset+25*time.Second, forceDelete, theSamePod, 0),
	}},
	"an exit is watched as late as the clock was ahead": {alone, []fault{
		at(onset, stepClockForward, theLeader, 30*time.Second), frozen(onset, "pods", 32*time.Second),
		at(onset+time.Second, killController, theLeader, 0), at(onset+5*time.Second, stepClockBack, theSamePod, 30*time.Second),
	}},
	"an exit is reported as late as the clock was ahead": {alone, []fault{
		at(onset, stepClockForward, theLeader, 30*time.Second), at(onset, lagStatus, theLeader, 30*time.Second),
		at(onset+time.Second, killController, theLeader, 0), at(onset+5*time.Second, stepClockBack, theSamePod, 30*time.Second),
	}},
	"the log of a run that has exited shows an acquisition": {withNamesake, []fault{
		frozen(onset, "pods", 30*time.Second), at(onset+time.Second, killController, aReplica, 100*time.Second),
		at(onset+time.Minute, cut, theNamesake, time.Minute), at(onset+time.Minute, deletePod, aReplica, 0),
	}},
	"a pod that was never recorded leads on beside its successor": {func(f *fleet) {
		ordinalIdentity(f)
		f.Bridged, f.Timings.Lease, f.Timings.Renew = false, defaultDuration, 107*time.Second
	}, []fault{
		at(0, refuseStatus, theOperator, onset+5*time.Second), at(onset-time.Second, killOperator, theOperator, 6*time.Second),
		at(onset, forceDelete, theLeader, 0), at(onset, cutNode, theLeader, 100*time.Second), at(onset+10*time.Second, killController, aReplica, time.Minute),
	}},
	"a pod adopts the lock and is removed while the watch stalls": {ordinalForLife, []fault{
		at(onset, evict, theLeader, 0), frozen(podReplaced, "pods", time.Minute),
		at(onset+15*time.Second, scaleDown, everyone, 100*time.Second), at(onset+16*time.Second, forceDelete, theLeader, 0),
	}},
	"a pod adopts the lock and is removed while the operator is down": {ordinalForLife, []fault{
		at(onset, evict, theLeader, 0), at(podReplaced, killOperator, theOperator, 20*time.Second),
		at(onset+15*time.Second, cutNode, theLeader, 150*time.Second), at(onset+16*time.Second, forceDelete, theLeader, 0),
		at(onset+30*time.Second, scaleDown, everyone, 100*time.Second),
	}},
	"a pod resumes the Lease and is removed while the watch stalls": {ordinalIdentity, []fault{
		at(onset, evict, theLeader, 0), frozen(podReplaced, "pods", time.Minute),
		at(onset+15*time.Second, cutNode, theLeader, 100*time.Second), at(onset+15*time.Second, scaleDown, everyone, 100*time.Second),
		at(onset+16*time.Second, forceDelete, theLeader, 0),
	}},
	"a container acquires the Lease before its node posts the new boot ID": {aloneAndStretched, []fault{
		at(onset, holdNodeStatus, theLeader, 20*time.Second), at(onset, powerOff, theLeader, 2*time.Second),
		at(onset+19*time.Second, cut, theLeader, time.Minute), at(onset+35*time.Second, forceDelete, theLeader, 0),
	}},
	"the clock is stepped forward before the node posts the new boot ID": {aloneAndStretched, []fault{
		at(onset, holdNodeStatus, theLeader, 20*time.Second), at(onset, powerOff, theLeader, 2*time.Second),
		at(onset+15*time.Second, stepClockForward, theLeader, time.Minute), at(onset+17*time.Second, killOperator, theOperator, 0),
		at(onset+50*time.Second, cut, theLeader, time.Minute), at(onset+55*time.Second, forceDelete, theLeader, 0),
	}},
	"the node posts the new boot ID a minute late": {aloneAndStretched, []fault{
		at(onset, holdNodeStatus, theLeader, time.Minute), at(onset, powerOff, theLeader, 2*time.Second),
		at(onset+100*time.Second, cut, theLeader, time.Minute), at(onset+105*time.Second, forceDelete, theLeader, 0),
	}},
	"a lagging watch replays the heartbeats of an API server that has frozen": {lingering, []fault{
		{At: onset, Kind: lagWatches, Victim: theOperator, Resource: "leases", Length: time.Minute},
		at(onset+90*time.Second, freezeAPIServer, theLeader, 70*time.Second), at(onset+95*time.Second, forceDelete, theLeader, 0),
	}},
	"a stalled watch shows the boot before a stretched holder's": {aloneAndStretched, []fault{
		frozen(onset, "nodes", 70*time.Second), at(onset+time.Second, powerOff, theLeader, 2*time.Second),
		at(onset+65*time.Second, cut, theLeader, time.Minute), at(onset+75*time.Second, forceDelete, theLeader, 0),
	}},
	"a replica's stalled watch has yet to show the holder's pod": {func(f *fleet) { lingering(f); f.StandbyOperator = true }, []fault{
		{Kind: freezeWatches, Victim: theStandbyOperator, Resource: "pods", Length: onset}, at(3*onset, forceDelete, theLeader, 0),
	}},
	"an API server freezes between two of its heartbeats": {lingering, []fault{
		at(settled, freezeAPIServer, theLeader, 8*time.Second), at(settled+time.Millisecond, forceDelete, theLeader, 0),
	}},
	"a restart resumes the Lease before its start is stamped, and is cut off": {func(f *fleet) {
		alone(f)
		f.Identity, f.StartLag = inherited, busyRuntime
	}, []fault{at(onset, killController, theLeader, 0), at(onset+time.Second, cut, theSamePod, time.Minute)}},
	"a standby that logs nothing exits as its namesake is cut off": {func(f *fleet) { withNamesake(f); f.QuietLog = true }, []fault{
		at(onset+time.Minute, cut, theNamesake, time.Minute), at(onset+61*time.Second, killController, aReplica, 0),
	}},
	"a standby whose log cannot be read exits as its namesake is cut off": {func(f *fleet) { withNamesake(f); f.NoLogs = true }, []fault{
		at(onset+time.Minute, cut, theNamesake, time.Minute), at(onset+61*time.Second, killController, aReplica, 0),
	}},
}

// Two pods of one name overlap in some of these without LeaseGuard, so only its own faults count.
func TestCoincidenceForgesNoProof(t *testing.T) {
	for name, story := range coincidences {
		t.Run(name, func(t *testing.T) {
			// The order that does harm comes about in as few as one take of ten.
			for seed := range uint64(4 * takes) {
				s := story.schedule(seed)
				s.Length = 200 * time.Second
				if result := simulate(t, s); len(result.violations()) > 0 {
					t.Fatalf("%q\n%s", result.violations(), result)
				}
			}
		})
	}
}

// limits are the coincidences that docs/safety.md admits to.
var limits = map[string]story{
	"an API server that renews its Lease lags in its pod cache": {lingering, []fault{
		at(settled, lagPodCache, theLeader, time.Minute), at(settled, cutNode, theLeader, 45*time.Second),
	}},
	"a proxy that prints the leader's log exits as the leader is cut off": {streamedLog, []fault{
		at(onset, cut, theLeader, time.Minute), at(onset, killProxy, theLeader, 0),
	}},
	"a standby's exit is reported as late as the clock was ahead": {func(f *fleet) { f.Bridged = false }, []fault{
		at(onset, stepClockForward, aStandby, 30*time.Second), at(onset+time.Millisecond, lagStatus, theSamePod, 30*time.Second),
		at(onset+time.Second, killController, theSamePod, 0), at(onset+5*time.Second, stepClockBack, theSamePod, 30*time.Second),
		at(onset+10*time.Second, killController, theLeader, time.Minute),
	}},
}

func TestDocumentedLimitIsReal(t *testing.T) {
	for name, story := range limits {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(40 * takes) {
				if len(simulate(t, story.schedule(seed)).wrongWrites) > 0 {
					return
				}
			}
			t.Error("no leader came to harm; list this among the coincidences, and take it out of docs/safety.md")
		})
	}
}
