package stretch

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
)

var kinds = map[string]func(*target){
	"Deployment": func(*target) {}, "DaemonSet": daemonSet, "StatefulSet": statefulSet(appsv1.StatefulSetUpdateStrategy{}),
}

// rollouts are the two ways in which a stretch comes to be verified.
var rollouts = map[string]func(*target){
	"its own rollout": func(x *target) { x.Expect(x.settle()).To(label()) },
	"an upgrade": func(x *target) {
		x.stretched().container().Image, x.workload.RollingOut = "registry.k8s.io/kube-controller-manager:v1.34.4", true
		x.settle()
	},
}

func TestAStretchIsNotBlamedForWhatItCannotCause(t *testing.T) {
	for phrase, holdUp := range map[string]func(*target){
		"to be scheduled":         func(x *target) { unschedulable(x.addPod(true)) },
		"ContainerCreating":       func(x *target) { waiting("manager", "ContainerCreating")(x.addPod(true)) },
		"ImagePullBackOff":        func(x *target) { waiting("manager", "ImagePullBackOff")(x.addPod(true)) },
		"node node-of-":           func(x *target) { loseNode(x.addPod(true)) },
		"which seems to be lost":  func(x *target) { loseNode(x.pods[0]) },
		"to finish terminating":   func(x *target) { x.terminate(x.pods[0]) },
		"to see its latest spec":  func(x *target) { x.workload.Unobserved = true },
		"although other new pods": func(x *target) { x.addPod(true); failReadiness(x.addPod(true)) },
	} {
		for kind, edit := range kinds {
			for name, begin := range rollouts {
				t.Run(phrase+", "+kind+", "+name, func(t *testing.T) {
					x := newTarget(t, edit)
					begin(x)
					holdUp(x)
					x.wait(time.Hour)
					x.Expect(x.settle()).To(say(v1alpha1.StretchedInProgress, phrase))
					x.workload.Unobserved = false
					x.rollOut(137 * time.Second)
					x.Expect(x.settle()).To(say(v1alpha1.StretchedInForce))
				})
			}
		}
	}
}

func TestAPodThatStartsLateHasTheWholeDeadline(t *testing.T) {
	x := newTarget(t)
	x.Expect(x.settle()).To(label())
	pod := x.addPod(true)
	unschedulable(pod)
	x.settle()
	x.wait(time.Hour)
	x.start(pod)
	failReadiness(pod)
	x.Expect(x.settle()).To(say(v1alpha1.StretchedInProgress))
	x.wait(progressDeadline)
	x.Expect(x.settle()).To(rollBack())
}

func TestABridgeThatCannotBePulledIsTheStretchsFault(t *testing.T) {
	x := newTarget(t, bridged)
	x.Expect(x.settle()).To(label())
	loseNode(x.addPod(true))
	pod := x.addPod(true)
	waiting(lock.BridgeContainer, "PodInitializing")(pod)
	x.wait(time.Hour)
	x.Expect(x.settle()).To(say(v1alpha1.StretchedInProgress), "a slow pull is not")

	waiting(lock.BridgeContainer, "ImagePullBackOff")(pod)
	x.settle()
	x.wait(progressDeadline)
	x.Expect(x.settle()).To(And(rollBack(), endIn(v1alpha1.StretchedRolledBack, lock.BridgeContainer, "ImagePullBackOff")))
}

func TestExitsThatANodeCausedAreNotBlamedOnAStretch(t *testing.T) {
	x := newTarget(t).stretched()
	x.crash(x.addPod(true))
	x.Expect(x.settle()).To(say(v1alpha1.StretchedInForce), "the leader shows that the setting works")

	x.crash(x.pods[0])
	x.pods = x.pods[:1]
	exit := x.pods[0].Status.ContainerStatuses[0].State.Terminated
	exit.Reason = "Unknown"
	x.Expect(x.settle().Steps).To(BeEmpty(), "a reboot")
	exit.Reason = "Error"
	x.Expect(x.settle()).To(rollBack())
}

func TestADeadHolderDoesNotVerifyAStretch(t *testing.T) {
	x := newTarget(t)
	x.Expect(x.settle()).To(label())
	x.rollOut(137 * time.Second)
	standby := x.addPod(true)
	x.silent = true
	for range 13 {
		x.wait(10 * time.Second)
		x.Expect(x.settle()).To(say(v1alpha1.StretchedInProgress))
	}
	x.lead(standby, 137*time.Second)
	x.Expect(x.settle()).To(say(v1alpha1.StretchedInForce))
}

func TestNoStepRestartsTheWaitForASilentLeader(t *testing.T) {
	for name, want := range map[string]func(*target){
		"relaxing":     func(x *target) { x.spec().Pinned = false },
		"deleting":     deleteGuard,
		"changing":     func(x *target) { x.spec().LeaseDuration = "200s" },
		"rolling back": func(x *target) { x.input.ProbeNeedsLeader = true },
		"replacing":    func(x *target) { x.addPod(false) },
		"an interim":   image(oldImage),
		"starting":     func(x *target) { x.mark(""); x.workload.RollingOut = false },
	} {
		for ending, end := range map[string]func(*target){
			"a takeover": func(x *target) { x.lead(x.pods[1], 137*time.Second) },
			"a release that nobody takes up": func(x *target) {
				x.election.Record.Holder, x.election.History.Changed = "", x.now
				x.Expect(x.settle().Steps).To(BeEmpty(), "the standby is about to take it")
				x.wait(10 * time.Second)
			},
			"nobody taking it": func(x *target) { x.wait(time.Minute) },
		} {
			t.Run(name+" until "+ending, func(t *testing.T) {
				x := newTarget(t).stretched()
				x.addPod(true)
				x.silent = true
				x.wait(6 * time.Second)
				want(x)
				x.Expect(x.settle()).To(say(v1alpha1.StretchedInProgress, "Lease/ns/lock", "pod app-2"))
				x.wait(132 * time.Second)
				x.Expect(x.settle().Steps).To(BeEmpty(), "the standby has yet to try again")
				end(x)
				x.Expect(x.settle().Steps).NotTo(BeEmpty())
			})
		}
	}
}

func TestASilentLeaderWithNoStandbyHoldsUpNothing(t *testing.T) {
	x := newTarget(t).stretched()
	x.silent = true
	x.wait(time.Minute)
	deleteGuard(x)
	x.Expect(x.settle()).To(undo())
}

func TestANodeThatTakesTheLeaderAndLeaseGuardWithItCostsOneLease(t *testing.T) {
	x := newTarget(t).stretched()
	leader, missed := x.pods[0], x.addPod(false)
	x.silent = true
	x.wait(20 * time.Second)
	x.election.History = lock.FirstSight(x.election.Lock, x.now)
	for second := range 117 {
		if second == 30 {
			loseNode(leader)
			x.terminate(leader)
			x.addPod(true)
		}
		x.Expect(x.settle().Steps).To(BeEmpty())
		x.wait(time.Second)
	}
	x.lead(missed, 15*time.Second)
	x.Expect(x.settle()).To(take(Reserve, ReplaceMissed))
	x.lead(x.pods[1], 137*time.Second)
	x.Expect(x.settle()).To(say(v1alpha1.StretchedInForce))
	x.Expect(x.status().Rejected).To(BeEmpty())
}

func TestAnUndoEndsAlthoughAPodIsStuckOnALostNode(t *testing.T) {
	x := newTarget(t).stretched()
	stuck := x.pods[0]
	x.spec().Pinned = false
	x.Expect(x.settle()).To(undo())
	x.rollOut(15 * time.Second)
	x.terminate(stuck)
	x.pods = append(x.pods, stuck)
	x.Expect(x.settle()).To(say(v1alpha1.StretchedInProgress))
	x.wait(2 * time.Minute)
	x.Expect(x.settle()).To(say(v1alpha1.StretchedNotNeeded))
}
