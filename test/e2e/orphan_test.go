//go:build e2e

package e2e

import (
	"context"
	"net/http"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/act"
	"leaseguard.io/leaseguard/internal/observe"
	"leaseguard.io/leaseguard/internal/rules/repair"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/kube"
	"leaseguard.io/leaseguard/test/match"
)

// succession is a leader-for-life holder and a Deployment whose pod waits behind it.
type succession struct {
	fixture.Workload
	holder, successor *corev1.Pod
	guard             *v1alpha1.LeaseGuard
}

var impatient = fixture.LeaderForLife{MaxBackoff: time.Second}

func newSuccession(ctx context.Context, program fixture.LeaderForLife, namespace, name string) *succession {
	GinkgoHelper()
	s := &succession{Workload: program.Workload(namespace, name)}
	s.holder, s.guard = s.Pod(name+"-holder"), s.Guard()
	Expect(s.Create(ctx, k8s, s.holder)).To(Succeed())
	Eventually(ctx, logOf(s.holder)).Should(ContainSubstring(fixture.LogBecameLeader))
	s.startSuccessor(ctx)
	return s
}

func (s *succession) startSuccessor(ctx context.Context) {
	GinkgoHelper()
	create(ctx, s.Deployment(1))
	var pods []corev1.Pod
	Eventually(ctx, podsOf(s.Workload)).Should(ContainElement(HaveField("OwnerReferences", Not(BeEmpty())), &pods))
	s.successor = &pods[0]
	Eventually(ctx, logOf(s.successor)).Should(Or(ContainSubstring(fixture.LogWaiting), ContainSubstring("exactly one owner")))
}

func (s *succession) endHolder(ctx context.Context, signal syscall.Signal, phase corev1.PodPhase) {
	GinkgoHelper()
	Expect(testCluster.SignalPod(ctx, s.holder, signal)).To(Succeed())
	Eventually(ctx, latest(s.holder)).Should(HaveField("Status.Phase", phase))
}

func (s *succession) expectTakeover(ctx context.Context) {
	GinkgoHelper()
	Eventually(ctx, logOf(s.successor)).Should(ContainSubstring(fixture.LogBecameLeader))
	Eventually(ctx, latest(s.guard)).Should(And(match.Led(), match.Did(v1alpha1.ActionLockDeleted), HaveField("Status.Findings", BeEmpty())))
}

// awaitKubelets waits for the delete of a lock whose holder LeaseGuard never saw, which every kubelet must have had the time to stop.
func awaitKubelets(ctx context.Context, guard *v1alpha1.LeaseGuard) {
	GinkgoHelper()
	Eventually(ctx, latest(guard)).Should(match.NotLed(v1alpha1.ReasonOrphanedLock, "every node's kubelet"))
	Eventually(ctx, latest(guard)).WithTimeout(3 * time.Minute).Should(match.Did(v1alpha1.ActionLockDeleted))
}

// expectLockKept watches for several of the successor's attempts.
func expectLockKept(ctx context.Context, w fixture.Workload) {
	GinkgoHelper()
	before, err := w.CurrentLock(ctx, k8s)
	Expect(err).NotTo(HaveOccurred())
	Consistently(ctx, lockOf(w)).WithTimeout(4 * time.Second).Should(HaveField("UID", before.UID))
}

func (s *succession) expectNoTakeover(ctx context.Context) {
	GinkgoHelper()
	expectLockKept(ctx, s.Workload)
	Expect(logOf(s.successor)(ctx)).NotTo(ContainSubstring(fixture.LogBecameLeader))
}

func (s *succession) lockObject() *corev1.ConfigMap {
	return &corev1.ConfigMap{Namespace: s.Namespace, Name: s.Lock.Name}
}

var _ = Describe("A leader-for-life lock", Label("orphan"), func() {
	var namespace string
	BeforeEach(func(ctx context.Context) { namespace = newNamespace(ctx) })

	DescribeTable("is kept for a live holder and deleted after its end, while an unguarded twin waits on",
		func(ctx context.Context, signal syscall.Signal, phase corev1.PodPhase) {
			guarded, twin := newSuccession(ctx, impatient, namespace, "guarded"), newSuccession(ctx, impatient, namespace, "twin")
			create(ctx, guarded.guard)
			Eventually(ctx, latest(guarded.guard)).Should(And(match.Ready(), match.Led()))
			guarded.expectNoTakeover(ctx)

			twin.endHolder(ctx, signal, phase)
			guarded.endHolder(ctx, signal, phase)
			guarded.expectTakeover(ctx)
			Eventually(ctx, kubectl).WithArguments("events", "--namespace", namespace, "--for", "leaseguard/guarded").Should(ContainSubstring("LockDeleted"))
			By("leaving alone the twin's lock, which is as orphaned but which the guard does not name")
			twin.expectNoTakeover(ctx)
		},
		Entry("Succeeded", fixture.SignalSucceed, corev1.PodSucceeded),
		Entry("Failed", fixture.SignalFail, corev1.PodFailed),
	)

	It("is deleted when it was restored without an owner", func(ctx context.Context) {
		s := &succession{Workload: impatient.Workload(namespace, "restored")}
		s.guard = s.Guard()
		restored := s.lockObject()
		Expect(s.Create(ctx, k8s, restored)).To(Succeed())
		kube.AwaitLaterSecond(restored)
		s.startSuccessor(ctx)
		s.expectNoTakeover(ctx)

		create(ctx, s.guard)
		awaitKubelets(ctx, s.guard)
		s.expectTakeover(ctx)
	})

	It("is kept without an owner while a pod is old enough to hold it, until the printed remedy is applied", func(ctx context.Context) {
		s := newSuccession(ctx, impatient, namespace, "stripped")
		configMap := s.lockObject()
		change(ctx, configMap, func() { configMap.OwnerReferences = nil })
		create(ctx, s.guard)
		Eventually(ctx, latest(s.guard)).Should(match.NotLed(v1alpha1.ReasonHolderUnverifiable, "old enough"))
		s.expectNoTakeover(ctx)

		applyRemedy(ctx, s.guard, v1alpha1.ReasonHolderUnverifiable)
		awaitKubelets(ctx, s.guard)
		Eventually(ctx, latest(s.guard)).Should(match.Led())
	})

	It("is kept for a Terminating holder", func(ctx context.Context) {
		s := newSuccession(ctx, fixture.LeaderForLife{MaxBackoff: time.Second, IgnoreSIGTERM: true}, namespace, "terminating")
		create(ctx, s.guard)
		Expect(k8s.Delete(ctx, s.holder)).To(Succeed())
		Eventually(ctx, latest(s.guard)).Should(match.NotLed(v1alpha1.ReasonHolderUnverifiable, "Terminating"))
		s.expectNoTakeover(ctx)

		Expect(testCluster.SignalPod(ctx, s.holder, syscall.SIGKILL)).To(Succeed())
		Eventually(ctx, logOf(s.successor)).Should(ContainSubstring(fixture.LogBecameLeader))
	})

	DescribeTable("is kept, with a dead holder, only as long as",
		func(ctx context.Context, set func(*corev1.ConfigMap, *v1alpha1.LeaseGuard, bool), noticed OmegaMatcher) {
			s := newSuccession(ctx, impatient, namespace, "target")
			configMap := s.lockObject()
			change(ctx, configMap, func() { set(configMap, s.guard, true) })
			s.endHolder(ctx, fixture.SignalFail, corev1.PodFailed)
			create(ctx, s.guard)
			Eventually(ctx, latest(s.guard)).Should(noticed)
			s.expectNoTakeover(ctx)

			change(ctx, s.guard, func() { set(&corev1.ConfigMap{}, s.guard, false) })
			if len(configMap.Data)+len(configMap.Annotations) > 0 {
				change(ctx, configMap, func() { set(configMap, &v1alpha1.LeaseGuard{}, false) })
			}
			s.expectTakeover(ctx)
		},
		Entry("it has data", func(c *corev1.ConfigMap, _ *v1alpha1.LeaseGuard, on bool) {
			if c.Data = nil; on {
				c.Data = map[string]string{"settings": "precious"}
			}
		}, match.Finding(v1alpha1.ReasonHolderUnverifiable, "has data")),
		Entry("it has the leader annotation", func(c *corev1.ConfigMap, _ *v1alpha1.LeaseGuard, on bool) {
			if c.Annotations = nil; on {
				c.Annotations = map[string]string{resourcelock.LeaderElectionRecordAnnotationKey: `{"holderIdentity":"elsewhere","leaseDurationSeconds":1}`}
			}
		}, And(HaveField("Status.Locks", ConsistOf(HaveField("Holder", "elsewhere"))), Not(match.Led()))),
		Entry("the guard observes", func(_ *corev1.ConfigMap, g *v1alpha1.LeaseGuard, on bool) {
			if g.Spec.Mode = v1alpha1.ModeEnforce; on {
				g.Spec.Mode = v1alpha1.ModeObserve
			}
		}, match.NotLed(v1alpha1.ReasonOrphanedLock)),
		Entry("the guard is paused", func(_ *corev1.ConfigMap, g *v1alpha1.LeaseGuard, on bool) {
			if g.Annotations = nil; on {
				g.Annotations = map[string]string{v1alpha1.PausedAnnotation: "true"}
			}
		}, match.NotLed(v1alpha1.ReasonOrphanedLock)),
	)

	// The operator's own code runs in this process here, so that the race can be arranged at the last instant.
	It("is kept when it was recreated between the decision and the write", func(ctx context.Context) {
		s := newSuccession(ctx, impatient, namespace, "raced")
		s.guard.Spec.Mode = v1alpha1.ModeObserve
		create(ctx, s.guard)
		s.endHolder(ctx, fixture.SignalSucceed, corev1.PodSucceeded)

		var answer int
		config := rest.CopyConfig(testCluster.Config)
		config.Wrap(func(next http.RoundTripper) http.RoundTripper {
			return kube.RoundTripper(func(request *http.Request) (*http.Response, error) {
				if request.Method != http.MethodDelete {
					return next.RoundTrip(request)
				}
				Expect(k8s.Delete(ctx, s.lockObject())).To(Succeed())
				Eventually(ctx, logOf(s.successor)).Should(ContainSubstring(fixture.LogBecameLeader))
				response, err := next.RoundTrip(request.WithContext(ctx))
				Expect(err).NotTo(HaveOccurred())
				answer = response.StatusCode
				return response, nil
			})
		})
		live := observe.Live{Client: kubernetes.NewForConfigOrDie(config)}
		decided, err := observe.Take(ctx, live, s.guard, time.Now)
		Expect(err).NotTo(HaveOccurred())
		repairs, _ := repair.Locks(decided)
		Expect(repairs).To(HaveLen(1))

		_, err = act.Writer{Live: live, Direct: k8s}.Repair(ctx, decided, repairs[0])
		Expect(err).To(HaveOccurred())
		Expect(answer).To(Equal(http.StatusConflict))
		Expect(leaderOf(ctx, s.Workload).Name).To(Equal(s.successor.Name))
	})

	It("is kept for a holder on a NotReady node", Serial, func(ctx context.Context) {
		s := newSuccession(ctx, impatient, namespace, "lost-node")
		create(ctx, s.guard)
		Eventually(ctx, latest(s.guard)).Should(match.Led())

		DeferCleanup(testCluster.ResumeKubelet)
		Expect(testCluster.StopKubelet(ctx)).To(Succeed())
		Eventually(ctx, latest(s.guard)).Should(match.NotLed(v1alpha1.ReasonHolderUnverifiable, "not Ready"))
		expectLockKept(ctx, s.Workload)

		Expect(testCluster.ResumeKubelet(ctx)).To(Succeed())
		Eventually(ctx, latest(s.guard)).Should(And(match.Led(), match.DidNothing()))
		Expect(logOf(s.successor)(ctx)).NotTo(ContainSubstring(fixture.LogBecameLeader))
	})

	Context("with garbage collection off", Serial, Ordered, func() {
		BeforeAll(func(ctx context.Context) {
			DeferCleanup(testCluster.EnableGarbageCollection)
			Expect(testCluster.DisableGarbageCollection(ctx)).To(Succeed())
		})

		It("is deleted after its holder was, while an unguarded twin waits on", func(ctx context.Context) {
			guarded, twin := newSuccession(ctx, impatient, namespace, "guarded"), newSuccession(ctx, impatient, namespace, "twin")
			create(ctx, guarded.guard)
			Eventually(ctx, latest(guarded.guard)).Should(match.Led())
			deleteAndWait(ctx, twin.holder)
			deleteAndWait(ctx, guarded.holder)
			guarded.expectTakeover(ctx)
			twin.expectNoTakeover(ctx)
		})

		It("is kept for a replacement pod of the same name", func(ctx context.Context) {
			s := newSuccession(ctx, impatient, namespace, "same-name")
			s.guard.Spec.Mode = v1alpha1.ModeObserve
			create(ctx, s.guard)
			Eventually(ctx, latest(s.guard)).Should(match.Led())
			deleteAndWait(ctx, s.holder)
			s.holder = s.Pod(s.holder.Name)
			create(ctx, s.holder)
			Eventually(ctx, logOf(s.holder)).Should(ContainSubstring("Continuing as the leader."))
			change(ctx, s.guard, func() { s.guard.Spec.Mode = v1alpha1.ModeEnforce })
			Eventually(ctx, latest(s.guard)).Should(match.Led())
			s.expectNoTakeover(ctx)

			s.endHolder(ctx, fixture.SignalSucceed, corev1.PodSucceeded)
			s.expectTakeover(ctx)
		})

		It("is kept while a StatefulSet wants the holder's ordinal", func(ctx context.Context) {
			w := impatient.Workload(namespace, "set")
			set, guard := w.StatefulSet(1), w.Guard()
			guard.Spec.TargetRef.Kind = v1alpha1.KindStatefulSet
			guardLeading(ctx, w, guard, set)

			By("keeping the StatefulSet from making the pod again")
			change(ctx, set, func() { set.Spec.Template.Spec.ServiceAccountName = "missing" })
			Eventually(ctx, podsOf(w)).Should(BeEmpty())
			Eventually(ctx, latest(guard)).Should(match.NotLed(v1alpha1.ElectionNoCandidates))
			expectLockKept(ctx, w)

			change(ctx, set, func() { set.Spec.Ordinals = &appsv1.StatefulSetOrdinals{Start: 1} })
			Eventually(ctx, latest(guard)).WithTimeout(3 * time.Minute).Should(match.Did(v1alpha1.ActionLockDeleted))
		})
	})
})
