package integration

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/test/fixture"
)

// createPolicy makes a policy that lasts until the spec ends.
func createPolicy(ctx context.Context, policy *v1alpha1.LeaseGuardPolicy) *v1alpha1.LeaseGuardPolicy {
	GinkgoHelper()
	create(ctx, policy)
	DeferCleanup(func(ctx context.Context) error { return client.IgnoreNotFound(k8s.Delete(ctx, policy)) })
	return policy
}

// elected is a controller that holds its Lease for an hour. Its flags say nothing, so only the holder ties the two.
type elected struct {
	fixture.Workload
	deployment *appsv1.Deployment
	pod        *corev1.Pod
	lease      *coordinationv1.Lease
}

func elect(ctx context.Context, node *corev1.Node, namespace, name string, edits ...func(*elected)) *elected {
	GinkgoHelper()
	e := &elected{Workload: fixture.Elector{}.Workload(namespace, name)}
	e.Container.Args = nil
	e.deployment = e.Deployment(1)
	for _, edit := range edits {
		edit(e)
	}
	Expect(e.Create(ctx, k8s, e.deployment)).To(Succeed())
	e.pod = runPod(ctx, e.Workload, name+"-5d8f7c9b64-x7k2p", node)
	e.lease = leaseFor(ctx, e.Workload, processIn(e.pod), 3600, time.Now())
	return e
}

func withoutRights(e *elected) { e.Rules[0].Verbs = []string{"get", "create"} }

// guardNames polls the names of a namespace's guards.
func guardNames(namespace string) func(context.Context) ([]string, error) {
	return func(ctx context.Context) (names []string, err error) {
		guards := &v1alpha1.LeaseGuardList{}
		err = k8s.List(ctx, guards, client.InNamespace(namespace))
		for _, guard := range guards.Items {
			names = append(names, guard.Name)
		}
		return names, err
	}
}

// awaitGuard returns the guard that a policy makes for the workload.
func awaitGuard(ctx context.Context, w fixture.Workload) (guard *v1alpha1.LeaseGuard) {
	GinkgoHelper()
	Eventually(ctx, func() (err error) { guard, err = latest(w.PolicyGuard())(ctx); return err }).Should(Succeed())
	return guard
}

func haveCount(field string, count int) OmegaMatcher {
	return HaveField("Status."+field, BeEquivalentTo(count))
}

func haveUnguarded(reason v1alpha1.UnguardedReason, phrase string) OmegaMatcher {
	return HaveField("Status.UnguardedElections", ContainElement(And(HaveField("Reason", reason), HaveField("Message", ContainSubstring(phrase)))))
}

func beReadyAs(reason, phrase string) OmegaMatcher {
	return HaveField("Status.Conditions", ContainElement(And(
		HaveField("Type", v1alpha1.ConditionReady), HaveField("Reason", reason), HaveField("Message", ContainSubstring(phrase)))))
}

// recordRequests polls the operator's requests since the last poll, as method and URL, but for its health checks.
func recordRequests() func() []string {
	var mu sync.Mutex
	var requests []string
	intercept(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		if strings.HasPrefix(request.URL.Path, "/api") {
			mu.Lock()
			requests = append(requests, request.Method+" "+request.URL.RequestURI())
			mu.Unlock()
		}
		return next.RoundTrip(request)
	})
	return func() (since []string) {
		mu.Lock()
		defer mu.Unlock()
		since, requests = requests, nil
		return since
	}
}

// refusal is a refusal as the API server words it.
func refusal(code int, reason string) *http.Response {
	recorder := httptest.NewRecorder()
	recorder.Header().Set("Content-Type", "application/json")
	recorder.WriteHeader(code)
	fmt.Fprintf(recorder, `{"kind":"Status","apiVersion":"v1","status":"Failure","code":%d,"message":%q}`, code, reason)
	return recorder.Result()
}
