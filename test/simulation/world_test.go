package simulation

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
)

func TestMain(m *testing.M) {
	// The default handlers pace errors by a time that they took from the real clock.
	utilruntime.ErrorHandlers = nil
	klog.SetLogger(logr.Discard())
	ctrllog.SetLogger(logr.Discard())
	os.Exit(m.Run())
}

// world is one simulated cluster. Its goroutines hold the mutex except while they wait.
type world struct {
	sync.Mutex
	ctx    context.Context
	random *rand.Rand
	began  time.Time
	fleet  fleet

	server    *apiServer
	instances []*instance
	troubles  []trouble
	nodes     []*node
	// heartbeats are when the control plane last heard from each node.
	heartbeats map[string]time.Time
	replicas   []*replica
	scaledDown bool
	processes  []*process
	// lastVictim is the pod that the latest fault struck.
	lastVictim *pod
	operators  []*operatorPod
	// acting is the replica that has the operator's own Lease. It may be down.
	acting *operatorPod
	leaseWrites
	outcome
}

func simulate(t *testing.T, s schedule) (result outcome) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		w := &world{
			ctx: ctx, random: rand.New(rand.NewPCG(s.Seed, 1)), began: time.Now(), fleet: s.Fleet, server: newAPIServer(),
			heartbeats: map[string]time.Time{}, tally: tally{}, otherOverlaps: map[cause]int{},
		}
		w.Lock()
		for range instanceCount {
			w.addInstance()
		}
		for _, skew := range s.Fleet.Skews {
			w.addNode(skew)
		}
		w.install()
		w.startControlPlane()
		w.installOperator()
		for _, f := range s.Faults {
			w.after(f.At, func() { w.inflict(f) })
		}
		w.sleep(s.Length)
		result = w.outcome
		result.terms, result.tally, result.leading = slices.Clone(w.terms), maps.Clone(w.tally), len(w.leaders())
		cancel()
		w.Unlock()
		// Lets every call that is under way time out.
		time.Sleep(2 * time.Hour)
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

// every repeats a function, with pauses of between half the interval and all of it.
func (w *world) every(interval time.Duration, run func()) {
	w.spawn(func() {
		for w.sleep(interval - upTo(w.random, interval/2)) {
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
	w.tracef("fault: %s of %s%s (%s) for %s", f.Kind, f.Victim, f.Resource, victim, f.Length)
	until := time.Now().Add(f.Length)
	switch f.Kind {
	case rollOut, toggleBridge:
		w.fleet.Bridged = w.fleet.Bridged != (f.Kind == toggleBridge)
		w.rollOut()
	case scaleDown:
		w.scale(true)
		w.after(f.Length, func() { w.scale(false) })
	case annotate:
		if lease := w.server.lease(); lease != nil {
			w.server.leases.update(lease, func(lease *coordinationv1.Lease) {
				metav1.SetMetaDataAnnotation(&lease.ObjectMeta, "note", w.elapsed().String())
			})
		}
	case killOperator:
		for _, o := range w.pickOperators(f.Victim) {
			o.kill(f.Length)
		}
	case refuseStatus:
		w.server.refusesStatusUntil = later(w.server.refusesStatusUntil, until)
	case lagWatches, freezeWatches, breakWatches:
		for _, o := range w.pickOperators(f.Victim) {
			w.disturbWatches(f, o.instance)
		}
	default:
		for _, o := range w.pickOperators(f.Victim) {
			w.troubles = append(w.troubles, trouble{kind: f.Kind, at: site{operator: o}, until: until})
		}
		if f.Victim == everyone {
			w.troubles = append(w.troubles, trouble{kind: f.Kind, everywhere: true, until: until})
		} else if victim != nil {
			w.lastVictim = victim
			victim.suffer(f)
		}
	}
}

// pick returns a pod that fits, or else any pod.
func (w *world) pick(v victim) *pod {
	var all []*pod
	for _, n := range w.nodes {
		all = append(all, n.pods...)
	}
	fits := map[victim]func(*pod) bool{
		theLeader:   (*pod).leads,
		aStandby:    func(p *pod) bool { return p.runs() && !p.leads() },
		theNamesake: func(p *pod) bool { return p.object.Namespace == otherNamespace },
		aReplica:    func(p *pod) bool { return p.object.Namespace == namespace },
		theSamePod:  func(p *pod) bool { return p == w.lastVictim },
	}[v]
	if fits == nil || len(all) == 0 {
		return nil
	}
	if slices.ContainsFunc(all, fits) {
		all = slices.DeleteFunc(all, func(p *pod) bool { return !fits(p) })
	}
	return oneOf(w.random, all...)
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// must is for what fails only if the simulation itself is wrong.
func must[T any](value T, err error) T {
	utilruntime.Must(err)
	return value
}

func mustCreate(c *collection, object client.Object) { utilruntime.Must(c.create(object)) }
