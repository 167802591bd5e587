package stretch

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/snapshot"
)

func rejoining(x *target) {
	for i := range x.input.Timeouts {
		x.input.Timeouts[i].StillRunning = true
	}
}

func serving(port string) func(*target) {
	return func(x *target) { x.container().Ports = []corev1.ContainerPort{{Name: port, ContainerPort: 8080}} }
}

func TestTimeoutsStartNoStretchThatDoesMoreHarm(t *testing.T) {
	for phrase, edit := range map[string]func(*target){
		"spec.releaseLeases is false": func(x *target) { x.guard.Spec.ReleaseLeases = new(false) },
		"only Leases":                 func(x *target) { x.election.Kind = v1alpha1.KindConfigMap },
		"spec.locks[].container":      func(x *target) { x.election.Certainty = snapshot.Inferred },
		"another namespace":           func(x *target) { x.election.Namespace = "elsewhere" },
		"cannot be tied":              func(x *target) { x.election.LastSeen = nil },
		"more than one pod":           func(x *target) { x.election.LastSeen.Contested = true },
		"a restart may reuse": func(x *target) {
			x.election.Record.Holder, x.election.LastSeen.RandomName = x.election.LastSeen.Pod+"-4711", true
		},
		"does not record when": func(x *target) { x.election.Record.Acquired = time.Time{} },
		"no log shows": func(x *target) {
			x.election.Record.Holder, x.election.LastSeen.RandomName = "node_00000000-0000-0000-0000-000000000000", false
		},
		"serve port http": func(x *target) { rejoining(x); serving("http")(x) },
	} {
		for how, ask := range map[string]func(*target){
			"pinned": func(x *target) { x.spec().Pinned = true },
			"until": func(x *target) {
				x.guard.Annotations = map[string]string{v1alpha1.StretchUntilAnnotation: x.now.Add(time.Hour).Format(time.RFC3339)}
			},
		} {
			t.Run(phrase+", "+how, func(t *testing.T) {
				x := newTarget(t, afterTimeouts, edit)
				x.Expect(x.settle()).To(say(v1alpha1.StretchedBlocked, phrase, "spec.stretch.pinned"))
				ask(x)
				x.Expect(x.settle()).To(And(label(), endIn(v1alpha1.StretchedInProgress, phrase)))
			})
		}
	}
}

func TestAProfileTellsThatAControllerRejoins(t *testing.T) {
	x := newTarget(t, afterTimeouts, oneKnob, serving("https"))
	x.Expect(x.settle()).To(say(v1alpha1.StretchedBlocked, "does not exit", "serve port https"))
}

func TestRejoiningOrServingAloneStopsNoStretch(t *testing.T) {
	newTarget(t, afterTimeouts, rejoining, serving("http-metrics")).stretched()
	newTarget(t, afterTimeouts, serving("http")).stretched()
}

func TestAnAutomaticStretchIsUndoneOnceItsLeaseIsNoLongerReleased(t *testing.T) {
	x := newTarget(t, afterTimeouts).stretched()
	x.election.LastSeen = nil
	x.Expect(x.settle()).To(say(v1alpha1.StretchedInForce), "one term of a stranger is no reason to roll")
	x.guard.Spec.ReleaseLeases = new(false)
	x.Expect(x.settle()).To(undo())
	x.rollOut(15 * time.Second)
	x.Expect(x.settle()).To(say(v1alpha1.StretchedBlocked, "spec.releaseLeases"))
}

func TestTheCostOfALostNodeIsToldBeforeItIsPaid(t *testing.T) {
	const whole, fenced = "node is lost, there is no leader for the whole 137s", "about 10s longer"
	kubernetesOnly := func(x *target) { x.guard.Spec.SideEffects = v1alpha1.SideEffectsKubernetesOnly }
	for name, test := range map[string]struct {
		edit   func(*target)
		phrase string
	}{
		"External":       {func(x *target) { x.guard.Spec.SideEffects = v1alpha1.SideEffectsExternal }, whole},
		"KubernetesOnly": {kubernetesOnly, fenced},
		"a DaemonSet":    {func(x *target) { kubernetesOnly(x); daemonSet(x) }, whole},
	} {
		t.Run(name, func(t *testing.T) {
			x := newTarget(t, test.edit)
			x.input.Frozen = "the guard only observes"
			x.Expect(x.settle()).To(say(v1alpha1.StretchedBlocked, test.phrase))
			x.input.Frozen = ""
			x.Expect(x.decide().Condition.Message).To(ContainSubstring(test.phrase))
			x.Expect(x.stretched().settle()).To(say(v1alpha1.StretchedInForce, test.phrase))
		})
	}
}

func TestAPausedGuardSaysWhatItsStretchNowCosts(t *testing.T) {
	x := newTarget(t).stretched()
	x.guard.Annotations, x.input.Frozen = map[string]string{v1alpha1.PausedAnnotation: "true"}, "the guard is paused"
	x.Expect(x.settle()).To(say(v1alpha1.StretchedInForce, "the guard is paused", "a crash, a rollout or a lost node", "137s"))
}

func TestAStretchWaitsForTheLogThatMayTieItsHolder(t *testing.T) {
	for name, edit := range map[string]func(*target){
		"to a pod":       func(x *target) { x.election.LastSeen = nil },
		"to a container": func(x *target) { x.election.Certainty = snapshot.Guessed },
	} {
		t.Run(name, func(t *testing.T) {
			x := newTarget(t, afterTimeouts, edit)
			x.election.ExitEvidence.Claims.Pending = true
			x.Expect(x.settle()).To(say(v1alpha1.StretchedWaiting, "has yet to read"))
			x.election.Certainty, x.election.LastSeen = snapshot.Known, &v1alpha1.Sighting{Unnamed: true, LoggedAcquisition: true}
			x.stretched()
		})
	}
}

func TestAStretchIsVerifiedWithoutAnIdentity(t *testing.T) {
	x := newTarget(t)
	x.Expect(x.settle()).To(label())
	untied := func(recorded time.Duration) {
		x.rollOut(recorded)
		x.election.HolderPod, x.election.LastSeen = nil, nil
	}
	untied(15 * time.Second)
	x.Expect(x.settle()).To(say(v1alpha1.StretchedInProgress, "to record a lease"))
	untied(137 * time.Second)
	x.terminate(x.addPod(true))
	x.Expect(x.settle()).To(say(v1alpha1.StretchedInProgress), "the record may be that of the pod that is leaving")
	x.pods = x.pods[:1]
	x.Expect(x.settle()).To(say(v1alpha1.StretchedInForce, "cannot release"))
}
