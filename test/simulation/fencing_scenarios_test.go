package simulation

import (
	"testing"
	"time"

	"leaseguard.io/leaseguard/api/v1alpha1"
)

// external is stretched by its flags, with its standby on another node.
func external(f *fleet) { f.Stretched, f.Bridged, f.Spread = true, false, true }

func fenceable(f *fleet) { external(f); f.SideEffects = v1alpha1.SideEffectsKubernetesOnly }

// lingering leads on after its pod is force-deleted.
func lingering(f *fleet) { fenceable(f); f.UsesGracePeriod = true }

// eachMethod runs a story's takes on a fleet that is stretched by its flags, and on one that is bridged.
func (s story) eachMethod(t *testing.T, expect func(*testing.T, outcome)) {
	for method, bridged := range map[string]bool{"flags": false, "bridge": true} {
		t.Run(method, func(t *testing.T) {
			for seed := range uint64(takes) {
				schedule := s.schedule(seed)
				schedule.Fleet.Bridged, schedule.Length = bridged, 200*time.Second
				result := simulate(t, schedule)
				expectOneLeader(t, result)
				expect(t, result)
			}
		})
	}
}

func expectCount(t *testing.T, result outcome, what event, want int) {
	t.Helper()
	if result.tally[what] != want {
		t.Fatalf("%d %s, want %d; there were %v\n%s", result.tally[what], what, want, result.tally, result)
	}
}

// settled is when the operator has heard each API server for long enough to fence.
const settled = 2 * onset

var (
	// The node heals while its leader still believes that it leads.
	cutOffAndHealed = []fault{at(settled, cutNode, theLeader, 45*time.Second)}
	externalCutOff  = story{external, cutOffAndHealed}
	frozenAPIServer = story{lingering, []fault{at(settled, freezeAPIServer, theLeader, 50*time.Second)}}
	// Each leader's token has another part of its time in the cache left.
	removedAndWriting = story{lingering, []fault{
		at(settled, forceDelete, theLeader, 0), at(settled+37*time.Second, forceDelete, theLeader, 0),
		at(settled+74*time.Second, forceDelete, theLeader, 0), at(settled+111*time.Second, forceDelete, theLeader, 0),
	}}
)

func TestCutOffLeaderIsFencedAndWritesNothingOnceItsNodeHeals(t *testing.T) {
	story{lingering, cutOffAndHealed}.eachMethod(t, func(t *testing.T, result outcome) {
		expectCount(t, result, fences, 1)
		expectCount(t, result, released+fencing, 1)
		expectBetween(t, "the standby led", result.terms[1].from-settled, 20*time.Second, 40*time.Second, result)
		if result.tally[refusedWrites] == 0 {
			t.Errorf("the fenced leader tried no write\n%s", result)
		}
	})
}

func TestForceDeletedLeaderIsReplacedOnceItsTokenIsRefused(t *testing.T) {
	removedAndWriting.eachMethod(t, func(t *testing.T, result outcome) {
		expectCount(t, result, fences, 0)
		expectBetween(t, "the standby led", result.terms[1].from-settled, tokenCache, 35*time.Second, result)
	})
}

func TestLeaderIsNotFenced(t *testing.T) {
	for name, story := range map[string]story{
		"with side effects outside the cluster":              externalCutOff,
		"while its API server is frozen":                     frozenAPIServer,
		"while its API server is cut off from etcd":          {fenceable, []fault{at(settled, loseEtcd, theLeader, 50*time.Second)}},
		"in a stall of 100 s":                                {func(f *fleet) { fenceable(f); f.NeverReleases = true }, []fault{at(settled, stall, everyone, 100*time.Second)}},
		"between two renewals that a stretch has spaced out": {func(f *fleet) { fenceable(f); f.StretchedRetry = 20 * time.Second }, nil},
	} {
		t.Run(name, func(t *testing.T) {
			story.eachMethod(t, func(t *testing.T, result outcome) {
				if expectCount(t, result, fences, 0); len(result.terms) != 1 {
					t.Fatalf("%d terms\n%s", len(result.terms), result)
				}
			})
		})
	}
}

func TestExternalLeaderOnALostNodeKeepsItsWholeLease(t *testing.T) {
	story{external, []fault{at(onset, cutNode, theLeader, time.Hour), at(settled, forceDelete, theSamePod, 0)}}.eachMethod(t, func(t *testing.T, result outcome) {
		expectBetween(t, "the standby led", result.terms[1].from-onset, defaultDuration-3*time.Second, defaultDuration+10*time.Second, result)
	})
}
