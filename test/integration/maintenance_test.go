package integration

import (
	"context"
	"regexp"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/rules/maintenance"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/match"
	"leaseguard.io/leaseguard/test/plugin"
)

var _ = Describe("kubectl leaseguard maintenance", Label("plugin"), func() {
	var (
		s          *stage
		between    *relay
		leaseguard plugin.Plugin
	)
	BeforeEach(func(ctx context.Context) {
		s, between = newStage(ctx), &relay{}
		leaseguard = between.start().With("--namespace", s.namespace, "maintenance")
	})

	guarded := func(ctx context.Context, name string, edit func(*v1alpha1.LeaseGuard)) *v1alpha1.LeaseGuard {
		GinkgoHelper()
		w := fixture.Elector{Election: patient}.Workload(s.namespace, name)
		s.add(ctx, w, w.Deployment(1))
		guard := w.PinnedGuard()
		if guard.Spec.Stretch.Pinned = false; edit != nil {
			edit(guard)
		}
		create(ctx, guard)
		Eventually(ctx, s.playing(guard)).Should(match.Led())
		return guard
	}
	// run keeps the stage moving while the command waits.
	run := func(ctx context.Context, args ...string) (result plugin.Result) {
		GinkgoHelper()
		done := make(chan plugin.Result, 1)
		go func() { done <- leaseguard.Run(ctx, args...) }()
		Eventually(ctx, func() chan plugin.Result { s.play(ctx); return done }).WithTimeout(3 * time.Minute).Should(Receive(&result))
		return result
	}
	exit := func(code int, phrases ...string) OmegaMatcher {
		matchers := []OmegaMatcher{HaveField("Code", code)}
		for _, phrase := range phrases {
			matchers = append(matchers, HaveField("Stdout", ContainSubstring(phrase)))
		}
		return And(matchers...)
	}

	It("says who is ready and why not, after a dry run and a timeout, and writes to guards alone", func(ctx context.Context) {
		app := guarded(ctx, "app", nil)
		guarded(ctx, "off", func(g *v1alpha1.LeaseGuard) { g.Spec.Stretch.Method = v1alpha1.MethodNone })
		watcher := guarded(ctx, "watcher", func(g *v1alpha1.LeaseGuard) { g.Spec.Mode = v1alpha1.ModeObserve })
		stray := fixture.Elector{Election: patient}.Workload(s.namespace, "stray")
		s.add(ctx, stray, stray.Deployment(1))
		s.play(ctx)

		dry := run(ctx, "prepare", "--for=1h", "--dry-run", "-ojson")
		Expect(dry.Code).To(Equal(2))
		Expect(dry.Maintenance().Guards).To(HaveExactElements(plugin.Guard("app", maintenance.WouldBeReady, "renew-deadline=65s"),
			plugin.Guard("off", maintenance.Failed, "spec.stretch.method"), plugin.Guard("watcher", maintenance.Observing, "")))
		Expect(latest(app)(ctx)).To(HaveField("Annotations", BeEmpty()))

		By("giving up while no new pod starts")
		Expect(leaseguard.Run(ctx, "prepare", "app", "--for=1h", "--timeout=0")).To(exit(2, "0 of 1 ready; still waiting", "The timeout has passed"))

		Expect(run(ctx, "prepare", "--for=1h")).To(exit(2, "1 of 3 ready; the weakest of them survives 62s; 1 more without a guard may not survive; not ready: "+
			s.namespace+"/off; only observing: "+s.namespace+"/watcher. It is not safe", "Deployment/stray", "only 7s, not 60s. Stretching is switched off"))
		Expect(run(ctx, "prepare", "--for=1h", "--except=off,watcher")).To(exit(0, "1 of 1 ready", "safe to begin"))
		Expect(latest(watcher)(ctx)).To(HaveField("Annotations", BeEmpty()))

		Expect(run(ctx, "end", "--dry-run")).To(exit(0, "WouldEnd", "changed nothing"))
		Expect(latest(app)(ctx)).To(match.Stretched())
		Expect(run(ctx, "end")).To(exit(0, "3 of 3 ended."))
		Expect(latest(app)(ctx)).To(And(match.NotStretched(v1alpha1.StretchedNotNeeded), match.Led(), HaveField("Annotations", BeEmpty())))
		Expect(s.play(ctx)).To(ContainElement(And(HaveField("Name", "app"), HaveField("Generation", BeEquivalentTo(3)))), "one rollout in, and one out")
		Expect(regexp.MustCompile(`(?m)^(POST|PUT|PATCH|DELETE) \S+`).FindAllString(string(between.requests.Contents()), -1)).To(HaveEach(
			MatchRegexp(`^PATCH \S+/leaseguards/[a-z]+\?|^POST \S+reviews$`)))
	})

	It("neither shortens nor ends somebody else's window", func(ctx context.Context) {
		guard := guarded(ctx, "app", nil)
		long := run(ctx, "prepare", "--for=9h", "--owner=ana", "-ojson").Maintenance()
		Expect(long.Until).To(BeTemporally("~", time.Now().Add(9*time.Hour), 5*time.Minute))
		Expect(run(ctx, "prepare", "--for=1h")).To(exit(0))
		Expect(run(ctx, "end")).To(exit(0, "The window of ana lasts until", "kept stretched"))
		Expect(latest(guard)(ctx)).To(And(match.Stretched(), HaveField("Annotations", HaveKeyWithValue(v1alpha1.StretchUntilAnnotation, long.Until.Format(time.RFC3339)))))

		By("reporting no guard as ready, or ended, while it is paused")
		change(ctx, guard, func() { guard.Annotations[v1alpha1.PausedAnnotation] = "true" })
		Expect(run(ctx, "prepare", "--for=1h")).To(exit(2, "paused: "))
		Expect(run(ctx, "end", "--all-owners")).To(exit(2, "paused: "))
		change(ctx, guard, func() { delete(guard.Annotations, v1alpha1.PausedAnnotation) })
		Expect(run(ctx, "end")).To(exit(0, "1 of 1 ended."))
	})

	It("opens a window on a policy's guard, which an edit of the policy leaves open", func(ctx context.Context) {
		w := fixture.Elector{Election: patient}.Workload(s.namespace, "app")
		policy := createPolicy(ctx, fixture.Policy(s.namespace, v1alpha1.GuardTemplate{Stretch: v1alpha1.StretchTemplate{Standbys: v1alpha1.StandbysHonorRecord}}))
		create(ctx, w.RBAC()...)
		s.add(ctx, w, w.Deployment(1))
		guard := w.PolicyGuard()
		Eventually(ctx, s.playing(guard)).Should(match.Led())
		Expect(run(ctx, "prepare", "--for=1h")).To(exit(2, "only observing"))

		change(ctx, policy, func() { policy.Spec.Template.Mode = v1alpha1.ModeEnforce })
		Eventually(ctx, s.playing(guard)).Should(HaveField("Spec.Mode", v1alpha1.ModeEnforce))
		Expect(run(ctx, "prepare", "--for=1h")).To(exit(0, "1 of 1 ready"))
		change(ctx, policy, func() { policy.Spec.Template.Stretch.AfterTimeouts = 5 })
		Eventually(ctx, s.playing(guard)).Should(And(
			HaveField("Spec.Stretch.AfterTimeouts", BeEquivalentTo(5)), HaveField("Annotations", HaveKey(v1alpha1.StretchUntilAnnotation)), match.Stretched()))
		Expect(run(ctx, "end")).To(exit(0, "1 of 1 ended."))
	})

	It("ends a stretch that timeouts started only when told to relax", func(ctx context.Context) {
		guard := guarded(ctx, "app", nil)
		changeStatus(ctx, guard, func() {
			loss := v1alpha1.Loss{Time: metav1.Now(), Lock: "Lease/" + s.namespace + "/app", Cause: v1alpha1.LossCause(v1alpha1.ReasonAPITimeout), Scope: v1alpha1.ScopeControlPlane}
			guard.Status.Losses = []v1alpha1.Loss{loss, loss, loss}
		})
		Eventually(ctx, s.playing(guard)).Should(match.Stretched("too short"))
		Expect(run(ctx, "end")).To(exit(0, "--relax ends the stretch"))
		Expect(run(ctx, "end", "--relax")).To(exit(0, "1 of 1 ended."))
		Expect(latest(guard)(ctx)).To(match.NotStretched(v1alpha1.StretchedNotNeeded, "0 of the 3"))
	})

	It("names the mistake in a command line, and changes nothing", func(ctx context.Context) {
		guard := guarded(ctx, "app", nil)
		for cause, args := range map[string][]string{
			"prepare` or":          {},
			"say how long":         {"prepare"},
			"with its zone":        {"prepare", "--until=22:00"},
			"in the past":          {"prepare", "--until=2020-01-01T00:00:00Z"},
			`named "ap"`:           {"prepare", "--for=1h", "app", "ap"},
			`named "other"`:        {"prepare", "--for=1h", "--except=other"},
			"no guard is chosen":   {"prepare", "--for=1h", "-l", "tier=edge"},
			"--selector":           {"end", "-l", "a b"},
			"--survive needs":      {"prepare", "--for=1h", "--survive=0"},
			"must not be negative": {"end", "--timeout=-1s"},
		} {
			Expect(leaseguard.Run(ctx, args...)).To(And(exit(1), HaveField("Stderr", ContainSubstring(cause))))
		}
		Expect(latest(guard)(ctx)).To(HaveField("Annotations", BeEmpty()))
		between.notInstalled = true
		Expect(leaseguard.Run(ctx, "end")).To(And(exit(1), HaveField("Stderr", ContainSubstring("not installed"))))
	})
})
