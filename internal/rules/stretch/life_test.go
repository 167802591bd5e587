package stretch

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
)

const day = 24 * time.Hour

func (x *target) stall(length time.Duration) {
	x.wait(length)
	x.election.History.Silences = append(x.election.History.Silences, lock.Silence{From: x.now.Add(-length), To: x.now, Resumed: true})
	x.election.History.RenewedAt = x.now.Add(time.Millisecond)
}

func TestAStretchIsInForceOnlyOnceANewPodRecordsIt(t *testing.T) {
	x := newTarget(t)
	x.Expect(x.settle()).To(label())
	x.addPod(true)
	x.Expect(x.settle()).To(say(v1alpha1.StretchedInProgress, "old ones to go"))
	x.pods, x.workload.RollingOut = x.pods[1:], false
	x.Expect(x.settle()).To(say(v1alpha1.StretchedInProgress, "record a lease of 2m17s"))
	x.rollOut(137 * time.Second)
	x.Expect(x.settle()).To(say(v1alpha1.StretchedInForce))
}

func TestAStretchRelaxesAfterAWeekWithoutAStallThatNeededIt(t *testing.T) {
	x := newTarget(t, afterTimeouts).stretched()
	x.wait(6 * day)
	x.stall(11 * time.Second)
	x.wait(6 * day)
	x.stall(9 * time.Second)
	x.Expect(x.settle()).To(say(v1alpha1.StretchedInForce))
	x.Expect(x.status().StallsSurvived).To(BeEquivalentTo(1))

	x.wait(day)
	x.workload.RollingOut = true
	x.Expect(x.settle()).To(say(v1alpha1.StretchedInForce, "should be undone", "rollout of its own"))
	x.workload.RollingOut = false
	x.Expect(x.settle()).To(undo())
	x.Expect(x.status().CountFrom.Time).To(Equal(x.now), "the old timeouts must not start another")
	x.rollOut(15 * time.Second)
	x.Expect(x.settle()).To(say(v1alpha1.StretchedNotNeeded))
}

func TestAStallThatALateRenewalSplitsCountsOnce(t *testing.T) {
	x := newTarget(t).stretched()
	for _, part := range []time.Duration{75 * time.Second, 28 * time.Second} {
		x.stall(part)
		x.settle()
	}
	x.Expect(x.status()).To(And(HaveField("StallsSurvived", BeEquivalentTo(1)), HaveField("LastStall.Length.Duration", 103*time.Second)))
	x.wait(time.Minute)
	x.stall(20 * time.Second)
	x.settle()
	x.Expect(x.status().StallsSurvived).To(BeEquivalentTo(2))
}

func TestAPinnedStretchLastsUntilItIsUnpinned(t *testing.T) {
	x := newTarget(t).stretched()
	x.wait(365 * day)
	x.Expect(x.settle()).To(say(v1alpha1.StretchedInForce, "pinned is set"))
	x.spec().Pinned, x.input.Frozen = false, "the guard is paused"
	x.Expect(x.settle()).To(say(v1alpha1.StretchedInForce, "paused"))
	x.input.Frozen = ""
	x.Expect(x.settle()).To(undo())
}

func TestStretchUntilEndsOnTime(t *testing.T) {
	x := newTarget(t)
	until := x.now.Add(time.Hour).Format(time.RFC3339)
	x.spec().Pinned, x.guard.Annotations = false, map[string]string{v1alpha1.StretchUntilAnnotation: until}
	x.stretched().stall(time.Minute)
	x.Expect(x.settle()).To(say(v1alpha1.StretchedInForce, until))

	x.wait(time.Hour)
	x.guard.Annotations[v1alpha1.StretchUntilAnnotation] = "tomorrow"
	x.Expect(x.settle()).To(say(v1alpha1.StretchedInForce, "cannot be read"))
	x.guard.Annotations[v1alpha1.StretchUntilAnnotation] = until
	x.Expect(x.settle()).To(undo())
}

func TestTimeoutsThatGoOnAreNotMetWithMoreStretching(t *testing.T) {
	x := newTarget(t, afterTimeouts).stretched()
	x.Expect(x.settle().Message).NotTo(ContainSubstring("timeout even so"))
	x.timeOut(3)
	x.Expect(x.settle()).To(say(v1alpha1.StretchedInForce, "timeout even so"))
}

func TestAFailedStretchIsRolledBackAndTriedAgainOnlyAfterAChange(t *testing.T) {
	for why, fail := range map[string]func(*target){
		"keeps exiting, last with code 2 (bad flag)": func(x *target) { x.crash(x.addPod(true)) },
		"ignores it": func(x *target) { x.rollOut(15 * time.Second) },
		"in time":    func(x *target) { failReadiness(x.addPod(true)); x.wait(progressDeadline) },
		"a probe":    func(x *target) { x.input.ProbeNeedsLeader = true },
	} {
		t.Run(why, func(t *testing.T) {
			x := newTarget(t)
			x.Expect(x.settle()).To(label())
			fail(x)
			x.Expect(x.settle()).To(rollBack())
			x.input.ProbeNeedsLeader = false
			x.rollOut(15 * time.Second)
			x.wait(30 * day)
			x.Expect(x.settle()).To(say(v1alpha1.StretchedRolledBack, why))
			image("registry.k8s.io/kube-controller-manager:v1.34.4")(x)
			x.Expect(x.settle()).To(label())
		})
	}
}

func TestAnOutageIsNotBlamedOnAStretch(t *testing.T) {
	x := newTarget(t)
	x.Expect(x.settle()).To(label())
	began := x.now
	x.wait(5 * time.Minute)
	x.crash(x.addPod(true))
	x.api.Stalls, x.api.HealthySince = []snapshot.Interval{{From: began, To: x.now}}, x.now
	x.Expect(x.settle()).To(say(v1alpha1.StretchedInProgress))
}

func TestBlipsOfTheAPIServerDoNotPutOffARollback(t *testing.T) {
	x := newTarget(t)
	x.Expect(x.settle()).To(label())
	for range 4 {
		x.wait(24 * time.Second)
		x.silent = true
		x.wait(6 * time.Second)
		x.api.Stalls, x.api.HealthySince = append(x.api.Stalls, snapshot.Interval{From: x.now.Add(-6 * time.Second), To: x.now}), x.now
		x.Expect(x.settle().Steps).To(BeEmpty())
		x.silent = false
	}
	x.wait(time.Second)
	x.Expect(x.settle()).To(rollBack())
}

func TestANewImageThatDropsAFlagIsRolledBack(t *testing.T) {
	for name, upgrade := range map[string]func(*target){
		"unannounced":         image("registry.k8s.io/kube-controller-manager:v1.34.4"),
		"with no known locks": func(x *target) { declared(x); image(unknownImage)(x); x.problem = &snapshot.Problem{} },
		"with no known knobs": func(x *target) { declared(x); image(unknownImage)(x) },
	} {
		t.Run(name, func(t *testing.T) {
			x := newTarget(t).stretched()
			x.wait(day)
			upgrade(x)
			x.workload.RollingOut, x.api.HealthySince = true, x.now
			x.Expect(x.settle().Steps).To(BeEmpty())
			x.crash(x.addPod(true))
			x.Expect(x.settle()).To(rollBack())
		})
	}
}

func TestAMistakeInTheGuardLeavesItsStretchInForce(t *testing.T) {
	x := newTarget(t).stretched()
	x.problem = &snapshot.Problem{}
	x.wait(day)
	x.Expect(x.settle().Steps).To(BeEmpty())
	x.problem = nil
	x.Expect(x.settle()).To(say(v1alpha1.StretchedInForce))
}

func TestALongerRetryPeriodKeepsPodsStockUntilTheSettingFitsIt(t *testing.T) {
	x := newTarget(t, unprofiled, declared).stretched()
	args(leaseFlag+"=120s", renewFlag+"=40s", retryFlag+"=30s")(x)
	x.Expect(x.addPod(true).Spec.Containers[0].Args).To(Equal(x.container().Args))
	x.workload.RollingOut = true
	x.Expect(x.settle()).To(And(label(), endIn(v1alpha1.StretchedInProgress, renewFlag+"=53s")))
}

func TestARolloutThatAPersonHoldsSaysWhatItWaitsFor(t *testing.T) {
	for phrase, edit := range map[string]func(*target){
		"OnDelete":  statefulSet(appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType}),
		"partition": statefulSet(appsv1.StatefulSetUpdateStrategy{RollingUpdate: &appsv1.RollingUpdateStatefulSetStrategy{Partition: new(int32(1))}}),
		"resumed": func(x *target) {
			x.workload = workload.FromDeployment(&appsv1.Deployment{Spec: appsv1.DeploymentSpec{Paused: true, Template: x.workload.Template}})
		},
	} {
		x := newTarget(t, edit)
		x.Expect(x.settle()).To(label())
		x.wait(day)
		x.Expect(x.settle()).To(say(v1alpha1.StretchedInProgress, phrase))
		x.rollOut(137 * time.Second)
		x.Expect(x.settle()).To(say(v1alpha1.StretchedInForce))

		deleteGuard(x)
		x.pods[0].Status.Conditions = nil
		x.Expect(x.settle()).To(And(HaveField("Steps", ContainElement(Unlabel)), HaveField("Steps", Not(ContainElement(DeleteStuck))), endIn(v1alpha1.StretchedInProgress, phrase)))
		x.Expect(Holds(x.status(), &snapshot.Clock{Now: x.now})).To(BeTrue())
		x.Expect(Holds(x.status(), &snapshot.Clock{Now: x.now.Add(progressDeadline)})).To(BeFalse(), "the guard does not wait for ever")
	}
}

func TestAStatefulSetStuckOnABadPodIsRecovered(t *testing.T) {
	x := newTarget(t, statefulSet(appsv1.StatefulSetUpdateStrategy{}))
	x.Expect(x.settle()).To(label())
	healthy := x.addPod(true)
	x.crash(x.addPod(true))
	x.Expect(x.settle()).To(take(Unlabel, DeleteStuck))
	x.Expect(x.pods).To(HaveExactElements(HaveField("Name", "app-0"), healthy))

	x = newTarget(t, statefulSet(appsv1.StatefulSetUpdateStrategy{RollingUpdate: &appsv1.RollingUpdateStatefulSetStrategy{Partition: new(int32(2))}}))
	x.Expect(x.settle()).To(label())
	x.crash(x.addPod(true))
	x.Expect(x.settle()).To(rollBack(), "a pod below the partition would come back the same")
}

func TestAPodThatTheWebhookMissedIsReplacedWithBackoff(t *testing.T) {
	x := newTarget(t).stretched()
	x.addPod(false)
	x.input.Frozen = "the guard is paused"
	x.Expect(x.settle()).To(say(v1alpha1.StretchedBlocked, "app-2", "paused"))
	x.input.Frozen = ""
	x.Expect(x.settle()).To(take(Reserve, ReplaceMissed))
	for _, delay := range []time.Duration{30 * time.Second, time.Minute} {
		x.addPod(false)
		x.wait(delay - time.Second)
		x.Expect(x.settle()).To(say(v1alpha1.StretchedInProgress, "will be replaced"))
		x.wait(time.Second)
		x.Expect(x.settle().Steps).To(ContainElement(ReplaceMissed))
	}
}

func TestAnOwnerThatKeepsRemovingTheLabelIsNotFought(t *testing.T) {
	x := newTarget(t, func(x *target) { x.workload.Owner = workload.Owner{Manager: workload.ArgoCD, Name: "infra"} })
	for range maxReverts {
		x.stretched().mark("")
		x.rollOut(15 * time.Second)
	}
	x.Expect(x.settle().Steps).To(BeEmpty())
	x.wait(30 * day)
	x.Expect(x.settle()).To(say(v1alpha1.StretchedBlocked, "does not fight", leaseFlag+"=137s", "Argo CD Application infra"))
	x.guard.Generation++
	x.Expect(x.decide().Step).To(Equal(Reserve))
}

func TestAnOwnerThatKeepsRestoringTheLabelIsNotFought(t *testing.T) {
	x := newTarget(t).stretched()
	annotation := x.status().Setting
	x.spec().Method = v1alpha1.MethodNone
	for range maxReverts {
		x.Expect(x.settle()).To(undo())
		x.mark(annotation)
	}
	x.Expect(x.settle()).To(say(v1alpha1.StretchedBlocked, "keeps being restored"))
}

func TestAStretchIsCarriedAcrossUpgradesThatReplaceTheTemplate(t *testing.T) {
	x := newTarget(t, afterTimeouts, unprofiled, declared).stretched()
	forgetLosses(x)
	for range 2 * maxReverts {
		x.container().Image += "1"
		x.mark("")
		x.Expect(x.settle()).To(say(v1alpha1.StretchedWaiting, "rollout of its own"))
		x.rollOut(15 * time.Second)
		x.stretched()
	}
}

func TestOLMIsGivenTimeToPassAChangeOn(t *testing.T) {
	x := newTarget(t, func(x *target) { x.workload.Owner.Manager = workload.OLM })
	x.Expect(x.settle()).To(label())
	x.mark("")
	x.Expect(x.settle()).To(say(v1alpha1.StretchedInProgress, "Waiting for the change"))
	x.wait(writeDelay)
	x.settle()
	x.Expect(x.status().Reverts).To(BeEquivalentTo(1))
}

func TestANewGuardAdoptsAStretch(t *testing.T) {
	for mode, onDeletion := range map[v1alpha1.Mode]OmegaMatcher{v1alpha1.ModeEnforce: undo(), v1alpha1.ModeObserve: say(v1alpha1.StretchedNotNeeded)} {
		x := newTarget(t).stretched()
		x.guard.Spec, x.guard.Status = v1alpha1.LeaseGuardSpec{Mode: mode}, v1alpha1.LeaseGuardStatus{}
		x.Expect(x.settle()).To(say(v1alpha1.StretchedInForce))
		deleteGuard(x)
		x.Expect(x.settle()).To(onDeletion)
	}
}

func TestALabelThatComesAndGoesStartsNoStretch(t *testing.T) {
	annotation := newTarget(t).stretched().status().Setting
	x := newTarget(t)
	x.spec().Pinned = false
	x.mark(annotation)
	x.Expect(x.settle()).To(say(v1alpha1.StretchedInProgress))
	x.mark("")
	x.workload.RollingOut = false
	x.Expect(x.settle()).To(say(v1alpha1.StretchedNotNeeded))
}

func bootstrapper(version string) func(*target) {
	return func(x *target) {
		x.container().Image = "registry.k8s.io/cluster-api/kubeadm-bootstrap-controller:" + version
		x.container().Args = []string{"--leader-elect", "--bootstrap-token-ttl=15m"}
	}
}

func TestTheTokenTTLAndTheLeaseAreStretchedAndRelaxedApart(t *testing.T) {
	x := newTarget(t, bootstrapper("v1.10.0"))
	x.spec().Pinned, x.input.TokenTTL = false, 30*time.Minute
	x.stretched()
	x.Expect(x.pods[0].Spec.Containers[0].Args).To(HaveExactElements("--leader-elect", "--bootstrap-token-ttl=1800s"))

	x.timeOut(3)
	x.Expect(x.stretched().setting().String()).To(ContainSubstring(leaseFlag + "=137s " + renewFlag + "=107s --bootstrap-token-ttl=1800s"))

	x.wait(8 * day)
	x.Expect(x.stretched().setting().String()).To(HavePrefix("--bootstrap-token-ttl=1800s"))
}

func TestTheTokenTTLIsRaisedWhereTheLeaseMayNotBe(t *testing.T) {
	x := newTarget(t, bootstrapper("v1.1.0"))
	x.input.TokenTTL = 30 * time.Minute
	x.Expect(x.stretched().settle()).To(say(v1alpha1.StretchedInForce, "with --bootstrap-token-ttl=1800s on", "AcceptTwoLeaderRisk"))
	x.spec().Pinned, x.input.TokenTTL = false, 0
	x.Expect(x.settle()).To(undo())
}

func TestABootstrapControllersLeaseStaysFarBelowItsTokenTTL(t *testing.T) {
	x := newTarget(t, bootstrapper("v1.10.0"))
	x.spec().LeaseDuration = "1h"
	x.Expect(x.stretched().setting().LeaseOf("manager")).To(Equal(150 * time.Second))
}

func TestAStallLastsUntilARenewalLandsAndNotUntilItIsSent(t *testing.T) {
	// Each renewal is sent, stamped by the API server and seen so many seconds after the stall began.
	for name, renewals := range map[string][][3]int{
		"a frozen API server":                 {{43, 60, 60}, {62, 62, 62}},
		"a frozen etcd":                       {{43, 43, 60}, {60, 60, 60}},
		"a frozen etcd, with a late last try": {{52, 52, 60}, {60, 60, 60}},
	} {
		t.Run(name, func(t *testing.T) {
			x := newTarget(t).stretched()
			x.wait(time.Minute)
			began := x.now
			at := func(seconds int) time.Time { return began.Add(time.Duration(seconds) * time.Second) }
			before := lock.Lock{Shape: lock.Expiring, Record: lock.Record{Holder: "a", Duration: 137 * time.Second, Renewed: at(-6)}}
			history := lock.FirstSight(before, at(-6))
			for _, renewal := range append([][3]int{{-4, -4, -4}, {-2, -2, -2}, {0, 0, 0}}, append(renewals, [3]int{64, 64, 64})...) {
				after := before
				after.Record.Renewed, after.WrittenBy = at(renewal[0]), at(renewal[1])
				history, before = history.Next(before, after, at(renewal[2]), true), after
				x.wait(at(renewal[2]).Sub(x.now))
				x.election.History.Silences, x.election.History.RenewedAt = history.Silences, history.RenewedAt
				x.settle()
			}
			x.Expect(x.status()).To(And(HaveField("StallsSurvived", BeEquivalentTo(1)),
				HaveField("LastStall.Length.Duration", BeNumerically("~", time.Minute, 2*time.Second))))
		})
	}
}
