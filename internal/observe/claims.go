package observe

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"leaseguard.io/leaseguard/internal/model/electionlog"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
)

const (
	// acquisitionSlack is how far the estimated time of an acquisition may be off.
	acquisitionSlack = 5 * time.Second
	// lateLine is how long after the time that it records an elector may log its acquisition, which a slow API server delays.
	lateLine = 15 * time.Second
	// maxSuspects bounds the pods whose logs are read for one term.
	maxSuspects = 8
	// logLooks is how often a log is read for an acquisition. An elector renews as soon as it has acquired,
	// which can be before the runtime has stored that line.
	logLooks = 2
)

// logRetry spreads the tries at a log over five minutes, which outlasts a kubelet's restart.
var logRetry = wait.Backoff{Duration: 5 * time.Second, Factor: 2, Steps: 7}

type termKey struct {
	holderKey
	acquired int64
}

// termLogs reads the candidates' logs for one term of a Lease, in the background.
type termLogs struct {
	life context.Context //nolint:containedctx // The reads outlive the pass that starts them.
	w    *Watched
	key  termKey
	lock lock.Lock

	mu     sync.Mutex
	claims lock.Claims
}

// logRead is one question to one process's log. Its termLogs' mutex guards it.
type logRead struct{ tries int }

type logReadKey struct {
	termKey
	snapshot.ProcessID
	whole bool
}

// Claims implements Source. Only the leader logs an acquisition, so its log tells what an identity may not: which pod holds
// the Lease, and which container. It also rules out a namesake in another namespace or cluster, which shows in no list of pods.
func (w *Watched) Claims(_ context.Context, s *snapshot.Snapshot, e *snapshot.Election) lock.Claims {
	if e.Record.Acquired.IsZero() {
		return lock.Claims{}
	}
	key := termKey{holderKey{e.Key, e.Record.Holder}, e.Record.Acquired.UnixMicro()}
	t := retain(w.watches, key, func(life context.Context) *termLogs { return &termLogs{life: life, w: w, key: key, lock: e.Lock} })
	t.mu.Lock()
	defer t.mu.Unlock()

	pending := false
	switch id, seen := lock.ParseIdentity(e.Record.Holder), lastSeen(w, s, e); {
	case seen != nil && seen.Holder == e.Record.Holder && seen.LoggedAcquisition:
		// A process that started around the last renewal may have inherited the identity, and made it.
		for _, process := range running(s.Pods, seen.Container) {
			if !id.Unique && lock.StartedAroundLastRenewal(e.Record, process.Run) {
				t.askIfWaiting(process)
			}
		}
	case e.Certainty == snapshot.Known && id.NeedsNoLog(id.Pods(s.Pods)):
	case !e.History.Renewing || !e.Record.Renewed.After(e.Record.Acquired):
		// The renewal that follows an acquisition wakes no pass. client-go sends it at once, and in a rollout the term may last only a second.
		if pending = !e.Silent(s.Clock.Now); pending && e.History.Renewing {
			s.Clock.RequeueAfter(min(max(s.Clock.Now.Sub(e.History.Changed), 100*time.Millisecond), time.Second))
		}
	default:
		pending = t.askWhoAcquired(s, e, id)
	}
	return lock.Claims{Acquired: slices.Clone(t.claims.Acquired), Waiting: slices.Clone(t.claims.Waiting), Pending: pending && len(t.claims.Acquired) == 0}
}

// askWhoAcquired goes on to the next container once one has answered without the line. pending means that more may come soon.
func (t *termLogs) askWhoAcquired(s *snapshot.Snapshot, e *snapshot.Election, id lock.Identity) (pending bool) {
	named := len(id.Pods(s.Pods)) > 0
	// Another library's wording will do where the log only has to rule out a namesake.
	anyWording := id.Unique && named && e.Certainty == snapshot.Known
	showsTerm := func(log electionlog.Campaign) bool {
		// A restart with its pod's name resumes a term at any time. Otherwise a later line may be about another cluster's Lease of this name.
		after := log.Won.Sub(t.lock.Record.Acquired)
		return !log.Lost && (after > -time.Second && (named || after < lateLine) || anyWording && log.Led)
	}
	acquired, pods := e.History.RenewedAt.Add(e.Record.Acquired.Sub(e.Record.Renewed)), suspects(s, e, id)
	for _, container := range containersToRead(s, e) {
		fewest := logLooks
		for _, process := range running(pods, container) {
			tries := t.ask(process, false, func(state *logRead) { t.readAcquisition(state, process, acquired, showsTerm) })
			if fewest = min(fewest, tries); tries >= logLooks && container == e.Container && id.NamesOnly(process.Pod) && !id.Is(process.Pod.Name) {
				t.askIfWaiting(process)
			}
		}
		if pending = pending || fewest < logLooks; fewest == 0 || len(t.claims.Acquired) > 0 {
			break
		}
	}
	// The kubelet may not have reported the holder's start yet.
	return pending || len(pods) > 0 && len(running(pods, e.Container)) == 0 && !e.Silent(s.Clock.Now)
}

// ask starts a read unless it has been started, and returns how often it has been tried.
func (t *termLogs) ask(process snapshot.Process, whole bool, read func(*logRead)) (tries int) {
	return retain(t.w.watches, logReadKey{t.key, process.ID(), whole}, func(context.Context) *logRead {
		state := &logRead{}
		go read(state)
		return state
	}).tries
}

func (t *termLogs) askIfWaiting(process snapshot.Process) {
	t.ask(process, true, func(state *logRead) { t.readWaiting(state, process) })
}

// suspects are the pods that the identity names. If it names none, they are those that were there when the term began.
func suspects(s *snapshot.Snapshot, e *snapshot.Election, id lock.Identity) []*corev1.Pod {
	if len(id.Pods(s.Selected, s.Departed)) > 0 {
		return id.Pods(s.Pods)
	}
	var hinted, others []*corev1.Pod
	for _, pod := range s.Pods {
		switch started := pod.Status.StartTime; {
		case workload.Terminal(pod) || started != nil && e.Record.Acquired.Before(started.Time):
		case id.Mentions(pod):
			hinted = append(hinted, pod)
		default:
			others = append(others, pod)
		}
	}
	pods := slices.Concat(hinted, others)
	return pods[:min(len(pods), maxSuspects)]
}

// containersToRead has the likeliest first.
func containersToRead(s *snapshot.Snapshot, e *snapshot.Election) []string {
	if e.Certainty == snapshot.Known {
		return []string{e.Container}
	}
	others := slices.DeleteFunc(workload.ContainerNames(&s.Workload.Template.Spec), func(name string) bool { return name == e.Container })
	return append([]string{e.Container}, others...)
}

func running(pods []*corev1.Pod, container string) (processes []snapshot.Process) {
	for _, pod := range pods {
		if run, running := workload.CurrentRun(pod, container); running {
			processes = append(processes, snapshot.Process{Pod: pod, Container: container, Run: run})
		}
	}
	return processes
}

// retry calls try until it is done. A log that cannot be read says nothing, and a missing permission is reported with the next symptom.
func (t *termLogs) retry(state *logRead, try func(context.Context) (done bool)) {
	_ = wait.ExponentialBackoffWithContext(t.life, logRetry, func(ctx context.Context) (bool, error) {
		done := try(ctx)
		t.mu.Lock()
		if state.tries++; done {
			state.tries = max(state.tries, logLooks)
		}
		t.mu.Unlock()
		t.w.wake()
		return done, nil
	})
}

func (t *termLogs) add(list *[]lock.Claim, process snapshot.Process, at time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	*list = append(*list, lock.Claim{Pod: process.Pod.UID, Container: process.Container, Run: process.Index, At: at})
}

// readAcquisition takes the time of the acquisition on LeaseGuard's clock. The line must fit both that and the record's own time,
// since an earlier line may be of an earlier term.
func (t *termLogs) readAcquisition(state *logRead, process snapshot.Process, acquired time.Time, showsTerm func(electionlog.Campaign) bool) {
	answers := 0
	t.retry(state, func(ctx context.Context) bool {
		log, _, err := t.w.logs.readCampaign(ctx, process, t.lock.Path(), max(time.Second, time.Since(acquired)+acquisitionSlack))
		if err != nil {
			return false
		}
		if !showsTerm(log) {
			answers++
			return answers == logLooks
		}
		current, err := t.stillCurrent(ctx, process.Pod)
		if current {
			t.add(&t.claims.Acquired, process, log.Won)
		}
		return err == nil
	})
}

// stillCurrent reads live, since behind a lagging watch the line may be of a later term, or the log that of a later pod of this name.
func (t *termLogs) stillCurrent(ctx context.Context, pod *corev1.Pod) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	named, err := t.w.Live.Pod(ctx, pod.Namespace, pod.Name)
	if err != nil || named == nil || named.UID != pod.UID {
		return false, err
	}
	now, _, err := t.w.Live.Lock(ctx, t.lock.Key)
	return now.UID == t.lock.UID && now.Record.Holder == t.lock.Record.Holder && now.Record.Acquired.Equal(t.lock.Record.Acquired), err
}

// readWaiting looks for a log that has the process's first attempt, and so has not been rotated, and no acquisition.
func (t *termLogs) readWaiting(state *logRead, process snapshot.Process) {
	t.retry(state, func(ctx context.Context) bool {
		log, whole, err := t.w.logs.readCampaign(ctx, process, t.lock.Path(), 0)
		if err == nil && whole && !log.Led && !log.Began.IsZero() {
			t.add(&t.claims.Waiting, process, log.Began)
		}
		return err == nil && (!whole || log.Led || !log.Began.IsZero())
	})
}
