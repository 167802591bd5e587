package simulation

import (
	"fmt"
	"testing"
	"time"
)

// onset is when a scenario's first fault comes: well after the first election.
const onset = 20 * time.Second

// scenario has two bridged replicas at 15/10/2 s, unless adjusted.
func scenario(adjust func(*fleet), faults ...fault) schedule {
	f := fleet{Replicas: 2, Timings: stockTimings, Bridged: true, Duration: defaultDuration}
	adjust(&f)
	return schedule{Fleet: f, Faults: faults, Length: 6 * time.Minute}
}

func at(when time.Duration, kind faultKind, who victim, length time.Duration) fault {
	return fault{At: when, Kind: kind, Victim: who, Length: length}
}

func expectOneLeader(t *testing.T, result outcome) {
	t.Helper()
	if len(result.violations())+len(result.otherOverlaps) > 0 || result.leading != 1 {
		t.Fatalf("%d lead at the end; violations %q, other overlaps %v\n%s", result.leading, result.violations(), result.otherOverlaps, result)
	}
}

func expectBetween(t *testing.T, what string, got, low, high time.Duration, result outcome) {
	t.Helper()
	if got < low || got > high {
		t.Errorf("%s after %s, want %s to %s\n%s", what, got, low, high, result)
	}
}

var clients = map[string]func(*fleet){
	"current":         func(*fleet) {},
	"half timeout":    func(f *fleet) { f.HalfTimeout = true },
	"release on exit": func(f *fleet) { f.ReleaseOnExit = true },
	"bare identity":   func(f *fleet) { f.Reused, f.Naming = true, ordinalNames },
	"old":             func(f *fleet) { f.OldClient, f.JSON, f.HalfTimeout, f.ReleaseOnExit = true, true, true, true },
}

func TestBridgedLeaderSitsThrough100Seconds(t *testing.T) {
	for name, client := range clients {
		for _, kind := range []faultKind{stall, cut, refuse, throttle, unavailable, lateRequests, lateReplies, lostReplies} {
			t.Run(fmt.Sprintf("%s client, %s", name, kind), func(t *testing.T) {
				result := simulate(t, scenario(client, at(onset, kind, everyone, 100*time.Second)))
				expectOneLeader(t, result)
				if len(result.terms) != 1 || result.tally[localAcknowledgements] == 0 {
					t.Errorf("%d terms and %d local acknowledgements\n%s", len(result.terms), result.tally[localAcknowledgements], result)
				}
			})
		}
	}
}

func TestBridgedLeaderOutlastsASlowAPIServer(t *testing.T) {
	for name, client := range clients {
		t.Run(name, func(t *testing.T) {
			result := simulate(t, scenario(client, at(onset, slow, everyone, time.Hour)))
			if expectOneLeader(t, result); len(result.terms) != 1 {
				t.Errorf("%d terms\n%s", len(result.terms), result)
			}
		})
	}
}

func TestStockLeaderExitsEarlyInAStall(t *testing.T) {
	result := simulate(t, scenario(func(f *fleet) { f.Bridged = false }, at(onset, stall, everyone, 100*time.Second)))
	expectBetween(t, "it stopped", result.terms[0].to-onset, 10*time.Second, 12*time.Second, result)
}

func TestBridgedLeaderStopsBeforeAStandbyMayStart(t *testing.T) {
	for name, client := range clients {
		for _, kind := range []faultKind{cut, throttle} {
			t.Run(fmt.Sprintf("%s client, %s", name, kind), func(t *testing.T) {
				result := simulate(t, scenario(client, at(onset, kind, theLeader, time.Hour)))
				expectOneLeader(t, result)
				expectBetween(t, "it stopped", result.terms[0].to-onset, 120*time.Second, 132*time.Second, result)
			})
		}
	}
}

func TestRestartedBridgeDoesNotLetAReleaseHang(t *testing.T) {
	result := simulate(t, scenario(func(f *fleet) { f.ReleaseOnExit = true },
		at(onset, cut, theLeader, time.Hour), at(onset+116*time.Second, killBridge, theLeader, 0)))
	expectOneLeader(t, result)
	expectBetween(t, "it stopped", result.terms[0].to-onset, 116*time.Second, 130*time.Second, result)
}

func TestLeaderSurvivesARestartOfItsBridge(t *testing.T) {
	result := simulate(t, scenario(func(*fleet) {},
		at(onset, killBridge, theLeader, 3*time.Second), at(2*onset, stall, everyone, 100*time.Second)))
	if expectOneLeader(t, result); len(result.terms) != 1 {
		t.Errorf("%d terms\n%s", len(result.terms), result)
	}
}

func TestOldStandbyIsHeldToTheRecordedDuration(t *testing.T) {
	result := simulate(t, scenario(clients["old"], at(onset, cut, theLeader, 100*time.Second)))
	if expectOneLeader(t, result); len(result.terms) != 1 || result.tally[refusedTakeovers] == 0 {
		t.Errorf("%d terms and %d refused takeovers\n%s", len(result.terms), result.tally[refusedTakeovers], result)
	}
}

func TestHandoverDoesNotWaitForTheRecordedDuration(t *testing.T) {
	for name, kind := range map[string]faultKind{"release on exit": stopController, "current": killController} {
		t.Run(string(kind), func(t *testing.T) {
			result := simulate(t, scenario(clients[name], at(onset, kind, theLeader, time.Minute)))
			expectOneLeader(t, result)
			expectBetween(t, "the standby led", result.terms[1].from-onset, 0, 6*time.Second, result)
		})
	}
}

func TestBridgeHandsTheLeaseBackWithoutTheOperator(t *testing.T) {
	// A standby polls every 2 to 4.4 s. It must first see the short duration, and then that it has run out.
	for kind, within := range map[faultKind]time.Duration{deletePod: 10 * time.Second, evict: 10 * time.Second, killController: 26 * time.Second} {
		for _, name := range []string{"current", "bare identity"} {
			t.Run(fmt.Sprintf("%s client, %s", name, kind), func(t *testing.T) {
				result := simulate(t, scenario(clients[name], at(onset-time.Second, killOperator, theOperator, time.Hour), at(onset, kind, theLeader, time.Minute)))
				expectOneLeader(t, result)
				expectBetween(t, "the next one led", result.terms[1].from-onset, 0, within, result)
			})
		}
	}
}

// No bridge and no release by the operator is involved: the second renew deadline, spent on the release, outlasts the lease.
func TestStockClientThatReleasesOnExitOverlapsByItself(t *testing.T) {
	s := scenario(func(f *fleet) { f.Replicas, f.Bridged, f.ReleaseOnExit = 3, false, true }, at(onset, cut, theLeader, time.Hour))
	s.Length = onset + 21*time.Second
	// The standbys' jitter decides whether one polls in time.
	for range 20 {
		if result := simulate(t, s); result.otherOverlaps[byCandidate] > 0 && len(result.violations()) == 0 {
			return
		}
	}
	t.Error("no overlap was found")
}
