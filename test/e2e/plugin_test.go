//go:build e2e

package e2e

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/cli"
	"leaseguard.io/leaseguard/test/cluster"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/match"
	"leaseguard.io/leaseguard/test/plugin"
)

var _ = Describe("kubectl leaseguard", Label("plugin"), func() {
	var (
		namespace  string
		leaseguard plugin.Plugin
	)
	BeforeEach(func(ctx context.Context) {
		namespace = newNamespace(ctx)
		leaseguard = pluginIn(namespace)
	})

	It("diagnoses elections that have no guard, mends one, and writes guards that work", func(ctx context.Context) {
		well, denied := fixture.Elector{}.Workload(namespace, "well"), fixture.Elector{Election: quick}.Workload(namespace, "denied")
		forLife := fixture.LeaderForLife{}.Workload(namespace, "for-life")
		Expect(well.Create(ctx, k8s, well.Deployment(1))).To(Succeed())
		Expect(forLife.Create(ctx, k8s, forLife.Deployment(1))).To(Succeed())
		create(ctx, denied.ServiceAccount(), denied.Deployment(1))
		Eventually(ctx, logOf(awaitRunning(ctx, denied))).Should(ContainSubstring("is forbidden"))
		leader := leaderOf(ctx, well)
		leaderOf(ctx, forLife)

		Expect(leaseguard.Elections(ctx)).To(HaveExactElements(
			plugin.Election("Deployment/denied", cli.Vacant, v1alpha1.ReasonForbidden),
			plugin.Election("Deployment/for-life", cli.Held),
			plugin.Election("Deployment/well", cli.Held),
		))
		Expect(leaseguard.Run(ctx, "doctor")).To(And(HaveField("Code", 2), HaveField("Stdout", ContainSubstring("Critical: Forbidden"))))
		Expect(leaseguard.Run(ctx, "doctor", "deploy/well")).To(And(
			HaveField("Code", 0), HaveField("Stdout", MatchRegexp(`Deployment/well +Lease/well +Held +%s +15/`, leader.Name))))

		By("reading the cause from the log, for a user who may not review access")
		kubectl(ctx, "create", "rolebinding", "--namespace", namespace, "viewer", "--clusterrole=view", "--user=viewer")
		kubectl(ctx, "create", "rolebinding", "--namespace", namespace, "viewer-leases", "--role=well", "--user=viewer")
		Eventually(ctx, leaseguard.Run).WithArguments("doctor", "--as=viewer").Should(And(
			HaveField("Stdout", ContainSubstring("Critical: Forbidden")),
			HaveField("Stderr", And(ContainSubstring("may not list leases"), ContainSubstring("may not create subjectaccessreviews"))),
		))

		paste(ctx, "kubectl apply -f -", leaseguard.Run(ctx, "doctor", "--remedies").Stdout)
		leaderOf(ctx, denied)
		Expect(leaseguard.Run(ctx, "doctor")).To(And(HaveField("Code", 0), HaveField("Stderr", BeEmpty())))

		paste(ctx, "kubectl apply -f -", leaseguard.Run(ctx, "discover").Stdout)
		for _, w := range []fixture.Workload{well, denied, forLife} {
			Eventually(ctx, latest(w.Guard())).Should(And(healthy(), match.Condition(v1alpha1.ConditionReady, metav1.ConditionTrue, v1alpha1.ReadyObserving)))
		}
		Expect(leaseguard.Run(ctx, "discover").Stdout).To(BeEmpty())
		Expect(leaseguard.Run(ctx, "status").Stdout).To(MatchRegexp(`well +Deployment/well +Observing +Held +Stable`))
	})

	It("finds a restored lock by its waiter's log, and leaves its look-alike out", func(ctx context.Context) {
		waiter, bystander := fixture.LeaderForLife{LockName: "shop-lock"}.Workload(namespace, "shop-operator"), fixture.Elector{}.Workload(namespace, "till")
		// Only the log may tell: the flag takes its value from a reference.
		waiter.Container.Args = []string{"--lock-name=$(NAME)"}
		waiter.Container.Env = append(waiter.Container.Env, corev1.EnvVar{Name: "NAME", ValueFrom: &corev1.EnvVarSource{
			FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.annotations['name']"},
		}})
		deployment := waiter.Deployment(1)
		deployment.Spec.Template.Annotations = map[string]string{"name": "shop-lock"}
		restored := &corev1.ConfigMap{Namespace: namespace, Name: "shop-lock"}
		create(ctx, restored, &corev1.ConfigMap{Namespace: namespace, Name: "till-lock"})
		Expect(bystander.Create(ctx, k8s, bystander.Deployment(1))).To(Succeed())
		awaitRenewals(ctx, bystander)
		Expect(waiter.Create(ctx, k8s, deployment)).To(Succeed())
		Eventually(ctx, logOf(awaitRunning(ctx, waiter))).Should(ContainSubstring("exactly one owner reference"))

		elections := leaseguard.Elections(ctx)
		Expect(elections).To(HaveExactElements(
			plugin.Election("Deployment/shop-operator", cli.Vacant, v1alpha1.ReasonOrphanedLock),
			And(plugin.Election("Deployment/till", cli.Held), HaveField("Locks", HaveLen(1))),
		))
		paste(ctx, elections[0].Findings[0].Remedy.Command, "")
		leaderOf(ctx, waiter)
		Expect(leaseguard.Run(ctx, "doctor").Code).To(BeZero())
	})

	It("follows a guard through a loss, and shows it in the timeline and to doctor", func(ctx context.Context) {
		w := fixture.Elector{Election: quick}.Workload(namespace, "target")
		leader := guardLeading(ctx, w, w.Guard(), w.Deployment(1))
		watch := leaseguard.Start("status", "target", "--watch")
		Eventually(ctx, watch).Should(gbytes.Say("Leader +%s took", leader.Name))
		awaitRenewals(ctx, w)
		cutOff(ctx, leader, cluster.Drop)
		Eventually(ctx, watch).Should(gbytes.Say("Lost +Pod %s lost .*APITimeout.*(this pod|whole node) was affected", leader.Name))
		Expect(testCluster.Reconnect(ctx, leader)).To(Succeed())
		Eventually(ctx, watch).Should(gbytes.Say(`LeaderElected +True \(Held\)`))

		Expect(leaseguard.Run(ctx, "status", "target").Stdout).To(MatchRegexp(`(?s)ElectionStable.*Warning: APITimeout.* Leader .* Lost .* Leader `))
		lostOnce := plugin.Election("Deployment/target", cli.Held, v1alpha1.ReasonAPITimeout)
		Expect(leaseguard.Elections(ctx)).To(ConsistOf(And(lostOnce, HaveField("Guard", "target"))))

		By("finding the same loss in the previous container's log, without the guard")
		Expect(k8s.Delete(ctx, w.Guard())).To(Succeed())
		Expect(leaseguard.Elections(ctx)).To(ConsistOf(And(lostOnce, HaveField("Guard", ""))))
	})
})
