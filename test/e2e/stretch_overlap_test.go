//go:build e2e

package e2e

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/workload"
	"leaseguard.io/leaseguard/test/cluster"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/match"
)

// pair is two replicas and their guard. Its stretch is short, and long enough for a leader that is cut off to outlive a stock lease twice over.
type pair struct {
	fixture.Workload
	deployment *appsv1.Deployment
	guard      *v1alpha1.LeaseGuard
}

const pairLeaseFlag = "--" + fixture.FlagLeaseDuration + "=20s"

func newPair(w fixture.Workload, renewDeadline v1alpha1.Duration) pair {
	p := pair{w, w.Deployment(2), w.Guard()}
	p.guard.Spec.Stretch = v1alpha1.StretchSpec{Pinned: true, LeaseDuration: "20s", RenewDeadline: renewDeadline}
	return p
}

// managerPair leaves it to the profile to say how standbys behave.
func managerPair(namespace string) pair {
	return newPair(fixture.ControllerManager{Election: quick}.Workload(namespace, "manager"), "13s")
}

func releasingPair(namespace string) pair {
	p := newPair(fixture.Elector{Election: quick, ReleaseOnExit: true}.Workload(namespace, "releasing"), "8s")
	p.guard.Spec.Stretch.Standbys = v1alpha1.StandbysHonorRecord
	return p
}

func (p pair) start(ctx context.Context) {
	GinkgoHelper()
	Expect(p.Create(ctx, k8s, p.deployment, p.guard)).To(Succeed())
}

func (p pair) awaitStretch(ctx context.Context) {
	GinkgoHelper()
	Eventually(ctx, latest(p.guard)).WithTimeout(rolloutTime).Should(match.Stretched(pairLeaseFlag))
}

// holdRollouts makes the next rollout stop once it has added one pod to the two.
func (p pair) holdRollouts(ctx context.Context) {
	change(ctx, p.deployment, func() { p.deployment.Spec.MinReadySeconds = 500 })
}

func hasLongLease(pod *corev1.Pod) bool {
	return slices.Contains(pod.Spec.Containers[0].Args, pairLeaseFlag)
}

// awaitMix waits until so many pods of each kind take part in the election, and returns the stock ones.
func (p pair) awaitMix(ctx context.Context, stock, stretched int) (stockPods []*corev1.Pod) {
	GinkgoHelper()
	Eventually(ctx, func(g Gomega) {
		pods, err := p.Pods(ctx, k8s)
		g.Expect(pods, err).To(HaveLen(stock + stretched))
		stockPods = nil
		for i := range pods {
			g.Expect(workload.Active(&pods[i])).To(BeTrue())
			g.Expect(logOf(&pods[i])(ctx)).To(MatchRegexp(`(?i)attempting to acquire`))
			if !hasLongLease(&pods[i]) {
				stockPods = append(stockPods, &pods[i])
			}
		}
		g.Expect(stockPods).To(HaveLen(stock))
	}).Should(Succeed())
	return stockPods
}

// severance is a leader that has been cut off from the API server.
type severance struct {
	pair
	leader *corev1.Pod
	at     time.Time
}

func (p pair) cutLeaderOff(ctx context.Context) severance {
	GinkgoHelper()
	awaitRenewals(ctx, p.Workload)
	s := severance{p, leaderOf(ctx, p.Workload), time.Now()}
	Expect(s.leader).To(Satisfy(hasLongLease))
	cutOff(ctx, s.leader, cluster.Drop)
	return s
}

var (
	beganLeading   = regexp.MustCompile(`(?i)successfully acquired lease`)
	stoppedLeading = regexp.MustCompile(`leader ?election lost`)
)

// awaitLine returns when one of the pods first logged a line after the cut. The runtime stamps all logs on one clock.
func (s severance) awaitLine(ctx context.Context, pattern *regexp.Regexp, pods ...corev1.Pod) time.Time {
	GinkgoHelper()
	var times []time.Time
	Eventually(ctx, func() []time.Time {
		for i := range pods {
			for _, previous := range []bool{false, true} {
				// There may be no previous run.
				log, _ := testCluster.ContainerLog(ctx, &pods[i], corev1.PodLogOptions{Timestamps: true, Previous: previous})
				for line := range strings.Lines(log) {
					stamp, text, _ := strings.Cut(line, " ")
					if at, _ := time.Parse(time.RFC3339Nano, stamp); at.After(s.at) && pattern.MatchString(text) {
						times = append(times, at)
					}
				}
			}
		}
		return times
	}).WithPolling(time.Second).ShouldNot(BeEmpty())
	return slices.MinFunc(times, time.Time.Compare)
}

// overlap is how long the leader worked on after its successor began. It is negative if it stopped first.
func (s severance) overlap(ctx context.Context) time.Duration {
	GinkgoHelper()
	stopped := s.awaitLine(ctx, stoppedLeading, *s.leader)
	pods, err := s.Pods(ctx, k8s)
	Expect(err).NotTo(HaveOccurred())
	overlap := stopped.Sub(s.awaitLine(ctx, beganLeading, pods...))
	AddReportEntry(s.Name, "worked on for "+stopped.Sub(s.at).String()+", overlap "+overlap.String())
	Expect(stopped.Sub(s.at)).To(BeNumerically(">", quick.LeaseDuration+2*quick.RetryPeriod), "a standby that waited its own lease would have been caught")
	return overlap
}

func (p pair) unpin(ctx context.Context) {
	change(ctx, p.guard, func() { p.guard.Spec.Stretch.Pinned = false })
}

var _ = Describe("A stretched leader that is cut off beside a stock pod", Label("stretch"), func() {
	DescribeTableSubtree("stops before the next begins", func(newPair func(string) pair) {
		var p pair
		BeforeEach(func(ctx context.Context) { p = newPair(newNamespace(ctx)) })

		It("while it is being stretched", func(ctx context.Context) {
			p.deployment.Spec.MinReadySeconds = 500
			p.start(ctx)
			stock := p.awaitMix(ctx, 2, 1)
			By("letting the stretched pod take over")
			for _, pod := range stock {
				cutOff(ctx, pod, cluster.Reject)
			}
			Eventually(ctx, p.Leader).WithArguments(k8s).Should(Satisfy(hasLongLease))
			for _, pod := range stock {
				Expect(testCluster.Reconnect(ctx, pod)).To(Succeed())
			}
			p.awaitMix(ctx, 2, 1)
			Expect(p.cutLeaderOff(ctx).overlap(ctx)).To(BeNumerically("<", 0))
		})

		DescribeTable("while the stretch goes", func(ctx context.Context, end func(context.Context)) {
			p.start(ctx)
			p.awaitStretch(ctx)
			p.holdRollouts(ctx)
			end(ctx)
			p.awaitMix(ctx, 1, 2)
			Expect(p.cutLeaderOff(ctx).overlap(ctx)).To(BeNumerically("<", 0))
		},
			Entry("by relaxing", func(ctx context.Context) { p.unpin(ctx) }),
			Entry("by kubectl rollout undo", func(ctx context.Context) {
				kubectl(ctx, "rollout", "undo", "--namespace", p.Namespace, "deployment/"+p.Name)
			}),
		)
	},
		Entry("in kube-controller-manager", managerPair),
		Entry("in a controller that releases on exit", releasingPair),
	)

	It("stops before the next begins once LeaseGuard is uninstalled", Serial, func(ctx context.Context) {
		namespace := newNamespace(ctx)
		pairs := []pair{managerPair(namespace), releasingPair(namespace)}
		for _, p := range pairs {
			p.start(ctx)
		}
		for _, p := range pairs {
			p.awaitStretch(ctx)
		}
		removeOperator(ctx)
		var cuts []severance
		for _, p := range pairs {
			kubectl(ctx, "scale", "--replicas=3", "--namespace", namespace, "deployment/"+p.Name)
		}
		for _, p := range pairs {
			p.awaitMix(ctx, 1, 2)
			cuts = append(cuts, p.cutLeaderOff(ctx))
		}
		for _, cut := range cuts {
			Expect(cut.overlap(ctx)).To(BeNumerically("<", 0))
		}
	})

	It("does not in kube-controller-manager 1.25.3, which therefore gets only advice unless the risk is accepted", func(ctx context.Context) {
		Expect(testCluster.LoadOldControllerManager(ctx)).To(Succeed())
		p := newPair(fixture.ControllerManager{Election: quick, Old: true}.Workload(newNamespace(ctx), "old"), "13s")
		guardLeading(ctx, p.Workload, p.guard, p.deployment)
		Consistently(ctx, latest(p.guard)).WithTimeout(5 * time.Second).Should(
			match.NotStretched(v1alpha1.StretchedBlocked, "AcceptTwoLeaderRisk", "It would set "+pairLeaseFlag))
		Expect(latest(p.deployment)(ctx)).To(HaveField("Generation", BeEquivalentTo(1)))

		change(ctx, p.guard, func() { p.guard.Spec.Stretch.Standbys = v1alpha1.StandbysAcceptRisk })
		p.awaitStretch(ctx)
		p.holdRollouts(ctx)
		p.unpin(ctx)
		p.awaitMix(ctx, 1, 2)
		By("pausing the guard, which would otherwise cut the overlap short by deleting the deposed leader")
		kubectl(ctx, "annotate", "--namespace", p.Namespace, "leaseguard/"+p.guard.Name, v1alpha1.PausedAnnotation+"=true")
		Expect(p.cutLeaderOff(ctx).overlap(ctx)).To(BeNumerically(">", 0))
	})

	It("stops first in kube-controller-manager 1.25.3 too, while a stretch with no basis is undone", func(ctx context.Context) {
		Expect(testCluster.LoadOldControllerManager(ctx)).To(Succeed())
		p := newPair(fixture.ControllerManager{Election: quick, Old: true}.Workload(newNamespace(ctx), "old"), "13s")
		p.guard.Spec.Stretch.Standbys = v1alpha1.StandbysAcceptRisk
		p.start(ctx)
		p.awaitStretch(ctx)
		p.holdRollouts(ctx)
		change(ctx, p.guard, func() { p.guard.Spec.Stretch.Standbys = "" })
		By("waiting for a third pod, which has the long lease and its own renew deadline")
		p.awaitMix(ctx, 0, 3)
		Expect(p.cutLeaderOff(ctx).overlap(ctx)).To(BeNumerically("<", 0))

		change(ctx, p.deployment, func() { p.deployment.Spec.MinReadySeconds = 0 })
		Eventually(ctx, latest(p.guard)).WithTimeout(2 * rolloutTime).Should(match.NotStretched(v1alpha1.StretchedBlocked, "A stretch is due"))
		p.awaitMix(ctx, 2, 0)
	})
})

// removeOperator takes away the operator's pods and its webhook until the spec ends.
func removeOperator(ctx context.Context) {
	GinkgoHelper()
	webhook := &admissionv1.MutatingWebhookConfiguration{Name: "leaseguard"}
	operator := &appsv1.Deployment{Namespace: cluster.OperatorNamespace, Name: cluster.OperatorDeployment}
	webhook, err := latest(webhook)(ctx)
	Expect(err).NotTo(HaveOccurred())
	var replicas int32
	change(ctx, operator, func() { replicas, *operator.Spec.Replicas = *operator.Spec.Replicas, 0 })
	DeferCleanup(func(ctx context.Context) {
		change(ctx, operator, func() { operator.Spec.Replicas = &replicas })
		kubectl(ctx, "rollout", "status", "--namespace", operator.Namespace, "deployment/"+operator.Name)
	})
	Expect(k8s.Delete(ctx, webhook)).To(Succeed())
	webhook.ResourceVersion = ""
	DeferCleanup(func(ctx context.Context) { create(ctx, webhook) })
	Eventually(ctx, testCluster.OperatorPods).Should(BeEmpty())
}
