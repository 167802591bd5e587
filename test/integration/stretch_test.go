package integration

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/operator/apihealth"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/match"
)

var errNoAnswer = errors.New("no answer")

// guillotine cuts the operator off after each change that it makes to a guard or a Deployment, before it hears that the change was made.
type guillotine struct {
	mu       sync.Mutex
	dead     bool
	versions map[string]bool
	kills    int
}

func (g *guillotine) intercept(request *http.Request, next http.RoundTripper) (*http.Response, error) {
	if request.Method == http.MethodGet {
		return next.RoundTrip(request)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.dead {
		return nil, errNoAnswer
	}
	response, err := next.RoundTrip(request)
	if err != nil || !strings.Contains(request.URL.Path, "/leaseguards/") && !strings.Contains(request.URL.Path, "/deployments/") {
		return response, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	var written metav1.PartialObjectMetadata
	if err := errors.Join(err, json.Unmarshal(body, &written)); err != nil {
		return nil, err
	}
	// A write that is repeated changes nothing.
	if version := fmt.Sprint(written.Kind, written.Generation); written.Kind == "LeaseGuard" || written.Kind == "Deployment" && !g.versions[version] {
		g.versions[version], g.dead = true, true
		return nil, errNoAnswer
	}
	answered := *response
	answered.Body = io.NopCloser(bytes.NewReader(body))
	return &answered, nil
}

// revive starts a new operator if the last one was cut off.
func (g *guillotine) revive(ctx context.Context) {
	g.mu.Lock()
	dead := g.dead
	g.mu.Unlock()
	if dead {
		stopOperator()
		g.mu.Lock()
		g.dead, g.kills = false, g.kills+1
		g.mu.Unlock()
		startOperator()
		awaitWebhook(ctx)
	}
}

// awaitWebhook waits for an operator that has just started to stretch pods.
func awaitWebhook(ctx context.Context) {
	GinkgoHelper()
	Eventually(ctx, func() ([]string, error) {
		pod := fixture.Elector{}.Workload(metav1.NamespaceDefault, "probe").Pod("probe")
		pod.Labels[v1alpha1.StretchedLabel] = "true"
		pod.Annotations = map[string]string{v1alpha1.StretchAnnotation: `{"containers":[{"name":"manager","knobs":[{"name":"--probe","seconds":1}]}]}`}
		err := k8s.Create(ctx, pod, client.DryRunAll)
		return pod.Spec.Containers[0].Args, err
	}).Should(ContainElement("--probe=1s"))
}

var _ = Describe("A stretch", Label("stretch"), func() {
	var (
		s *stage
		w fixture.Workload
	)
	BeforeEach(func(ctx context.Context) {
		s = newStage(ctx)
		w = fixture.Elector{Election: patient}.Workload(s.namespace, "app")
	})

	Context("whose operator is killed after every write", func() {
		var (
			blade   *guillotine
			guard   *v1alpha1.LeaseGuard
			resumed func(context.Context) (*v1alpha1.LeaseGuard, error)
		)
		BeforeEach(func(ctx context.Context) {
			blade, guard = &guillotine{versions: map[string]bool{}}, w.PinnedGuard()
			intercept(blade.intercept)
			resumed = func(ctx context.Context) (*v1alpha1.LeaseGuard, error) {
				blade.revive(ctx)
				return s.playing(guard)(ctx)
			}
			s.add(ctx, w, w.Deployment(1))
		})

		It("takes, and is undone, with one rollout each", func(ctx context.Context) {
			create(ctx, guard)
			Eventually(ctx, resumed).WithTimeout(3 * time.Minute).Should(And(match.Stretched(), HaveField("Status.Stretch.Reverts", BeZero())))
			Expect(s.play(ctx)).To(HaveExactElements(HaveField("Generation", BeEquivalentTo(2))))

			Expect(k8s.Delete(ctx, guard)).To(Succeed())
			Eventually(ctx, func() error { _, err := resumed(ctx); return err }).WithTimeout(3 * time.Minute).Should(Satisfy(apierrors.IsNotFound))
			Expect(s.play(ctx)).To(HaveExactElements(And(HaveField("Generation", BeEquivalentTo(3)), HaveField("Spec.Template", match.Stock()))))
			Expect(blade.kills).To(BeNumerically(">=", 8))
			AddReportEntry("kills", blade.kills)
		})

		It("is undone in two rollouts once an upgrade takes its basis away", func(ctx context.Context) {
			guard.Spec.Stretch.Standbys = ""
			create(ctx, guard)
			noBasis := And(match.NotStretched(v1alpha1.StretchedBlocked, "A stretch is due", "HonorRecordedDuration"),
				HaveField("Status.Stretch.Basis", BeEmpty()), HaveField("Finalizers", BeEmpty()))
			Eventually(ctx, resumed).WithTimeout(3 * time.Minute).Should(noBasis)

			deployment := &s.play(ctx)[0]
			image := deployment.Spec.Template.Spec.Containers[0].Image
			changeStatus(ctx, guard, func() {
				guard.Status.Losses = []v1alpha1.Loss{{
					Time: metav1.Now(), Lock: "Lease/" + s.namespace + "/" + guard.Name, Container: fixture.ContainerName,
					Cause: v1alpha1.LossCause(v1alpha1.ReasonAPITimeout), Scope: v1alpha1.ScopeControlPlane, HonorsRecordImage: image,
				}}
			})
			Eventually(ctx, resumed).WithTimeout(3 * time.Minute).Should(And(match.Stretched(), HaveField("Status.Stretch.LoggedImages", ConsistOf(image))))

			change(ctx, deployment, func() { deployment.Spec.Template.Spec.Containers[0].Image += "-next" })
			Eventually(ctx, func() ([]string, error) {
				_, err := resumed(ctx)
				return s.casts[w.Name].leader.Spec.Containers[0].Args, err
			}).WithTimeout(3 * time.Minute).Should(ContainElements("--"+fixture.FlagLeaseDuration+"=137s", "--"+fixture.FlagRenewDeadline+"=10s"))
			Eventually(ctx, resumed).WithTimeout(3 * time.Minute).Should(And(noBasis, HaveField("Status.Stretch.Reverts", BeZero())))
			Expect(s.play(ctx)).To(HaveExactElements(And(HaveField("Generation", BeEquivalentTo(5)), HaveField("Spec.Template", match.Stock()))))
		})

		It("is rolled back once when it fails", func(ctx context.Context) {
			guard.Spec.Stretch.Knobs = &v1alpha1.Knobs{LeaseDuration: "--" + fixture.FlagLeaseDuration, RenewDeadline: unknownFlag, RetryPeriod: "--" + fixture.FlagRetryPeriod}
			create(ctx, guard)
			rolledBack := And(match.NotStretched(v1alpha1.StretchedRolledBack, "keeps exiting"), HaveField("Finalizers", BeEmpty()))
			Eventually(ctx, resumed).WithTimeout(3 * time.Minute).Should(rolledBack)
			Consistently(ctx, resumed).Should(rolledBack)
			Expect(s.play(ctx)).To(HaveExactElements(And(HaveField("Generation", BeEquivalentTo(3)), HaveField("Spec.Template", match.Stock()))))
		})
	})

	It("replaces a standby that was made while the operator was down, but not while the leader is silent", func(ctx context.Context) {
		guard := w.PinnedGuard()
		s.add(ctx, w, w.Deployment(1))
		create(ctx, guard)
		Eventually(ctx, s.playing(guard)).Should(match.Stretched())
		stopOperator()
		missed := s.newPod(ctx, &s.play(ctx)[0])
		startOperator()
		Eventually(ctx, latest(guard)).Should(And(match.NotStretched(v1alpha1.StretchedInProgress, "silent", missed.Name), Not(match.Did(v1alpha1.ActionPodReplaced))))
		Eventually(ctx, s.playing(guard)).Should(match.Did(v1alpha1.ActionPodReplaced))
		Expect(latest(missed)(ctx)).To(HaveField("DeletionTimestamp", Not(BeNil())))
	})

	It("rolls a lone replica that was missed, and does not evict it", func(ctx context.Context) {
		guard, c := w.PinnedGuard(), s.add(ctx, w, w.Deployment(1))
		create(ctx, guard)
		Eventually(ctx, s.playing(guard)).Should(match.Stretched())
		stopOperator()
		s.rollOut(ctx, &s.play(ctx)[0], c)
		startOperator()
		Eventually(ctx, s.playing(guard)).Should(And(match.Stretched(), HaveField("Status.Stretch.Replacements", BeEquivalentTo(1))))
		Expect(latest(guard)(ctx)).NotTo(match.Did(v1alpha1.ActionPodReplaced))
		Expect(s.play(ctx)).To(HaveExactElements(HaveField("Generation", BeEquivalentTo(3))))
	})

	It("stops its deadline while a new pod waits for a node", func(ctx context.Context) {
		guard, deployment := w.PinnedGuard(), w.Deployment(1)
		c := s.add(ctx, w, deployment)
		s.play(ctx)
		keepRenewing(c.lease, 0)
		create(ctx, guard)
		Eventually(ctx, latest(deployment)).ShouldNot(HaveField("Spec.Template", match.Stock()))
		changeStatus(ctx, deployment, func() {
			deployment.Status = appsv1.DeploymentStatus{ObservedGeneration: deployment.Generation, Replicas: 2, UpdatedReplicas: 1}
		})
		Eventually(ctx, latest(guard)).Should(HaveField("Status.Stretch.VerifyingSince", Not(BeZero())))

		pod := &corev1.Pod{ObjectMeta: deployment.Spec.Template.ObjectMeta, Spec: deployment.Spec.Template.Spec}
		pod.Namespace, pod.Name = s.namespace, "unscheduled"
		create(ctx, pod)
		Eventually(ctx, latest(guard)).Should(And(match.NotStretched(v1alpha1.StretchedInProgress, "pod unscheduled to be scheduled"),
			HaveField("Status.Stretch.VerifyingSince", BeZero())))
	})

	It("is printed for a static pod", func(ctx context.Context) {
		pod := w.Pod("app-" + s.node.Name)
		pod.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: "hash"}
		pod.Spec.NodeName, pod.Spec.ServiceAccountName, pod.Spec.HostNetwork = s.node.Name, "", true
		create(ctx, pod)
		reportRunning(ctx, pod, time.Now().Add(-time.Minute))
		keepRenewing(leaseFor(ctx, w, s.node.Name+"_"+string(pod.UID), 60, time.Now()), 0)
		guard := w.PinnedGuard()
		guard.Spec.TargetRef = v1alpha1.TargetReference{Kind: v1alpha1.KindPod, Name: pod.Name}
		create(ctx, guard)
		Eventually(ctx, latest(guard)).Should(And(match.Ready(), match.Led(), match.DidNothing(), HaveField("Status.Terms", HaveExactElements(HaveField("Pod", pod.Name))),
			match.NotStretched(v1alpha1.StretchedNoKnob, "Set --leader-elect-lease-duration=137s --leader-elect-renew-deadline=65s", "manifest of static pod app on")))
	})

	It("rolls 3 of 50 targets at a time after a stall, and only once the API server is healthy", func(ctx context.Context) {
		const targets, settleTime = 50, 2 * time.Second
		restartOperator(fmt.Sprint("--api-settle-time=", settleTime))
		guards := make([]*v1alpha1.LeaseGuard, targets)
		for i := range guards {
			w := fixture.Elector{Election: patient}.Workload(s.namespace, fmt.Sprint("app", i))
			s.add(ctx, w, w.Deployment(1))
			guards[i] = w.PinnedGuard()
			guards[i].Spec.Stretch.Pinned = false
		}
		s.play(ctx)
		for _, guard := range guards {
			create(ctx, guard)
		}
		Eventually(ctx, s.playing(guards[targets-1])).Should(match.Led())

		By("a stall that costs every target its third leader")
		var stalled, noticed atomic.Bool
		stalled.Store(true)
		intercept(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
			if !stalled.Load() {
				return next.RoundTrip(request)
			}
			if request.URL.Path == "/livez/etcd" {
				noticed.Store(true)
			}
			return nil, errNoAnswer
		})
		Eventually(noticed.Load).Should(BeTrue())
		for _, guard := range guards {
			changeStatus(ctx, guard, func() {
				loss := v1alpha1.Loss{
					Time: metav1.Now(), Lock: "Lease/" + s.namespace + "/" + guard.Name,
					Cause: v1alpha1.LossCause(v1alpha1.ReasonAPITimeout), Scope: v1alpha1.ScopeControlPlane,
				}
				guard.Status.Losses = []v1alpha1.Loss{loss, loss, loss}
			})
		}
		Consistently(ctx, s.play).WithTimeout(apihealth.Heartbeat).Should(HaveEach(HaveField("Spec.Template", match.Stock())))
		stalled.Store(false)
		settled, mostAtOnce := time.Now().Add(settleTime), 0

		// A target rolls from its label until its new leader has held the Lease for a second, which is the least that LeaseGuard waits.
		Eventually(ctx, func() (done int) {
			looked, rolling := time.Now(), 0
			for _, d := range s.play(ctx) {
				if d.Generation == 1 {
					continue
				}
				Expect(time.Now()).To(BeTemporally(">", settled))
				if looked.Sub(s.casts[d.Name].leader.CreationTimestamp.Time) < time.Second {
					rolling++
				} else {
					done++
				}
			}
			mostAtOnce = max(mostAtOnce, rolling)
			return done
		}).WithTimeout(6 * time.Minute).WithPolling(100 * time.Millisecond).Should(Equal(targets))
		Expect(mostAtOnce).To(Equal(3))
		for _, guard := range guards {
			Eventually(ctx, s.playing(guard)).Should(match.Stretched("too short"))
		}
	})
})
