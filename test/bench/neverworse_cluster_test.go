//go:build bench

package bench

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/test/cluster"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/fleet"
	"leaseguard.io/leaseguard/test/witness"
)

const (
	// longestWait outlasts the 300 s for which a pod tolerates a lost node, and a stretched lease after that.
	longestWait          = 9 * time.Minute
	webhookConfiguration = "mutatingwebhookconfiguration/leaseguard"
	disturbed            = ", acting replica "
	drained              = "drained"
)

// neverWorseBench is a cluster with LeaseGuard and the standbys on its first node.
type neverWorseBench struct {
	Gomega
	t        *testing.T
	ctx      context.Context
	cluster  *cluster.Cluster
	client   client.Client
	witness  *witness.Witness
	operator fleet.Operator
	// worker has the leaders. spare is lost for good, and restarted stands for a whole cluster.
	worker, spare, restarted *cluster.Worker
	table                    table
	// The rows that go on while others run. Those in otherWaits no longer need LeaseGuard.
	guardedWaits, otherWaits sync.WaitGroup
}

func newNeverWorseBench(t *testing.T) *neverWorseBench {
	var err error
	b := &neverWorseBench{Gomega: NewWithT(t), t: t, ctx: t.Context()}
	b.table.twins = map[string]map[bool]time.Duration{}
	b.SetDefaultEventuallyTimeout(longestWait)
	b.SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	b.cluster, err = cluster.Start(b.ctx, t.Output())
	b.ok(err)
	t.Cleanup(func() { b.ok(b.cluster.Stop()) })
	b.client, err = b.cluster.Client()
	b.ok(err)
	b.operator = fleet.Operator{Client: b.client}
	b.ok(fixture.Install(b.ctx, b.cluster))
	b.ok(b.operator.Confine(b.ctx))
	b.ok(fixture.LoadCandidate(b.ctx, b.cluster))
	workers, err := b.cluster.AddWorkers(b.ctx, 3)
	b.ok(err)
	b.worker, b.spare, b.restarted = workers[0], workers[1], workers[2]
	b.witness, err = witness.Start(b.ctx, b.cluster.Dir())
	b.ok(err)
	t.Cleanup(func() { b.ok(b.witness.Close()) })
	return b
}

func (b *neverWorseBench) ok(err error) {
	b.t.Helper()
	b.Expect(err).NotTo(HaveOccurred())
}

// run makes a subtest of an event, so that BENCH can choose it. A failure ends the whole benchmark, which shares the cluster.
func (b *neverWorseBench) run(name string, event func()) {
	b.t.Run(name, func(*testing.T) {
		b.acting()
		event()
	})
}

func (b *neverWorseBench) kubectl(args ...string) {
	_, err := b.cluster.Kubectl(b.ctx, args...)
	b.ok(err)
}

func (b *neverWorseBench) acting() *corev1.Pod {
	pod, err := b.operator.Acting(b.ctx)
	b.ok(err)
	return pod
}

// underEachDisturbance plays an event four times. disturb returns at the worst moment: just as LeaseGuard's acting replica has stopped.
// The twins, which that cannot affect, play only the first time.
func (b *neverWorseBench) underEachDisturbance(event string, play func(event string, playing []fleet.Variant, disturb func())) {
	play(event, variants, func() {})
	event += disturbed
	play(event+drained, guarded, func() {
		acting := b.acting()
		b.Eventually(func() error { return b.client.SubResource("eviction").Create(b.ctx, acting, &policyv1.Eviction{}) }).Should(Succeed())
		b.ok(b.operator.AwaitHandover(b.ctx, acting))
	})
	play(event+"upgraded", guarded, func() {
		acting := b.acting()
		b.ok(b.operator.Roll(b.ctx))
		b.ok(b.operator.AwaitHandover(b.ctx, acting))
	})
	play(event+"killed", guarded, func() { b.ok(b.cluster.KillContainer(b.ctx, &b.acting().Status.ContainerStatuses[0])) })
}

func (b *neverWorseBench) pointWebhookAt(service string) {
	b.kubectl("patch", webhookConfiguration, "--type=json", "--patch",
		fmt.Sprintf(`[{"op": "replace", "path": "/webhooks/0/clientConfig/service/name", "value": %q}]`, service))
}

func (b *neverWorseBench) podsIn(namespace string) ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := b.client.List(b.ctx, &pods, client.InNamespace(namespace))
	return pods.Items, err
}

// deletePodsOn force-deletes the pods of a node that is off.
func (b *neverWorseBench) deletePodsOn(node *cluster.Worker, namespaces ...string) {
	for _, namespace := range namespaces {
		b.ok(b.client.DeleteAllOf(b.ctx, &corev1.Pod{}, client.InNamespace(namespace), client.MatchingFields{"spec.nodeName": node.Name}, client.GracePeriodSeconds(0)))
	}
}

// each runs count calls side by side.
func each(count int, call func(i int)) {
	var calls sync.WaitGroup
	for i := range count {
		calls.Go(func() { call(i) })
	}
	calls.Wait()
}
