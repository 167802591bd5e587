package diagnose

import (
	"strings"
	"testing"

	"leaseguard.io/leaseguard/api/v1alpha1"
)

func TestACandidatesLogGivesTheCause(t *testing.T) {
	for reason, log := range map[v1alpha1.FindingReason]string{
		v1alpha1.ReasonDatastoreFull: "Failed to update lock: etcdserver: mvcc: database space exceeded\n",
		v1alpha1.ReasonInvalidLock:   "error initially creating leader election record: the server could not find the requested resource\n",
		v1alpha1.ReasonLockContended: strings.Repeat("Failed to update lock: the object has been modified\n", 3),
	} {
		finding := wantFinding(t, all(expired, standbyLogs(loggedAttempt+log)), gates{"it leads": led}, reason)
		if strings.Contains(finding.Remedy.Command, "delete") {
			t.Errorf("%s: remedy = %+v", reason, finding.Remedy)
		}
	}
}

func TestALossKeepsItsCauseOnceAnotherPodLeads(t *testing.T) {
	for _, reason := range []v1alpha1.FindingReason{v1alpha1.ReasonDatastoreFull, v1alpha1.ReasonLockContended} {
		wantFinding(t, lost(reason, ""), nil, reason)
	}
}

func TestNoPodIsDeletedOverItsKubeconfig(t *testing.T) {
	refused := all(expired, standbyLogs(logged401))
	wantText(t, wantFinding(t, refused, nil, v1alpha1.ReasonUnauthorized).Remedy.Command, "kubectl delete pod")

	ownKubeconfig := func(s *scene) { s.standby.Spec.Containers[0].Args = []string{"--kubeconfig=/etc/kubeconfig"} }
	remedy := wantFinding(t, all(refused, ownKubeconfig), nil, v1alpha1.ReasonUnauthorized).Remedy
	if wantText(t, remedy.Summary, "client certificate"); remedy.Command != "" {
		t.Errorf("command = %q", remedy.Command)
	}
}
