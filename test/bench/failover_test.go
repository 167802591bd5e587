//go:build bench

package bench

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/internal/model/workload"
	"leaseguard.io/leaseguard/test/cluster"
	"leaseguard.io/leaseguard/test/fixture"
)

const (
	failoverTrials    = 9
	failoverNamespace = "default"
	// failoverReleases is enough for a 99th percentile.
	failoverReleases = 100
)

// failoverCase is a row of the table. Each trial has a Deployment of its own, since only a first exit is restarted at once.
type failoverCase struct {
	fixture.Election
	rollout        bool
	guarded, twins []*handover
}

type failoverBench struct {
	Gomega
	t       *testing.T
	cluster *cluster.Cluster
	client  client.WithWatch
	random  *rand.Rand
	watcher *handoverWatcher
}

// TestFailover times the way from a leader's end to the next leader on real pods, beside unguarded twins.
func TestFailover(t *testing.T) {
	b := newFailoverBench(t)
	long := fixture.Election{LeaseDuration: 137 * time.Second, RenewDeadline: 107 * time.Second, RetryPeriod: 2 * time.Second}
	short := fixture.Election{LeaseDuration: 15 * time.Second, RenewDeadline: 10 * time.Second, RetryPeriod: 2 * time.Second}
	cases := []*failoverCase{{Election: long}, {Election: long, rollout: true}, {Election: short}, {Election: short, rollout: true}}
	for i, c := range cases {
		for trial := range failoverTrials {
			c.twins = append(c.twins, b.deploy(c.Election, fmt.Sprintf("twin-%d-%d", i, trial), false))
			c.guarded = append(c.guarded, b.deploy(c.Election, fmt.Sprintf("guarded-%d-%d", i, trial), true))
		}
	}
	for _, c := range cases {
		for _, h := range slices.Concat(c.twins, c.guarded) {
			b.awaitLeader(h)
		}
	}

	// The twins go first, and wait out their leases while the rest is measured.
	for _, c := range cases {
		for _, h := range c.twins {
			b.endTerm(h, c.rollout)
		}
	}
	var released []*handover
	for _, c := range cases {
		for _, h := range c.guarded {
			b.endTerm(h, c.rollout)
			released = append(released, h)
		}
	}
	for i := 0; len(released) < failoverReleases; i++ {
		again := &handover{Workload: b.await(released[i]).Workload}
		b.endTerm(again, true)
		released = append(released, again)
	}

	measure := func(handovers []*handover, span func(handover) time.Duration) (times []time.Duration) {
		for _, h := range handovers {
			times = append(times, span(b.await(h)))
		}
		return times
	}
	t.Logf("%-6s %-26s %9s %9s %7s   (medians of %d)", "lease", "leader", "guarded", "twin", "sooner", failoverTrials)
	for _, c := range cases {
		ours, theirs := quantile(measure(c.guarded, handover.gap), 0.5), quantile(measure(c.twins, handover.gap), 0.5)
		what := map[bool]string{false: "killed, restarted at once", true: "replaced by a rollout"}[c.rollout]
		t.Logf("%4.0f s %-26s %7.2f s %7.2f s %6.1fx", c.LeaseDuration.Seconds(), what, ours.Seconds(), theirs.Seconds(), float64(theirs)/float64(ours))
	}
	b.Expect(measure(released, func(h handover) time.Duration { return h.released.Sub(h.ended) })).To(HaveEach(BeNumerically(">", 0)), "every guarded Lease is released")
	shares := measure(released, func(h handover) time.Duration { return h.released.Sub(h.reported) })
	t.Logf("from pod status to the released Lease, %d times: median %s, p99 %s, worst %s",
		len(shares), quantile(shares, 0.5), quantile(shares, 0.99), quantile(shares, 1))
}

func newFailoverBench(t *testing.T) *failoverBench {
	var err error
	b := &failoverBench{Gomega: NewWithT(t), t: t, random: seeded(t)}
	b.SetDefaultEventuallyTimeout(3 * time.Minute)
	b.SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	b.cluster, err = cluster.Start(t.Context(), t.Output())
	b.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { b.Expect(b.cluster.Stop()).To(Succeed()) })
	b.Expect(fixture.Install(t.Context(), b.cluster)).To(Succeed())
	b.client, err = b.cluster.Client()
	b.Expect(err).NotTo(HaveOccurred())
	b.watcher, err = watchHandovers(t.Context(), b.cluster.Config)
	b.Expect(err).NotTo(HaveOccurred())
	return b
}

func (b *failoverBench) deploy(election fixture.Election, name string, guarded bool) *handover {
	w := fixture.Elector{Election: election}.Workload(failoverNamespace, name)
	objects := []client.Object{w.Deployment(1)}
	if guarded {
		objects = append(objects, w.Guard())
	}
	b.Expect(w.Create(b.t.Context(), b.client, objects...)).To(Succeed())
	return &handover{Workload: w}
}

func (b *failoverBench) awaitLeader(h *handover) {
	b.Eventually(h.RenewedSince).WithArguments(b.t.Context(), b.client, time.Time{}).Should(Succeed())
}

// endTerm first pauses at random, so that the fault falls anywhere between two of the kubelet's looks at its containers.
func (b *failoverBench) endTerm(h *handover, rollout bool) {
	ctx := b.t.Context()
	time.Sleep(600*time.Millisecond + time.Duration(b.random.Int64N(int64(time.Second))))
	b.awaitLeader(h)
	leader, err := h.Leader(ctx, b.client)
	b.Expect(err).NotTo(HaveOccurred())
	current, err := h.CurrentLock(ctx, b.client)
	b.Expect(err).NotTo(HaveOccurred())
	h.pod, h.run, h.holder = leader.UID, workload.ContainerStatus(leader, fixture.ContainerName).RestartCount, current.Holder()
	if !rollout {
		h.ended = time.Now()
	}
	b.watcher.follow(h)
	if rollout {
		restart := fmt.Appendf(nil, `{"spec": {"template": {"metadata": {"annotations": {"leaseguard.test/replaces": %q}}}}}`, leader.Name)
		b.Expect(b.client.Patch(ctx, h.Deployment(1), client.RawPatch(types.MergePatchType, restart))).To(Succeed())
	} else {
		b.Expect(b.cluster.SignalPod(ctx, leader, syscall.SIGKILL)).To(Succeed())
	}
}

func (b *failoverBench) await(h *handover) handover {
	b.Eventually(func() bool { return b.watcher.read(h).succeeded.IsZero() }).Should(BeFalse(), "%s has no next leader", h.Name)
	return b.watcher.read(h)
}
