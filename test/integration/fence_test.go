package integration

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	authenticationv1 "k8s.io/api/authentication/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/match"
)

// hasty gives up five seconds after its last renewal, as hastyKnobs let LeaseGuard read.
var (
	hasty      = fixture.Elector{LeaseDuration: 6 * time.Second, RenewDeadline: 4 * time.Second, RetryPeriod: time.Second}
	hastyKnobs = &v1alpha1.Knobs{LeaseDuration: "--" + fixture.FlagLeaseDuration, RenewDeadline: "--" + fixture.FlagRenewDeadline, RetryPeriod: "--" + fixture.FlagRetryPeriod}
)

// stretchedPod runs a ReplicaSet's pod that has the label of a stretch, and its own token.
func stretchedPod(ctx context.Context, w fixture.Workload, node *corev1.Node) *corev1.Pod {
	GinkgoHelper()
	pod := w.Pod("")
	pod.GenerateName, pod.Spec.NodeName, pod.Spec.RestartPolicy = w.Name+"-1-", node.Name, corev1.RestartPolicyAlways
	pod.Labels[v1alpha1.StretchedLabel], pod.Labels["pod-template-hash"] = "true", "1"
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: w.Name + "-1", UID: "set", Controller: new(true)}}
	pod.Spec.Volumes = []corev1.Volume{{Name: "token", Projected: &corev1.ProjectedVolumeSource{
		Sources: []corev1.VolumeProjection{{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Path: "token"}}},
	}}}
	pod.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "token", MountPath: "/var/run/secrets/kubernetes.io/serviceaccount"}}
	create(ctx, pod)
	reportRunning(ctx, pod, time.Now().Add(-time.Minute))
	return pod
}

// clientOf signs in with a token that is bound to the pod.
func clientOf(ctx context.Context, pod *corev1.Pod) client.Client {
	GinkgoHelper()
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
		BoundObjectRef: &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID},
	}}
	account := &corev1.ServiceAccount{Namespace: pod.Namespace, Name: pod.Spec.ServiceAccountName}
	Expect(k8s.SubResource("token").Create(ctx, account, request)).To(Succeed())
	config := rest.AnonymousClientConfig(operatorConfig)
	config.BearerToken = request.Status.Token
	own, err := client.New(config, client.Options{Mapper: k8s.RESTMapper()})
	Expect(err).NotTo(HaveOccurred())
	return own
}

var _ = Describe("A stretched leader that falls silent", func() {
	var (
		w      fixture.Workload
		guard  *v1alpha1.LeaseGuard
		node   *corev1.Node
		leader *corev1.Pod
		lease  *coordinationv1.Lease
		stop   func()
	)
	BeforeEach(func(ctx context.Context) {
		w, node = hasty.Workload(newNamespace(ctx), "app"), newNode(ctx)
		guard = w.Guard()
		guard.Spec.SideEffects, guard.Spec.Stretch.Method = v1alpha1.SideEffectsKubernetesOnly, v1alpha1.MethodNone
		guard.Spec.Stretch.Knobs = hastyKnobs.DeepCopy()
		Expect(w.Create(ctx, k8s, w.Deployment(2), guard)).To(Succeed())
		leader = stretchedPod(ctx, w, node)
		lease = leaseFor(ctx, w, processIn(leader), 600, time.Now().Add(-30*time.Second))
		stop = keepRenewing(lease, 0)
	})

	It("is fenced unless the guard is paused, and its Lease released only once its token is refused", func(ctx context.Context) {
		stretchedPod(ctx, w, newNode(ctx))
		change(ctx, guard, func() { metav1.SetMetaDataAnnotation(&guard.ObjectMeta, v1alpha1.PausedAnnotation, "true") })
		Eventually(ctx, latest(guard)).Should(And(match.Led(), match.Condition(v1alpha1.ConditionReady, metav1.ConditionTrue, v1alpha1.ReadyPaused)))
		stop()
		// The API server is heard every 10 s, and must be heard during the silence.
		Consistently(ctx, exists(leader)).WithTimeout(17 * time.Second).Should(BeTrue())

		own := clientOf(ctx, leader)
		read := func() error { return own.Get(ctx, client.ObjectKeyFromObject(lease), &coordinationv1.Lease{}) }
		Expect(read()).To(Succeed())
		change(ctx, guard, func() { guard.Annotations = nil })
		Eventually(ctx, func(g Gomega) {
			current, err := latest(lease)(ctx)
			// Each read keeps the token in the API server's cache for as long as it can be.
			refused := apierrors.IsUnauthorized(read())
			g.Expect(current, err).To(beReleased)
			Expect(refused).To(BeTrue(), "the Lease was released while its holder's token worked")
		}).Should(Succeed())
		Eventually(ctx, latest(guard)).Should(And(match.Did(v1alpha1.ActionLeaderFenced), match.Did(v1alpha1.ActionLeaseReleased)))
	})

	It("is known to have ended with its node's boot, although LeaseGuard was down and the pod is gone", func(ctx context.Context) {
		change(ctx, guard, func() { guard.Spec.SideEffects = v1alpha1.SideEffectsExternal })
		Eventually(ctx, latest(guard)).Should(HaveField("Status.Locks", ConsistOf(HaveField("LastSeen", And(Not(BeNil()), HaveField("BootID", node.Status.NodeInfo.BootID))))))
		stop()
		stopOperator()
		reboot(ctx, node)
		forceDelete(ctx, leader)
		startOperator()
		Eventually(ctx, latest(lease)).Should(beReleased)
	})
})
