package controller

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/observe"
)

// session is what LeaseGuard holds in memory for one guard. All of it can be rebuilt after a restart.
// The work queue gives a guard to one worker at a time, so only trackers and news are shared.
type session struct {
	uid          types.UID
	source       *observe.Watched
	investigator *observe.Investigator
	wake         func()
	end          context.CancelFunc
	trackers     atomic.Pointer[[]*observe.Tracker]

	// news holds a value once something has happened to the target that the pass under way may not have seen.
	news chan struct{}

	// written is the guard as last written, until the cache has caught up with it.
	written *v1alpha1.LeaseGuard
	// unsaved are actions that no status write has recorded yet.
	unsaved []v1alpha1.Action
	// gaveWay means that the last status write was left to the next pass.
	gaveWay bool
	// refusedSince began an unbroken series of passes that met a refusal, and refused means that this pass has.
	refusedSince time.Time
	refused      bool
	// complaints are the failures of this pass, and complained those of the last.
	complaints, complained []string
}

func (s *session) beginPass() {
	s.complained, s.complaints = s.complaints, nil
	if !s.refused {
		s.refusedSince = time.Time{}
	}
	s.refused = false
	select {
	case <-s.news:
	default:
	}
}

// refusedFor notes a refusal in this pass, and returns for how long every pass has met one.
func (s *session) refusedFor() time.Duration {
	if s.refused = true; s.refusedSince.IsZero() {
		s.refusedSince = time.Now()
	}
	return time.Since(s.refusedSince)
}

// newest keeps a lagging cache from making a pass repeat the last one's step.
func (s *session) newest(cached *v1alpha1.LeaseGuard) *v1alpha1.LeaseGuard {
	if s.written != nil {
		if order, err := resourceversion.CompareResourceVersion(cached.ResourceVersion, s.written.ResourceVersion); err == nil && order < 0 {
			return s.written.DeepCopy()
		}
	}
	s.written = nil
	return cached
}

// follow publishes the guard's locks.
func (s *session) follow(elections []*snapshot.Election) {
	trackers := make([]*observe.Tracker, len(elections))
	for i, e := range elections {
		trackers[i] = s.source.Tracker(e.Key)
	}
	s.trackers.Store(&trackers)
}

// isNews is true once for a failure, however often it is retried.
func (s *session) isNews(err error) bool {
	s.complaints = append(s.complaints, err.Error())
	return !slices.Contains(s.complained, err.Error())
}

// Priorities of a pass. News of a target may be a proof of death, and comes before bookkeeping.
const (
	routine = iota
	urgent
)

type sessions struct {
	life     context.Context //nolint:containedctx // Watches outlive the pass that starts them.
	live     observe.Live
	evidence *observe.EvidenceReader
	// enqueue asks for a pass over a guard.
	enqueue func(key types.NamespacedName, priority int)

	mu  sync.RWMutex
	all map[types.NamespacedName]*session
}

func (ss *sessions) get(key types.NamespacedName) *session {
	ss.mu.RLock()
	defer ss.mu.RUnlock()
	return ss.all[key]
}

func (ss *sessions) open(guard *v1alpha1.LeaseGuard) *session {
	key := client.ObjectKeyFromObject(guard)
	if existing := ss.get(key); existing != nil && existing.uid == guard.UID {
		return existing
	}
	ss.close(key)
	// A read that fails is reported in the status, not logged by the client.
	life, end := context.WithCancel(logr.NewContext(ss.life, logr.Discard()))
	wake := func() { ss.enqueue(key, routine) }
	news := make(chan struct{}, 1)
	tell := func() {
		select {
		case news <- struct{}{}:
		default:
		}
		ss.enqueue(key, urgent)
	}
	opened := &session{
		uid: guard.UID, wake: wake, end: end, news: news,
		source:       observe.NewWatched(life, ss.live, ss.evidence.Logs, tell),
		investigator: observe.NewInvestigator(life, ss.evidence, wake),
	}
	opened.trackers.Store(new([]*observe.Tracker))
	ss.mu.Lock()
	defer ss.mu.Unlock()
	ss.all[key] = opened
	return opened
}

func (ss *sessions) close(key types.NamespacedName) {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	if existing := ss.all[key]; existing != nil {
		existing.end()
		delete(ss.all, key)
	}
}
