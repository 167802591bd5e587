//go:build bench

package bench

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// TestScaleRepair times the way from a kubelet's report to the repaired lock, as a watcher sees it.
func TestScaleRepair(t *testing.T) {
	const trials, casualties = 100, 200
	c := newScaleCluster(t)
	binary := c.build(".")
	add := func(count int, forLife bool) []*scaleTarget {
		return c.addTargets(count, forLife, 10*time.Second, new(atomic.Int64))
	}
	quietLocks, quietLeases, busyLocks, busyLeases, others := add(trials, true), add(trials, false), add(trials, true), add(trials, false), add(casualties, false)
	c.startOperator(binary)
	c.awaitLed(4*trials + casualties)
	repairs := c.watchRepairs(slices.Concat(quietLocks, quietLeases, busyLocks, busyLeases, others))

	report := func(what string, times []time.Duration) {
		t.Logf("%-66s median %s, p99 %s, worst %s", what, quantile(times, 0.5), quantile(times, 0.99), quantile(times, 1))
	}
	oneByOne := func(targets []*scaleTarget) (times []time.Duration) {
		for _, target := range targets {
			c.Expect(c.die(t.Context(), target)).To(Succeed())
			times = append(times, repairs.await(target))
		}
		return times
	}
	report("lock deleted:", oneByOne(quietLocks))
	report("Lease released:", oneByOne(quietLeases))

	var mixed []*scaleTarget
	for i := range trials {
		mixed = append(mixed, busyLocks[i], busyLeases[i])
	}
	var failing sync.WaitGroup
	failing.Go(func() { c.each(casualties, func(ctx context.Context, i int) error { return c.die(ctx, others[i]) }) })
	report(fmt.Sprintf("either, from the moment that %d others fail and their logs hang:", casualties), oneByOne(mixed))
	failing.Wait()
	var times []time.Duration
	for _, target := range others {
		times = append(times, repairs.await(target))
	}
	report(fmt.Sprintf("those %d themselves:", casualties), times)
}

// repairWatch has, for each lock, the time at which it was seen deleted or released.
type repairWatch struct {
	c    *scaleCluster
	seen map[client.ObjectKey]chan time.Time
}

func (c *scaleCluster) watchRepairs(targets []*scaleTarget) repairWatch {
	w := repairWatch{c, map[client.ObjectKey]chan time.Time{}}
	for _, target := range targets {
		w.seen[target.Lock] = make(chan time.Time, 1)
	}
	for _, list := range []client.ObjectList{&coordinationv1.LeaseList{}, &corev1.ConfigMapList{}} {
		c.Expect(c.client.List(c.t.Context(), list)).To(Succeed())
		events, err := c.client.Watch(c.t.Context(), list, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: list.GetResourceVersion()}})
		c.Expect(err).NotTo(HaveOccurred())
		c.t.Cleanup(events.Stop)
		go func() {
			for event := range events.ResultChan() {
				if lease, expires := event.Object.(*coordinationv1.Lease); expires && *lease.Spec.HolderIdentity == "" || event.Type == watch.Deleted {
					select {
					case w.seen[client.ObjectKeyFromObject(event.Object.(client.Object))] <- time.Now():
					default:
					}
				}
			}
		}()
	}
	return w
}

// await returns how long after its leader's death a lock was repaired.
func (w repairWatch) await(target *scaleTarget) time.Duration {
	select {
	case at := <-w.seen[target.Lock]:
		return at.Sub(target.died)
	case <-time.After(time.Minute):
		w.c.t.Fatalf("%s was not repaired", target.Lock)
		return 0
	}
}
