//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/operator"
	"leaseguard.io/leaseguard/internal/rules/timeline"
	"leaseguard.io/leaseguard/test/cluster"
)

// stall is when the API server was frozen. On a busy machine, freezing and thawing each take a while, so each has two bounds.
type stall struct{ freezing, from, to, answered time.Time }

// timedStall is stallAPIServer, with its true times.
func timedStall(ctx context.Context, length time.Duration) (s stall) {
	GinkgoHelper()
	DeferCleanup(testCluster.ThawAPIServer)
	s.freezing = time.Now()
	Expect(testCluster.FreezeAPIServer(ctx)).To(Succeed())
	s.from = time.Now()
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
	s.to = time.Now()
	Expect(testCluster.ThawAPIServer(ctx)).To(Succeed())
	// A busy API server goes on stalling under the calls that queued up. That is over once it answers promptly for a while.
	s.answered = time.Now()
	Eventually(ctx, func() time.Duration {
		asked := time.Now()
		err := k8s.Get(ctx, client.ObjectKey{Namespace: cluster.OperatorNamespace, Name: operator.LeaseName}, &coordinationv1.Lease{})
		if err != nil || time.Since(asked) > 500*time.Millisecond {
			s.answered = time.Now()
		}
		return time.Since(s.answered)
	}).Should(BeNumerically(">", 3*time.Second))
	return s
}

// expectStallsInHistory checks that the namespace's timeline shows each stall as one event, at its true times within 2 s.
func expectStallsInHistory(ctx context.Context, namespace string, stalls []stall) {
	GinkgoHelper()
	const tolerance = 2 * time.Second
	between := func(earliest, latest time.Time) OmegaMatcher {
		return And(BeTemporally(">=", earliest.Add(-tolerance)), BeTemporally("<=", latest.Add(tolerance)))
	}
	history := pluginIn(namespace).With("history", "--since", (time.Since(stalls[0].freezing) + 2*time.Minute).Round(time.Second).String())
	var found []timeline.Incident
	Eventually(ctx, func(g Gomega) {
		var shown timeline.Timeline
		result := history.Run(ctx, "--output=json")
		g.Expect(json.Unmarshal([]byte(result.Stdout), &shown)).To(Succeed(), result.Stderr)
		found = nil
		for _, s := range stalls {
			// A busy machine may stall by itself just before or after.
			during := slices.DeleteFunc(slices.Clone(shown.Incidents), func(i timeline.Incident) bool {
				return !slices.Contains([]v1alpha1.EpisodeType{v1alpha1.EpisodeAPIStall, timeline.Unreachable, timeline.Stall}, i.Type) ||
					i.End().Before(s.from.Add(2*tolerance)) || i.From.After(s.to.Add(-2*tolerance))
			})
			g.Expect(during).To(HaveExactElements(And(
				HaveField("Type", Not(Equal(timeline.Stall))), HaveField("Count", BeZero()),
				HaveField("From.Time", between(s.freezing, s.from)), HaveField("To.Time", between(s.to, s.answered)),
			)), "the stall from %s to %s", s.from, s.to)
			found = append(found, during[0])
		}
	}).WithPolling(2 * time.Second).Should(Succeed())
	for i, s := range stalls {
		GinkgoWriter.Printf("The timeline is off by %s at the start of the %s stall, and by %s at its end. The API server took %s to recover.\n",
			found[i].From.Sub(s.from).Round(time.Millisecond), s.to.Sub(s.from).Round(time.Second), found[i].To.Sub(s.to).Round(time.Millisecond),
			s.answered.Sub(s.to).Round(time.Millisecond))
	}
	Expect(history.Run(ctx).Stdout).To(ContainSubstring("API server"))
}
