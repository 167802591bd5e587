package lock

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/workload"
)

var lockMade = time.Date(2030, time.March, 1, 12, 0, 0, 0, time.UTC)

func claimant(name string, uid types.UID, phase corev1.PodPhase, age time.Duration) *corev1.Pod {
	state := corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	if phase != corev1.PodRunning {
		state = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}}
	}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, UID: uid, CreationTimestamp: metav1.NewTime(lockMade.Add(-age))},
		Spec:       corev1.PodSpec{NodeName: "node"},
		Status:     corev1.PodStatus{Phase: phase, ContainerStatuses: []corev1.ContainerStatus{{State: state}}},
	}
}

func ownedLock(holder *corev1.Pod) Claim {
	return Claim{
		Lock: Lock{Shape: ForLife, Created: lockMade, Owners: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: "holder", UID: "first"}}},
		Pod:  holder, PodNode: workload.NodeReady,
		LastSeen: &v1alpha1.Sighting{Pod: "holder", PodUID: "first", Node: "node"}, LastSeenNode: workload.NodeReady,
	}
}

// The orphans, one for each kind of proof.
func holderGone() Claim   { return ownedLock(nil) }
func holderFailed() Claim { return ownedLock(claimant("holder", "first", corev1.PodFailed, time.Hour)) }

func holderFenced() Claim {
	c := ownedLock(claimant("holder", "first", corev1.PodRunning, time.Hour))
	c.PodNode, c.LastSeenNode = workload.NodeOutOfService, workload.NodeOutOfService
	return c
}

func restored() Claim {
	return Claim{Lock: Lock{Shape: ForLife, Created: lockMade}, Candidates: []*corev1.Pod{
		claimant("waiter", "waiter", corev1.PodRunning, -time.Second), claimant("finished", "finished", corev1.PodSucceeded, time.Hour),
	}}
}

func TestEachRefusalIsAllThatKeepsAnOrphanFromDeletion(t *testing.T) {
	state := func(c *Claim) *corev1.ContainerState { return &c.Pod.Status.ContainerStatuses[0].State }
	running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	for name, test := range map[string]struct {
		orphan func() Claim
		refuse func(*Claim)
		want   Standing
		why    string
	}{
		"it has data":                {holderGone, func(c *Claim) { c.Lock.Shape = Unrecognized }, Unverifiable, "not a leader-for-life"},
		"it expires":                 {holderGone, func(c *Claim) { c.Lock.Shape = Expiring }, Unverifiable, "not a leader-for-life"},
		"it has two owners":          {holderGone, func(c *Claim) { c.Lock.Owners = append(c.Lock.Owners, c.Lock.Owners[0]) }, Unverifiable, "single pod"},
		"its owner is no pod":        {holderGone, func(c *Claim) { c.Lock.Owners[0].Kind = "Cluster" }, Unverifiable, "single pod"},
		"its owner is another's Pod": {holderGone, func(c *Claim) { c.Lock.Owners[0].APIVersion = "example.com/v1" }, Unverifiable, "single pod"},
		"it waits for a finalizer":   {holderGone, func(c *Claim) { c.Lock.Deleting = true }, Unverifiable, "finalizer"},
		"the last node is lost":      {holderGone, func(c *Claim) { c.LastSeenNode = workload.NodeLost }, Unverifiable, "still lost"},
		"the last Node is deleted":   {holderGone, func(c *Claim) { c.LastSeenNode = workload.NodeMissing }, Unverifiable, "still lost"},
		"the ordinal is wanted":      {holderGone, func(c *Claim) { c.OrdinalWanted = true }, Healing, "StatefulSet"},
		"a namesake runs":            {holderGone, func(c *Claim) { c.Pod = claimant("holder", "second", corev1.PodRunning, 0) }, Held, "alive"},
		"a namesake starts":          {holderGone, func(c *Claim) { c.Pod = claimant("holder", "second", corev1.PodPending, 0) }, Healing, "adopts"},

		"a failed holder's ordinal is wanted": {holderFailed, func(c *Claim) { c.OrdinalWanted = true }, Healing, "StatefulSet"},
		"a container still runs":              {holderFailed, func(c *Claim) { *state(c) = running }, Unverifiable, "no kubelet"},
		"a sidecar still runs": {holderFailed, func(c *Claim) {
			c.Pod.Status.InitContainerStatuses = []corev1.ContainerStatus{{State: running}}
		}, Unverifiable, "no kubelet"},
		"the kubelet lost track":        {holderFailed, func(c *Claim) { state(c).Terminated.Reason = workload.ReasonStatusUnknown }, Unverifiable, "no kubelet"},
		"the node controller failed it": {holderFailed, func(c *Claim) { c.Pod.Status.Reason = "NodeLost" }, Unverifiable, "no kubelet"},
		"the pod collector failed it": {holderFailed, func(c *Claim) {
			c.Pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.DisruptionTarget, Reason: "DeletionByPodGC"}}
		}, Unverifiable, "no kubelet"},
		"only a namesake failed, and the holder's node is lost": {holderFailed, func(c *Claim) {
			c.Pod.UID, c.LastSeenNode = "second", workload.NodeLost
		}, Unverifiable, "still lost"},
		"the holder is between restarts": {holderFailed, func(c *Claim) {
			c.Pod.Status.Phase, c.Pod.Status.ContainerStatuses[0].LastTerminationState = corev1.PodRunning, *state(c)
		}, Unverifiable, "crash-looping"},

		"the node is merely lost":             {holderFenced, func(c *Claim) { c.PodNode = workload.NodeLost }, Unverifiable, "not Ready"},
		"a fenced holder's ordinal is wanted": {holderFenced, func(c *Claim) { c.OrdinalWanted = true }, Healing, "StatefulSet"},
		"the holder is merely Terminating": {holderFenced, func(c *Claim) {
			c.PodNode, c.Pod.DeletionTimestamp = workload.NodeReady, new(metav1.Now())
		}, Unverifiable, "Terminating"},

		"a candidate is as old as the lock": {restored, func(c *Claim) { c.Candidates[0].CreationTimestamp.Time = lockMade }, Unverifiable, "old enough"},
		"an older candidate is Terminating": {restored, func(c *Claim) {
			c.Candidates[1] = claimant("old", "old", corev1.PodRunning, time.Hour)
			c.Candidates[1].DeletionTimestamp = new(metav1.Now())
		}, Unverifiable, "old enough"},
		"an older candidate's end is unconfirmed": {restored, func(c *Claim) { c.Candidates[1].Status.Reason = "NodeLost" }, Unverifiable, "old enough"},
		"nobody waits": {restored, func(c *Claim) { c.Candidates = c.Candidates[1:] }, Healing, "no candidate"},
		"a younger pod was seen to adopt it": {restored, func(c *Claim) {
			c.LastSeen, c.Pod = &v1alpha1.Sighting{Pod: "waiter", PodUID: "waiter"}, c.Candidates[0]
		}, Held, "alive"},
	} {
		t.Run(name, func(t *testing.T) {
			claim := test.orphan()
			if got := Judge(claim); got.Standing != Orphaned {
				t.Fatalf("without the refusal: %+v, want an orphan", got)
			}
			test.refuse(&claim)
			if got := Judge(claim); got.Standing != test.want || !strings.Contains(got.Why, test.why) {
				t.Errorf("got %+v, want standing %d because of %q", got, test.want, test.why)
			}
		})
	}
}

// The model's holder really stops only where the world says so, and LeaseGuard looks after every step.
func TestALiveHolderIsNeverAnOrphan(t *testing.T) {
	random, orphans := rand.New(rand.NewPCG(1, 2)), 0
	for schedule := range 5000 {
		claim, alive, node := ownedLock(claimant("holder", "first", corev1.PodRunning, time.Hour)), true, workload.NodeReady
		for range 8 {
			switch reachable := node == workload.NodeReady; random.IntN(7) {
			case 0:
				if node == workload.NodeReady {
					node = workload.NodeLost
				}
			case 1:
				// A kubelet that comes back stops what was deleted meanwhile.
				if node == workload.NodeLost {
					node, alive = workload.NodeReady, alive && claim.Pod != nil
				}
			case 2:
				if node == workload.NodeLost {
					node, alive = workload.NodeOutOfService, false
				}
			case 3:
				if node == workload.NodeLost {
					node = workload.NodeMissing
				}
			case 4:
				claim.Pod, alive = nil, alive && !reachable
			case 5:
				if claim.Pod != nil && reachable {
					claim.Pod, alive = claimant("holder", "first", corev1.PodSucceeded, time.Hour), false
				}
			case 6:
				if claim.Pod != nil && !reachable {
					claim.Pod.Status.Phase = corev1.PodFailed
				}
			}
			claim.PodNode, claim.LastSeenNode = node, node
			if verdict := Judge(claim); verdict.Standing == Orphaned {
				if orphans++; alive {
					t.Fatalf("schedule %d: a live holder was judged dead: %s", schedule, verdict.Why)
				}
			}
			claim.LastSeen = claim.Sighting()
		}
	}
	if orphans < 1000 {
		t.Errorf("only %d orphans were found, so the schedules show little", orphans)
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
