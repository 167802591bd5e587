//go:build e2e

package e2e

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/rules/maintenance"
	"leaseguard.io/leaseguard/internal/rules/risk"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/match"
	"leaseguard.io/leaseguard/test/plugin"
)

var _ = Describe("A fleet", Serial, Label("fleet"), func() {
	It("loses the leaders that the risk report names to a 30 s stall, and none that is ready for maintenance to one of 60 s", func(ctx context.Context) {
		namespace := newNamespace(ctx)
		leaseguard := pluginIn(namespace)
		elector := func(name string, lease, renew time.Duration) fixture.Workload {
			return fixture.Elector{LeaseDuration: lease, RenewDeadline: renew, RetryPeriod: 2 * time.Second}.Workload(namespace, name)
		}
		fleet := []fixture.Workload{
			fixture.Manager{}.Workload(namespace, "flagless"), elector("patient", 70*time.Second, 50*time.Second), elector("sturdy", 250*time.Second, 110*time.Second), elector("usual", 15*time.Second, 10*time.Second),
			fixture.Elector{Election: quick}.Workload(namespace, "watched"),
		}
		for _, w := range fleet {
			guard := w.Guard()
			// With the default 65 s, a busy machine could use up what a 60 s stall leaves.
			guard.Spec.Stretch = v1alpha1.StretchSpec{Standbys: v1alpha1.StandbysHonorRecord, LeaseDuration: "200s", RenewDeadline: "95s"}
			switch w.Name {
			case "flagless":
				guard.Spec.Stretch.Method = v1alpha1.MethodBridge
			case "watched":
				guard.Spec.Mode = v1alpha1.ModeObserve
			}
			Expect(w.Create(ctx, k8s, w.Deployment(1), guard)).To(Succeed())
		}
		// holders waits until each has a leader that renews from now on, and that its guard has seen.
		holders := func() map[string]string {
			GinkgoHelper()
			now, byName := time.Now(), map[string]string{}
			for _, w := range fleet {
				Eventually(ctx, w.RenewedSince).WithArguments(k8s, now).Should(Succeed())
				current, err := w.CurrentLock(ctx, k8s)
				Expect(err).NotTo(HaveOccurred())
				Eventually(ctx, latest(w.Guard())).Should(And(match.Led(), HaveField("Status.Locks", ConsistOf(HaveField("Holder", current.Holder())))))
				byName[w.Name] = current.Holder()
			}
			return byName
		}
		var stalls []stall
		// restartedBy relies on each process having an identity of its own.
		restartedBy := func(length time.Duration) (restarted []string) {
			GinkgoHelper()
			before := holders()
			stalls = append(stalls, timedStall(ctx, length))
			for name, holder := range holders() {
				if holder != before[name] {
					restarted = append(restarted, name)
				}
			}
			return restarted
		}

		By("predicting a stall")
		holders()
		predicted := map[risk.Outcome][]string{}
		for _, e := range leaseguard.Elections(ctx, "--survive=30s") {
			predicted[e.Risk.Outcome] = append(predicted[e.Risk.Outcome], e.Guard)
		}
		Expect(predicted).To(And(HaveLen(2), HaveKeyWithValue(risk.Survives, ConsistOf("patient", "sturdy"))))
		Expect(leaseguard.Run(ctx, "doctor", "--survive=30s")).To(And(HaveField("Code", 3), HaveField("Stdout", ContainSubstring("restarts 3 of 5 controllers"))))
		Expect(restartedBy(30 * time.Second)).To(ConsistOf(predicted[risk.Ends]))
		Eventually(ctx, leaseguard.Run).WithArguments("doctor").Should(HaveField("Stdout", And(
			MatchRegexp(`Deployment/usual +Guarding +7s +12s +timed out`), MatchRegexp(`Deployment/patient +Guarding +47s +52s +\d+s of 52s`))))

		By("preparing for a longer one")
		prepared := leaseguard.Run(ctx, "maintenance", "prepare", "--for=30m", "--timeout=3m", "--output=json")
		Expect(prepared.Code).To(Equal(2))
		Expect(prepared.Maintenance().Guards).To(HaveExactElements(
			plugin.Guard("flagless", maintenance.Ready, ""), plugin.Guard("patient", maintenance.Ready, ""), plugin.Guard("sturdy", maintenance.Ready, ""),
			plugin.Guard("usual", maintenance.Ready, ""), plugin.Guard("watched", maintenance.Observing, ""),
		))
		Expect(leaseguard.Run(ctx, "maintenance", "prepare", "--for=30m", "--except=watched").Code).To(BeZero())
		Expect(restartedBy(time.Minute)).To(ConsistOf("watched"))

		By("ending the window")
		Expect(leaseguard.Run(ctx, "maintenance", "end", "--timeout=3m")).To(And(HaveField("Code", 0), HaveField("Stdout", ContainSubstring("5 of 5 ended."))))
		for _, w := range fleet {
			Expect(w.Leader(ctx, k8s)).To(match.Stock())
		}
		expectStallsInHistory(ctx, namespace, stalls)
	})
})
