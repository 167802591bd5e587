package bridge

import (
	"context"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"leaseguard.io/leaseguard/internal/bridge/ledger"
)

// realAPIServer returns a way in to a kube-apiserver that uses a service account's token, as a pod does.
func realAPIServer(tb testing.TB) *rest.Config {
	if os.Getenv("KUBEBUILDER_ASSETS") == "" {
		tb.Skip("needs KUBEBUILDER_ASSETS, which make test sets")
	}
	g, environment := NewWithT(tb), &envtest.Environment{ControlPlaneStartTimeout: 40 * time.Second, UseExistingCluster: new(false)}
	admin, err := environment.Start()
	g.Expect(err).NotTo(HaveOccurred())
	tb.Cleanup(func() { g.Expect(environment.Stop()).To(Succeed()) })
	client, name := kubernetes.NewForConfigOrDie(admin), metav1.ObjectMeta{Name: "controller"}
	accounts := client.CoreV1().ServiceAccounts(metav1.NamespaceDefault)
	g.Expect(accounts.Create(tb.Context(), &corev1.ServiceAccount{ObjectMeta: name}, metav1.CreateOptions{})).NotTo(BeNil())
	g.Expect(client.RbacV1().ClusterRoleBindings().Create(tb.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: name, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: metav1.NamespaceDefault, Name: name.Name}},
	}, metav1.CreateOptions{})).NotTo(BeNil())
	token, err := accounts.CreateToken(tb.Context(), "controller", &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	g.Expect(err).NotTo(HaveOccurred())
	config := rest.AnonymousClientConfig(admin)
	config.BearerToken, config.QPS = token.Status.Token, -1
	g.Eventually(func() error {
		_, err := kubernetes.NewForConfigOrDie(config).CoreV1().Namespaces().Get(tb.Context(), metav1.NamespaceDefault, metav1.GetOptions{})
		return err
	}, time.Minute, 50*time.Millisecond).Should(Succeed())
	return config
}

// freezable holds calls back while it is locked, and then delivers them, as a suspended API server does.
type freezable struct {
	sync.RWMutex
	http.Handler
	held, unanswered atomic.Int32
}

func newFreezable(tb testing.TB, config *rest.Config) *freezable {
	target, _ := url.Parse(config.Host)
	proxy := httputil.NewSingleHostReverseProxy(target)
	var err error
	proxy.Transport, err = rest.TransportFor(rest.AnonymousClientConfig(config))
	NewWithT(tb).Expect(err).NotTo(HaveOccurred())
	return &freezable{Handler: proxy}
}

func (f *freezable) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.unanswered.Add(1)
	defer f.unanswered.Add(-1)
	f.held.Add(1)
	f.RLock()
	f.held.Add(-1)
	f.RUnlock()
	f.Handler.ServeHTTP(w, r)
}

func TestAgainstARealAPIServer(t *testing.T) {
	direct := realAPIServer(t)
	for name, mediaType := range map[string]string{"protobuf": runtime.ContentTypeProtobuf, "JSON": runtime.ContentTypeJSON} {
		t.Run("an elector that speaks "+name+" leads through a stall", func(t *testing.T) { leadThroughStall(t, direct, mediaType) })
	}
	patchersAgainstARealAPIServer(t, direct)
	t.Run("a watch delivers each event as it happens", func(t *testing.T) {
		p := podBefore(t, newFreezable(t, direct), direct.BearerToken)
		configMaps := kubernetes.NewForConfigOrDie(p.config()).CoreV1().ConfigMaps(metav1.NamespaceDefault)
		watch, err := configMaps.Watch(t.Context(), metav1.ListOptions{ResourceVersion: "0"})
		p.Expect(err).NotTo(HaveOccurred())
		defer watch.Stop()
		for _, name := range []string{"first", "second"} {
			p.Expect(configMaps.Create(t.Context(), &corev1.ConfigMap{Name: name}, metav1.CreateOptions{})).NotTo(BeNil())
			p.Eventually(watch.ResultChan(), 30*time.Second).Should(Receive(HaveField("Object", HaveField("Name", name))))
		}
	})
}

func leadThroughStall(t *testing.T, direct *rest.Config, mediaType string) {
	const patience = 30 * time.Second
	server := newFreezable(t, direct)
	p := podBefore(t, server, direct.BearerToken)
	leases := kubernetes.NewForConfigOrDie(direct).CoordinationV1().Leases(metav1.NamespaceDefault)
	stored := func() (*ledger.Lease, error) { return leases.Get(t.Context(), "election", metav1.GetOptions{}) }

	config := p.config()
	config.ContentType = mediaType
	lock, err := resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock, metav1.NamespaceDefault, "election",
		resourcelock.ResourceLockConfig{Identity: "a"}, config, 3*time.Second)
	p.Expect(err).NotTo(HaveOccurred())
	ctx, exit := context.WithCancel(klog.NewContext(t.Context(), klog.Logger{}))
	defer exit()
	leading, stopped := make(chan struct{}), make(chan struct{})
	go leaderelection.RunOrDie(ctx, leaderelection.LeaderElectionConfig{
		Lock: lock, LeaseDuration: 4 * time.Second, RenewDeadline: 3 * time.Second, RetryPeriod: 200 * time.Millisecond, ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{OnStartedLeading: func(context.Context) { close(leading) }, OnStoppedLeading: func() { close(stopped) }},
	})
	p.Eventually(leading, patience).Should(BeClosed())
	before, err := stored()
	p.Expect(err).NotTo(HaveOccurred())
	p.Expect(before.Spec.LeaseDurationSeconds).To(HaveValue(BeEquivalentTo(137)))

	func() {
		server.Lock()
		defer server.Unlock()
		// At 0.6 s a renewal, that is longer than the elector's own lease.
		p.Eventually(server.held.Load, patience).Should(BeNumerically(">=", 8))
		p.Expect(leases.Patch(t.Context(), "election", "application/merge-patch+json", []byte(`{"metadata":{"labels":{"set":"meanwhile"}}}`), metav1.PatchOptions{})).NotTo(BeNil())
	}()
	p.Eventually(stored, patience, 100*time.Millisecond).Should(And(
		HaveField("Spec.RenewTime.Time", BeTemporally(">", time.Now())),
		HaveField("Spec.AcquireTime", Equal(before.Spec.AcquireTime)),
		HaveField("Labels", HaveKey("set"))))
	p.Expect(stopped).NotTo(BeClosed())

	exit()
	p.Eventually(stopped, patience).Should(BeClosed())
	p.Eventually(stored, patience, 100*time.Millisecond).Should(And(HaveField("Spec.HolderIdentity", HaveValue(BeEmpty())), HaveField("Spec.LeaseDurationSeconds", HaveValue(BeEquivalentTo(1)))))
	p.Expect(leases.Delete(t.Context(), "election", metav1.DeleteOptions{})).To(Succeed())
}
