package controller

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/act"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/observe"
)

// namesIndex finds guards by what observe.Names lists.
const namesIndex = "names"

// guardState is what LeaseGuard holds in memory for one guard. All of it can be rebuilt after a restart.
// The work queue gives a guard to one worker at a time, so only the atomic fields are shared.
type guardState struct {
	uid         types.UID
	observer    *observe.Observer
	status      statusWriter
	permissions permissions
	failures    []act.Failure
	// announced is nil until this replica leads.
	announced *announced
	// cause waits for the revision of a rollout that LeaseGuard has started.
	cause *act.ChangeCause
	// provenSince is since when a standby has had a repair to make.
	provenSince time.Time
	// lastError ended the last pass, and has been logged.
	lastError string
	wake      func()
	stop      context.CancelFunc
	locks     atomic.Pointer[[]trackedLock]
	// savedIn is the term in which the last pass brought the status up to date, or nil if it did not.
	savedIn atomic.Pointer[context.Context]
}

type trackedLock struct {
	*observe.Tracker
	renewDeadline time.Duration
}

// publish shows the guard's locks to the metrics and to other guards.
func (g *guardState) publish(s *snapshot.Snapshot) {
	locks := make([]trackedLock, len(s.Elections))
	for i, e := range s.Elections {
		locks[i] = trackedLock{g.observer.Tracker(e.Key), s.RenewDeadline(e)}
	}
	g.locks.Store(&locks)
}

// fleet is every guard, as cached and as held in memory. It implements observe.Fleet.
type fleet struct {
	life   context.Context //nolint:containedctx // Watches outlive the pass that starts them.
	cache  client.Reader
	health func() snapshot.APIHealth
	states sync.Map

	mu           sync.Mutex
	neighbours   []snapshot.Neighbour
	neighboursAt time.Time
}

func (f *fleet) state(key types.NamespacedName) *guardState {
	stored, _ := f.states.Load(key)
	state, _ := stored.(*guardState)
	return state
}

// open returns the guard's state, which start makes if there is none yet.
func (f *fleet) open(guard *v1alpha1.LeaseGuard, start func(life context.Context) *guardState) *guardState {
	key := client.ObjectKeyFromObject(guard)
	if state := f.state(key); state != nil && state.uid == guard.UID {
		return state
	}
	f.close(key)
	// A read that fails is reported in the status, not logged by the client.
	life, stop := context.WithCancel(logr.NewContext(f.life, logr.Discard()))
	state := start(life)
	state.uid, state.stop = guard.UID, stop
	state.locks.Store(new([]trackedLock))
	f.states.Store(key, state)
	return state
}

func (f *fleet) close(key types.NamespacedName) {
	if state := f.state(key); state != nil {
		state.stop()
		f.states.Delete(key)
	}
}

// guards returns the cache's own guards: do not change them. The list fails only while the operator stops.
func (f *fleet) guards(options ...client.ListOption) []*v1alpha1.LeaseGuard {
	list := &v1alpha1.LeaseGuardList{}
	_ = f.cache.List(f.life, list, append(options, client.UnsafeDisableDeepCopy)...)
	guards := make([]*v1alpha1.LeaseGuard, len(list.Items))
	for i := range guards {
		guards[i] = &list.Items[i]
	}
	return guards
}

// tracked returns every guard with its locks as last seen.
func (f *fleet) tracked() (all []snapshot.TrackedGuard) {
	for _, guard := range f.guards() {
		tracked := snapshot.TrackedGuard{LeaseGuard: guard}
		if state := f.state(client.ObjectKeyFromObject(guard)); state != nil {
			term := state.savedIn.Load()
			tracked.Current = term != nil && (*term).Err() == nil
			for _, l := range *state.locks.Load() {
				current, history := l.Current()
				tracked.Locks = append(tracked.Locks, snapshot.TrackedLock{Lock: current, History: history, RenewDeadline: l.renewDeadline})
			}
		}
		all = append(all, tracked)
	}
	return all
}

func (f *fleet) APIHealth() snapshot.APIHealth { return f.health() }

func (f *fleet) Naming(name string) []*v1alpha1.LeaseGuard {
	return f.guards(client.MatchingFields{namesIndex: name})
}

// Neighbours is shared by all the passes of half a second, or a mass failure would take quadratic time.
func (f *fleet) Neighbours() []snapshot.Neighbour {
	f.mu.Lock()
	defer f.mu.Unlock()
	if time.Since(f.neighboursAt) > 500*time.Millisecond {
		f.neighbours, f.neighboursAt = nil, time.Now()
		for _, guard := range f.tracked() {
			for _, l := range guard.Locks {
				f.neighbours = append(f.neighbours, guard.AsNeighbour(l, f.neighboursAt))
			}
		}
	}
	return f.neighbours
}
