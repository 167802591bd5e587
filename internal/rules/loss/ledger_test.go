package loss

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/electionlog"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
)

const (
	acquiredLog = "successfully acquired lease ns/lock\n"
	lostLog     = "failed to renew lease ns/lock: context deadline exceeded\n"
	timeoutLog  = acquiredLog + `error retrieving resource lock ns/lock: Get "https://192.0.2.1/lock": context deadline exceeded` + "\n" + lostLog
	refusedLog  = acquiredLog + `error retrieving resource lock ns/lock: dial tcp 192.0.2.1:443: connect: connection refused` + "\n" + lostLog
	deniedLog   = acquiredLog + `error retrieving resource lock ns/lock: leases.coordination.k8s.io "lock" is forbidden: ` +
		`User "system:serviceaccount:ns:app" cannot get resource "leases" in API group "coordination.k8s.io" in the namespace "ns"` + "\n" + lostLog
)

// world is one target whose pod leads. Its node's clock is an hour behind LeaseGuard's.
type world struct {
	*snapshot.Snapshot
	t      *testing.T
	e      *snapshot.Election
	pod    *corev1.Pod
	ledger Ledger
	behind time.Duration
	// conditions and attended are what the next look is given for the history.
	conditions []metav1.Condition
	attended   time.Time
}

func newWorld(t *testing.T) *world {
	now := time.Date(2030, time.March, 1, 12, 0, 0, 0, time.UTC)
	w := &world{t: t, behind: time.Hour, e: &snapshot.Election{Container: "c", Certainty: snapshot.Known}}
	w.e.Key, w.e.Shape, w.e.History = lock.Key{Kind: v1alpha1.KindLease, Namespace: "ns", Name: "lock"}, lock.Expiring, lock.FirstSight(lock.Lock{}, now)
	w.Snapshot = &snapshot.Snapshot{
		Clock: &snapshot.Clock{Now: now}, Guard: &v1alpha1.LeaseGuard{}, Elections: []*snapshot.Election{w.e},
		Workload: &workload.Workload{Replicas: 1, Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "c"}}}}},
		API:      snapshot.APIHealth{WatchingSince: now.Add(-time.Hour), HealthySince: now.Add(-time.Hour)},
		Evidence: snapshot.Evidence{
			Logs: map[snapshot.ProcessID]electionlog.Summary{}, Access: map[lock.Key]snapshot.Access{w.e.Key: {}},
		},
	}
	w.pod = w.addPod("first", "node")
	w.lead(w.pod)
	return w
}

func (w *world) nodeTime() metav1.Time { return snapshot.Stamp(w.Clock.Now.Add(-w.behind)) }

func (w *world) addPod(name, node string) *corev1.Pod {
	pod := &corev1.Pod{
		Name: name, UID: types.UID(name),
		Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "c", Image: "app:1"}}},
		Status: corev1.PodStatus{Phase: corev1.PodRunning, ContainerStatuses: []corev1.ContainerStatus{{
			Name: "c", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: w.nodeTime()}},
		}}},
	}
	w.Pods = append(w.Pods, pod)
	return pod
}

func (w *world) pass(d time.Duration) { w.Clock.Now = w.Clock.Now.Add(d) }

func (w *world) write(record lock.Record) {
	before := w.e.Lock
	w.e.Record = record
	w.e.History = w.e.History.Next(before, w.e.Lock, w.Clock.Now, true)
}

// lead has the pod's present process acquire the lock and renew it for a while, watched.
func (w *world) lead(pod *corev1.Pod) {
	w.pass(2 * time.Second)
	record := lock.Record{
		Holder:   fmt.Sprintf("%s_%08x-0000-0000-0000-000000000000", pod.Name, pod.Status.ContainerStatuses[0].RestartCount),
		Duration: 15 * time.Second, Acquired: w.nodeTime().Time,
	}
	for renewal := range 20 {
		w.pass(2 * time.Second)
		record.Renewed = w.nodeTime().Time
		if w.write(record); renewal == 0 {
			w.account()
		}
	}
	w.account()
}

// exit ends the pod's process after so long without a renewal, and restarts it.
func (w *world) exit(pod *corev1.Pod, after time.Duration, code int32, reason, log string) {
	w.pass(after)
	status := &pod.Status.ContainerStatuses[0]
	if log != "" {
		summary, err := electionlog.Read(strings.NewReader(log))
		if err != nil {
			w.t.Fatal(err)
		}
		w.Evidence.Logs[snapshot.ProcessID{Pod: pod.UID, Container: "c", Run: status.RestartCount, Exited: true}] = summary
	}
	status.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{
		ExitCode: code, Reason: reason, StartedAt: status.State.Running.StartedAt, FinishedAt: w.nodeTime(),
	}
	w.pass(time.Second)
	status.State.Running = &corev1.ContainerStateRunning{StartedAt: w.nodeTime()}
	status.RestartCount++
}

// stall has LeaseGuard's own calls fail from now on, for d.
func (w *world) stall(d time.Duration) {
	w.API.Stalls = append(w.API.Stalls, snapshot.Interval{From: w.Clock.Now, To: w.Clock.Now.Add(d)})
}

// account takes a look and stores the result. It looks twice, since that must change nothing.
func (w *world) account() {
	for look := range 2 {
		w.e.State, w.e.HolderPod = snapshot.Vacant, nil
		w.Assess()
		w.ledger = Account(w.Snapshot)
		status, history := &w.Guard.Status, w.ledger.History(w.Snapshot, w.conditions, w.attended)
		if look == 1 && !equality.Semantic.DeepEqual(history, status.History) {
			w.t.Errorf("a second look changed the history from %+v to %+v", status.History, history)
		}
		status.Terms, status.Losses, status.History, status.Conditions = w.ledger.Terms, w.ledger.Losses, history, w.conditions
		if look == 1 && len(w.ledger.NewLosses)+len(w.ledger.NewTerms) > 0 {
			w.t.Errorf("a second look added %+v and %+v", w.ledger.NewLosses, w.ledger.NewTerms)
		}
	}
}

func (w *world) expect(causes string, timeouts int) {
	w.t.Helper()
	w.account()
	var got []string
	for _, loss := range w.ledger.Losses {
		got = append(got, strings.TrimSuffix(string(loss.Cause)+"/"+string(loss.Scope), "/"))
	}
	if counted := len(w.ledger.Timeouts(w.Snapshot)); strings.Join(got, " ") != causes || counted != timeouts {
		w.t.Errorf("got %q with %d timeouts, want %q with %d", got, counted, causes, timeouts)
	}
}

const deadline = 12 * time.Second

func TestEachEndOfATermGetsItsOwnCause(t *testing.T) {
	for name, test := range map[string]struct {
		happen   func(*world)
		causes   string
		timeouts int
	}{
		"a timeout in the log":  {func(w *world) { w.exit(w.pod, deadline, 1, "", timeoutLog) }, "APITimeout/Pod", 1},
		"a timeout with code 0": {func(w *world) { w.exit(w.pod, deadline, 0, "", timeoutLog) }, "APITimeout/Pod", 1},
		"a timeout with no log": {func(w *world) { w.exit(w.pod, deadline, 1, "", "") }, "APITimeout/Pod", 1},
		"a stall that LeaseGuard sat through": {func(w *world) {
			w.stall(time.Minute)
			w.exit(w.pod, deadline, 1, "", timeoutLog)
			w.pass(time.Minute)
		}, "APITimeout/ControlPlane", 1},
		"a stall whose first exit is no longer reported": {func(w *world) {
			w.stall(time.Minute)
			w.exit(w.pod, deadline, 1, "", "")
			w.exit(w.pod, 10*time.Second, 1, "", "")
			w.exit(w.pod, 10*time.Second, 1, "", "")
		}, "APITimeout/ControlPlane", 1},
		"a stall with exits that are no longer reported, seen by a replica that has no history": {func(w *world) {
			w.behind = 0
			second := w.addPod("second", "other")
			w.stall(time.Minute)
			w.exit(w.pod, deadline, 1, "", "")
			w.exit(w.pod, 10*time.Second, 1, "", "")
			w.e.Record, w.e.History = lock.Record{}, lock.FirstSight(lock.Lock{}, w.Clock.Now)
			w.lead(second)
		}, "APITimeout/ControlPlane", 1},
		"a crash long after a stall that it survived, with a reused identity": {func(w *world) {
			renew := func(after time.Duration) {
				w.pass(after)
				w.write(lock.Record{Holder: w.pod.Name, Duration: 15 * time.Second, Acquired: w.e.Record.Acquired, Renewed: w.nodeTime().Time})
			}
			renew(2 * time.Second)
			w.account()
			w.stall(8 * time.Second)
			renew(8 * time.Second)
			for range 100 {
				renew(2 * time.Second)
			}
			w.exit(w.pod, time.Second, 2, "", "")
			renew(2 * time.Second)
		}, "Crashed", 0},
		"a handover whose log is later lost": {func(w *world) {
			w.exit(w.pod, deadline, 1, "", acquiredLog+"Received SIGTERM, shutting down\n"+"leader election lost\n")
			w.account()
			clear(w.Evidence.Logs)
		}, "", 0},
		"a process that loses the lock and takes it again": {func(w *world) {
			w.stall(time.Minute)
			w.pass(time.Minute)
			w.write(lock.Record{})
			w.lead(w.pod)
		}, "APITimeout/ControlPlane", 1},
		"a short deadline in a stall, with no history to time it": {func(w *world) {
			w.behind, w.e.History = 0, lock.FirstSight(w.e.Lock, w.Clock.Now)
			w.e.Record.Renewed = w.Clock.Now
			w.pass(2 * time.Second)
			w.stall(time.Minute)
			w.exit(w.pod, 2*time.Second, 1, "", timeoutLog)
		}, "APITimeout/ControlPlane", 1},
		"a crash of a process whose clock is behind its kubelet's": {func(w *world) {
			w.behind = 0
			w.exit(w.pod, time.Second, 2, "", "")
		}, "Crashed", 0},
		"exits that are no longer reported, with no stall": {func(w *world) {
			w.exit(w.pod, time.Second, 1, "", "")
			w.exit(w.pod, 2*time.Second, 1, "", "")
		}, "Unexplained", 0},
		"kills that are no longer reported, while LeaseGuard was blind": {func(w *world) {
			w.behind = 0
			second := w.addPod("second", "other")
			w.stall(time.Minute)
			w.exit(w.pod, deadline, 137, "", "")
			w.exit(w.pod, 10*time.Second, 137, "", "")
			w.e.Record, w.e.History = lock.Record{}, lock.FirstSight(lock.Lock{}, w.Clock.Now)
			w.lead(second)
		}, "Unexplained", 0},
		"a crash while LeaseGuard was blind": {func(w *world) { w.stall(time.Minute); w.exit(w.pod, time.Second, 2, "", "") }, "Crashed", 0},
		"a crash":                            {func(w *world) { w.exit(w.pod, time.Second, 2, "", acquiredLog) }, "Crashed", 0},
		"an OOM kill amid timeouts":          {func(w *world) { w.exit(w.pod, deadline, 137, "OOMKilled", timeoutLog) }, "OOMKilled", 0},
		"a hang that was killed":             {func(w *world) { w.exit(w.pod, deadline, 137, "", "") }, "Unexplained", 0},
		"a loss that no error explains":      {func(w *world) { w.exit(w.pod, deadline, 1, "", acquiredLog+lostLog) }, "Unexplained", 0},
		"an RBAC error in the log":           {func(w *world) { w.exit(w.pod, deadline, 1, "", deniedLog) }, "Forbidden", 0},
		"an RBAC error with no log": {func(w *world) {
			w.Evidence.Access[w.e.Key] = snapshot.Access{Missing: []string{"update"}}
			w.exit(w.pod, deadline, 1, "", "")
		}, "Forbidden", 0},
		"unreachable for good": {func(w *world) { w.exit(w.pod, deadline, 1, "", refusedLog) }, "APIUnreachable/Pod", 0},
		"unreachable, and then recovered": {func(w *world) {
			w.exit(w.pod, deadline, 1, "", refusedLog)
			w.lead(w.pod)
		}, "APIUnreachable/Pod", 1},
		"a Lease that was stolen, though the log reads as a timeout": {func(w *world) {
			w.pass(time.Second)
			w.write(lock.Record{Holder: "thief", Duration: time.Minute, Renewed: w.Clock.Now})
			w.exit(w.pod, deadline, 1, "", timeoutLog)
		}, "ForeignHolder", 0},
		"a clean exit": {func(w *world) { w.exit(w.pod, time.Second, 0, "", acquiredLog) }, "", 0},
		"a rollout, whatever the old pod logs": {func(w *world) {
			w.pod.DeletionTimestamp = new(metav1.Now())
			w.exit(w.pod, deadline, 1, "", timeoutLog)
			w.lead(w.addPod("second", "node"))
		}, "", 0},
		"a standby's crash": {func(w *world) { w.exit(w.addPod("second", "node"), deadline, 1, "", "") }, "", 0},
		"evidence that is still on its way": {func(w *world) {
			w.Evidence.Pending = true
			w.exit(w.pod, deadline, 1, "", "")
		}, "", 0},
		"an exit that is reported after the takeover": {func(w *world) {
			second, reported := w.addPod("second", "other"), w.pod.Status.DeepCopy()
			w.stall(deadline)
			w.exit(w.pod, deadline, 1, "", timeoutLog)
			w.pod.Status, *reported = *reported, w.pod.Status
			w.lead(second)
			w.pod.Status = *reported
		}, "APITimeout/ControlPlane", 1},
		"a process that rejoins instead of exiting": {func(w *world) {
			second := w.addPod("second", "other")
			w.stall(time.Minute)
			w.pass(time.Minute)
			w.lead(second)
		}, "APITimeout/ControlPlane", 1},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			test.happen(w)
			w.expect(test.causes, test.timeouts)
		})
	}
}

func TestALeaderThatIsCutOffBesideAHealthyPeerCountsOnlyOnceAnotherNodeFailsToo(t *testing.T) {
	w := newWorld(t)
	peer := w.addPod("second", "other")
	w.exit(w.pod, deadline, 1, "", timeoutLog)
	w.expect("APITimeout/Pod", 0)
	w.lead(peer)
	w.exit(peer, deadline, 1, "", timeoutLog)
	w.expect("APITimeout/Pod APITimeout/Pod", 2)
}

func TestOtherGuardsTellHowFarAStallReached(t *testing.T) {
	for want, nodes := range map[string]struct{ stalled, healthy []string }{
		"APITimeout/Pod":          {[]string{"node"}, []string{"node"}},
		"APITimeout/Node":         {[]string{"node"}, []string{"other"}},
		"APITimeout/ControlPlane": {[]string{"node", "other"}, []string{"other"}},
		"APITimeout":              {nil, nil},
	} {
		w := newWorld(t)
		during := snapshot.Interval{From: w.Clock.Now, To: w.Clock.Now.Add(deadline)}
		w.API.WatchingSince = during.To
		// Its own stall is no witness.
		neighbours := []snapshot.Neighbour{{Target: snapshot.TargetName(w.Guard), Stalls: []snapshot.NeighbourStall{{Interval: during, Node: "other"}}}}
		for _, node := range nodes.stalled {
			neighbours = append(neighbours, snapshot.Neighbour{Stalls: []snapshot.NeighbourStall{{Interval: during, Node: node}}})
		}
		for _, node := range nodes.healthy {
			neighbours = append(neighbours, snapshot.Neighbour{Renewing: during, Node: node})
		}
		w.Evidence.Neighbours = neighbours
		w.exit(w.pod, deadline, 1, "", timeoutLog)
		w.expect(want, 1)
	}
}

func TestATimeoutStopsCountingAfterTheWindowOrARelaxation(t *testing.T) {
	w := newWorld(t)
	w.exit(w.pod, deadline, 1, "", timeoutLog)
	w.expect("APITimeout/Pod", 1)
	w.pass(71 * time.Hour)
	w.expect("APITimeout/Pod", 1)
	w.Guard.Status.Stretch.CountFrom = snapshot.Stamp(w.Clock.Now)
	w.expect("APITimeout/Pod", 0)
	w.pass(time.Hour)
	w.expect("", 0)
}

func TestARecordWithNoUsableAcquisitionTimeIsOneTerm(t *testing.T) {
	w := newWorld(t)
	for range 3 {
		w.pass(2 * time.Second)
		w.write(lock.Record{Holder: "other", Duration: time.Minute, Acquired: time.Unix(0, 0), Renewed: w.Clock.Now})
		w.account()
	}
	if len(w.ledger.Terms) != 2 {
		t.Errorf("got terms %+v, want the first leader's and one more", w.ledger.Terms)
	}
}

func TestACrashLoopNeitherGrowsTheStatusNorPushesOutTheTimeouts(t *testing.T) {
	w := newWorld(t)
	w.exit(w.pod, deadline, 1, "", timeoutLog)
	for range 3 * v1alpha1.MaxTerms {
		w.lead(w.pod)
		w.exit(w.pod, time.Second, 2, "", "")
	}
	w.expect("APITimeout/Pod"+strings.Repeat(" Crashed", v1alpha1.MaxLosses-1), 1)
	if len(w.ledger.Terms) > endedTermsKept+1 {
		t.Errorf("%d terms are kept, want at most %d", len(w.ledger.Terms), endedTermsKept+1)
	}
}

func TestALossOfPowerIsNoTimeout(t *testing.T) {
	w := newWorld(t)
	w.exit(w.pod, 40*time.Second, 255, "Unknown", acquiredLog+`error retrieving resource lock ns/lock: Get "https://192.0.2.1/lock": context deadline exceeded`+"\n")
	w.expect("NodeLost", 0)
}

func TestALossSaysWhetherItsProcessRanOn(t *testing.T) {
	for ready, want := range map[corev1.ConditionStatus]bool{corev1.ConditionTrue: true, corev1.ConditionFalse: false} {
		w := newWorld(t)
		w.pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: ready}}
		second := w.addPod("second", "other")
		w.stall(time.Minute)
		w.pass(time.Minute)
		w.lead(second)
		if losses := w.ledger.Losses; len(losses) != 1 || losses[0].StillRunning != want {
			t.Errorf("with Ready %s, the losses are %+v", ready, losses)
		}
	}
}
