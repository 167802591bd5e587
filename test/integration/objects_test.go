package integration

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/kube"
)

func latest[T any, P kube.Object[T]](object P) func(context.Context) (P, error) {
	return kube.Latest(k8s, object)
}

func create(ctx context.Context, objects ...client.Object) {
	GinkgoHelper()
	kube.Create(ctx, k8s, objects...)
}

func change(ctx context.Context, object client.Object, edit func()) {
	GinkgoHelper()
	kube.Change(ctx, k8s, object, func() error { edit(); return k8s.Update(ctx, object) })
}

func changeStatus(ctx context.Context, object client.Object, edit func()) {
	GinkgoHelper()
	kube.Change(ctx, k8s, object, func() error { edit(); return k8s.Status().Update(ctx, object) })
}

// newNode makes a Ready node.
func newNode(ctx context.Context) *corev1.Node {
	GinkgoHelper()
	node := &corev1.Node{GenerateName: "node-"}
	node.Status.NodeInfo = corev1.NodeSystemInfo{MachineID: string(uuid.NewUUID()), BootID: string(uuid.NewUUID())}
	create(ctx, node)
	setReady(ctx, node, corev1.ConditionTrue)
	return node
}

func setReady(ctx context.Context, node *corev1.Node, ready corev1.ConditionStatus) {
	GinkgoHelper()
	changeStatus(ctx, node, func() { node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready}} })
}

// runPod makes one of the workload's pods, and reports it running for the last minute as a kubelet would.
// An empty name is generated, as in a Deployment.
func runPod(ctx context.Context, w fixture.Workload, name string, node *corev1.Node) *corev1.Pod {
	GinkgoHelper()
	pod := w.Pod(name)
	if name == "" {
		pod.GenerateName = w.Name + "-"
	}
	pod.Spec.NodeName, pod.Spec.RestartPolicy = node.Name, corev1.RestartPolicyAlways
	create(ctx, pod)
	reportRunning(ctx, pod, time.Now().Add(-time.Minute))
	return pod
}

func reportRunning(ctx context.Context, pod *corev1.Pod, since time.Time) {
	GinkgoHelper()
	changeStatus(ctx, pod, func() {
		pod.Status.Phase, pod.Status.ContainerStatuses = corev1.PodRunning, nil
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
		for _, c := range pod.Spec.Containers {
			pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{
				Name: c.Name, Ready: true, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(since)}},
			})
		}
	})
}

// reportExit reports that the pod's first container has just exited, and puts the pod in a phase.
func reportExit(ctx context.Context, pod *corev1.Pod, phase corev1.PodPhase) {
	GinkgoHelper()
	changeStatus(ctx, pod, func() {
		status := &pod.Status.ContainerStatuses[0]
		status.State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
			ExitCode: 1, StartedAt: status.State.Running.StartedAt, FinishedAt: metav1.Now(),
		}}
		pod.Status.Phase, status.Ready = phase, false
	})
}

// lockFor makes the leader-for-life lock that the pod would.
func lockFor(ctx context.Context, w fixture.Workload, pod *corev1.Pod) *corev1.ConfigMap {
	GinkgoHelper()
	configMap := &corev1.ConfigMap{
		Namespace: w.Lock.Namespace, Name: w.Lock.Name,
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID}}}
	create(ctx, configMap)
	return configMap
}

// leaseFor makes the workload's Lease, last renewed at a time on its holder's clock.
func leaseFor(ctx context.Context, w fixture.Workload, holder string, seconds int32, renewed time.Time) *coordinationv1.Lease {
	GinkgoHelper()
	lease := &coordinationv1.Lease{
		Namespace: w.Lock.Namespace, Name: w.Lock.Name,
		Spec: coordinationv1.LeaseSpec{
			HolderIdentity: &holder, LeaseDurationSeconds: &seconds,
			AcquireTime: new(metav1.NewMicroTime(renewed)), RenewTime: new(metav1.NewMicroTime(renewed)),
		},
	}
	create(ctx, lease)
	return lease
}

// haveSeenHolder matches a guard that has read who holds its Lease. It says Held only once it has seen a renewal too.
var haveSeenHolder = HaveField("Status.Locks", ConsistOf(HaveField("Holder", Not(BeEmpty()))))

// keepRenewing renews a Lease three times a second, on a clock that is off by skew, until stop or the spec's end.
func keepRenewing(lease *coordinationv1.Lease, skew time.Duration) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var renewer wait.Group
	renewer.Start(func() {
		own := lease.DeepCopy()
		wait.UntilWithContext(ctx, func(context.Context) {
			own.Spec.RenewTime = new(metav1.NewMicroTime(time.Now().Add(skew)))
			// Like a real holder, it cannot renew once someone else has written.
			_ = k8s.Update(context.Background(), own)
		}, 300*time.Millisecond)
	})
	stop = func() { cancel(); renewer.Wait() }
	DeferCleanup(stop)
	return stop
}

// exists polls whether an object is still the one that was created.
func exists(object client.Object) func(context.Context) (bool, error) {
	return func(ctx context.Context) (bool, error) {
		fresh, _ := object.DeepCopyObject().(client.Object)
		err := k8s.Get(ctx, client.ObjectKeyFromObject(object), fresh)
		return err == nil && fresh.GetUID() == object.GetUID(), client.IgnoreNotFound(err)
	}
}

func forceDelete(ctx context.Context, pod *corev1.Pod) {
	GinkgoHelper()
	Expect(k8s.Delete(ctx, pod, client.GracePeriodSeconds(0))).To(Succeed())
}

// stopAndRemove ends a pod as its kubelet does after a delete.
func stopAndRemove(ctx context.Context, pod *corev1.Pod) {
	GinkgoHelper()
	reportExit(ctx, pod, corev1.PodSucceeded)
	forceDelete(ctx, pod)
}

func markOutOfService(ctx context.Context, node *corev1.Node) {
	GinkgoHelper()
	change(ctx, node, func() {
		node.Spec.Taints = []corev1.Taint{{Key: corev1.TaintNodeOutOfService, Effect: corev1.TaintEffectNoExecute}}
	})
}

func reboot(ctx context.Context, node *corev1.Node) {
	GinkgoHelper()
	changeStatus(ctx, node, func() { node.Status.NodeInfo.BootID = string(uuid.NewUUID()) })
}
