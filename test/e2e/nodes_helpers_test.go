//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"slices"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/test/cluster"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/match"
	"leaseguard.io/leaseguard/test/witness"
)

// neverExpires outlasts every spec, so only a release brings a new leader. Its leader sits through a short cut.
var neverExpires = fixture.Election{LeaseDuration: 10 * time.Minute, RenewDeadline: 40 * time.Second, RetryPeriod: 2 * time.Second}

// promptly bounds a repair that has its proof at hand. It is less than LeaseGuard waits for a kubelet.
const promptly = 20 * time.Second

// witnessed is a guarded workload whose candidates report to the witness.
type witnessed struct {
	fixture.Workload
	witness *witness.Witness
	// holder is the pod that a fault is aimed at, and term is its process's.
	holder *corev1.Pod
	term   witness.Term
}

func (n *threeNodes) forLife(namespace, name string) *witnessed {
	return &witnessed{Workload: fixture.LeaderForLife{MaxBackoff: time.Second}.Workload(namespace, name).ReportingTo(n.witness), witness: n.witness}
}

func (n *threeNodes) elector(namespace, name string, election fixture.Election) *witnessed {
	return &witnessed{Workload: fixture.Elector{Election: election}.Workload(namespace, name).ReportingTo(n.witness), witness: n.witness}
}

// startForLife runs the holder, and then a successor on the first node, and guards them.
func (w *witnessed) startForLife(ctx context.Context, holder *corev1.Pod) {
	GinkgoHelper()
	Expect(w.Create(ctx, k8s, holder)).To(Succeed())
	w.awaitLeader(ctx, w.Namespace)
	create(ctx, w.OnNode(cluster.FirstNode).Deployment(1))
	w.awaitRunningPods(ctx, 2)
	w.startGuard(ctx, v1alpha1.KindDeployment)
}

// startLeaderOn runs a guarded Deployment of one replica on the worker. A second replica goes to the first node.
func (w *witnessed) startLeaderOn(ctx context.Context, worker *cluster.Worker) {
	GinkgoHelper()
	hostnameIn := func(names ...string) corev1.NodeSelectorTerm {
		return corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: names}}}
	}
	deployment := w.Deployment(1)
	deployment.Spec.Template.Spec.Affinity = &corev1.Affinity{
		NodeAffinity: &corev1.NodeAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution:  &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{hostnameIn(worker.Name, cluster.FirstNode)}},
			PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{Weight: 100, Preference: hostnameIn(worker.Name)}},
		},
		PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: corev1.LabelHostname, LabelSelector: deployment.Spec.Selector}},
		},
	}
	Expect(w.Create(ctx, k8s, deployment)).To(Succeed())
	w.awaitLeader(ctx, w.Namespace)
	Expect(w.holder.Spec.NodeName).To(Equal(worker.Name))
	w.startGuard(ctx, v1alpha1.KindDeployment)
}

func (w *witnessed) addStandby(ctx context.Context) {
	GinkgoHelper()
	deployment := &appsv1.Deployment{Namespace: w.Namespace, Name: w.Name}
	change(ctx, deployment, func() { deployment.Spec.Replicas = new(int32(2)) })
	w.awaitRunningPods(ctx, 2)
}

// startGuard returns once the guard has seen the holder.
func (w *witnessed) startGuard(ctx context.Context, kind v1alpha1.TargetKind) {
	GinkgoHelper()
	guard := w.Guard()
	guard.Spec.TargetRef.Kind, guard.Spec.Stretch.Method = kind, v1alpha1.MethodNone
	create(ctx, guard)
	Eventually(ctx, latest(guard)).Should(And(match.Ready(), HaveField("Status.Locks", ConsistOf(HaveField("Holder", w.term.Identity)))))
}

func (w *witnessed) awaitRunningPods(ctx context.Context, count int) {
	GinkgoHelper()
	Eventually(ctx, podsOf(w.Workload)).Should(And(HaveLen(count), HaveEach(HaveField("Status.Phase", corev1.PodRunning))))
}

func (w *witnessed) latestTerm() witness.Term { return w.witness.Latest(w.Lock.String()) }

// awaitLeader sets holder and term, once a pod in the namespace leads and its kubelet reports it as running.
func (w *witnessed) awaitLeader(ctx context.Context, namespace string) {
	GinkgoHelper()
	Eventually(ctx, w.latestTerm).Should(HaveField("Over", false))
	w.term = w.latestTerm()
	w.holder = &corev1.Pod{Namespace: namespace, Name: w.term.Pod}
	Eventually(ctx, latest(w.holder)).Should(HaveField("Status.ContainerStatuses", And(Not(BeEmpty()), HaveEach(HaveField("State.Running", Not(BeNil()))))))
	w.holder = must(latest(w.holder)(ctx))
}

// awaitRenewal returns just after the Lease was next written.
func (w *witnessed) awaitRenewal(ctx context.Context) {
	GinkgoHelper()
	Eventually(ctx, lockOf(w.Workload)).WithPolling(50 * time.Millisecond).Should(HaveField("Record.Renewed", BeTemporally(">", time.Now())))
}

func (w *witnessed) forceDeleteHolder(ctx context.Context) {
	GinkgoHelper()
	Expect(k8s.Delete(ctx, w.holder, client.GracePeriodSeconds(0))).To(Succeed())
}

// killHolder lets the guard see the holder renew first, as it would between real crashes.
func (w *witnessed) killHolder(ctx context.Context) {
	GinkgoHelper()
	w.awaitRenewal(ctx)
	w.awaitRenewal(ctx)
	Expect(testCluster.SignalPod(ctx, w.holder, syscall.SIGKILL)).To(Succeed())
}

func (w *witnessed) terms() []witness.Term { return w.witness.TermsOn(w.Lock.String()) }

// holderTerm is term as it now stands.
func (w *witnessed) holderTerm() witness.Term {
	terms := w.terms()
	return terms[slices.IndexFunc(terms, func(term witness.Term) bool { return term.From.Equal(w.term.From) })]
}

// repairs are the operator's writes to the lock since the holder began to lead.
func (w *witnessed) repairs(ctx context.Context) ([]cluster.Request, error) {
	requests, err := testCluster.OperatorRequests(ctx, w.term.From)
	return slices.DeleteFunc(requests, func(r cluster.Request) bool {
		return !r.IsWrite() || r.DryRun || r.Resource != "leases" && r.Resource != "configmaps" || r.Namespace != w.Lock.Namespace || r.Name != w.Lock.Name
	}), err
}

// expectLockLeftAlone watches for a while, in which the operator must not try to write to the lock.
func (w *witnessed) expectLockLeftAlone(ctx context.Context, length time.Duration) {
	GinkgoHelper()
	Consistently(ctx, w.repairs).WithTimeout(length).WithPolling(time.Second).Should(BeEmpty(), func() string {
		return fmt.Sprintf("The terms on %s were %v", w.Lock, w.terms())
	})
}

// expectStillLeading checks that the holder has led alone all along.
func (w *witnessed) expectStillLeading(ctx context.Context) {
	GinkgoHelper()
	w.awaitRenewal(ctx)
	Expect(w.repairs(ctx)).To(BeEmpty())
	Expect(w.latestTerm()).To(And(HaveField("Identity", w.term.Identity), HaveField("Over", false)))
}

// expectSuccessor waits for the holder's process to end and for another to lead after it.
func (w *witnessed) expectSuccessor(ctx context.Context, within time.Duration) {
	GinkgoHelper()
	Eventually(ctx, func(g Gomega) {
		g.Expect(w.holderTerm().Over).To(BeTrue(), "%s still leads", w.term.Identity)
		g.Expect(w.latestTerm().From).To(BeTemporally(">", w.term.From), "nobody has succeeded %s", w.term.Identity)
	}).WithTimeout(within).Should(Succeed())
	Expect(witness.Overlaps(w.terms())).To(BeEmpty(), "%v", witness.Overlaps(w.terms()))
}

// expectHandover is expectSuccessor, and checks that LeaseGuard freed the lock between the two.
func (w *witnessed) expectHandover(ctx context.Context, within time.Duration) {
	GinkgoHelper()
	w.expectSuccessor(ctx, within)
	ended := w.holderTerm().To
	Expect(w.repairs(ctx)).To(And(Not(BeEmpty()), HaveEach(HaveField("Time", BeTemporally(">", ended)))))
	GinkgoWriter.Printf("%s had no leader for %s\n", w.Lock, w.latestTerm().From.Sub(ended).Round(100*time.Millisecond))
}

// sharedNamespace makes one namespace for the specs of a container, and dumps it after each that fails.
func (n *threeNodes) sharedNamespace() *string {
	var namespace string
	var started time.Time
	BeforeAll(func(ctx context.Context) {
		namespace, started = newNamespace(ctx), time.Now()
		DeferCleanup(n.restoreWorkers)
	})
	JustAfterEach(func(ctx context.Context) {
		if CurrentSpecReport().Failed() {
			dump(ctx, namespace, started)
		}
	})
	return &namespace
}
