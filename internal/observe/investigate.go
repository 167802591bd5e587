package observe

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/electionlog"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
)

const (
	// maxLiveLogs bounds the running candidates whose logs are read.
	maxLiveLogs = 2
	// handoverTime is how long a lock may be vacant before running candidates' logs are worth reading.
	handoverTime = 5 * time.Second
	// recentLog is how old a running candidate's last error may be. One that still fails logs it on every try.
	recentLog = 150 * time.Second
	// newcomerLifetime is how often the log of a pod that holds up a rollout is read.
	newcomerLifetime = 20 * time.Second
	// reachLifetime is how long the answer lasts to whether a target may write a Lease in another namespace.
	reachLifetime = 10 * time.Minute
)

// EvidenceReader is what all guards' investigators share.
type EvidenceReader struct {
	Live
	Logs  *LogReader
	hooks *sharedHooks
}

// NewEvidenceReader makes no request.
func NewEvidenceReader(live Live, logs *LogReader) *EvidenceReader {
	return &EvidenceReader{Live: live, Logs: logs, hooks: newSharedHooks()}
}

// Investigator gathers one guard's evidence, and only after a symptom: a healthy target costs no request.
type Investigator struct {
	// Tries is how often a failing read is tried before the rules go on without it.
	Tries int

	source  Source
	reader  *EvidenceReader
	wake    func()
	fetches *retained
}

// NewInvestigator returns one whose reads end with ctx. It calls wake when a read finishes.
func NewInvestigator(ctx context.Context, source Source, reader *EvidenceReader, wake func()) *Investigator {
	return &Investigator{Tries: fetchTries, source: source, reader: reader, wake: wake, fetches: newRetained(ctx)}
}

// Gather fills in the evidence that has arrived, and asks for the rest. While some is
// Pending, call it again on a new snapshot after the next wake.
func (in *Investigator) Gather(ctx context.Context, s *snapshot.Snapshot) {
	s.Evidence = snapshot.Evidence{
		Logs: map[snapshot.ProcessID]electionlog.Summary{}, Access: map[lock.Key]snapshot.Access{},
		Namespaces: map[string]snapshot.NamespaceState{}, FullQuotas: map[lock.Key]*snapshot.Quota{},
		Webhooks: map[lock.Key][]snapshot.Webhook{}, ProbeKills: map[snapshot.ContainerID]string{},
		Nodes: map[string]snapshot.NodeReport{}, HeldLocks: map[lock.Key][]lock.Key{},
	}
	// What is read in an outage is the outage.
	if !s.APIHealthyFor(0) {
		s.Evidence.Pending = true
		return
	}
	defer in.fetches.sweep()
	in.gatherBootstrap(ctx, s)
	for _, e := range s.Elections {
		if e.State == snapshot.Idle {
			continue
		}
		exits := s.RecentExits(e)
		for _, exit := range exits {
			in.gatherExit(s, exit)
		}
		for _, deposed := range s.Deposed(e) {
			in.gatherLog(s, deposed, forever, 0)
		}
		for _, former := range s.Supplanted(e) {
			in.gatherLog(s, former.Process, forever, recentLog)
		}
		if newcomer, stuck := s.StuckNewcomer(e); stuck {
			in.gatherLog(s, newcomer, newcomerLifetime, 0)
		}
		in.gatherCluster(s, e)
		switch {
		case e.State != snapshot.Led && len(s.ActivePods()) > 0:
			lifetime := vacancyLifetime(s, e)
			in.gatherPath(s, e, lifetime)
			in.gatherVacancy(s, e, lifetime)
		case len(exits) > 0 && !s.Clock.ElapsedOrRequeue(exits[0].EndedBy(), s.Guard.Spec.StabilityWindowOrDefault()):
			in.gatherPath(s, e, max(s.Guard.Spec.StabilityWindowOrDefault()/12, 3*time.Second))
		case e.Namespace != s.Guard.Namespace && e.Kind == v1alpha1.KindLease:
			in.gatherReach(s, e)
		}
	}
}

// vacancyLifetime has a fault that lasts looked into less and less often.
func vacancyLifetime(s *snapshot.Snapshot, e *snapshot.Election) time.Duration {
	return min(max(s.Clock.Now.Sub(e.History.Changed)/10, 3*time.Second), time.Minute)
}

// gatherReach sets a timer only while it has no answer. An answer is refreshed when something else happens.
func (in *Investigator) gatherReach(s *snapshot.Snapshot, e *snapshot.Election) {
	quiet := *s
	quiet.Clock = &snapshot.Clock{Now: s.Clock.Now}
	in.gatherAccess(&quiet, e, reachLifetime)
	if _, answered := s.Evidence.Access[e.Key]; !answered {
		in.gatherAccess(s, e, reachLifetime)
	}
}

func (in *Investigator) gatherExit(s *snapshot.Snapshot, exit snapshot.Process) {
	in.gatherLog(s, exit, forever, 0)
	if c := workload.Container(&exit.Pod.Spec, exit.Container); c == nil || c.LivenessProbe == nil && c.StartupProbe == nil {
		return
	}
	if kill, _ := fetch(in, s, exit.ID(), forever, timed(func(ctx context.Context) (string, error) { return in.reader.probeKill(ctx, exit) })); kill != "" {
		s.Evidence.ProbeKills[snapshot.ContainerID{Pod: exit.Pod.UID, Container: exit.Container}] = kill
	}
}

type logKey struct {
	snapshot.ProcessID
	since time.Duration
}

func (in *Investigator) gatherLog(s *snapshot.Snapshot, process snapshot.Process, lifetime, since time.Duration) {
	if _, read := s.Evidence.Logs[process.ID()]; read {
		return
	}
	var locks []string
	for _, e := range s.Elections {
		if e.Container == process.Container {
			locks = append(locks, e.Path())
		}
	}
	if summary, _ := fetch(in, s, logKey{process.ID(), since}, lifetime, func(ctx context.Context) (*electionlog.Summary, error) {
		return in.reader.Logs.Read(ctx, process, locks, since)
	}); summary != nil {
		s.Evidence.Logs[process.ID()] = *summary
	} else if summary, found := terminationLog(process, locks); found {
		s.Evidence.Logs[process.ID()] = summary
	}
}

// pathKey identifies one look at a lock. A Lease that appears or is led again makes an earlier look stale.
type pathKey struct {
	lock.Key
	uid     types.UID
	led     bool
	account string
}

func pathKeyOf(s *snapshot.Snapshot, e *snapshot.Election) pathKey {
	return pathKey{e.Key, e.UID, e.State == snapshot.Led, workload.ServiceAccount(&s.Workload.Template.Spec)}
}

func (in *Investigator) gatherAccess(s *snapshot.Snapshot, e *snapshot.Election, lifetime time.Duration) {
	target, current := s.Workload, e.Lock
	// A ConfigMap with a Lease of the same name is the other half of that lock, and will be renewed like it.
	if current.Shape == lock.Absent && slices.ContainsFunc(s.Elections, func(other *snapshot.Election) bool { return other != e && other.Path() == e.Path() }) {
		current.Shape = lock.Expiring
	}
	if access, ok := fetch(in, s, pathKeyOf(s, e), lifetime, timed(func(ctx context.Context) (snapshot.Access, error) {
		return in.reader.Access(ctx, target, current)
	})); ok {
		s.Evidence.Access[e.Key] = access
	}
}

// gatherPath looks at what stands between a candidate and its lock.
func (in *Investigator) gatherPath(s *snapshot.Snapshot, e *snapshot.Election, lifetime time.Duration) {
	in.gatherAccess(s, e, lifetime)
	current := e.Lock
	if webhooks, ok := fetch(in, s, pathKeyOf(s, e), lifetime, timed(func(ctx context.Context) ([]snapshot.Webhook, error) {
		return in.reader.webhooks(ctx, current)
	})); ok {
		s.Evidence.Webhooks[e.Key] = webhooks
	}
}

// gatherVacancy looks for why nobody takes the lock.
func (in *Investigator) gatherVacancy(s *snapshot.Snapshot, e *snapshot.Election, lifetime time.Duration) {
	key, target := e.Key, s.Workload
	if account, ok := fetch(in, s, workload.ServiceAccount(&target.Template.Spec), lifetime, timed(func(ctx context.Context) (snapshot.Account, error) {
		return in.reader.account(ctx, target)
	})); ok {
		s.Evidence.Account = &account
	}
	if e.Shape == lock.Absent {
		if state, ok := fetch(in, s, key, lifetime, timed(func(ctx context.Context) (snapshot.NamespaceState, error) {
			return in.reader.namespaceState(ctx, key.Namespace)
		})); ok {
			s.Evidence.Namespaces[key.Namespace] = state
		}
		s.Evidence.FullQuotas[key], _ = fetch(in, s, key, lifetime, timed(func(ctx context.Context) (*snapshot.Quota, error) {
			return in.reader.fullQuota(ctx, key)
		}))
	}
	if pods := s.ActivePods(); s.MayBeMisnamed(e) {
		s.Evidence.HeldLocks[key], _ = fetch(in, s, key, lifetime, timed(func(ctx context.Context) ([]lock.Key, error) {
			return in.reader.heldLocks(ctx, target, pods, key), nil
		}))
	}
	// A log tells a misnamed lock from one of several that fails.
	if e.State == snapshot.Vacant && e.Shape != lock.ForLife && (len(s.Evidence.HeldLocks[key]) > 0 || s.Clock.ElapsedOrRequeue(e.History.Changed, handoverTime)) {
		candidates := s.Candidates(e)
		for _, candidate := range candidates[:min(len(candidates), maxLiveLogs)] {
			in.gatherLog(s, candidate, 2*lifetime, recentLog)
		}
	}
}
