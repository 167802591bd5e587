//go:build bench

package bench

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/test/fixture"
)

// scaleTarget is a guarded Deployment with a leader and a standby, whose kubelet and elector the benchmark plays.
type scaleTarget struct {
	fixture.Workload
	leader *corev1.Pod
	held   client.Object
	stop   context.CancelFunc
	// died is when the API server accepted the report of its leader's exit.
	died time.Time
}

// addTargets makes guarded targets, every other one among the crowd. Unless they lead for life, they renew every period.
func (c *scaleCluster) addTargets(count int, forLife bool, period time.Duration, renewals *atomic.Int64) []*scaleTarget {
	targets := make([]*scaleTarget, count)
	for i := range targets {
		namespace, name := metav1.NamespaceDefault, c.text(16)
		if i%2 == 0 {
			namespace = crowdNamespace(c.random.Int())
		}
		if targets[i] = (&scaleTarget{Workload: fixture.Elector{}.Workload(namespace, name)}); forLife {
			targets[i].Workload = fixture.LeaderForLife{}.Workload(namespace, name)
		}
	}
	c.each(count, func(ctx context.Context, i int) error {
		target := targets[i]
		var err, standbyErr error
		target.leader, err = c.runPod(ctx, target)
		_, standbyErr = c.runPod(ctx, target)
		if err = errors.Join(err, standbyErr); err != nil {
			return err
		}
		target.held = target.lockOf(period)
		if err := target.Create(ctx, c.client, target.Deployment(2), target.held, target.Guard()); err != nil {
			return err
		}
		if lease, expires := target.held.(*coordinationv1.Lease); expires {
			ctx, target.stop = context.WithCancel(c.t.Context())
			go c.renew(ctx, lease.DeepCopy(), period, renewals)
		}
		return nil
	})
	return targets
}

func (c *scaleCluster) runPod(ctx context.Context, target *scaleTarget) (*corev1.Pod, error) {
	pod := target.Pod("")
	pod.GenerateName, pod.Spec.NodeName, pod.Spec.RestartPolicy = target.Name+"-", scaleNode, corev1.RestartPolicyAlways
	if err := c.client.Create(ctx, pod); err != nil {
		return nil, err
	}
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	pod.Status.Phase, pod.Status.ContainerStatuses = corev1.PodRunning, []corev1.ContainerStatus{{
		Name: fixture.ContainerName, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(time.Now().Add(-time.Minute))}},
	}}
	return pod, c.client.Status().Update(ctx, pod)
}

func (t *scaleTarget) lockOf(period time.Duration) client.Object {
	named := metav1.ObjectMeta{Namespace: t.Namespace, Name: t.Lock.Name}
	if t.ForLife {
		named.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: t.leader.Name, UID: t.leader.UID}}
		return &corev1.ConfigMap{ObjectMeta: named}
	}
	return &coordinationv1.Lease{ObjectMeta: named, Spec: coordinationv1.LeaseSpec{
		HolderIdentity: new(fmt.Sprintf("%s_%s", t.leader.Name, uuid.NewUUID())), LeaseDurationSeconds: new(int32(period.Seconds() * 7.5)),
		AcquireTime: new(metav1.NewMicroTime(time.Now().Add(-30 * time.Second))), RenewTime: new(metav1.NowMicro()),
	}}
}

func (c *scaleCluster) renew(ctx context.Context, lease *coordinationv1.Lease, period time.Duration, renewals *atomic.Int64) {
	wait.JitterUntilWithContext(ctx, func(ctx context.Context) {
		if lease.Spec.RenewTime = new(metav1.NowMicro()); c.client.Update(ctx, lease) == nil {
			renewals.Add(1)
		}
	}, period, 0.01, true)
}

// die reports the exit of the target's leader.
func (c *scaleCluster) die(ctx context.Context, target *scaleTarget) error {
	if target.ForLife {
		target.leader.Status.Phase = corev1.PodFailed
	} else {
		target.stop()
	}
	state := &target.leader.Status.ContainerStatuses[0].State
	*state = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 1, StartedAt: state.Running.StartedAt, FinishedAt: metav1.Now()}}
	err := c.client.Status().Update(ctx, target.leader)
	target.died = time.Now()
	return err
}

// awaitLed waits until so many guards report a leader.
func (c *scaleCluster) awaitLed(count int) {
	c.t.Helper()
	c.Eventually(func() (led int, err error) {
		guards := &v1alpha1.LeaseGuardList{}
		err = c.client.List(c.t.Context(), guards)
		for i := range guards.Items {
			if meta.IsStatusConditionTrue(guards.Items[i].Status.Conditions, v1alpha1.ConditionLeaderElected) {
				led++
			}
		}
		return led, err
	}).WithPolling(time.Duration(count) * time.Millisecond).Should(Equal(count))
}
