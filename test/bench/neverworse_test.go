//go:build bench

package bench

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/test/cluster"
	"leaseguard.io/leaseguard/test/fleet"
)

// TestNeverWorse times ordinary events on real nodes, for each way of guarding a controller, beside unguarded twins.
func TestNeverWorse(t *testing.T) {
	b := newNeverWorseBench(t)
	// The first three end in long waits, so the next ones start meanwhile. LeaseGuard is disturbed only once they no longer need it.
	b.run("Restart", b.restart)
	b.run("NodeLost", b.nodeLost)
	b.run("Deposed", b.deposed)
	b.run("OutOfService", b.outOfService)
	b.run("Reboot", b.reboot)
	b.run("GuardDeleted", b.guardDeleted)
	b.guardedWaits.Wait()

	b.run("Uninstall", b.uninstall)
	reused := sync.OnceValue(func() lineup { return b.start(b.newLineup(), b.worker) })
	b.run("Crash", func() { b.crash(reused()) })
	b.run("Rollout", func() { b.rollout(reused()) })
	b.run("Drain", b.drain)
	b.run("LostWithLeaseGuard", b.lostWithLeaseGuard)
	b.otherWaits.Wait()

	b.run("Stall", b.stall)
	t.Log("Seconds without a leader, for a UUID / a bare pod name as the identity:\n" + b.table.String())
}

func kubernetesOnly(spec *v1alpha1.LeaseGuardSpec) {
	spec.SideEffects = v1alpha1.SideEffectsKubernetesOnly
}

func evictStuckPods(spec *v1alpha1.LeaseGuardSpec) { spec.EvictStuckPods = true }

func (b *neverWorseBench) crash(l lineup) {
	b.underEachDisturbance("Crash", func(event string, playing []fleet.Variant, disturb func()) {
		l := l.only(playing...)
		b.ok(l.AwaitSteady(b.ctx, 2))
		leaders := b.leaders(l)
		disturb()
		began := time.Now()
		for _, leader := range leaders {
			b.ok(b.cluster.KillContainer(b.ctx, &leader.Status.ContainerStatuses[0]))
		}
		b.measure(l, event, thirdOfTwin, began, began)
	})
}

func (b *neverWorseBench) rollout(l lineup) {
	b.underEachDisturbance("Rollout", func(event string, playing []fleet.Variant, disturb func()) {
		l := l.only(playing...)
		b.ok(l.AwaitSteady(b.ctx, 2))
		disturb()
		began := b.replacePods(l, l.Roll)
		b.measure(l, event, thirdOfTwin, began, began)
	})
	b.remove(l)
}

func (b *neverWorseBench) drain() {
	b.underEachDisturbance("Drain", func(event string, playing []fleet.Variant, disturb func()) {
		l := b.start(b.newLineup().only(playing...), b.worker)
		if strings.HasSuffix(event, drained) {
			b.ok(b.operator.ActFrom(b.ctx, b.worker.Name))
		} else {
			disturb()
		}
		began := time.Now()
		b.ok(b.worker.Drain(b.ctx))
		b.measure(l, event, thirdOfTwin, began, began)
		b.ok(b.worker.Uncordon(b.ctx))
		b.remove(l)
	})
}

// guardDeleted is the first step of an uninstall. It rolls a stretched target, so the twin is rolled too. An unstretched one is not touched.
func (b *neverWorseBench) guardDeleted() {
	l := b.start(b.newLineup().only(fleet.Twin, fleet.Stretched, fleet.Bridged), b.worker)
	began := b.replacePods(l, func(ctx context.Context) error {
		b.ok(b.client.DeleteAllOf(ctx, &v1alpha1.LeaseGuard{}, client.InNamespace(l.Namespace)))
		return l.only(fleet.Twin).Roll(ctx)
	})
	b.measure(l, "Guard deleted", thirdOfTwin, began, began)
	b.remove(l)
}

// uninstall takes the steps in the wrong order: the operator goes first. It returns for the other rows once these guards are gone.
func (b *neverWorseBench) uninstall() {
	l := b.start(b.newLineup(), b.worker)
	b.ok(b.operator.Stop(b.ctx))
	for _, e := range l.only(guarded...).entrants {
		b.ok(b.client.Patch(b.ctx, e.Guard, client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`))))
		b.ok(b.client.Delete(b.ctx, e.Guard))
	}
	began := b.replacePods(l, l.Roll)
	b.ok(b.operator.Start(b.ctx))
	b.measureMeanwhile(l, "Rollout, after the operator was removed before its guards", thirdOfTwin, began)
}

// nodeLost leaves its node off.
func (b *neverWorseBench) nodeLost() {
	fenced, external := b.newLineup(kubernetesOnly), b.newLineup()
	loneFenced, loneExternal := b.newLineup(kubernetesOnly, evictStuckPods), b.newLineup(evictStuckPods)
	for _, l := range []lineup{loneFenced, loneExternal} {
		b.ok(l.Start(b.ctx, b.spare.Name))
		b.ok(l.PlaceOn(b.ctx, cluster.FirstNode))
	}
	b.start(fenced, b.spare)
	b.start(external, b.spare)
	b.guardedWaits.Wait() // Leaders that are silent on another node could hold back fencing.

	began := time.Now()
	b.ok(b.spare.PowerOff(b.ctx))
	b.guardedWaits.Go(func() {
		for _, l := range []lineup{external, loneExternal} {
			b.awaitSuccessors(l.only(guarded...), began)
		}
	})
	b.measureMeanwhile(external, "Node lost, External", leaseOnce, began)
	b.measureMeanwhile(loneFenced, "Node lost, one replica, evictStuckPods, KubernetesOnly", fifthOfTwin, began)
	b.measureMeanwhile(loneExternal, "Node lost, one replica, evictStuckPods, External", fifthOfTwin, began)
	// Leaders that fell silent on another node before these are fenced would hold that back.
	b.measure(fenced, "Node lost, KubernetesOnly", twinPlusTen, began, began)
	b.awaitSuccessors(loneFenced.only(guarded...), began)
	b.remove(fenced)
}

func (b *neverWorseBench) lostWithLeaseGuard() {
	l := b.newLineup(kubernetesOnly)
	b.ok(l.Start(b.ctx, b.worker.Name))
	b.ok(b.operator.ActFrom(b.ctx, b.worker.Name))
	// The pause keeps LeaseGuard from replacing the standbys that the webhook misses.
	b.kubectl("annotate", "leaseguards", "--all", "--namespace", l.Namespace, v1alpha1.PausedAnnotation+"=true")
	b.pointWebhookAt("missing")
	b.ok(l.AddStandbys(b.ctx, cluster.FirstNode))
	b.pointWebhookAt("leaseguard-webhook")

	began := time.Now()
	b.ok(b.worker.PowerOff(b.ctx))
	b.kubectl("annotate", "leaseguards", "--all", "--namespace", l.Namespace, v1alpha1.PausedAnnotation+"-")
	b.measure(l, "Node lost with the acting replica, KubernetesOnly, standby missed by the webhook", twinPlusTen, began, began)
	b.deletePodsOn(b.worker, cluster.OperatorNamespace, l.Namespace)
	b.remove(l)
	b.ok(b.worker.PowerOn(b.ctx))
}

func (b *neverWorseBench) outOfService() {
	l := b.start(b.newLineup(), b.worker)
	began := time.Now()
	b.ok(b.worker.PowerOff(b.ctx))
	b.ok(b.worker.AwaitNotReady(b.ctx))
	tainted := time.Now()
	b.ok(b.worker.MarkOutOfService(b.ctx))
	b.measure(l, "Node out of service, from the taint", tenSeconds, began, tainted)
	b.remove(l)
	b.ok(b.worker.MarkInService(b.ctx))
	b.ok(b.worker.PowerOn(b.ctx))
}

func (b *neverWorseBench) reboot() {
	l := b.start(b.newLineup(), b.worker)
	b.ok(l.PlaceOn(b.ctx, cluster.FirstNode, b.worker.Name))
	began := time.Now()
	b.ok(b.worker.Reboot(b.ctx))
	b.measure(l, "Node rebooted, from its return", tenSeconds, began, time.Now())
	b.remove(l)
}

// restart takes down the API server, and a node that has every replica of the targets and of LeaseGuard.
func (b *neverWorseBench) restart() {
	// settled is the age of a term at the restart. LeaseGuard notes a leader's boot only after 20 s.
	const settled = 25 * time.Second
	l, node := b.newLineup(), b.restarted
	b.ok(b.operator.PlaceOn(b.ctx, node.Name))
	b.ok(b.operator.Roll(b.ctx))
	b.acting()
	b.ok(l.Start(b.ctx, node.Name))
	b.ok(l.AddStandbys(b.ctx, node.Name))
	restart := func(whileOff func()) (began, powered time.Time) {
		b.acting()
		b.ok(l.AwaitSteady(b.ctx, 2))
		for _, e := range l.only(guarded...).entrants {
			b.Eventually(func() time.Duration { return time.Since(b.witness.Latest(e.Lock.String()).From) }).Should(BeNumerically(">", settled))
		}
		began = time.Now()
		b.ok(node.PowerOff(b.ctx))
		whileOff()
		b.ok(b.cluster.RestartAPIServer(b.ctx))
		powered = time.Now()
		b.ok(node.PowerOn(b.ctx))
		return began, powered
	}
	began, powered := restart(func() {})
	b.measure(l, "Cluster restart, pods kept, from power-on", noMoreThanTwin, began, powered)

	began, powered = restart(func() {
		b.deletePodsOn(node, cluster.OperatorNamespace, l.Namespace)
		b.Eventually(b.podsIn).WithArguments(l.Namespace).Should(HaveLen(2 * len(l.Members)))
	})
	b.awaitSuccessors(l.only(fleet.Twin), began)
	b.ok(b.operator.PlaceOn(b.ctx, cluster.FirstNode))
	b.guardedWaits.Go(func() {
		b.measure(l, "Cluster restart, new pods and the webhook down, from power-on", noMoreThanTwin, began, powered)
		b.remove(l)
	})
}

func (b *neverWorseBench) stall() {
	// aftermath is longer than LeaseGuard takes to fence a silent leader once its own calls succeed.
	const length, aftermath = 100 * time.Second, 20 * time.Second
	l := b.start(b.newLineup(kubernetesOnly), b.worker)
	began := time.Now()
	b.ok(b.cluster.StallAPIServer(b.ctx, length))
	time.Sleep(aftermath)
	b.awaitSuccessors(l, time.Time{})
	requests, err := b.cluster.OperatorRequests(b.ctx, began)
	b.ok(err)
	b.t.Log(b.table.add("Control plane stalled for 100 s, KubernetesOnly", goal{"nobody fenced", func(c cell, _ time.Duration) bool {
		for _, r := range requests {
			if r.Verb == "delete" && r.Namespace == l.Namespace && strings.HasPrefix(r.Name, c.Name+"-") {
				return false
			}
		}
		return true
	}}, b.cells(l, began)))
	b.remove(l)
}

// deposed freezes each leader until its successor leads, and times how long it then acts.
func (b *neverWorseBench) deposed() {
	l := b.start(b.newLineup(), nil)
	leaders := b.leaders(l)
	cells := make([]cell, len(leaders))
	for i, leader := range leaders {
		b.ok(b.cluster.SignalPod(b.ctx, leader, syscall.SIGSTOP))
		cells[i].entrant = l.entrants[i]
	}
	frozen := time.Now()
	b.guardedWaits.Go(func() {
		each(len(cells), func(i int) { cells[i].time = b.wakeOnceDeposed(l.entrants[i], leaders[i], frozen) })
		b.t.Log(b.table.add("A deposed leader wakes: seconds that it acts", noMoreThanTwin, cells))
		b.remove(l)
	})
}

func (b *neverWorseBench) wakeOnceDeposed(e entrant, leader *corev1.Pod, frozen time.Time) time.Duration {
	index := len(b.terms(e)) - 1
	g := NewWithT(b.t)
	g.Eventually(func() time.Time { return b.witness.Latest(e.Lock.String()).From }, longestWait).Should(BeTemporally(">", frozen), e.Name)
	woken := time.Now()
	// The signal fails if the process has been killed meanwhile, and then its term is over too.
	err := b.cluster.SignalContainer(b.ctx, &leader.Status.ContainerStatuses[0], syscall.SIGCONT)
	g.Eventually(func() bool { return b.terms(e)[index].Over }, longestWait).Should(BeTrue(), fmt.Sprint(e.Name, err))
	return max(b.terms(e)[index].To.Sub(woken), 0)
}
