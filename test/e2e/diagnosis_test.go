//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/match"
)

// patient is an elector with a guard that forgets a loss soon, so that a spec can see its finding clear.
type patient struct {
	fixture.Workload
	guard      *v1alpha1.LeaseGuard
	deployment *appsv1.Deployment
}

func newPatient(ctx context.Context, elector fixture.Elector, replicas int32) patient {
	if elector.Election == (fixture.Election{}) {
		elector.Election = quick
	}
	return patientOf(elector.Workload(newNamespace(ctx), "target"), replicas)
}

func patientOf(w fixture.Workload, replicas int32) patient {
	p := patient{Workload: w, guard: w.Guard(), deployment: w.Deployment(replicas)}
	p.guard.Spec.StabilityWindow = "15s"
	// A frozen process has to be killed.
	p.deployment.Spec.Template.Spec.TerminationGracePeriodSeconds = new(int64(1))
	return p
}

func (p patient) container() *corev1.Container { return &p.deployment.Spec.Template.Spec.Containers[0] }

func (p patient) start(ctx context.Context) {
	GinkgoHelper()
	Expect(p.Create(ctx, k8s, p.deployment, p.guard)).To(Succeed())
}

func (p patient) lead(ctx context.Context) *corev1.Pod {
	GinkgoHelper()
	leader := guardLeading(ctx, p.Workload, p.guard, p.deployment)
	awaitRenewals(ctx, p.Workload)
	return leader
}

// cure expects this finding alone, applies its remedy, and expects a leader and no finding.
func (p patient) cure(ctx context.Context, reason v1alpha1.FindingReason, phrases ...string) {
	GinkgoHelper()
	Eventually(ctx, latest(p.guard)).WithTimeout(2 * time.Minute).Should(And(match.Finding(reason, phrases...), findings(reason)))
	applyRemedy(ctx, p.guard, reason)
	Eventually(ctx, latest(p.guard)).Should(healthy())
}

// findings matches a guard whose findings have exactly these reasons.
func findings(reasons ...v1alpha1.FindingReason) OmegaMatcher {
	return WithTransform(func(guard *v1alpha1.LeaseGuard) (found []v1alpha1.FindingReason) {
		for _, finding := range guard.Status.Findings {
			found = append(found, finding.Reason)
		}
		return found
	}, ConsistOf(reasons))
}

func healthy() OmegaMatcher { return And(match.Led(), findings()) }

// awaitRunning returns the workload's only pod once it runs.
func awaitRunning(ctx context.Context, w fixture.Workload) *corev1.Pod {
	GinkgoHelper()
	var pods []corev1.Pod
	Eventually(ctx, podsOf(w)).Should(ContainElement(HaveField("Status.Phase", corev1.PodRunning), &pods))
	return &pods[0]
}

var _ = Describe("A finding clears once its printed remedy is applied:", Label("diagnosis"), func() {
	DescribeTable("Forbidden, within 5 s, as with the AWS Load Balancer Controller", func(ctx context.Context, elector fixture.Elector) {
		p := newPatient(ctx, elector, 1)
		create(ctx, p.ServiceAccount(), p.deployment)
		pod := awaitRunning(ctx, p.Workload)

		created := time.Now()
		create(ctx, p.guard)
		Eventually(ctx, latest(p.guard)).WithTimeout(5 * time.Second).WithPolling(50 * time.Millisecond).
			Should(match.NotLed(v1alpha1.ReasonForbidden, "may not create, get, update"))
		AddReportEntry("Forbidden after", time.Since(created).Round(time.Millisecond))

		p.cure(ctx, v1alpha1.ReasonForbidden)
		Expect(leaderOf(ctx, p.Workload).UID).To(Equal(pod.UID))
		Expect(restartsOf(p.Workload)(ctx)).To(BeZero())
		Expect(latest(p.guard)(ctx)).To(And(match.NotStretched(v1alpha1.StretchedNotNeeded), match.DidNothing()))
	},
		Entry("with a log", fixture.Elector{}),
		Entry("with none", fixture.Elector{Silent: true}),
	)

	It("NamespaceMissing, and then Forbidden in the new namespace", func(ctx context.Context) {
		namespace, election := newNamespace(ctx), quick
		election.LeaseNamespace = namespace + "-locks"
		DeferCleanup(kubectl, "delete", "namespace", election.LeaseNamespace, "--wait=false", "--ignore-not-found")
		p := patientOf(fixture.Elector{Election: election}.Workload(namespace, "target"), 1)
		create(ctx, p.ServiceAccount(), p.deployment, p.guard)
		Eventually(ctx, latest(p.guard)).Should(findings(v1alpha1.ReasonNamespaceMissing))
		applyRemedy(ctx, p.guard, v1alpha1.ReasonNamespaceMissing)
		p.cure(ctx, v1alpha1.ReasonForbidden)
	})

	It("PlatformDenied by a quota", func(ctx context.Context) {
		p := newPatient(ctx, fixture.Elector{}, 1)
		quota := &corev1.ResourceQuota{
			Namespace: p.Namespace, Name: "objects",
			Spec: corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{"count/leases.coordination.k8s.io": resource.MustParse("0")}},
		}
		create(ctx, quota)
		Eventually(ctx, latest(quota)).Should(HaveField("Status.Used", HaveLen(1)))
		p.start(ctx)
		p.cure(ctx, v1alpha1.ReasonPlatformDenied)
	})

	It("Unauthorized, after its ServiceAccount was made again", func(ctx context.Context) {
		p := newPatient(ctx, fixture.Elector{}, 1)
		p.lead(ctx)
		Expect(k8s.Delete(ctx, p.ServiceAccount())).To(Succeed())
		create(ctx, p.ServiceAccount())
		p.cure(ctx, v1alpha1.ReasonUnauthorized, "younger than pod")
		Expect(latest(p.guard)(ctx)).To(HaveField("Status.Timeouts", BeZero()))
	})

	It("ClientThrottled", func(ctx context.Context) {
		p := newPatient(ctx, fixture.Elector{QPS: 2, BusyWorkers: 20}, 1)
		p.start(ctx)
		p.cure(ctx, v1alpha1.ReasonClientThrottled)
		Expect(latest(p.deployment)(ctx)).To(HaveField("Spec.Template.Spec.Containers", ConsistOf(HaveField("Args", ContainElement("--qps=50")))))
		Expect(latest(p.guard)(ctx)).To(HaveField("Status.Timeouts", BeZero()))
	})

	DescribeTable("WebhookInterference", func(ctx context.Context, elector fixture.Elector) {
		p := newPatient(ctx, elector, 1)
		p.lead(ctx)
		webhook := deadWebhookOnLeases(p.Namespace)
		create(ctx, webhook)
		DeferCleanup(func(ctx context.Context) error { return k8s.Delete(ctx, webhook) })
		p.cure(ctx, v1alpha1.ReasonWebhookInterference, "policy.example.com")
		Expect(latest(p.guard)(ctx)).To(HaveField("Status.Timeouts", BeZero()))
	},
		Entry("with a log", fixture.Elector{}),
		Entry("with none", fixture.Elector{Silent: true}),
	)

	It("InvalidTimings", func(ctx context.Context) {
		p := newPatient(ctx, fixture.Elector{LeaseDuration: 5 * time.Second, RenewDeadline: 5 * time.Second}, 1)
		p.start(ctx)
		Eventually(ctx, restartsOf(p.Workload)).Should(BeNumerically(">", 0))
		p.cure(ctx, v1alpha1.ReasonInvalidTimings, "greater than the renew deadline")
	})

	It("Leaderless, with a leader that hangs", func(ctx context.Context) {
		p := newPatient(ctx, fixture.Elector{}, 1)
		Expect(testCluster.SignalPod(ctx, p.lead(ctx), syscall.SIGSTOP)).To(Succeed())
		p.cure(ctx, v1alpha1.ReasonLeaderless)
		Expect(latest(p.guard)(ctx)).NotTo(match.Did(v1alpha1.ActionPodEvicted), "eviction is opt-in")
	})

	It("InvalidLock, with a typo in the guard", func(ctx context.Context) {
		p := newPatient(ctx, fixture.Elector{}, 1)
		p.guard.Spec.Locks[0].Name = "tagret"
		p.start(ctx)
		Eventually(ctx, latest(p.guard)).Should(match.NotReady(v1alpha1.ReadyLockNotFound, "Did you mean Lease/"+p.Lock.String()+"?"))
		expectOneScreen(ctx, p.guard)
		p.cure(ctx, v1alpha1.ReasonInvalidLock)
	})

	It("ProbeKillsCandidate", func(ctx context.Context) {
		p := newPatient(ctx, fixture.Elector{ReleaseOnExit: true}, 1)
		p.container().LivenessProbe = fixture.LeadingProbe()
		p.container().LivenessProbe.InitialDelaySeconds = 4
		p.lead(ctx)
		kubectl(ctx, "scale", "--namespace", p.Namespace, "deployment/target", "--replicas=2")
		p.cure(ctx, v1alpha1.ReasonProbeKillsCandidate)
	})

	It("RolloutDeadlock", func(ctx context.Context) {
		p := newPatient(ctx, fixture.Elector{ReleaseOnExit: true}, 1)
		p.container().ReadinessProbe = fixture.LeadingProbe()
		old := p.lead(ctx)
		kubectl(ctx, "rollout", "restart", "--namespace", p.Namespace, "deployment/target")
		p.cure(ctx, v1alpha1.ReasonRolloutDeadlock, old.Name)
		kubectl(ctx, "rollout", "status", "--namespace", p.Namespace, "deployment/target", "--timeout=1m")
	})

	It("ForeignHolder, whose remedy finds the other install", func(ctx context.Context) {
		p := newPatient(ctx, fixture.Elector{}, 1)
		election := quick
		election.LeaseName = p.Lock.Name
		other := fixture.Elector{Election: election, ReleaseOnExit: true}.Workload(p.Namespace, "leftover")
		Expect(other.Create(ctx, k8s, other.Deployment(1))).To(Succeed())
		holder := leaderOf(ctx, other)
		p.start(ctx)
		Eventually(ctx, latest(p.guard)).Should(findings(v1alpha1.ReasonForeignHolder))
		Expect(applyRemedy(ctx, p.guard, v1alpha1.ReasonForeignHolder)).To(ContainSubstring(holder.Name))
		Expect(k8s.Delete(ctx, other.Deployment(1))).To(Succeed())
		Eventually(ctx, latest(p.guard)).Should(healthy())
	})
})

func deadWebhookOnLeases(namespace string) *admissionv1.ValidatingWebhookConfiguration {
	return &admissionv1.ValidatingWebhookConfiguration{
		Name: namespace,
		Webhooks: []admissionv1.ValidatingWebhook{{
			Name:              "policy.example.com",
			ClientConfig:      admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{Namespace: namespace, Name: "uninstalled"}},
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: namespace}},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update},
				APIGroups:  []string{"*"}, APIVersions: []string{"*"}, Resources: []string{"leases"},
			}},
			SideEffects: new(admissionv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
		}},
	}
}

var _ = Describe("A guard that may evict", Label("diagnosis"), func() {
	It("evicts a hung pod only once its disruption budget allows, and not again soon", func(ctx context.Context) {
		p := newPatient(ctx, fixture.Elector{}, 1)
		p.guard.Spec.EvictStuckPods = true
		budget := &policyv1.PodDisruptionBudget{
			Namespace: p.Namespace, Name: p.Name,
			Spec: policyv1.PodDisruptionBudgetSpec{MinAvailable: new(intstr.FromInt32(1)), Selector: p.deployment.Spec.Selector},
		}
		create(ctx, budget)
		hung := p.lead(ctx)
		Expect(testCluster.SignalPod(ctx, hung, syscall.SIGSTOP)).To(Succeed())
		Eventually(ctx, func(ctx context.Context) string {
			return kubectl(ctx, "events", "--namespace", p.Namespace, "--types=Warning")
		}).WithPolling(2 * time.Second).Should(ContainSubstring("disruption budget"))
		Expect(latest(hung)(ctx)).To(HaveField("DeletionTimestamp", BeNil()))
		Expect(latest(p.guard)(ctx)).To(And(match.NotLed(v1alpha1.ReasonLeaderless), match.DidNothing()))

		Expect(k8s.Delete(ctx, budget)).To(Succeed())
		Eventually(ctx, latest(p.guard)).Should(And(healthy(), HaveField("Status.Actions", ContainElement(And(
			HaveField("Type", v1alpha1.ActionPodEvicted), HaveField("Object", fmt.Sprintf("Pod/%s/%s", p.Namespace, hung.Name)))))))

		successor := leaderOf(ctx, p.Workload)
		Expect(testCluster.SignalPod(ctx, successor, syscall.SIGSTOP)).To(Succeed())
		Eventually(ctx, latest(p.guard)).Should(match.NotLed(v1alpha1.ReasonLeaderless))
		Consistently(ctx, latest(successor)).WithTimeout(3 * time.Second).Should(HaveField("DeletionTimestamp", BeNil()))
	})
})

var _ = Describe("A guard with nothing to report", Label("diagnosis"), func() {
	It("is quiet through a first start, a standby that is unready by design, a handover and a scale to zero", func(ctx context.Context) {
		p := newPatient(ctx, fixture.Elector{ReleaseOnExit: true}, 2)
		p.container().ReadinessProbe = fixture.LeadingProbe()
		first := p.lead(ctx)
		deleteAndWait(ctx, first)
		awaitRenewals(ctx, p.Workload)
		Eventually(ctx, latest(p.guard)).Should(healthy())
		kubectl(ctx, "scale", "--namespace", p.Namespace, "deployment/target", "--replicas=0")
		Eventually(ctx, latest(p.guard)).Should(And(
			match.Condition(v1alpha1.ConditionLeaderElected, metav1.ConditionTrue, v1alpha1.ElectionNoLeaderNeeded),
			findings(), HaveField("Status.Losses", BeEmpty()),
		))

		// Every finding above Info, however brief, leaves a Warning.
		events := func(ctx context.Context) string {
			return kubectl(ctx, "get", "events", "--namespace", p.Namespace, "--field-selector=involvedObject.kind=LeaseGuard")
		}
		Eventually(ctx, events).Should(ContainSubstring(v1alpha1.ElectionNoLeaderNeeded))
		Expect(events(ctx)).NotTo(ContainSubstring(corev1.EventTypeWarning))
	})
})
