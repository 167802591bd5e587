package simulation

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/internal/lock"
)

// world is one simulated cluster. Its goroutines hold the mutex except while they wait.
type world struct {
	sync.Mutex
	ctx      context.Context
	random   *rand.Rand
	began    time.Time
	fleet    fleet
	weakness weakness

	server   apiServer
	troubles []trouble
	// pods are those that exist on their nodes, whatever the API server has heard.
	pods     []*pod
	made     int
	operator *operator
	outcome
}

// weakness spoils a safety rule from outside the code under test.
type weakness struct {
	// shortfall makes standbys wait that much less than a bridge is told, which loosens its bound by as much.
	shortfall time.Duration
	// prove replaces lock.ProveExit.
	prove func(lock.Tenure) (string, bool)
}

func simulate(t *testing.T, s schedule, weak weakness) (result outcome) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		w := &world{ctx: ctx, random: rand.New(rand.NewPCG(s.Seed, 1)), began: time.Now(), fleet: s.Fleet, weakness: weak}
		w.Lock()
		w.startOperator()
		for slot := range s.Fleet.Replicas {
			w.createPod(slot)
		}
		for _, f := range s.Faults {
			w.after(f.At, func() { w.inflict(f) })
		}
		w.sleep(s.Length)
		result = w.outcome
		result.terms, result.leading = slices.Clone(w.terms), len(w.leaders())
		cancel()
		w.Unlock()
		// Lets every call that is under way time out.
		time.Sleep(time.Hour)
	})
	return result
}

// spawn runs the function in its own goroutine, holding the mutex.
func (w *world) spawn(run func()) {
	go func() {
		w.Lock()
		defer w.Unlock()
		run()
	}()
}

// unlocked runs something that waits.
func (w *world) unlocked(wait func()) {
	w.Unlock()
	defer w.Lock()
	wait()
}

// sleep reports whether the simulation still goes on afterwards.
func (w *world) sleep(d time.Duration) bool {
	w.unlocked(func() { time.Sleep(d) })
	return w.ctx.Err() == nil
}

func (w *world) after(d time.Duration, run func()) {
	w.spawn(func() {
		if w.sleep(d) {
			run()
		}
	})
}

func (w *world) elapsed() time.Duration { return time.Since(w.began) }

func (w *world) tracef(format string, args ...any) {
	w.trace = append(w.trace, fmt.Sprintf("%8.3f ", w.elapsed().Seconds())+fmt.Sprintf(format, args...))
}

func (w *world) inflict(f fault) {
	victim := w.pick(f.Victim)
	w.tracef("fault: %s of %s (%s) for %s", f.Kind, f.Victim, victim, f.Length)
	switch {
	case f.Kind == rollOut || f.Kind == toggleBridge:
		w.fleet.Bridged = w.fleet.Bridged != (f.Kind == toggleBridge)
		w.rollOut()
	case f.Kind == annotate:
		w.server.annotate(w.elapsed().String())
	case f.Kind == killOperator:
		w.killOperator(f.Length)
	case f.Victim == everyone || f.Victim == theOperator:
		w.troubles = append(w.troubles, trouble{kind: f.Kind, everywhere: f.Victim == everyone, until: time.Now().Add(f.Length)})
	case victim != nil:
		victim.suffer(f)
	}
}

func (w *world) pick(v victim) *pod {
	if v != theLeader && v != aStandby {
		return nil
	}
	fitting := slices.DeleteFunc(slices.Clone(w.pods), func(p *pod) bool { return p.leads() != (v == theLeader) })
	if len(fitting) == 0 {
		fitting = w.pods
	}
	if len(fitting) == 0 {
		return nil
	}
	return oneOf(w.random, fitting...)
}

// rollOut replaces one pod after another, so that the two revisions run side by side.
func (w *world) rollOut() {
	var at time.Duration
	for _, old := range w.pods {
		w.after(at, func() {
			if w.fleet.Naming == randomNames && !old.replaced {
				old.replace()
				w.sleep(upTo(w.random, 5*time.Second))
			}
			old.terminate()
		})
		at += upTo(w.random, 40*time.Second)
	}
}

// stamp is a time as a kubelet reports it.
func (w *world) stamp(node int) metav1.Time {
	return metav1.NewTime(time.Now().Add(w.fleet.Skews[node]).Truncate(time.Second))
}

func (w *world) listPods() []*corev1.Pod { return slices.Clone(w.server.pods) }
