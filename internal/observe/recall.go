package observe

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
)

const (
	// freshWrite is how old a renewal may be when it is tied to a pod. A deleted pod's token works for ten more seconds,
	// so a deleted pod that made the renewal is still among the departed.
	freshWrite = DepartedFor / 3
	pinRetry   = 5 * time.Second
	// acquisitionSlack is how far the estimated time of an acquisition may be off.
	acquisitionSlack = 5 * time.Second
)

// logRetry spreads the tries at a holder's log over five minutes, which outlasts a kubelet's restart.
var logRetry = wait.Backoff{Duration: 5 * time.Second, Factor: 2, Steps: 7}

type holderKey struct {
	lock   lock.Key
	holder string
}

type containerKey struct {
	pod       types.UID
	container string
}

// Recall implements Source.
func (w *Watched) Recall(ctx context.Context, s *snapshot.Snapshot, e *snapshot.Election) lock.Watched {
	id, now := lock.ParseIdentity(e.Record.Holder), time.Now()
	watched := lock.Watched{Pods: map[types.UID]lock.PodHistory{}}
	history := func(uid types.UID) *lock.PodHistory {
		return retain(w.watches, containerKey{uid, e.Container}, func(context.Context) *lock.PodHistory { return &lock.PodHistory{} })
	}
	// The holder's pod is remembered for as long as its sighting names it.
	if seen := lastSeen(w, s, e); seen != nil {
		known := history(seen.PodUID)
		known.HolderSince = cmp.Or(known.HolderSince, now)
		// A watch may lag, and a pod whose labels were changed leaves the selector's list with its token.
		if seen.Fenceable && !seen.Stopped && known.GoneSeen.IsZero() && lock.WithUID(s.Selected, seen.PodUID) == nil {
			if named, err := w.Live.Pod(ctx, s.Workload.Namespace, seen.Pod); err == nil && (named == nil || named.UID != seen.PodUID) {
				known.GoneSeen = time.Now()
			}
		}
		watched.Pods[seen.PodUID] = *known
	}
	matches, own := id.Pods(s.Selected, s.Departed), w.LastSeen(e.UID)
	newTerm := own == nil || own.Holder != e.Record.Holder
	for _, pod := range matches {
		known := history(pod.UID)
		// A lagging watch must not make an exit from before the term look recent.
		if e.History.Renewing && newTerm && id.Unique && id.NamesOnly(pod) {
			if live, _ := w.Live.Pod(ctx, pod.Namespace, pod.Name); live != nil {
				*known = known.Next(live, e.Container, now)
			}
		}
		*known = known.Next(pod, e.Container, now)
		watched.Pods[pod.UID] = *known
	}
	if id.Unique && !slices.ContainsFunc(matches, id.NamesOnly) {
		watched.WriterPod = w.pinWriter(ctx, s, e, id)
		watched.LoggedAcquisition = w.loggedAcquisition(e, lock.WithUID(s.Selected, watched.WriterPod))
	}
	return watched
}

// pinWriter ties a hostname_uuid holder to a pod whose hostname others can have, as in a StatefulSet.
// It asks once, while the holder renews: by the time that it has exited, a namesake may stand in its place.
func (w *Watched) pinWriter(ctx context.Context, s *snapshot.Snapshot, e *snapshot.Election, id lock.Identity) types.UID {
	writer := retain(w.watches, holderKey{e.Key, e.Record.Holder}, func(context.Context) *types.UID { return new(types.UID) })
	if *writer == "" && e.History.Renewing && len(id.Pods(s.Selected)) > 0 {
		if *writer = w.onlyLivePod(ctx, s, id, e.History.Changed); *writer == "" {
			s.Clock.RequeueAfter(pinRetry)
		}
	}
	return *writer
}

// onlyLivePod needs a live list, since a lagging watch may not show the writer's pod yet. Any doubt gives no pod.
func (w *Watched) onlyLivePod(ctx context.Context, s *snapshot.Snapshot, id lock.Identity, written time.Time) types.UID {
	selector, err := metav1.LabelSelectorAsSelector(s.Workload.Selector)
	if err != nil || time.Since(written) > freshWrite || id.OnlyLivePod(s.Selected, s.Departed) == nil {
		return ""
	}
	ctx, cancel := context.WithDeadline(ctx, written.Add(freshWrite))
	defer cancel()
	live, _, err := w.Live.Pods(ctx, s.Workload.Namespace, selector)
	if pod := id.OnlyLivePod(live, s.Selected, s.Departed); err == nil && pod != nil {
		return pod.UID
	}
	return ""
}

type logRead struct {
	life     context.Context //nolint:containedctx // The read outlives the pass that starts it.
	started  bool
	acquired atomic.Bool
}

// loggedAcquisition reads the pod's log at the start of each term, in the background. A namesake in another namespace or cluster
// shows in no list of pods, but only the leader logs an acquisition.
func (w *Watched) loggedAcquisition(e *snapshot.Election, pod *corev1.Pod) bool {
	read := retain(w.watches, holderKey{e.Key, e.Record.Holder}, func(life context.Context) *logRead { return &logRead{life: life} })
	// A holder that has renewed has logged its acquisition.
	if read.started || pod == nil || !e.Record.Renewed.After(e.Record.Acquired) {
		return read.acquired.Load()
	}
	var run workload.Run
	if run, read.started = workload.CurrentRun(pod, e.Container); read.started {
		acquired := e.History.RenewedAt.Add(e.Record.Acquired.Sub(e.Record.Renewed))
		go w.readLog(read, snapshot.Process{Pod: pod, Container: e.Container, Run: run}, e.Path(), acquired)
	}
	return false
}

// readLog takes the time of the acquisition on LeaseGuard's clock.
func (w *Watched) readLog(read *logRead, process snapshot.Process, path string, acquired time.Time) {
	answers := 0
	// A log that cannot be read says nothing, and a missing permission is reported with the next symptom.
	_ = wait.ExponentialBackoffWithContext(read.life, logRetry, func(ctx context.Context) (bool, error) {
		// An earlier acquisition may be that of a process that has exited since.
		summary, err := w.logs.readFrom(ctx, process, path, acquired.Add(-acquisitionSlack))
		if err == nil && summary.Acquired && !summary.Lost {
			read.acquired.Store(true)
			w.wake()
		}
		if err == nil {
			answers++
		}
		// An elector renews as soon as it has acquired, which can be before the runtime has stored that line.
		return summary.Acquired && err == nil || answers == 2, nil
	})
}
