package integration

import (
	"cmp"
	"context"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/knob"
	"leaseguard.io/leaseguard/test/fixture"
)

// stage plays the Deployment controller, the kubelet and the electors in a namespace. Its pods pass the real
// webhook, and record the lease duration that their flags give. It moves only when a spec calls play.
type stage struct {
	namespace string
	node      *corev1.Node
	casts     map[string]*cast
}

// cast is what runs for one Deployment.
type cast struct {
	lease           *coordinationv1.Lease
	generation      int64
	leader, crashed *corev1.Pod
}

// unknownFlag makes a pod on a stage crash.
const unknownFlag = "--no-such-flag"

// patient timings keep a Lease from expiring while a stage stands still.
var patient = fixture.Election{LeaseDuration: time.Minute, RenewDeadline: 10 * time.Second, RetryPeriod: 2 * time.Second}

func newStage(ctx context.Context) *stage {
	return &stage{namespace: newNamespace(ctx), node: newNode(ctx), casts: map[string]*cast{}}
}

// add gives the stage a Deployment, which must bear the workload's name.
func (s *stage) add(ctx context.Context, w fixture.Workload, deployment *appsv1.Deployment) *cast {
	GinkgoHelper()
	create(ctx, deployment)
	s.casts[w.Name] = &cast{lease: leaseFor(ctx, w, "", 1, time.Now())}
	return s.casts[w.Name]
}

// play rolls out each changed template and renews the Leases that are due. It returns the Deployments.
func (s *stage) play(ctx context.Context) []appsv1.Deployment {
	GinkgoHelper()
	deployments := &appsv1.DeploymentList{}
	Expect(k8s.List(ctx, deployments, client.InNamespace(s.namespace))).To(Succeed())
	for i := range deployments.Items {
		d, c := &deployments.Items[i], s.casts[deployments.Items[i].Name]
		if d.Generation != c.generation {
			s.rollOut(ctx, d, c)
		}
		c.renew(ctx)
	}
	return deployments.Items
}

// playing polls a guard while the stage moves.
func (s *stage) playing(guard *v1alpha1.LeaseGuard) func(context.Context) (*v1alpha1.LeaseGuard, error) {
	return func(ctx context.Context) (*v1alpha1.LeaseGuard, error) {
		s.play(ctx)
		return latest(guard)(ctx)
	}
}

func (s *stage) newPod(ctx context.Context, d *appsv1.Deployment) *corev1.Pod {
	GinkgoHelper()
	template := d.Spec.Template.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Namespace, pod.GenerateName, pod.Spec.NodeName = s.namespace, fmt.Sprintf("%s-%d-", d.Name, d.Generation), s.node.Name
	create(ctx, pod)
	reportRunning(ctx, pod, time.Now().Add(-5*time.Second))
	return pod
}

func (s *stage) rollOut(ctx context.Context, d *appsv1.Deployment, c *cast) {
	GinkgoHelper()
	if c.crashed != nil {
		forceDelete(ctx, c.crashed)
	}
	pod, pods := s.newPod(ctx, d), int32(1)
	c.generation, c.crashed = d.Generation, nil
	if _, crashes, _ := knob.Lookup(&pod.Spec.Containers[0], unknownFlag); crashes {
		reportExit(ctx, pod, corev1.PodRunning)
		changeStatus(ctx, pod, func() { pod.Status.ContainerStatuses[0].RestartCount, pod.Status.Conditions = 1, nil })
		c.crashed, pods = pod, 2
	} else {
		if c.leader != nil {
			forceDelete(ctx, c.leader)
		}
		c.leader = pod
	}
	reported := d.DeepCopy()
	changeStatus(ctx, reported, func() {
		reported.Status = appsv1.DeploymentStatus{ObservedGeneration: d.Generation, Replicas: pods, UpdatedReplicas: 1}
	})
}

// renew writes often while a leader is new, which is when LeaseGuard waits for it.
func (c *cast) renew(ctx context.Context) {
	GinkgoHelper()
	duration, err := knob.Duration(&c.leader.Spec.Containers[0], "--"+fixture.FlagLeaseDuration, v1alpha1.FormatDuration)
	Expect(err).NotTo(HaveOccurred())
	duration = cmp.Or(duration, 15*time.Second)
	spec, now, period := &c.lease.Spec, metav1.NowMicro(), min(duration/3, 3*time.Second)
	if time.Since(c.leader.CreationTimestamp.Time) < 3*time.Second {
		period = 300 * time.Millisecond
	}
	if *spec.HolderIdentity == c.leader.Name && time.Since(spec.RenewTime.Time) < period {
		return
	}
	change(ctx, c.lease, func() {
		if *spec.HolderIdentity != c.leader.Name {
			spec.AcquireTime = &now
		}
		spec.HolderIdentity, spec.LeaseDurationSeconds, spec.RenewTime = new(c.leader.Name), new(knob.Seconds(duration)), &now
	})
}
