package risk

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/profile"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
	"leaseguard.io/leaseguard/internal/rules/stretch"
)

// scene is two unguarded replicas on two nodes, whose flags say 15/10/2s.
type scene struct {
	*snapshot.Snapshot
	e     *snapshot.Election
	guard Guarding
}

func newScene() *scene {
	deployment := &appsv1.Deployment{Namespace: "ns", Name: "app"}
	deployment.Spec.Template.Spec.Containers = []corev1.Container{{Name: "manager", Image: "example.com/app:1", Args: []string{
		"--leader-elect-lease-duration=15s", "--leader-elect-renew-deadline=10s", "--leader-elect-retry-period=2s",
	}}}
	x := &scene{guard: Unguarded, Snapshot: &snapshot.Snapshot{
		Clock: &snapshot.Clock{Now: time.Now()}, Guard: &v1alpha1.LeaseGuard{ObjectMeta: deployment.ObjectMeta}, Workload: workload.FromDeployment(deployment),
	}}
	for i := range 2 {
		x.Pods = append(x.Pods, &corev1.Pod{
			Name: fmt.Sprint("app-", i), OwnerReferences: []metav1.OwnerReference{{Kind: "ReplicaSet", Controller: new(true)}},
			Spec: corev1.PodSpec{NodeName: fmt.Sprint("node-", i), Containers: deployment.Spec.Template.Spec.Containers},
			Status: corev1.PodStatus{
				Conditions:        []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
				ContainerStatuses: []corev1.ContainerStatus{{Name: "manager", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}},
			},
		})
	}
	x.e = &snapshot.Election{
		Kind: v1alpha1.KindLease, Namespace: "ns", Name: "lock", Shape: lock.Expiring, Record: lock.Record{
			Holder: "app-0_0b9f6a52-1c3d-4e5f-8a7b-9c0d1e2f3a4b", Duration: 15 * time.Second, Acquired: x.Clock.Now, Renewed: x.Clock.Now,
		},
		Container: "manager", Certainty: snapshot.Known, State: snapshot.Led, HolderPod: x.Pods[0], LastSeen: &v1alpha1.Sighting{Pod: "app-0", RandomName: true},
	}
	x.Elections = []*snapshot.Election{x.e}
	return x
}

func (x *scene) container() *corev1.Container { return &x.Workload.Template.Spec.Containers[0] }

func guarded(x *scene) { x.guard = Guarded }
func alone(x *scene)   { x.Pods = x.Pods[:1] }
func noFlags(x *scene) { x.container().Args = nil }

func declared(x *scene) { x.Guard.Spec.Stretch.Standbys = v1alpha1.StandbysHonorRecord }

// stretchedBy does what the operator and its webhook do.
func stretchedBy(method v1alpha1.StretchMethod) func(*scene) {
	return func(x *scene) {
		setting := stretch.PreviewWith(x.Snapshot, method).Setting
		x.guard, x.e.Record.Duration = Guarded, setting.LeaseOf("manager")
		x.Guard.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionStretched, Status: metav1.ConditionTrue}}
		x.Guard.Status.Stretch = v1alpha1.StretchStatus{Phase: v1alpha1.PhaseInForce, Setting: setting.Encode(), Original: []v1alpha1.OriginalTimings{{
			Lock: x.e.Key.String(), LeaseDuration: metav1.Duration{Duration: 15 * time.Second}, RetryPeriod: metav1.Duration{Duration: 2 * time.Second},
		}}}
		for _, pod := range x.Pods {
			pod.Labels, pod.Annotations = map[string]string{v1alpha1.StretchedLabel: "true"}, map[string]string{v1alpha1.StretchAnnotation: setting.Encode()}
			if method == v1alpha1.MethodBridge {
				pod.Spec.InitContainers = []corev1.Container{{Name: lock.BridgeContainer}}
			} else if applied, err := setting.Apply(pod, ""); err == nil {
				*pod = *applied
			}
		}
	}
}

func fenceable(x *scene) {
	x.Guard.Spec.SideEffects, x.e.LastSeen.Fenceable = v1alpha1.SideEffectsKubernetesOnly, true
	x.e.ExitEvidence = lock.ExitEvidence{Lock: x.e.Lock, LastSeen: x.e.LastSeen, Pod: x.Pods[0]}
}

func profiled(match profile.Match) func(*scene) {
	return func(x *scene) { match.Container = "manager"; x.Profiles = []profile.Match{match} }
}

func (e Exposure) text() string {
	seconds := func(s *int32) string {
		if s == nil {
			return "?"
		}
		return fmt.Sprint(*s)
	}
	stall := seconds(e.Stall.SurvivesSeconds) + ".." + seconds(e.Stall.EndsSeconds)
	if e.Stall.Unlimited {
		stall = "any"
	}
	return fmt.Sprintf("%s crash %s%s node %s%s", stall, seconds(e.Crash.Seconds), e.Crash.Plus, seconds(e.LostNode.Seconds), e.LostNode.Plus)
}

func assess(edits []func(*scene)) *Assessment {
	x := newScene()
	for _, edit := range edits {
		edit(x)
	}
	return Assess(x.Snapshot, x.guard)
}

func with(edits ...func(*scene)) []func(*scene) { return edits }

func TestWhatEachFaultDoes(t *testing.T) {
	settings, bridge := stretchedBy(v1alpha1.MethodSettings), stretchedBy(v1alpha1.MethodBridge)
	paused := func(x *scene) { x.guard = Paused }
	secondLock := func(x *scene) {
		other := *x.e
		other.Name, other.Record.Duration = "other", 30*time.Second
		x.Elections = append(x.Elections, &other)
	}
	for name, c := range map[string]struct {
		edits []func(*scene)
		want  string
	}{
		"unguarded":                   {nil, "7..12 crash 17 node 17"},
		"guarded":                     {with(guarded), "7..12 crash 3 node 17"},
		"guarded, with releases off":  {with(guarded, func(x *scene) { x.Guard.Spec.ReleaseLeases = new(false) }), "7..12 crash 17 node 17"},
		"one replica":                 {with(alone), "7..12 crash 15Restart node 315NewPod"},
		"one replica, guarded":        {with(alone, guarded), "7..12 crash 1Restart node 300NewPod"},
		"one replica that is evicted": {with(alone, guarded, func(x *scene) { x.Guard.Spec.EvictStuckPods = true }), "7..12 crash 1Restart node 15NewPod"},
		"one replica that stays":      {with(alone, func(x *scene) { x.Workload.Template.Spec.Tolerations = []corev1.Toleration{{Operator: "Exists"}} }), "7..12 crash 15Restart node 0Node"},
		"a StatefulSet of one":        {with(alone, func(x *scene) { x.Workload.Ref.Kind = v1alpha1.KindStatefulSet }), "7..12 crash 15Restart node 0Node"},
		"a standby on the same node":  {with(func(x *scene) { x.Pods[1].Spec.NodeName = "node-0" }), "7..12 crash 17 node 315NewPod"},
		"a bare pod name":             {with(func(x *scene) { x.e.Record.Holder = "app-0" }), "7..12 crash 0Restart node 17"},
		"no flags":                    {with(noFlags), "?..28 crash 15Poll node 15Poll"},
		"no flags, and any library":   {with(noFlags, func(x *scene) { x.e.Record.Holder = "x" }), "?..? crash 15Poll node 15Poll"},
		"no retry period":             {with(func(x *scene) { x.container().Args = x.container().Args[:2] }), "?..19 crash 15Poll node 15Poll"},
		"flags that the Lease belies": {with(func(x *scene) { x.e.Record.Duration = 6 * time.Second }), "?..11 crash 6Poll node 6Poll"},
		"flags that cannot be read":   {with(func(x *scene) { x.container().Args[1] += "oon" }), "?..28 crash 15Poll node 15Poll"},
		"no holder and no flags":      {with(noFlags, func(x *scene) { x.e.Record, x.e.HolderPod, x.e.State = lock.Record{}, nil, snapshot.Vacant }), "?..? crash ? node ?"},
		"fabric8":                     {with(func(x *scene) { x.e.Fabric8 = true }), "?..? crash 17 node 17"},
		"works on without its Lease":  {with(guarded, profiled(profile.Match{KeepsLeading: true})), "?..? crash 17 node 17"},
		"for life":                    {with(func(x *scene) { x.e.Shape = lock.ForLife }), "any crash 0Restart node ?"},
		"one of two locks is unknown": {with(secondLock), "?..12 crash 30Poll node 30Poll"},
		"stretched":                   {with(settings), "62..67 crash 3 node 139"},
		"stretched, and paused":       {with(settings, paused), "62..67 crash 139 node 139"},
		"stretched, and fenceable":    {with(settings, fenceable), "62..67 crash 3 node 26"},
		"fenceable, but paused":       {with(settings, fenceable, paused), "62..67 crash 139 node 139"},
		"bridged":                     {with(noFlags, bridge), "114..137 crash 3 node 139"},
		"bridged, and paused":         {with(noFlags, bridge, paused), "114..137 crash 17 node 139"},
		"the webhook missed the leader": {with(settings, func(x *scene) {
			x.Pods[0].Spec.Containers, x.e.Record.Duration = x.Workload.Template.Spec.Containers, 15*time.Second
		}), "7..12 crash 3 node 17"},
	} {
		t.Run(name, func(t *testing.T) {
			g, got := NewWithT(t), assess(c.edits)
			g.Expect(got.text()).To(Equal(c.want))
			if c.want[0] == '?' {
				g.Expect(got.Stall.Unknown).NotTo(BeEmpty(), "what is unknown says why")
			}
		})
	}
}

func TestAControllerThatNeedsNoLeaderHasNoRisk(t *testing.T) {
	NewWithT(t).Expect(assess(with(func(x *scene) { x.e.State = snapshot.Idle }))).To(BeNil())
}

func TestHowItCouldBeStretched(t *testing.T) {
	long := func(x *scene) {
		x.container().Args, x.e.Record.Duration = []string{"--leader-elect-lease-duration=137s", "--leader-elect-renew-deadline=107s", "--leader-elect-retry-period=26s"}, 137*time.Second
	}
	for name, c := range map[string]struct {
		edits           []func(*scene)
		way             Way
		needs           []string
		result, message string
	}{
		"by its flags":           {with(declared), BySettings, nil, "62..67 crash 3 node 139", "renew-deadline=65s on container manager. Cost: if the leader's node is lost"},
		"standbys are not known": {nil, BySettings, []string{NeedsStandbys}, "62..67 crash 3 node 139", "HonorRecordedDuration"},
		"switched off":           {with(declared, func(x *scene) { x.Guard.Spec.Stretch.Method = v1alpha1.MethodNone }), BySettings, []string{NeedsMethod}, "62..67 crash 3 node 139", "method: Settings"},
		"an unknown retry":       {with(declared, func(x *scene) { x.container().Args = x.container().Args[:2] }), BySettings, nil, "54..73 crash 1Poll node 137Poll", "renew-deadline=64s"},
		"no release":             {with(declared, func(x *scene) { x.Guard.Spec.ReleaseLeases = new(false) }), BySettings, nil, "62..67 crash 139 node 139", "cannot release"},
		"a Lease elsewhere":      {with(declared, func(x *scene) { x.e.Namespace = "kube-system" }), BySettings, nil, "62..67 crash 3 node 139", "node is lost"},
		"no flags":               {with(declared, noFlags), ByBridge, []string{NeedsMethod}, "104..148 crash 1Poll node 137Poll", "method: Bridge"},
		"a static pod":           {with(func(x *scene) { x.Workload.Ref.Kind = v1alpha1.KindPod }), ByHand, nil, "", "Set --leader-elect-lease-duration=137s"},
		"it carries traffic":     {with(profiled(profile.Match{CarriesTraffic: true})), Refused, nil, "", "network traffic"},
		"its owner reverts it":   {with(func(x *scene) { x.Workload.Owner.Manager = workload.ClusterVersion }), Refused, nil, "", "manages the workload"},
		"long enough":            {with(long), NotNeeded, nil, "", "at least as long"},
		"in force":               {with(stretchedBy(v1alpha1.MethodSettings)), InForce, nil, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			g, got, result := NewWithT(t), assess(c.edits).Stretch, ""
			if got.Result != nil {
				result = got.Result.text()
			}
			g.Expect(got).To(And(HaveField("Way", c.way), HaveField("Needs", c.needs), HaveField("Message", ContainSubstring(c.message))))
			g.Expect(result).To(Equal(c.result))
		})
	}
}

func TestAStallThatHidTheRenewalsCountsAsAPossibleNearMiss(t *testing.T) {
	g, now := NewWithT(t), time.Now()
	status := &v1alpha1.LeaseGuardStatus{History: v1alpha1.History{Since: metav1.NewTime(now.Add(-time.Hour)), Episodes: []v1alpha1.Episode{
		{Type: v1alpha1.EpisodeKeptLeading, From: metav1.NewTime(now.Add(-time.Minute)), To: metav1.NewTime(now)},
	}}}
	g.Expect(marginOf(status).Unwatched.Duration).To(Equal(time.Minute))
	status.History.ClosestCall = &v1alpha1.ClosestCall{Gap: metav1.Duration{Duration: 9 * time.Second}}
	g.Expect(marginOf(status).Unwatched.Duration).To(Equal(time.Minute))
	status.History.ClosestCall.Gap.Duration = 63 * time.Second
	g.Expect(marginOf(status).Unwatched).To(BeZero(), "a longer gap was seen")
}
