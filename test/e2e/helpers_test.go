//go:build e2e

package e2e

import (
	"context"
	"os/exec"
	"regexp"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/test/cluster"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/kube"
	"leaseguard.io/leaseguard/test/match"
	"leaseguard.io/leaseguard/test/plugin"
)

// quick timings make a leader give up after about four seconds.
var quick = fixture.Election{LeaseDuration: 6 * time.Second, RenewDeadline: 4 * time.Second, RetryPeriod: time.Second}

func latest[T any, P kube.Object[T]](object P) func(context.Context) (P, error) {
	return kube.Latest(k8s, object)
}

func create(ctx context.Context, objects ...client.Object) {
	GinkgoHelper()
	kube.Create(ctx, k8s, objects...)
}

// change edits an object as it now is.
func change(ctx context.Context, object client.Object, edit func()) {
	GinkgoHelper()
	kube.Change(ctx, k8s, object, func() error { edit(); return k8s.Update(ctx, object) })
}

func kubectl(ctx context.Context, args ...string) string {
	GinkgoHelper()
	out, err := testCluster.Kubectl(ctx, args...)
	Expect(err).NotTo(HaveOccurred())
	return out
}

func pluginIn(namespace string) plugin.Plugin {
	return plugin.Plugin{"--kubeconfig", testCluster.Kubeconfig(), "--namespace", namespace}
}

// expectOneScreen checks that the plugin tells a guard's story in 60 lines, and logs what kubectl describe makes of it.
func expectOneScreen(ctx context.Context, guard *v1alpha1.LeaseGuard) {
	GinkgoHelper()
	GinkgoWriter.Printf("$ kubectl describe leaseguard %s\n%s", guard.Name, kubectl(ctx, "describe", "leaseguard", "--namespace", guard.Namespace, guard.Name))
	status := pluginIn(guard.Namespace).Run(ctx, "status", guard.Name)
	Expect(strings.Count(status.Stdout, "\n")).To(And(BeNumerically(">", 0), BeNumerically("<=", 60)))
}

// leaderOf waits for one of the workload's pods to lead.
func leaderOf(ctx context.Context, w fixture.Workload) (leader *corev1.Pod) {
	GinkgoHelper()
	Eventually(ctx, func() (err error) {
		leader, err = w.Leader(ctx, k8s)
		return err
	}).Should(Succeed())
	return leader
}

// guardLeading starts the objects and a guard, and returns the leader once the guard has seen it.
func guardLeading(ctx context.Context, w fixture.Workload, guard *v1alpha1.LeaseGuard, objects ...client.Object) *corev1.Pod {
	GinkgoHelper()
	Expect(w.Create(ctx, k8s, append(objects, guard)...)).To(Succeed())
	leader := leaderOf(ctx, w)
	Eventually(ctx, latest(guard)).Should(match.Led())
	return leader
}

func lockOf(w fixture.Workload) func(context.Context) (lock.Lock, error) {
	return func(ctx context.Context) (lock.Lock, error) { return w.CurrentLock(ctx, k8s) }
}

func podsOf(w fixture.Workload) func(context.Context) ([]corev1.Pod, error) {
	return func(ctx context.Context) ([]corev1.Pod, error) { return w.Pods(ctx, k8s) }
}

func restartsOf(w fixture.Workload) func(context.Context) (int32, error) {
	return func(ctx context.Context) (int32, error) { return w.Restarts(ctx, k8s) }
}

func logOf(pod *corev1.Pod) func(context.Context) (string, error) {
	return func(ctx context.Context) (string, error) { return testCluster.PodLog(ctx, pod) }
}

// stallAPIServer freezes the API server. The length of the stall is the fault itself, not a wait for something.
func stallAPIServer(ctx context.Context, length time.Duration) {
	GinkgoHelper()
	Expect(testCluster.StallAPIServer(ctx, length)).To(Succeed())
}

// cutOff keeps a pod from the API server until the spec ends or reconnects it.
func cutOff(ctx context.Context, pod *corev1.Pod, how cluster.Cut) {
	GinkgoHelper()
	DeferCleanup(testCluster.Reconnect, pod)
	Expect(testCluster.CutOff(ctx, pod, how)).To(Succeed())
}

// restartOperator replaces every replica at once, so that nothing survives in memory.
func restartOperator(ctx context.Context) {
	GinkgoHelper()
	kubectl(ctx, "delete", "pods", "--namespace", cluster.OperatorNamespace, "--selector", cluster.OperatorSelector)
	kubectl(ctx, "rollout", "status", "--namespace", cluster.OperatorNamespace, "deployment/"+cluster.OperatorDeployment)
}

// awaitRenewals returns once the present leader has renewed for a while, as one does between real faults.
func awaitRenewals(ctx context.Context, w fixture.Workload) {
	GinkgoHelper()
	Eventually(ctx, w.RenewedSince).WithArguments(k8s, time.Now().Add(time.Second)).Should(Succeed())
}

func deleteAndWait(ctx context.Context, pod *corev1.Pod) {
	GinkgoHelper()
	kubectl(ctx, "delete", "pod", "--namespace", pod.Namespace, pod.Name)
}

// listen runs a server until the spec ends, and returns the address that it announces.
func listen(server *exec.Cmd, announcement string) string {
	GinkgoHelper()
	output := gbytes.NewBuffer()
	server.Stdout, server.Stderr = output, output
	Expect(server.Start()).To(Succeed())
	DeferCleanup(func() {
		_ = server.Process.Kill() // It fails only for a server that has ended.
		_ = server.Wait()         // It reports the kill.
	})
	Eventually(output).Should(gbytes.Say(announcement))
	return string(regexp.MustCompile(announcement).FindSubmatch(output.Contents())[1])
}

// forward returns a local address for a pod's port. The API server's own proxy would drop a token.
func forward(ctx context.Context, pod *corev1.Pod, port string) string {
	GinkgoHelper()
	return listen(testCluster.KubectlCommand(context.WithoutCancel(ctx), "port-forward", "--address=127.0.0.1", "--namespace", pod.Namespace, pod.Name, ":"+port), `Forwarding from (\S+) `)
}
