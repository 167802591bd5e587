package stretch

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/bridge/ledger"
	"leaseguard.io/leaseguard/internal/model/snapshot"
)

// undoInTwoRollouts checks that the label stays until the stretched pod has gone. It returns the setting in between.
func (x *target) undoInTwoRollouts() Setting {
	x.t.Helper()
	steps := x.settle().Steps
	x.Expect(steps).To(And(ContainElement(Label), Not(ContainElement(Unlabel))))
	annotation, _ := AnnotationOf(&x.workload.Template.ObjectMeta)
	interim, err := Decode(annotation)
	x.Expect(err).NotTo(HaveOccurred())

	stretched := x.pods[0]
	stretched.DeletionTimestamp = new(metav1.NewTime(x.now))
	x.wait(time.Hour)
	x.Expect(x.settle()).To(And(HaveField("Steps", BeEmpty()), HaveField("Message", ContainSubstring("pod "+stretched.Name+" to go"))))
	x.Expect(Holds(x.status(), &snapshot.Clock{Now: x.now})).To(BeTrue())

	x.rollOut(137 * time.Second)
	x.Expect(x.settle()).To(undo())
	x.rollOut(15 * time.Second)
	return interim
}

// upgraded is a stretch whose basis has just lapsed.
func upgraded(t *testing.T, edits ...func(*target)) *target {
	x := newTarget(t, append(edits, logged)...).stretched()
	image(nextImage)(x)
	return x
}

func TestNoRolloutPutsAnOldClientBesideAStretchedLeader(t *testing.T) {
	lapses := map[string]struct{ before, after func(*target) }{
		"scaled up":  {func(x *target) { unprofiled(x); loneStatefulSet(x); bridged(x) }, func(x *target) { x.workload.Replicas = 2 }},
		"downgraded": {image(honouringImage), image(oldImage)},
		"upgraded":   {logged, image(nextImage)},
		"disowned":   {func(x *target) { unprofiled(x); declared(x) }, func(x *target) { x.spec().Standbys = "" }},
	}
	rollouts := map[string]func(*target){
		"still needed": func(*target) {},
		"relaxing":     func(x *target) { x.spec().Pinned = false },
		"deleting":     deleteGuard,
		"changing":     func(x *target) { x.spec().LeaseDuration = "200s" },
		"rolling back": func(x *target) { x.crash(x.addPod(true)) },
		"no locks":     func(x *target) { x.container().Image += "1"; x.problem = &snapshot.Problem{} },
	}
	for lapseName, lapse := range lapses {
		for rolloutName, start := range rollouts {
			t.Run(lapseName+", "+rolloutName, func(t *testing.T) {
				x := newTarget(t, lapse.before).stretched()
				lapse.after(x)
				start(x)
				x.undoInTwoRollouts()
				x.Expect(x.settle().Steps).To(BeEmpty())
				x.Expect(Holds(x.status(), &snapshot.Clock{Now: x.now})).To(BeFalse())
			})
		}
	}
}

func TestAnInterimPodWaitsTheLongLeaseAndKeepsItsOwnDeadline(t *testing.T) {
	x := upgraded(t)
	x.Expect(x.settle()).To(And(take(ReserveUndo, Reserve, Label), endIn(v1alpha1.StretchedInProgress, nextImage)))
	x.Expect(x.addPod(true).Spec.Containers[0].Args).To(HaveExactElements(leaseFlag+"=137s", renewFlag+"=10s", retryFlag+"=2s"))
}

func TestAnInterimBridgeWaitsTheLongLeaseAndAcknowledgesNothing(t *testing.T) {
	x := upgraded(t, bridged)
	config, _ := x.undoInTwoRollouts().bridge()
	x.Expect(config.Leases).To(ConsistOf("ns/lock"))
	lease := func(holder string, duration int32) *ledger.Lease {
		return &ledger.Lease{ResourceVersion: "1", Spec: coordinationv1.LeaseSpec{HolderIdentity: &holder, LeaseDurationSeconds: &duration}}
	}
	l, own := ledger.New(config.Duration), lease("interim", 15)
	l.Saw(lease("stretched", 137), x.now)
	x.wait(136 * time.Second)
	x.Expect(l.Plan(l.Intend(own), x.now)).Error().To(MatchError(ledger.ErrHeld))

	x.wait(time.Second)
	write, err := l.Plan(l.Intend(own), x.now)
	x.Expect(write.Lease, err).To(Equal(own))
	l.Stored(write, own, x.now)
	x.Expect(l.Answer(own, x.now)).To(BeNil())
}

func TestTheUsersWordSavesTheInterimRollout(t *testing.T) {
	x := upgraded(t)
	x.spec().Standbys = v1alpha1.StandbysAcceptRisk
	x.Expect(x.settle().Steps).To(BeEmpty())
	deleteGuard(x)
	x.Expect(x.settle()).To(undo())
}

func TestAStretchReturnsOnceTheNewImageHasLoggedTheWording(t *testing.T) {
	x := upgraded(t, afterTimeouts)
	forgetLosses(x)
	x.undoInTwoRollouts()
	x.Expect(x.settle()).To(say(v1alpha1.StretchedBlocked, "too short", nextImage))
	x.timeOut(1)
	x.input.Losses[0].HonorsRecordImage = nextImage
	x.stretched()
}

func TestAPodThatTheWebhookMissedInTheInterimIsReplaced(t *testing.T) {
	x := upgraded(t)
	x.settle()
	x.addPod(false)
	x.Expect(x.settle()).To(take(ReplaceMissed))
}

func TestAStretchedPodThatHasYetToStartIsWaitedFor(t *testing.T) {
	x := upgraded(t)
	x.pods[0].Status = corev1.PodStatus{Phase: corev1.PodPending}
	x.undoInTwoRollouts()
}

func TestAStretchUnderWhichEveryPodCrashesIsRolledBackAtOnce(t *testing.T) {
	x := upgraded(t)
	x.crash(x.pods[0])
	x.Expect(x.settle()).To(rollBack())
}

func TestAStatefulSetStuckOnAStretchedPodReachesTheInterim(t *testing.T) {
	x := upgraded(t, statefulSet(appsv1.StatefulSetUpdateStrategy{}))
	x.options.NoBridge = true
	x.crash(x.addPod(true))
	x.Expect(x.settle()).To(take(Reserve, Label, DeleteStuck))
	x.crash(x.addPod(true))
	x.Expect(x.settle()).To(say(v1alpha1.StretchedBlocked, "keeps exiting", "pod app-1", "HonorRecordedDuration"), "its replacement would come back the same")
}

func TestTheLeaseOfAForceDeletedLeaderIsWaitedOut(t *testing.T) {
	x := upgraded(t)
	x.settle()
	x.rollOut(137 * time.Second)
	x.election.State, x.election.HolderPod = snapshot.Vacant, nil
	x.pods, x.silent = nil, true
	x.wait(136 * time.Second)
	x.Expect(x.settle()).To(say(v1alpha1.StretchedInProgress, "Lease/ns/lock"))
	x.wait(time.Second)
	x.Expect(x.settle()).To(undo())
}

func TestANewGuardFinishesAnUndoInTwoRollouts(t *testing.T) {
	x := upgraded(t)
	x.settle()
	x.guard.Status = v1alpha1.LeaseGuardStatus{}
	x.Expect(x.settle().Steps).NotTo(ContainElement(Unlabel))
	x.rollOut(137 * time.Second)
	x.Expect(x.settle()).To(undo())
}

func TestAnOwnerThatKeepsRestoringTheStretchIsNotFoughtInTheInterim(t *testing.T) {
	x := upgraded(t)
	annotation := x.status().Setting
	for range maxReverts {
		x.Expect(x.settle().Steps).To(ContainElement(Label))
		x.mark(annotation)
	}
	x.Expect(x.settle()).To(say(v1alpha1.StretchedBlocked, "keeps being restored"))
}

func TestAStretchWithNoInterimSettingWaitsForTheUser(t *testing.T) {
	for name, lapse := range map[string]func(*testing.T) *target{
		"one knob for all timings, and no bridge": func(t *testing.T) *target {
			x := newTarget(t, image("registry.k8s.io/ingress-nginx/controller:v1.12.0")).stretched()
			image("registry.k8s.io/ingress-nginx/controller:latest")(x)
			x.options.NoBridge = true
			return x
		},
		"no webhook": func(t *testing.T) *target {
			x := upgraded(t)
			x.options.NoWebhook = true
			return x
		},
	} {
		t.Run(name, func(t *testing.T) {
			x := lapse(t)
			x.Expect(x.settle()).To(And(take(ReserveUndo), endIn(v1alpha1.StretchedBlocked, "pod app-1", "HonorRecordedDuration", "kubectl scale")))
			x.pods, x.workload.Replicas = nil, 0
			x.Expect(x.settle()).To(take(Unlabel))
		})
	}
}
