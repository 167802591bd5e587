//go:build bench

package bench

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"leaseguard.io/leaseguard/api/v1alpha1"
)

// steadyTime is long enough for the Go runtime of each process to collect garbage at least once on its own.
const steadyTime = 130 * time.Second

// TestScaleMemory measures 100 guards on the large cluster, beside kube-state-metrics: written by hand, and then made by a policy.
func TestScaleMemory(t *testing.T) {
	const count = 100
	c := newScaleCluster(t)
	binary := c.build(".")
	c.addCrowd()
	var renewals atomic.Int64
	c.addTargets(count, false, 2*time.Second, &renewals)
	peer := c.startKubeStateMetrics()
	c.Eventually(func() float64 { return total(peer.scrape(), "kube_pod_info") }).WithPolling(3 * time.Second).Should(BeNumerically(">=", crowdPods))

	operator := c.startOperatorWithWebhook(binary)
	c.awaitLed(count)
	c.logSteadyState("100 guards written by hand", operator, peer, &renewals)
	operator.stop()

	c.deleteGuards()
	c.Expect(c.client.Create(t.Context(), &v1alpha1.LeaseGuardPolicy{
		Name: "default", Spec: v1alpha1.LeaseGuardPolicySpec{Template: v1alpha1.GuardTemplate{Mode: v1alpha1.ModeEnforce}},
	})).To(Succeed())
	started, operator := time.Now(), operator.startAgain()
	c.awaitLed(count)
	t.Logf("a policy's 100 guards have a status %s after a cold start", time.Since(started).Round(10*time.Millisecond))
	c.logSteadyState("100 guards from a policy", operator, peer, &renewals)

	// A policy follows every workload. The peer is not asked to.
	c.addBystanders()
	c.logSteadyState("the same among 2,000 more Deployments", operator, peer, &renewals)
}

func (c *scaleCluster) logSteadyState(name string, operator, peer *scaleProcess, renewals *atomic.Int64) {
	settled := renewals.Load() + 300
	c.Eventually(renewals.Load).Should(BeNumerically(">", settled))

	before, usedBefore, renewedBefore, started := operator.scrape(), operator.usage(), renewals.Load(), time.Now()
	for scrapes := time.Tick(30 * time.Second); time.Since(started) < steadyTime; <-scrapes {
		operator.scrape()
		peer.scrape()
	}
	after, ours, theirs, took := operator.scrape(), operator.usage(), peer.usage(), time.Since(started)
	c.t.Logf("LeaseGuard, %s: %s", name, ours)
	c.t.Logf("kube-state-metrics: %s", theirs)
	c.t.Logf("ratio: %.2f steady, %.2f peak", ours.resident/theirs.resident, ours.peak/theirs.peak)
	const requests, passes = "rest_client_requests_total", "controller_runtime_reconcile_total"
	c.t.Logf("steady state for %s, %d renewals: %.1f%% of a core, %.0f reconciles, %.0f reads, %.0f writes (its own Lease is renewed every 2 s)",
		took.Round(time.Second), renewals.Load()-renewedBefore, 100*float64(ours.cpu-usedBefore.cpu)/float64(took),
		total(after, passes)-total(before, passes), total(after, requests, "GET")-total(before, requests, "GET"),
		total(after, requests, "PUT", "POST", "PATCH", "DELETE")-total(before, requests, "PUT", "POST", "PATCH", "DELETE"))
}

// TestScaleGuards times a cold start. The last case asks for more renewals than a small machine can serve.
func TestScaleGuards(t *testing.T) {
	for _, size := range []struct {
		count  int
		period time.Duration
	}{{100, 10 * time.Second}, {1000, 10 * time.Second}, {1000, time.Second}} {
		count := size.count
		t.Run(fmt.Sprint(count, " every ", size.period), func(t *testing.T) {
			c := newScaleCluster(t)
			binary := c.build(".")
			var renewals atomic.Int64
			c.addTargets(count, false, size.period, &renewals)
			started, operator := time.Now(), c.startOperator(binary)
			c.awaitLed(count)
			took, renewed, since := time.Since(started), renewals.Load(), time.Now()
			c.Eventually(renewals.Load).Should(BeNumerically(">", renewed+2*int64(count)))
			t.Logf("%d guards have a status %s after a cold start; %s, %s of CPU, at %.0f renewals/s", count, took.Round(10*time.Millisecond),
				operator.usage(), operator.usage().cpu, float64(renewals.Load()-renewed)/time.Since(since).Seconds())
		})
	}
}
