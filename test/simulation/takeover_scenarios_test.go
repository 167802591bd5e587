package simulation

import (
	"testing"
	"time"
)

// youngStandby restarts during the lease of a leader that is cut off.
var youngStandby = story{external, []fault{at(onset, cutNode, theLeader, time.Hour), at(onset+10*time.Second, killController, aStandby, 0)}}

func TestLeaseThatHasRunOutIsReleasedForAYoungerCandidate(t *testing.T) {
	youngStandby.eachMethod(t, func(t *testing.T, result outcome) {
		expectCount(t, result, released+expiry, 1)
		expectBetween(t, "the standby led", result.terms[1].from-onset, defaultDuration-3*time.Second, defaultDuration+7*time.Second, result)
	})
}

func TestNotedBootProvesAnEndThatTheOperatorDidNotSee(t *testing.T) {
	const down = 30 * time.Second
	story{external, []fault{
		at(3*onset, killOperator, theOperator, down), at(3*onset, powerOff, theLeader, 10*time.Second), at(3*onset+time.Second, forceDelete, theSamePod, 0),
	}}.eachMethod(t, func(t *testing.T, result outcome) {
		expectCount(t, result, released+reboot, 1)
		expectBetween(t, "the standby led", result.terms[1].from-3*onset, down, down+15*time.Second, result)
	})
}

func TestEitherReplicaOfTheOperatorRepairsAlone(t *testing.T) {
	for _, killed := range []victim{theActingOperator, theStandbyOperator} {
		t.Run("without the "+string(killed), func(t *testing.T) {
			story{func(f *fleet) { external(f); f.StandbyOperator = true }, []fault{
				at(onset, killOperator, killed, time.Hour), at(onset+time.Millisecond, killController, theLeader, time.Minute),
			}}.eachMethod(t, func(t *testing.T, result outcome) {
				if killed == theActingOperator {
					expectCount(t, result, standbyRepairs, 1)
				}
				expectBetween(t, "the standby led", result.terms[1].from-onset, 0, 12*time.Second, result)
			})
		})
	}
}
