package repair_test

import (
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/profile"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
	"leaseguard.io/leaseguard/internal/rules/repair"
)

const processSuffix = "_0c1d2e3f-4a5b-4c6d-8e7f-901234567890"

func at(seconds float64) time.Time {
	return time.Unix(1_800_000_000, 0).Add(time.Duration(seconds * float64(time.Second)))
}

// crash is a Deployment's leader that started at 10 s, acquired at 20 s, last renewed at 99 s and exited at 100 s.
// LeaseGuard saw all of it, has the report at 101 s, and looks at that moment. Every clock is right.
type crash struct {
	*snapshot.Snapshot
	election *snapshot.Election
	record   *lock.Record
	pod      *corev1.Pod
	status   *corev1.ContainerStatus
	exit     *corev1.ContainerStateTerminated
	watched  lock.Watched
	claims   lock.Claims
	holder   lock.Holder
	reported time.Time
	// found means that the pod had the exit when LeaseGuard first saw it.
	found bool
	// gone is when the pod was seen not to exist.
	gone time.Time
}

type change func(*crash)

func newCrash(changes ...change) *crash {
	c := &crash{reported: at(101), exit: &corev1.ContainerStateTerminated{StartedAt: metav1.NewTime(at(10)), FinishedAt: metav1.NewTime(at(100))}}
	c.pod = &corev1.Pod{
		Name: "web-x", GenerateName: "web-", UID: "11111111-2222-4333-8444-555555555555",
		Spec: corev1.PodSpec{NodeName: "node"},
		Status: corev1.PodStatus{
			Phase: corev1.PodRunning, StartTime: new(metav1.NewTime(at(0))),
			ContainerStatuses: []corev1.ContainerStatus{{Name: "manager", State: corev1.ContainerState{Terminated: c.exit}}},
		},
	}
	c.election = &snapshot.Election{
		Container: "manager", Certainty: snapshot.Known,
		History: lock.History{Changed: at(99), RenewedAt: at(99), Renewing: true, Period: 2 * time.Second, Duration: 137 * time.Second},
		Kind:    v1alpha1.KindLease, Namespace: "apps", Name: "web", Shape: lock.Expiring,
		Record: lock.Record{Holder: "web-x" + processSuffix, Duration: 137 * time.Second, Acquired: at(20), Renewed: at(99)},
	}
	c.Snapshot = &snapshot.Snapshot{
		Clock: &snapshot.Clock{Now: at(101)}, Selected: []*corev1.Pod{c.pod},
		Workload: &workload.Workload{Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "manager"}}}}},
		Guard:    &v1alpha1.LeaseGuard{Namespace: "apps"},
	}
	c.record, c.status, c.watched.WriterPod = &c.election.Record, &c.pod.Status.ContainerStatuses[0], c.pod.UID
	for _, change := range changes {
		change(c)
	}
	history := lock.PodHistory{HolderSince: c.reported}
	if !c.found {
		history.Last = c.pod
	}
	history.GoneSeen = c.gone
	c.watched.Pods = map[types.UID]lock.PodHistory{c.pod.UID: history.Next(c.pod, "manager", c.reported)}
	e := c.election
	c.Pods, c.Elections = c.Selected, append(c.Elections, e)
	e.ExitEvidence = lock.ExitEvidence{Lock: e.Lock, History: e.History, Container: e.Container, Pods: c.Selected, Departed: c.Departed, Watched: c.watched, Claims: c.claims, Holder: c.holder}
	if e.ExitEvidence.LastSeen = e.ExitEvidence.UpdatedSighting(c.Workload.Owns); e.ExitEvidence.LastSeen != nil {
		e.ExitEvidence.Pod = lock.WithUID(c.Selected, e.ExitEvidence.LastSeen.PodUID)
	}
	return c
}

func (c *crash) proven() bool {
	_, proven := repair.Prove(c.Snapshot, c.election)
	return proven
}

func later(c *crash)    { c.Clock.Now = at(200) }
func found(c *crash)    { c.found = true }
func bare(c *crash)     { c.record.Holder = c.pod.Name }
func stopped(c *crash)  { c.pod.Status.Phase = corev1.PodFailed }
func departed(c *crash) { c.Selected, c.Departed = nil, c.Selected }
func logged(c *crash)   { c.claims.Acquired = []lock.Claim{{Pod: c.pod.UID, Container: "manager"}} }
func unlogged(c *crash) { c.claims.Acquired = nil }
func ordinal(c *crash)  { c.pod.Labels = map[string]string{appsv1.StatefulSetPodNameLabel: c.pod.Name} }
func profiled(c *crash) { c.Profiles = []profile.Match{{Name: "known", Container: "manager"}} }
func running(c *crash) {
	c.status.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
}

// measured gives the guard's status the timings from before a stretch.
func measured(c *crash) {
	c.Guard.Status.Stretch.Original = []v1alpha1.OriginalTimings{{
		Lock: c.election.String(), LeaseDuration: metav1.Duration{Duration: 15 * time.Second}, RetryPeriod: metav1.Duration{Duration: 2 * time.Second},
	}}
}

func acquired(seconds float64) change { return func(c *crash) { c.record.Acquired = at(seconds) } }

// stamped sets the last renewal's time on the holder's clock alone, and renewed on LeaseGuard's too.
func stamped(seconds float64) change { return func(c *crash) { c.record.Renewed = at(seconds) } }

func renewed(seconds float64) change {
	return func(c *crash) {
		c.record.Renewed, c.election.History.Changed, c.election.History.RenewedAt = at(seconds), at(seconds), at(seconds)
	}
}

func finished(seconds float64) change {
	return func(c *crash) { c.exit.FinishedAt = metav1.NewTime(at(seconds)) }
}

func reported(seconds float64) change { return func(c *crash) { c.reported = at(seconds) } }

func restarted(seconds float64) change {
	return func(c *crash) {
		c.status.RestartCount, c.status.LastTerminationState = 1, corev1.ContainerState{Terminated: c.exit}
		c.status.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(at(seconds))}}
	}
}

func namesake(node string) change {
	return func(c *crash) {
		c.Selected = append(c.Selected, &corev1.Pod{
			Name: c.pod.Name, UID: "other", Spec: corev1.PodSpec{NodeName: node}, Status: corev1.PodStatus{Phase: corev1.PodPending},
		})
	}
}

func stored(edit func(*v1alpha1.Sighting)) change {
	return func(c *crash) {
		c.holder.LastSeen = &v1alpha1.Sighting{Holder: c.record.Holder, Container: "manager", Pod: c.pod.Name, PodUID: c.pod.UID, RandomName: workload.RandomlyNamed(c.pod)}
		edit(c.holder.LastSeen)
	}
}

func heard(d time.Duration) change {
	return func(c *crash) {
		c.holder.Kubelets = []lock.Kubelet{{Name: "node", State: workload.NodeReady, Heard: d}}
	}
}

func onNode(state workload.NodeState) change {
	return func(c *crash) { c.holder.Node = workload.Node{Name: "node", State: state} }
}

type given = []change

// Every case looks long after the exit, so that no silence is missing.
func TestEachGateOfAReleaseHoldsItBackAlone(t *testing.T) {
	bridged := func(c *crash) {
		c.pod.Spec.InitContainers = []corev1.Container{{Name: lock.BridgeContainer, Args: []string{"--file=token"}}}
	}
	fabric8 := func(c *crash) { c.election.Fabric8 = true }
	seen := stored(func(*v1alpha1.Sighting) {})
	for name, c := range map[string]struct {
		given given
		gate  change
	}{
		"the guard turns it off":                 {nil, func(c *crash) { c.Guard.Spec.ReleaseLeases = new(false) }},
		"the container is only inferred":         {nil, func(c *crash) { c.election.Certainty = snapshot.Inferred }},
		"the controller leads without its Lease": {given{profiled}, func(c *crash) { c.Profiles[0].KeepsLeading = true }},
		"the pod is another workload's": {nil, func(c *crash) {
			c.pod.OwnerReferences = []metav1.OwnerReference{{Kind: "StatefulSet", Name: "other", Controller: new(true)}}
		}},
		"it still runs":                {nil, running},
		"the kubelet lost track of it": {nil, func(c *crash) { c.exit.Reason = workload.ReasonStatusUnknown }},
		"another container exited":     {nil, func(c *crash) { c.status.Name = "sidecar" }},
		"its pod is missing":           {nil, func(c *crash) { c.Selected = nil }},
		"the identity is a stranger's": {nil, func(c *crash) { c.record.Holder = "other" + processSuffix }},
		"it is coordinated":            {nil, func(c *crash) { c.election.Coordinated = true }},
		"it is being deleted":          {nil, func(c *crash) { c.election.Deleting = true }},
		"it is a ConfigMap":            {nil, func(c *crash) { c.election.Kind = v1alpha1.KindConfigMap }},
		"it has no acquire time":       {nil, func(c *crash) { c.record.Acquired = time.Time{} }},
		"two pods could be the holder": {given{seen}, namesake("node")},

		"it renewed after the report":                {given{reported(99.5), renewed(100.5)}, renewed(100.6)},
		"it renewed after its pod had stopped":       {given{stopped, renewed(102)}, renewed(102.1)},
		"an earlier replica saw it outlive the exit": {given{found, seen}, stored(func(s *v1alpha1.Sighting) { s.OutlivedExits = 1 })},
		"the exit is from the future":                {given{finished(102)}, finished(103)},
		"the found exit is from the future":          {given{found, func(c *crash) { c.election.History.Renewing = false }}, finished(3700)},
		"it was renewed after the exit":              {given{reported(103), renewed(100.9)}, renewed(101)},
		"it was renewed before the pod":              {given{bare, acquired(-9), renewed(0)}, renewed(-1)},
		"the restart may have acquired":              {given{renewed(100.5), acquired(99.9)}, acquired(100)},
		"the node's clock stepped back":              {given{restarted(100)}, restarted(50)},

		"the restart may have renewed":        {given{bare, renewed(99.9)}, renewed(100)},
		"the UUID is the pod's":               {given{renewed(100.5)}, func(c *crash) { c.record.Holder = "web-x_" + string(c.pod.UID) }},
		"its bridge is of 0.1.0":              {given{bare, bridged, func(c *crash) { c.pod.Spec.InitContainers[0].Args = nil }}, bridged},
		"such a bridge knows a reused name":   {given{bridged}, bare},
		"a bridged pod has not stopped":       {given{bare, bridged, stopped}, func(c *crash) { c.pod.Status.Phase = corev1.PodRunning }},
		"an unknown elector has restarted":    {given{bare}, restarted(100)},
		"it is not known to write first":      {given{bare, profiled, restarted(100)}, func(c *crash) { c.Profiles = nil }},
		"its profile says it leads on a read": {given{bare, profiled}, func(c *crash) { c.Profiles[0].LeadsOnRead = true }},
		"fabric8 may restart":                 {given{bare}, fabric8},
		"fabric8's name comes back":           {given{bare, fabric8, stopped}, ordinal},
		"a successor of its name has a node":  {given{bare, ordinal, stopped, seen, departed, namesake("")}, func(c *crash) { c.Selected[0].Spec.NodeName = "node" }},
		"a predecessor was removed as it ran": {given{bare, ordinal}, stored(func(s *v1alpha1.Sighting) { s.EarlierNode = "node" })},
		"a later pod of its name renewed":     {given{bare, ordinal, stopped, reported(103)}, renewed(102)},
		"a later pod of its name was removed as it ran": {given{bare, ordinal, stopped, seen, departed}, func(c *crash) {
			namesake("node")(c)
			c.Selected, c.Departed = nil, append(c.Departed, c.Selected...)
			heard(0)(c)
		}},
		"the term began in an earlier pod":                     {given{bare, ordinal}, acquired(-1)},
		"the term before was this pod's, with no exit between": {nil, stored(func(s *v1alpha1.Sighting) { s.Holder = "web-x_earlier" })},

		"a found term may be a namesake's":       {given{ordinal, logged}, func(c *crash) { c.watched.WriterPod = "" }},
		"another pod began the term":             {given{ordinal, logged}, func(c *crash) { c.watched.WriterPod = "other" }},
		"a namesake may have acquired":           {given{logged, acquired(5)}, ordinal},
		"it is too early for a late start stamp": {given{ordinal, logged, acquired(7)}, acquired(6.9)},
		"a namesake may acquire next":            {given{stopped, renewed(100.5), acquired(100.2)}, ordinal},
		"the run never started":                  {given{ordinal, logged}, func(c *crash) { c.exit.StartedAt = metav1.Unix(0, 0) }},
		"the log does not say that it acquired":  {given{ordinal, logged}, unlogged},

		"the node is lost and not out of service":    {given{running, onNode(workload.NodeOutOfService)}, onNode(workload.NodeLost)},
		"the kubelet has not had the time":           {given{running, departed, heard(95 * time.Second)}, heard(94 * time.Second)},
		"a namesake may lead, whatever the node did": {given{running, ordinal, logged, onNode(workload.NodeOutOfService)}, unlogged},
		"a static pod runs on without its object": {given{running, departed, heard(95 * time.Second)}, func(c *crash) {
			c.pod.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: "hash"}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			if !newCrash(append(c.given, later)...).proven() {
				t.Error("not releasable even without the gate's condition")
			}
			if newCrash(append(c.given, c.gate, later)...).proven() {
				t.Error("releasable in spite of the gate")
			}
		})
	}
}

func TestOnlyAPlainCaseIsReleasedWithoutWaitingForSilence(t *testing.T) {
	unmeasured := func(c *crash) { c.election.History.Period = 0 }
	for name, c := range map[string]struct {
		given given
		wait  time.Duration
	}{
		"a crash":                           {nil, 0},
		"a crash and a restart":             {given{restarted(100)}, 0},
		"a rollout":                         {given{stopped, departed}, 0},
		"a rollout with a bare name":        {given{bare, stopped, departed}, 0},
		"a rollout under a wrong clock":     {given{stopped, finished(3700)}, 0},
		"a StatefulSet's pod":               {given{ordinal, logged}, 5 * time.Second},
		"a bare name":                       {given{bare}, 5 * time.Second},
		"an exit that was found":            {given{found}, 5 * time.Second},
		"a report that overtook a renewal":  {given{renewed(101.2), stamped(99.9)}, 5200 * time.Millisecond},
		"a stop that overtook a renewal":    {given{stopped, departed, renewed(101.2), stamped(99.9)}, 5200 * time.Millisecond},
		"a period from before the stretch":  {given{found, unmeasured, measured}, 5 * time.Second},
		"a late report":                     {given{renewed(95), finished(96)}, 5 * time.Second},
		"a node whose clock is ahead":       {given{stamped(159), finished(160)}, 5 * time.Second},
		"a container whose clock is behind": {given{stamped(97)}, 5 * time.Second},
		"a term of one second":              {given{acquired(99)}, 5 * time.Second},
		"a holder that renews seldom":       {given{found, func(c *crash) { c.election.History.Period = 26 * time.Second }}, 65 * time.Second},
		"a period from the profile":         {given{found, unmeasured, profiled, func(c *crash) { c.Profiles[0].Defaults.Retry = 4 * time.Second }}, 10 * time.Second},
		"a term from an earlier pod":        {given{bare, ordinal, acquired(-1)}, 147 * time.Second},
		"a bare name, with no period known": {given{bare, unmeasured}, 5 * time.Second},
		"a period that is not known":        {given{found, unmeasured}, 36250 * time.Millisecond},
		"an API server that has just come back": {given{found, func(c *crash) {
			c.election.History.Changed, c.reported = at(0), at(100)
			c.API = snapshot.APIHealth{WatchingSince: at(0), HealthySince: at(101)}
		}}, 5 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			crash := newCrash(c.given...)
			for !crash.proven() && crash.Clock.Next() > 0 {
				crash.Clock = &snapshot.Clock{Now: crash.Clock.Now.Add(crash.Clock.Next())}
			}
			if waited := crash.Clock.Now.Sub(at(101)); !crash.proven() || waited != c.wait {
				t.Errorf("releasable: %t after %s, want true after %s", crash.proven(), waited, c.wait)
			}
		})
	}
}

func TestAReleaseThatWaitsOnlyForSilenceIsPending(t *testing.T) {
	for name, c := range map[string]struct {
		given   given
		repairs int
		pending bool
	}{"proven": {nil, 1, false}, "doubtful": {given{bare}, 0, true}, "alive": {given{running}, 0, false}} {
		crash := newCrash(c.given...)
		if repairs, pending := repair.Locks(crash.Snapshot); len(repairs) != c.repairs || pending != c.pending {
			t.Errorf("%s: %d repairs, pending %t", name, len(repairs), pending)
		}
	}
}

func TestAHolderThatOutlivesAnExitLeadsAndIsRememberedTo(t *testing.T) {
	c := newCrash(finished(3700), restarted(3701), renewed(103), func(c *crash) { c.Clock.Now = at(104) })
	c.Workload.Replicas = 1
	if c.Assess(); c.election.State != snapshot.Led || c.election.ExitEvidence.LastSeen.OutlivedExits != 1 {
		t.Errorf("state %d, with %+v", c.election.State, c.election.ExitEvidence.LastSeen)
	}
}

func TestOnlyAnOrphanInTheGuardsNamespaceIsDeletable(t *testing.T) {
	orphan := func(c *crash) { c.election.Shape, c.election.Verdict.Standing = lock.ForLife, lock.Dead }
	if c := newCrash(orphan); !c.proven() {
		t.Fatal("an orphan is not deletable")
	}
	for name, gate := range map[string]change{
		"it is held":       func(c *crash) { c.election.Verdict.Standing = lock.Held },
		"it may still run": func(c *crash) { c.election.Verdict.Standing = lock.Stopping },
		"it expires":       func(c *crash) { c.election.Shape, c.election.Certainty = lock.Expiring, snapshot.Guessed },
		"it is elsewhere":  func(c *crash) { c.election.Namespace = "other" },
	} {
		if c := newCrash(orphan, gate); c.proven() {
			t.Errorf("deletable although %s", name)
		}
	}
}
