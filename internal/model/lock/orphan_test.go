package lock

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/workload"
)

var lockMade = time.Date(2030, time.March, 1, 12, 0, 0, 0, time.UTC)

func claimant(name string, uid types.UID, phase corev1.PodPhase, age time.Duration) *corev1.Pod {
	state := corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	if phase != corev1.PodRunning {
		state = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}}
	}
	return &corev1.Pod{
		Name: name, UID: uid, CreationTimestamp: metav1.NewTime(lockMade.Add(-age)),
		Spec:   corev1.PodSpec{NodeName: "node"},
		Status: corev1.PodStatus{Phase: phase, ContainerStatuses: []corev1.ContainerStatus{{State: state}}},
	}
}

func ready(name string) workload.Node {
	return workload.Node{Name: name, State: workload.NodeReady, Machine: "machine", BootID: "boot"}
}

// ownedLock has a holder with a grace period of 30 s, whose kubelet has been heard for just long enough.
func ownedLock(holder *corev1.Pod) OwnerEvidence {
	return OwnerEvidence{
		Lock: Lock{Shape: ForLife, Created: lockMade, Owners: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: "holder", UID: "first"}}},
		Pod:  holder, Node: ready("node"), TemplateGracePeriod: 30,
		LastSeen: &v1alpha1.Sighting{Pod: "holder", PodUID: "first", Node: "node", Machine: "machine", BootID: "boot"},
		Kubelets: []Kubelet{{ready("node"), 95 * time.Second}},
	}
}

// judge is Judge, given only the kubelets that would have been read.
func judge(c OwnerEvidence) Verdict {
	c.LastSeen = c.UpdatedSighting(nil)
	c.Kubelets = slices.DeleteFunc(slices.Clone(c.Kubelets), func(k Kubelet) bool {
		return !slices.Contains(c.NodesInDoubt(), k.Name) && !slices.Contains(c.NodesInDoubt(), AnyNode)
	})
	return Judge(c)
}

// The orphans, one for each kind of proof.
func holderGone() OwnerEvidence { return ownedLock(nil) }

func holderFailed() OwnerEvidence {
	c := ownedLock(claimant("holder", "first", corev1.PodFailed, time.Hour))
	c.Kubelets[0].Heard = 0
	return c
}

func holderEvicted() OwnerEvidence {
	c := holderFailed()
	c.Pod.Status.Reason, c.Pod.Status.ContainerStatuses[0].State.Terminated.Reason = "Evicted", workload.ReasonStatusUnknown
	return c
}

func holderOutOfService() OwnerEvidence {
	c := ownedLock(claimant("holder", "first", corev1.PodRunning, time.Hour))
	c.Node.State = workload.NodeOutOfService
	return c
}

func nodeRebooted() OwnerEvidence {
	c := holderGone()
	c.Kubelets[0].BootID, c.Kubelets[0].Heard = "next", 0
	return c
}

func neverSeen() OwnerEvidence {
	c := holderGone()
	c.LastSeen, c.Kubelets = nil, append(c.Kubelets, Kubelet{ready("other"), 95 * time.Second})
	return c
}

func restored() OwnerEvidence {
	c := neverSeen()
	c.Lock.Owners, c.Candidates = nil, []*corev1.Pod{
		claimant("waiter", "waiter", corev1.PodRunning, -time.Second), claimant("finished", "finished", corev1.PodSucceeded, time.Hour),
	}
	return c
}

func TestEachRefusalIsAllThatKeepsAnOrphanFromDeletion(t *testing.T) {
	state := func(c *OwnerEvidence) *corev1.ContainerState { return &c.Pod.Status.ContainerStatuses[0].State }
	running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	for name, test := range map[string]struct {
		orphan func() OwnerEvidence
		refuse func(*OwnerEvidence)
		want   Standing
		why    string
	}{
		"it has data":                {holderGone, func(c *OwnerEvidence) { c.Lock.Shape = Unrecognized }, Unverifiable, "not a leader-for-life"},
		"it expires":                 {holderGone, func(c *OwnerEvidence) { c.Lock.Shape = Expiring }, Unverifiable, "not a leader-for-life"},
		"it has two owners":          {holderGone, func(c *OwnerEvidence) { c.Lock.Owners = append(c.Lock.Owners, c.Lock.Owners[0]) }, Unverifiable, "single pod"},
		"its owner is no pod":        {holderGone, func(c *OwnerEvidence) { c.Lock.Owners[0].Kind = "Cluster" }, Unverifiable, "single pod"},
		"its owner is another's Pod": {holderGone, func(c *OwnerEvidence) { c.Lock.Owners[0].APIVersion = "example.com/v1" }, Unverifiable, "single pod"},
		"it waits for a finalizer":   {holderGone, func(c *OwnerEvidence) { c.Lock.Deleting = true }, Unverifiable, "finalizer"},
		"the ordinal is wanted":      {holderGone, func(c *OwnerEvidence) { c.OrdinalWanted = true }, Healing, "StatefulSet"},
		"a namesake runs":            {holderGone, func(c *OwnerEvidence) { c.Pod = claimant("holder", "second", corev1.PodRunning, 0) }, Held, "alive"},
		"a namesake starts":          {holderGone, func(c *OwnerEvidence) { c.Pod = claimant("holder", "second", corev1.PodPending, 0) }, Healing, "adopts"},

		"the node is lost":                {holderGone, func(c *OwnerEvidence) { c.Kubelets[0].State = workload.NodeLost }, Unverifiable, "not Ready"},
		"the Node is deleted":             {holderGone, func(c *OwnerEvidence) { c.Kubelets[0].State = workload.NodeMissing }, Unverifiable, "was deleted"},
		"another machine has its name":    {holderGone, func(c *OwnerEvidence) { c.Kubelets[0].Machine = "other" }, Unverifiable, "another machine"},
		"the kubelet needs a second":      {holderGone, func(c *OwnerEvidence) { c.Kubelets[0].Heard -= time.Second }, Stopping, "95 s"},
		"the pod had a longer grace":      {holderGone, func(c *OwnerEvidence) { c.LastSeen.GracePeriodSeconds = new(int64(31)) }, Stopping, "96 s"},
		"the pod had an endless grace":    {holderGone, func(c *OwnerEvidence) { c.LastSeen.GracePeriodSeconds = new(int64(math.MaxInt64)) }, Stopping, "kubelet"},
		"the boot is the same":            {nodeRebooted, func(c *OwnerEvidence) { c.Kubelets[0].BootID = "boot" }, Stopping, "kubelet"},
		"the boot before is not known":    {nodeRebooted, func(c *OwnerEvidence) { c.LastSeen.BootID = "" }, Stopping, "kubelet"},
		"the new boot is a new machine's": {nodeRebooted, func(c *OwnerEvidence) { c.Kubelets[0].Machine = "other" }, Unverifiable, "another machine"},
		"some node is lost":               {neverSeen, func(c *OwnerEvidence) { c.Kubelets[1].State = workload.NodeLost }, Unverifiable, "never saw"},
		"some kubelet is silent":          {neverSeen, func(c *OwnerEvidence) { c.Kubelets[1].Heard = 0 }, Stopping, "every node"},

		"a failed holder's ordinal is wanted": {holderFailed, func(c *OwnerEvidence) { c.OrdinalWanted = true }, Healing, "StatefulSet"},
		"a container still runs":              {holderFailed, func(c *OwnerEvidence) { *state(c) = running }, Stopping, "no word"},
		"a sidecar still runs": {holderFailed, func(c *OwnerEvidence) {
			c.Pod.Status.InitContainerStatuses = []corev1.ContainerStatus{{State: running}}
		}, Stopping, "no word"},
		"the kubelet lost track":        {holderEvicted, func(c *OwnerEvidence) { c.Pod.Status.Reason = "" }, Stopping, "no word"},
		"the node controller failed it": {holderFailed, func(c *OwnerEvidence) { c.Pod.Status.Reason = "NodeLost" }, Stopping, "no word"},
		"the pod collector failed it": {holderFailed, func(c *OwnerEvidence) {
			c.Pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.DisruptionTarget, Reason: "DeletionByPodGC"}}
		}, Stopping, "no word"},
		"a restarted kubelet rejected it": {holderFailed, func(c *OwnerEvidence) {
			c.Pod.Status.Reason, c.Pod.Status.ContainerStatuses = "NodeAffinity", nil
		}, Stopping, "no word"},
		"a restarted kubelet rejected it under pressure": {holderEvicted, func(c *OwnerEvidence) {
			c.Pod.Status.Message = "Pod was rejected: The node had condition: [DiskPressure]."
		}, Stopping, "no word"},
		"a rejected pod's container has no exit": {func() OwnerEvidence {
			c := holderFailed()
			c.Pod.Status.Reason, c.Pod.Status.Message = "NodeAffinity", "Pod was rejected: Predicate NodeAffinity failed"
			return c
		}, func(c *OwnerEvidence) { *state(c) = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{}} }, Stopping, "no word"},
		"only a namesake failed, and the holder's node is lost": {holderFailed, func(c *OwnerEvidence) {
			c.Pod.UID, c.Kubelets[0].State = "second", workload.NodeLost
		}, Unverifiable, "not Ready"},
		"the holder is between restarts": {holderFailed, func(c *OwnerEvidence) {
			c.Pod.Status.Phase, c.Pod.Status.ContainerStatuses[0].LastTerminationState = corev1.PodRunning, *state(c)
		}, Unverifiable, "crash-looping"},

		"the node is merely lost":         {holderOutOfService, func(c *OwnerEvidence) { c.Node.State = workload.NodeLost }, Unverifiable, "not Ready"},
		"that holder's ordinal is wanted": {holderOutOfService, func(c *OwnerEvidence) { c.OrdinalWanted = true }, Healing, "StatefulSet"},
		"the holder is merely Terminating": {holderOutOfService, func(c *OwnerEvidence) {
			c.Node.State, c.Pod.DeletionTimestamp = workload.NodeReady, new(metav1.Now())
		}, Unverifiable, "Terminating"},

		"a candidate is as old as the lock": {restored, func(c *OwnerEvidence) { c.Candidates[0].CreationTimestamp.Time = lockMade }, Unverifiable, "old enough"},
		"an older candidate is Terminating": {restored, func(c *OwnerEvidence) {
			c.Candidates[1] = claimant("old", "old", corev1.PodRunning, time.Hour)
			c.Candidates[1].DeletionTimestamp = new(metav1.Now())
		}, Unverifiable, "old enough"},
		"an older candidate's end is unconfirmed": {restored, func(c *OwnerEvidence) { c.Candidates[1].Status.Reason = "NodeLost" }, Unverifiable, "old enough"},
		"its maker may run on a lost node":        {restored, func(c *OwnerEvidence) { c.Kubelets[1].State = workload.NodeLost }, Unverifiable, "not Ready"},
		"nobody waits":                            {restored, func(c *OwnerEvidence) { c.Candidates = c.Candidates[1:] }, Healing, "no candidate"},
		"a younger pod was seen to adopt it": {restored, func(c *OwnerEvidence) {
			c.LastSeen, c.Pod = &v1alpha1.Sighting{Pod: "waiter", PodUID: "waiter"}, c.Candidates[0]
		}, Held, "alive"},
	} {
		t.Run(name, func(t *testing.T) {
			claim := test.orphan()
			if got := judge(claim); got.Standing != Dead {
				t.Fatalf("without the refusal: %+v, want an orphan", got)
			}
			test.refuse(&claim)
			if got := judge(claim); got.Standing != test.want || !strings.Contains(got.Why, test.why) {
				t.Errorf("got %+v, want standing %d because of %q", got, test.want, test.why)
			}
		})
	}
}

func TestAPodThatItsKubeletStoppedStaysDeadOnceItIsRemoved(t *testing.T) {
	c := holderGone()
	c.LastSeen, c.Kubelets = c.UpdatedSighting([]*corev1.Pod{claimant("holder", "first", corev1.PodSucceeded, time.Hour)}), nil
	if c.LastSeen = c.UpdatedSighting(nil); len(c.NodesInDoubt()) > 0 || Judge(c).Standing != Dead {
		t.Errorf("got %+v, waiting for nodes %q", Judge(c), c.NodesInDoubt())
	}
	c.Ordinal = true
	if c.LastSeen = c.UpdatedSighting(nil); !slices.Equal(c.NodesInDoubt(), []string{AnyNode}) {
		t.Errorf("a StatefulSet's later pod may run on any node, but it waits for %q", c.NodesInDoubt())
	}
}

func TestTheBootIDIsTakenOnlyOnceThePodIsGone(t *testing.T) {
	h := Holder{LastSeen: &v1alpha1.Sighting{Node: "node"}, Pod: claimant("holder", "first", corev1.PodRunning, 0), Node: ready("node")}
	if h.LastSeen = h.SeenOnNode(); h.LastSeen.BootID != "" || h.LastSeen.Machine != "machine" {
		t.Errorf("with the pod there, which a reboot would start again: %+v", h.LastSeen)
	}
	h.Pod, h.Node.BootID = nil, "second"
	h.LastSeen = h.SeenOnNode()
	h.Node.BootID = "third"
	if got := h.SeenOnNode().BootID; got != "second" {
		t.Errorf("the boot ID is %q, want the first that was seen without the pod", got)
	}
}

func TestABreakInHeartbeatsStartsTheCountAgain(t *testing.T) {
	for _, c := range []struct {
		lease, gap, want time.Duration
	}{
		{40 * time.Second, 15 * time.Second, 25 * time.Second},
		{40 * time.Second, 16 * time.Second, 0},
		{120 * time.Second, 31 * time.Second, 41 * time.Second},
	} {
		maxGap := MaxKubeletGap(c.lease)
		h := Heartbeats{}.Next(lockMade, maxGap).Next(lockMade.Add(10*time.Second), maxGap).Next(lockMade.Add(10*time.Second+c.gap), maxGap)
		if got := h.Last.Sub(h.First); got != c.want {
			t.Errorf("a gap of %s at a lease of %s leaves %s, want %s", c.gap, c.lease, got, c.want)
		}
	}
}

func TestAConfigMapsShapeTellsItsScheme(t *testing.T) {
	annotated := func(record string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Annotations: map[string]string{resourcelock.LeaderElectionRecordAnnotationKey: record}}
	}
	for name, test := range map[string]struct {
		configMap corev1.ConfigMap
		want      Shape
	}{
		"empty":               {corev1.ConfigMap{}, ForLife},
		"data":                {corev1.ConfigMap{Data: map[string]string{"key": ""}}, Unrecognized},
		"binary data":         {corev1.ConfigMap{BinaryData: map[string][]byte{"key": nil}}, Unrecognized},
		"a record":            {corev1.ConfigMap{ObjectMeta: annotated(`{"holderIdentity":"a"}`)}, Expiring},
		"a record and data":   {corev1.ConfigMap{ObjectMeta: annotated(`{}`), Data: map[string]string{"key": ""}}, Expiring},
		"an empty annotation": {corev1.ConfigMap{ObjectMeta: annotated("")}, Unrecognized},
		"a broken record":     {corev1.ConfigMap{ObjectMeta: annotated(`{"holderIdentity":7}`)}, Unrecognized},
	} {
		if got := FromConfigMap(&test.configMap).Shape; got != test.want {
			t.Errorf("%s: shape %d, want %d", name, got, test.want)
		}
	}
	endless := corev1.ConfigMap{ObjectMeta: annotated(`{"holderIdentity":"a","leaseDurationSeconds":9223372036854775807}`)}
	if got := FromConfigMap(&endless).Record.Duration; got != maxDuration {
		t.Errorf("an absurd duration reads as %s, want %s", got, maxDuration)
	}
}

func TestReleasedIsWhatACleanShutdownWrites(t *testing.T) {
	spec := Lock{Record: Record{Holder: "web-x", Duration: 137 * time.Second, Transitions: 7}}.Released(lockMade)
	want := Record{Duration: time.Second, Acquired: lockMade, Renewed: lockMade, Transitions: 7}
	if got := FromLease(&coordinationv1.Lease{Spec: spec}).Record; !got.Equal(want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestOnlyTheJavaClientsLeaseIsReleasedWithoutAHolderField(t *testing.T) {
	for manager, omitted := range map[string]bool{"Kubernetes Java Client": true, "kube-scheduler": false, "unknown": false} {
		lease := &coordinationv1.Lease{ManagedFields: []metav1.ManagedFieldsEntry{{Manager: manager}}}
		if holder := FromLease(lease).Released(lockMade).HolderIdentity; (holder == nil) != omitted {
			t.Errorf("written by %s, it is released with the holder %v", manager, holder)
		}
	}
}
