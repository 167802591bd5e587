package diagnose

import (
	"slices"
	"strings"
	"testing"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/electionlog"
)

const (
	loggedWin         = "successfully acquired lease shop/cart\n"
	loggedLoss        = "failed to renew lease shop/cart: context deadline exceeded\nleader election lost\n"
	loggedTimeout     = "error retrieving resource lock shop/cart: etcdserver: request timed out\n"
	loggedTry         = "Trying to become the leader.\n"
	loggedWait        = "Not the leader. Waiting.\n"
	loggedConflict    = "Failed to update lock optimistically: the object has been modified\n"
	loggedNoSignature = "could not find a JWS signature in the cluster-info ConfigMap for token ID \"abc123\"\n"
	loggedDenial      = `error retrieving resource lock shop/cart: leases.coordination.k8s.io "cart" is forbidden: ` +
		`User "system:serviceaccount:shop:till" cannot get resource "leases" in API group "coordination.k8s.io" in the namespace "shop"` + "\n"
)

func findingsOfLog(t *testing.T, log string) []v1alpha1.Finding {
	t.Helper()
	summary, err := electionlog.ReadSaved(electionlog.File{Reader: strings.NewReader(log)})
	if err != nil {
		t.Fatal(err)
	}
	return FromLog(summary)
}

func TestFromLog(t *testing.T) {
	for name, c := range map[string]struct {
		log  string
		want []string
	}{
		"a healthy leader":                           {loggedWin, nil},
		"a handover":                                 {loggedWin + "Received SIGTERM\nleader election lost\n", nil},
		"a blip":                                     {loggedTimeout + loggedWin, []string{"Info APITimeout"}},
		"a loss in an earlier run":                   {loggedTimeout + loggedLoss + loggedWin, []string{"Warning APITimeout"}},
		"a blip and a loss":                          {loggedTimeout + loggedWin + loggedTimeout + loggedLoss, []string{"Warning APITimeout"}},
		"a refusal that was mended":                  {loggedDenial + loggedLoss + loggedWin, []string{"Warning Forbidden"}},
		"two causes, the worst first":                {loggedTimeout + loggedLoss + loggedWin + loggedDenial + loggedLoss, []string{"Critical Forbidden", "Warning APITimeout"}},
		"one loss with no cause":                     {loggedWin + loggedLoss, []string{"Warning Leaderless"}},
		"two losses with no cause":                   {strings.Repeat(loggedWin+loggedLoss, 2), []string{"Warning Leaderless"}},
		"an unknown error":                           {"Failed to update lock: something new\n", []string{"Warning Leaderless"}},
		"a long wait for life":                       {strings.Repeat("Not the leader. Waiting.\n", 5), []string{"Info HolderUnverifiable"}},
		"a short wait for life":                      {loggedTry + `Found existing lock {"LockOwner": "till-0"}` + "\n" + loggedWait, []string{"Info HolderUnverifiable"}},
		"a lock whose owner is never named":          {loggedTry + strings.Repeat(loggedWait, 3), []string{"Info OrphanedLock"}},
		"a race for a new lock":                      {loggedTry + "No pre-existing lock was found.\n" + strings.Repeat(loggedWait, 3), []string{"Info HolderUnverifiable"}},
		"setbacks that keep coming":                  {loggedWin + strings.Repeat("Failed to update lock optimistically: etcdserver: leader changed\n", 3), []string{"Warning APITimeout"}},
		"errors until it first led":                  {strings.Repeat(loggedTimeout, 5) + loggedWin, []string{"Info APITimeout"}},
		"a conflict after each election":             {strings.Repeat(loggedWin+loggedConflict, 4), nil},
		"conflicts that keep coming":                 {loggedWin + strings.Repeat(loggedConflict, 4), []string{"Warning LockContended"}},
		"an unfamiliar elector's refusal":            {"could not renew the leader lease: ApiError { code: 403 }\n", []string{"Warning Forbidden"}},
		"an unfamiliar elector's loss":               {"elected\nleadership lost\nno longer the leader, exiting\n", []string{"Warning Leaderless"}},
		"an unfamiliar elector's loss and its cause": {"lease renewal: read timed out\nleadership lost\n", []string{"Warning APITimeout"}},
		"an unfamiliar elector's handover":           {"Received SIGTERM\nleadership lost\n", nil},
		"an unfamiliar elector amid API errors": {
			"unable to check leadership\nGET https://10.96.0.1/api/v1/pods: connection refused\n", []string{"Warning Leaderless", "Warning APIUnreachable"},
		},
		"a Python traceback": {
			"leader election round failed\nTraceback (most recent call last):\n  File \"elect.py\", line 3\nkubernetes.client.exceptions.ApiException: (401)\n",
			[]string{"Warning Unauthorized"},
		},
		"the Java client": {"LeaseLock - received 403 when updating lease lock\n", []string{"Critical Forbidden"}},
		"other leases and leaders": {
			"raft.node: 8e9e lost leader 91bc at term 4\nfailed to update node lease: i/o timeout\ndhclient: failed to renew lease\n" +
				"Stopping and waiting for leader election runnables\nGET https://10.96.0.1/api/v1/pods: connection refused\n", nil,
		},
		"flags and names": {"args: --leader-elect --log-level=error\npod db-leader-election-0: i/o timeout\n", nil},
		"an unfamiliar elector's vague error and loss": {"could not renew the leader lease\nleadership lost\n", []string{"Warning Leaderless"}},
		"a standby's debug lines":                      {"attempting to acquire leader lease shop/cart...\n" + strings.Repeat("failed to acquire lease shop/cart\n", 5), nil},
		"a token without a signature":                  {loggedNoSignature, []string{"Warning BootstrapTokenExpired"}},
		"a token that was signed late":                 {loggedNoSignature + "This node has joined the cluster:\n", nil},
		"a lock that was freed":                        {"Leader lock configmap must have exactly one owner reference.\nBecame the leader.\n", nil},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, finding := range findingsOfLog(t, c.log) {
				got = append(got, string(finding.Severity)+" "+string(finding.Reason))
				if finding.Message == "" || finding.Remedy.Summary == "" {
					t.Errorf("incomplete finding %+v", finding)
				}
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("findings = %q, want %q", got, c.want)
			}
		})
	}
}

func TestEveryReasonOfALogHasItsOwnAdvice(t *testing.T) {
	seen := map[string]bool{"": true}
	for _, reason := range []v1alpha1.FindingReason{
		v1alpha1.ReasonAPITimeout, v1alpha1.ReasonAPIUnreachable, v1alpha1.ReasonForbidden, v1alpha1.ReasonPlatformDenied,
		v1alpha1.ReasonUnauthorized, v1alpha1.ReasonClientThrottled, v1alpha1.ReasonWebhookInterference, v1alpha1.ReasonNamespaceMissing,
		v1alpha1.ReasonInvalidTimings, v1alpha1.ReasonOrphanedLock, v1alpha1.ReasonHolderUnverifiable,
		v1alpha1.ReasonInvalidLock, v1alpha1.ReasonLockContended, v1alpha1.ReasonDatastoreFull, v1alpha1.ReasonBootstrapTokenExpired,
	} {
		finding := fromFailure(electionlog.Failure{Reason: reason, Count: 2, Line: "the line"})
		if seen[finding.Remedy.Summary] || !slices.Equal(finding.Evidence, []string{"Log, the last of 2: the line"}) {
			t.Errorf("%s: %+v", reason, finding)
		}
		seen[finding.Remedy.Summary] = true
	}
}

func TestACountNamesEveryLockThatItCovers(t *testing.T) {
	log := loggedTimeout + strings.ReplaceAll(loggedTimeout, "cart", "stock")
	wantText(t, findingsOfLog(t, log)[0].Message, "shop/cart", "2 times", "shop/stock")
}

func TestTheRemedyFitsTheCredentials(t *testing.T) {
	const unauthorized = "error retrieving resource lock shop/cart: Unauthorized\n"
	as := func(user string) string {
		return strings.Replace(loggedDenial, "system:serviceaccount:shop:till", user, 1)
	}
	for log, want := range map[string]string{
		as("kubernetes-admin"):        "super-admin.conf",
		as("system:bootstrap:abc123"): "bootstrap token",
		as("system:node:n1"):          "kubelet's kubeconfig",
		as("system:kube-scheduler"):   "built-in ClusterRole",
		as("ci@example.com"):          "user of its kubeconfig",
		unauthorized:                  "ServiceAccount's token",
		unauthorized + `"Unable to authenticate the request" err="x509: certificate has expired"`: "kubeadm certs check-expiration",
	} {
		if remedy := findingsOfLog(t, log)[0].Remedy; !strings.Contains(remedy.Summary, want) || remedy.Manifest != "" {
			t.Errorf("%s: remedy = %+v, want %q and no manifest", log, remedy, want)
		}
	}
}

func TestRoleFromALog(t *testing.T) {
	remedy := findingsOfLog(t, loggedDenial)[0].Remedy
	for _, want := range []string{"kind: RoleBinding", "- cart\n", "- get\n", "- update\n", "- create\n", "name: till\n", "namespace: shop\n"} {
		if !strings.Contains(remedy.Manifest, want) {
			t.Errorf("the manifest lacks %q:\n%s", want, remedy.Manifest)
		}
	}
	if !strings.Contains(remedy.Summary, "names come from the log") {
		t.Errorf("summary = %q", remedy.Summary)
	}

	nameless := strings.NewReplacer("error retrieving resource lock shop/cart", "error initially creating leader election record", ` "cart"`, "", "get", "create")
	if manifest := findingsOfLog(t, nameless.Replace(loggedDenial))[0].Remedy.Manifest; !strings.Contains(manifest, "- create\n") || strings.Contains(manifest, "- get\n") {
		t.Errorf("a refused create should be given create alone:\n%s", manifest)
	}

	for _, user := range []string{"system:kube-scheduler", "system:serviceaccount:shop:Till", "system:serviceaccount::till"} {
		log := strings.Replace(loggedDenial, "system:serviceaccount:shop:till", user, 1)
		if remedy := findingsOfLog(t, log)[0].Remedy; remedy.Manifest != "" || remedy.Summary == "" {
			t.Errorf("%s is no valid ServiceAccount, but got %+v", user, remedy)
		}
	}
}
