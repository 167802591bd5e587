package diagnose

import (
	"slices"
	"strings"
	"testing"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/electionlog"
)

const (
	loggedWin     = "successfully acquired lease shop/cart\n"
	loggedLoss    = "failed to renew lease shop/cart: context deadline exceeded\nleader election lost\n"
	loggedTimeout = "error retrieving resource lock shop/cart: etcdserver: request timed out\n"
	loggedDenial  = `error retrieving resource lock shop/cart: leases.coordination.k8s.io "cart" is forbidden: ` +
		`User "system:serviceaccount:shop:till" cannot get resource "leases" in API group "coordination.k8s.io" in the namespace "shop"` + "\n"
)

func findingsOfLog(t *testing.T, log string) []v1alpha1.Finding {
	t.Helper()
	summary, err := electionlog.Read(strings.NewReader(log))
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
		"a healthy leader":            {loggedWin, nil},
		"a handover":                  {loggedWin + "Received SIGTERM\nleader election lost\n", nil},
		"a blip":                      {loggedTimeout + loggedWin, []string{"Info APITimeout"}},
		"a loss in an earlier run":    {loggedTimeout + loggedLoss + loggedWin, []string{"Warning APITimeout"}},
		"a blip and a loss":           {loggedTimeout + loggedWin + loggedTimeout + loggedLoss, []string{"Warning APITimeout"}},
		"a refusal that was mended":   {loggedDenial + loggedLoss + loggedWin, []string{"Warning Forbidden"}},
		"two causes, the worst first": {loggedTimeout + loggedLoss + loggedWin + loggedDenial + loggedLoss, []string{"Critical Forbidden", "Warning APITimeout"}},
		"one loss with no cause":      {loggedWin + loggedLoss, []string{"Info Leaderless"}},
		"two losses with no cause":    {strings.Repeat(loggedWin+loggedLoss, 2), []string{"Warning Leaderless"}},
		"an unknown error":            {"Failed to update lock: something new\n", []string{"Warning Leaderless"}},
		"a long wait for life":        {strings.Repeat("Not the leader. Waiting.\n", 5), []string{"Info HolderUnverifiable"}},
		"a lock that was freed":       {"Leader lock configmap must have exactly one owner reference.\nBecame the leader.\n", nil},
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
	} {
		finding := fromFailure(electionlog.Failure{Reason: reason, Count: 2, Line: "the line"})
		if seen[finding.Remedy.Summary] || !slices.Equal(finding.Evidence, []string{"Log, the last of 2: the line"}) {
			t.Errorf("%s: %+v", reason, finding)
		}
		seen[finding.Remedy.Summary] = true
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
