package simulation

import (
	"fmt"
	"testing"
	"time"
)

// identities are the fleets whose holder's pod or container takes more than a glance at the identity.
var identities = map[string]func(*fleet){
	"a pod's name and a random part":  func(f *fleet) { f.Identity = suffixed },
	"a node's name and a random part": func(f *fleet) { f.Identity, f.Naming = suffixed, nodeNames },
	"an ordinal and a random part":    func(f *fleet) { f.Identity, f.Naming = suffixed, ordinalNames },
	"no name":                         func(f *fleet) { f.Identity = anonymous },
	"beside a proxy":                  func(f *fleet) { f.Proxy = true },
	"no name, beside a proxy":         func(f *fleet) { f.Identity, f.Proxy = anonymous, true },
}

func TestEachKindOfHolderIsReleased(t *testing.T) {
	for name, identity := range identities {
		for end, f := range map[string]fault{
			"a crash": at(onset, killController, theLeader, 0), "a delete": at(onset, deletePod, theLeader, 0), "a rollout": at(onset, rollOut, "", 0),
		} {
			t.Run(name+", "+end, func(t *testing.T) {
				for seed := range uint64(2 * takes) {
					s := story{func(f *fleet) { external(f); identity(f) }, []fault{f}}.schedule(seed)
					s.Length, s.Fleet.StartLag = 80*time.Second, busyRuntime*time.Duration(seed%2)
					result := simulate(t, s)
					if expectOneLeader(t, result); len(result.terms) < 2 {
						t.Fatalf("the first leader still leads\n%s", result)
					}
					expectBetween(t, fmt.Sprint("with seed ", seed, ", the next led"), result.terms[1].from-result.terms[0].to, 0, 14*time.Second, result)
				}
			})
		}
	}
}

func TestAnUnnamedLeaderIsFenced(t *testing.T) {
	for seed := range uint64(takes) {
		result := simulate(t, story{func(f *fleet) { fenceable(f); f.Identity = anonymous }, []fault{at(settled, cutNode, theLeader, 200*time.Second)}}.schedule(seed))
		if len(result.violations()) > 0 || result.tally[released+fencing] != 1 {
			t.Fatalf("the repairs were %v, with violations %q\n%s", result.tally, result.violations(), result)
		}
	}
}

func streamedLog(f *fleet) { f.Bridged, f.Proxy, f.ProxyStreamsLog = false, true, true }

var (
	// The outsider gets the Lease, and is cut off as the workload's only candidate exits.
	anonymousOutsider = story{func(f *fleet) { withNamesake(f); f.Identity = anonymous }, []fault{
		at(onset, killController, theNamesake, 10*time.Second), at(onset, killController, aReplica, 0), at(onset+5*time.Second, cut, aReplica, 40*time.Second),
		at(onset+time.Minute, cut, theNamesake, 9*time.Second), at(onset+61*time.Second, killController, aReplica, time.Minute),
	}}
	// The next pod resumes the Lease, and is cut off when the first pod's death is proven.
	inheritedAndCutOff = story{func(f *fleet) {
		f.Replicas, f.Naming, f.Identity, f.Duration = 1, ordinalNames, inherited, 5*time.Minute
	}, []fault{
		noBridge, at(onset, forceDelete, theLeader, 0), at(onset+80*time.Second, cut, theLeader, time.Minute),
	}}
	quietBesideProxy = story{func(f *fleet) { f.Proxy, f.QuietLog = true, true }, []fault{at(onset, killProxy, theLeader, 0)}}
)

func TestAHolderThatIsOnlyGuessedKeepsItsLease(t *testing.T) {
	for name, story := range map[string]story{
		"an outsider with no name":                anonymousOutsider,
		"an inherited identity":                   inheritedAndCutOff,
		"a proxy's exit, with no log":             quietBesideProxy,
		"a proxy's exit, with a cut-off":          {func(f *fleet) { f.Proxy = true }, []fault{at(onset, cut, theLeader, time.Minute), at(onset+time.Second, killProxy, theLeader, 0)}},
		"the exit of a proxy that prints the log": {streamedLog, []fault{at(onset, killProxy, theLeader, 0)}},
		"a restart that inherits": {func(f *fleet) { f.Replicas, f.Identity = 1, inherited }, []fault{
			at(onset, lagStatus, theLeader, 8*time.Second), at(onset+time.Second, killController, theLeader, 0), at(onset+8*time.Second, cut, theLeader, time.Minute),
		}},
	} {
		t.Run(name, story.expectOneLeader)
	}
}
