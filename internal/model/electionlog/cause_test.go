package electionlog

import (
	"reflect"
	"strings"
	"testing"

	"leaseguard.io/leaseguard/api/v1alpha1"
)

func TestEachErrorHasItsReason(t *testing.T) {
	get := `Get "` + leaseURL + `": `
	forbidden := `leases.coordination.k8s.io "cart" is forbidden: `
	for reason, errs := range map[v1alpha1.FindingReason][]string{
		v1alpha1.ReasonAPITimeout: {
			timeout, deadline, expired, get + "context deadl>", "context deadline exceeded",
			"etcdserver: request timed out", "etcdserver: leader changed",
			`rpc error: code = Unavailable desc = connection error: dial tcp 127.0.0.1:2379: connect: connection refused`,
			"the server has received too many requests and has asked us to try again later (get leases.coordination.k8s.io cart)",
			"the server was unable to return a response in the time allotted, but may still be processing the request",
			"Timeout: request did not complete within requested timeout - context deadline exceeded",
			`an error on the server ("") has prevented the request from succeeding`,
			"the server is currently unable to handle the request", "apiserver is shutting down",
			forbidden + "not yet ready to handle request",
			get + "http2: client connection lost", get + "net/http: TLS handshake timeout",
			get + "read tcp 10.0.0.4:5120->10.96.0.1:443: i/o timeout",
		},
		v1alpha1.ReasonAPIUnreachable: {
			refused, get + "EOF", get + "dial tcp 10.96.0.1:443: i/o timeout",
			get + "dial tcp: lookup kubernetes.default.svc: i/o timeout",
			get + "read tcp 10.0.0.4:5120->10.96.0.1:443: read: connection reset by peer",
			get + "tls: failed to verify certificate: x509: certificate signed by unknown authority",
		},
		v1alpha1.ReasonForbidden: {denied("get"), denied("get") + `: RBAC: role.rbac.authorization.k8s.io "election" not found`},
		v1alpha1.ReasonPlatformDenied: {
			denied("create") + `: GKE Warden authz [denied by managed-namespaces-limitation]: the namespace "shop" is managed`,
			forbidden + "exceeded quota: objects, requested: count/leases.coordination.k8s.io=1",
			forbidden + "unable to create new content in namespace shop because it is being terminated",
			forbidden + "ValidatingAdmissionPolicy 'labels' with binding 'labels' denied request: no owner",
			`admission webhook "audit.example.io" denied the request: no owner`,
		},
		v1alpha1.ReasonDatastoreFull: {"etcdserver: mvcc: database space exceeded", "rpc error: code = Unknown desc = database or disk is full"},
		v1alpha1.ReasonInvalidLock: {
			`Lease.coordination.k8s.io "Cart" is invalid: metadata.name: Invalid value: "Cart": a lowercase RFC 1123 subdomain`,
			`invalid resource name "a/b": [may not contain '/']`,
			"the server could not find the requested resource (post leases.coordination.k8s.io)",
		},
		v1alpha1.ReasonUnauthorized: {
			get + "remote error: tls: expired certificate", "Unauthorized", "the server has asked for the client to provide credentials",
			strings.Replace(denied("get"), "system:serviceaccount:shop:till", "system:anonymous", 1),
		},
		v1alpha1.ReasonClientThrottled:     {limited},
		v1alpha1.ReasonWebhookInterference: {webhook},
		v1alpha1.ReasonNamespaceMissing:    {`namespaces "shop" not found`, "an empty namespace may not be set during creation"},
		v1alpha1.ReasonInvalidTimings:      {`Lease.coordination.k8s.io "cart" is invalid: spec.leaseDurationSeconds: Invalid value: 0: must be greater than 0`},
		"": {
			conflict, "Internal error occurred: failed cal>", "etcdserver: mvcc: da…", "resource name may not be empty",
			`leases.coordination.k8s.io "cart" already exists`, `leases.coordination.k8s.io "cart" not found`,
			get + "context canceled", "an error that nobody has seen before",
		},
	} {
		for _, err := range errs {
			for _, call := range []string{readFailed, updateFailed, createFailed} {
				wantEnding(t, klogOf(said{0, attempt}, said{1, call + err}), string(reason))
			}
		}
	}
}

func TestOtherSubjectsAreNotElectionLines(t *testing.T) {
	for _, message := range []string{
		`failed to list *v1.Lease: leases.coordination.k8s.io is forbidden: User "system:serviceaccount:shop:till" cannot list resource "leases"`,
		`Get "https://payments.example/leases/1": context deadline exceeded`,
		`"Server rejected event (will not retry!)" err="events is forbidden" event="&Event{Reason:LeaderElection,Message:till-0 stopped leading}"`,
		`"Event occurred" object="shop/cart" reason="LeaderElection" message="till-0 stopped leading"`,
		`events	till-7d9_0b1c stopped leading	{"type": "Normal", "reason": "LeaderElection"}`,
		`"Failed to update lease" err="Put \"https://10.96.0.1/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/n1\": context deadline exceeded"`,
		`failed to renew lease database/creds/reader/Xy12: context deadline exceeded`,
		`failed to renew lease: connection refused`,
		`failed to update lock file: i/o timeout`,
		`Waited for 9.1s due to client-side throttling, not priority and fairness, request: GET:https://10.96.0.1/api/v1/namespaces/shop/configmaps/prices`,
		stop,
	} {
		wantEnding(t, klogOf(said{0, message}), "no election")
	}
}

func TestNamesAreNotMistakenForErrors(t *testing.T) {
	wantEnding(t, klogOf(said{0, "error retrieving resource lock unauthorized/forbidden-webhook: etcdserver: leader changed"}), "APITimeout")
	wantEnding(t, klogOf(said{0, "error retrieving resource lock shop/unauthorized-scanner: context deadline exceeded"}), "APITimeout")
}

func TestDenial(t *testing.T) {
	const user = "system:serviceaccount:shop:till"
	namelessCreate := createFailed + strings.Replace(denied("create"), ` "cart"`, "", 1)
	for name, c := range map[string]struct {
		messages []string
		want     Denial
	}{
		"verbs add up": {
			[]string{updateFailed + denied("update"), readFailed + denied("get")},
			Denial{user, []string{"get", "update"}, "leases", "shop", "cart"},
		},
		"a create takes its name from the attempt": {
			[]string{attempt, namelessCreate}, Denial{user, []string{"create"}, "leases", "shop", "cart"},
		},
		"a create alone has no name": {[]string{namelessCreate}, Denial{user, []string{"create"}, "leases", "shop", ""}},
		"a ConfigMap lock": {
			[]string{readFailed + `configmaps "cart" is forbidden: User "` + user + `" cannot get resource "configmaps" in API group "" in the namespace "shop"`},
			Denial{user, []string{"get"}, "configmaps", "shop", "cart"},
		},
		"a verb that no elector uses":    {[]string{readFailed + denied("escalate")}, Denial{}},
		"a resource that is not a lock":  {[]string{readFailed + strings.ReplaceAll(denied("get"), `"leases"`, `"secrets"`)}, Denial{}},
		"a user with shell syntax in it": {[]string{readFailed + strings.ReplaceAll(denied("get"), "till", "$(id)")}, Denial{}},
		"a name that is not valid": {
			[]string{updateFailed + strings.ReplaceAll(denied("update"), "cart", "-cart")}, Denial{user, []string{"update"}, "leases", "shop", ""},
		},
	} {
		t.Run(name, func(t *testing.T) {
			cause, _ := wantEnding(t, strings.Join(c.messages, "\n"), "Forbidden").Cause()
			if !reflect.DeepEqual(cause.Denial, c.want) {
				t.Errorf("denial = %+v, want %+v", cause.Denial, c.want)
			}
		})
	}
}

func TestFailureKeepsItsDetails(t *testing.T) {
	cause, _ := read(t, klogOf(said{0, updateFailed + webhook}, said{2, updateFailed + webhook + "?token=hunter2"}, said{3, notRenewed})).Cause()
	if cause.Webhook != "audit.example.io" || cause.Lock != "shop/cart" || cause.Count != 2 || !strings.HasSuffix(cause.Line, "token=[redacted]") {
		t.Errorf("cause = %+v", cause)
	}
}

func TestHonorsRecord(t *testing.T) {
	for message, want := range map[string]bool{
		fastPath(conflict): true,
		"Failed to update lock optimitically: " + timeout:          true,
		`"Attempting to acquire leader lease..." lock="shop/cart"`: true,
		`{"msg":"Successfully acquired lease","lock":"shop/cart"}`: true,
		attempt: false, won: false, notRenewed: false, updateFailed + timeout: false,
		`msg="successfully acquired lease shop/cart" lock=shop/cart`:              false,
		`Attempting to acquire leader lease 'LeaseLock: shop - cart (till-0)'...`: false,
		`LeaderElector - Attempting to acquire leader lease...`:                   false,
	} {
		if got := read(t, message); got.HonorsRecord != want || got.Lines != 1 {
			t.Errorf("%s: HonorsRecord = %t in %d lines, want %t in 1", message, got.HonorsRecord, got.Lines, want)
		}
	}
}
