package soak

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/test/cluster"
	"leaseguard.io/leaseguard/test/fixture"
)

const (
	fleetNamespace = "soak"
	// scribbledLock names the Lease and the ConfigMap that hold malformed records.
	scribbledLock = "scribbled"
)

var (
	// brisk gives up in a short stall. Its lease exceeds retry + 2 x renew, or client-go's release on exit would overlap by itself.
	brisk = fixture.Election{LeaseDuration: 12 * time.Second, RenewDeadline: 4 * time.Second, RetryPeriod: time.Second}
	// expiring is for holders whose exit nothing can prove, so that the lease is all that tells of it.
	expiring = fixture.Election{LeaseDuration: 8 * time.Second, RenewDeadline: 4 * time.Second, RetryPeriod: time.Second}
	// patient sits through every stall.
	patient = fixture.Election{LeaseDuration: 60 * time.Second, RenewDeadline: 50 * time.Second, RetryPeriod: time.Second}
)

// stretchedLease lets a stretched leader outlast the shorter stalls and not the longer ones.
const stretchedLease v1alpha1.Duration = "30s"

var neverStretched = v1alpha1.StretchSpec{Method: v1alpha1.MethodNone}

func stretchedAfter(timeouts int32) v1alpha1.StretchSpec {
	return v1alpha1.StretchSpec{AfterTimeouts: timeouts, LeaseDuration: stretchedLease, Standbys: v1alpha1.StandbysHonorRecord}
}

// pinned never counts enough timeouts, so its stretch comes and goes with the pin alone.
func pinned(method v1alpha1.StretchMethod) v1alpha1.StretchSpec {
	spec := stretchedAfter(10)
	spec.Method, spec.Pinned, spec.Window = method, true, "10s"
	return spec
}

// target is a guarded workload.
type target struct {
	fixture.Workload
	stretch  v1alpha1.StretchSpec
	replicas int32
	// stateful pods reuse their names.
	stateful bool
	// sharedIdentity means that a pod's replacement leads under the same identity.
	sharedIdentity bool
	// releases means that its leader clears the Lease at SIGTERM.
	releases bool
	// oneShot has pods that are never restarted, so its holder can end as Failed.
	oneShot bool
	// scribbled has a guard that names the malformed locks, not the one that its pod holds.
	scribbled bool
}

func (t *target) lock() string { return t.Lock.String() }

func (t *target) bridged() bool { return t.stretch.Method == v1alpha1.MethodBridge }

// newFleet returns the targets. The first few alone cover release, the bridge, deletion, blindness and malformed records.
func newFleet() []*target {
	elector := func(name string, e fixture.Elector, args ...string) fixture.Workload {
		w := e.Workload(fleetNamespace, name)
		w.Container.Args = append(w.Container.Args, args...)
		return w
	}
	forLife := func(name string) fixture.Workload {
		return fixture.LeaderForLife{MaxBackoff: time.Second}.Workload(fleetNamespace, name)
	}
	watchful := stretchedAfter(1)
	watchful.LeaseDuration = ""
	return []*target{
		{Workload: elector("reused", fixture.Elector{Election: brisk, BareIdentity: true}), replicas: 2, stateful: true, sharedIdentity: true, stretch: neverStretched},
		{Workload: elector("bridged", fixture.Elector{Election: brisk, ReleaseOnExit: true}), replicas: 2, releases: true, stretch: pinned(v1alpha1.MethodBridge)},
		{Workload: forLife("one-shot"), oneShot: true, stretch: neverStretched},
		{Workload: elector("patient", fixture.Elector{Election: patient}), replicas: 1, stretch: watchful},
		{Workload: forLife("malformed"), replicas: 1, scribbled: true, stretch: neverStretched},

		{Workload: elector("unique", fixture.Elector{Election: brisk}), replicas: 2, stretch: neverStretched},
		{Workload: elector("releasing", fixture.Elector{Election: brisk, ReleaseOnExit: true}), replicas: 2, releases: true, stretch: stretchedAfter(3)},
		{Workload: elector("bridged-reused", fixture.Elector{Election: brisk, BareIdentity: true}), replicas: 2, stateful: true, sharedIdentity: true, stretch: pinned(v1alpha1.MethodBridge)},
		{Workload: elector("flagged", fixture.Elector{Election: brisk}), replicas: 2, stretch: pinned(v1alpha1.MethodSettings)},
		{Workload: elector("ahead", fixture.Elector{Election: expiring}, "--clock-skew=1h"), replicas: 2, stretch: neverStretched},
		{Workload: elector("behind", fixture.Elector{Election: expiring, BareIdentity: true}, "--clock-skew=-1h"), replicas: 2, stretch: neverStretched},
		{Workload: elector("ordinal", fixture.Elector{Election: brisk}), replicas: 2, stateful: true, stretch: neverStretched},
		// Several, since a force delete leaves one without a leader for some rounds.
		{Workload: forLife("for-life"), replicas: 2, stretch: neverStretched},
		{Workload: forLife("for-life-too"), replicas: 2, stretch: neverStretched},
		{Workload: forLife("for-life-alone"), replicas: 1, stretch: neverStretched},
	}
}

func (t *target) guard() *v1alpha1.LeaseGuard {
	guard := t.Guard()
	guard.Spec.Stretch = t.stretch
	if t.stateful {
		guard.Spec.TargetRef.Kind = v1alpha1.KindStatefulSet
	}
	if t.scribbled {
		guard.Spec.Locks = []v1alpha1.LockReference{{Kind: v1alpha1.KindLease, Name: scribbledLock}, {Kind: v1alpha1.KindConfigMap, Name: scribbledLock}}
	}
	return guard
}

func (t *target) newOneShotPod() *corev1.Pod {
	pod := t.Pod("")
	pod.GenerateName = t.Name + "-"
	return pod
}

func (t *target) prepareForNodeFaults() {
	const gracePeriodSeconds = 5
	if t.scribbled {
		// Its pod is named in the malformed records, which must prove nobody dead.
		t.Workload = t.OnNode(cluster.FirstNode)
		return
	}
	t.NodeSelector = map[string]string{workerLabel: "true"}
	if t.GracePeriodSeconds = new(int64(gracePeriodSeconds)); !t.releases {
		t.Workload = t.LeadingThroughGracePeriod(gracePeriodSeconds)
	}
}

// deploy starts a target, with a candidate in place of its fixture's program, and its guard.
func (r *run) deploy(ctx context.Context, t *target) error {
	t.Workload = t.ReportingTo(r.witness)
	if r.NodeFaults {
		t.prepareForNodeFaults()
	}
	// A slow rollout keeps stretched and stock pods side by side.
	const minReadySeconds = 3
	objects := []client.Object{t.guard()}
	switch {
	case t.stateful:
		set := t.StatefulSet(t.replicas)
		set.Spec.MinReadySeconds = minReadySeconds
		objects = append(objects, set)
	case t.oneShot:
		// The Deployment only gives the guard a selector. It is paused, so no ReplicaSet adopts the pods.
		deployment := t.Deployment(0)
		deployment.Spec.Paused = true
		objects = append(objects, deployment, t.newOneShotPod(), t.newOneShotPod())
	default:
		deployment := t.Deployment(t.replicas)
		deployment.Spec.MinReadySeconds = minReadySeconds
		objects = append(objects, deployment)
	}
	return t.Create(ctx, r.client, objects...)
}

func namespaceNamed(name string) *corev1.Namespace {
	return &corev1.Namespace{Name: name}
}
