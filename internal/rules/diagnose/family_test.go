package diagnose

import (
	"strings"
	"testing"
	"time"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/profile"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
)

func TestLockNotFound(t *testing.T) {
	expected := func(s *scene) {
		s.Unguarded.NotFound = []profile.Match{{Name: "shard", Container: container, Family: profile.Family{Pattern: "shard-*"}}}
	}
	finding := wantFinding(t, expected, gates{
		"its pods have just started": startedAgo(5 * time.Second),
		"no pod runs":                func(s *scene) { s.Pods = nil },
	}, v1alpha1.ReasonLockNotFound)
	wantText(t, finding.Message, "container manager of Deployment/till", "shard-* in namespace shop")
}

func TestTooManyLocks(t *testing.T) {
	finding := wantFinding(t, func(s *scene) { s.Unguarded.OverLimit = 40 }, nil, v1alpha1.ReasonTooManyLocks)
	wantText(t, finding.Message, "41 locks", "at most 30")
}

func TestACauseIsReportedOnceForAllTheLocksThatShareItsRemedy(t *testing.T) {
	sibling := func(s *scene) {
		e := *s.e
		e.Name = "sibling"
		s.Elections = append(s.Elections, &e)
	}
	noPods := all(heldBy(""), unrenewedFor(time.Hour), func(s *scene) { s.Pods = nil })
	alone := wantFinding(t, noPods, nil, v1alpha1.ReasonNoCandidates)
	if !strings.HasPrefix(alone.Message, "Deployment/till has had no") || strings.Contains(alone.Message, sharedByOthers) {
		t.Errorf("for one lock: %s", alone.Message)
	}
	shared := wantFinding(t, all(noPods, sibling), nil, v1alpha1.ReasonNoCandidates)
	wantText(t, shared.Message, newScene(t).e.String()+" of Deployment/till has had no", sharedByOthers)
}

// A lock that left the family is not diagnosed, and one that stays vacant is Leaderless. The scene's lock is a guarded member
// that a pod, since gone, released an hour ago. Its sibling is led.
func TestWhichLocksStayInAFamily(t *testing.T) {
	type family struct {
		*scene
		profile.Family
		sibling *snapshot.Election
	}
	stillLeads := func(f *family) { heldBy("till-a" + uuid)(f.scene) }
	unstored := func(f *family) { f.Guard.Status.Locks = nil }
	alone := func(f *family) { f.sibling.Record.Holder = "" }
	optional := func(f *family) { f.IfHeld = []v1alpha1.LockReference{{Kind: f.e.Kind, Name: f.e.Name}} }
	foreign := func(f *family) { heldBy("other" + uuid)(f.scene) }
	elsewhere := func(f *family) { f.e.Namespace = "other" }
	onHost := func(f *family) {
		f.leader.Spec.HostNetwork, f.leader.Spec.NodeName = true, "node-1"
		heldBy("node-1")(f.scene)
	}
	type edits []func(*family)
	for name, tt := range map[string]struct {
		edits edits
		stays bool
	}{
		"passed over":                  {nil, false},
		"deleted":                      {edits{func(f *family) { noLock(f.scene) }}, false},
		"released a moment ago":        {edits{func(f *family) { unrenewedFor(time.Second)(f.scene) }}, true},
		"the pods have just started":   {edits{func(f *family) { startedAgo(time.Second)(f.scene) }}, true},
		"no pod runs":                  {edits{func(f *family) { f.Pods[0].Status.ContainerStatuses, f.Pods[1].Status.ContainerStatuses = nil, nil }}, true},
		"the API server is out":        {edits{func(f *family) { f.API.WatchingSince = now }}, true},
		"no sibling is led":            {edits{alone}, true},
		"the same, of an optional one": {edits{alone, optional}, false},
		"its last leader still runs": {edits{func(f *family) {
			f.Guard.Status.Terms = []v1alpha1.Term{{Lock: f.e.String(), Since: ago(2 * time.Hour), Candidate: workload.CandidateOf(f.leader, container)}}
		}}, true},
		"taken by another install":                          {edits{foreign}, true},
		"an optional one, so taken":                         {edits{foreign, optional}, false},
		"new, and held by a pod":                            {edits{unstored, stillLeads}, true},
		"new, and held by another":                          {edits{unstored, foreign}, false},
		"new, in another namespace, with a pod's UID":       {edits{unstored, stillLeads, elsewhere}, true},
		"the same, of a pod that may have a namesake there": {edits{unstored, stillLeads, elsewhere, func(f *family) { f.leader.UID = "unnamed" }}, false},
		"new, and held by a host":                           {edits{unstored, onHost}, false},
		"the same, where it has many":                       {edits{unstored, onHost, func(f *family) { f.Many = true }}, true},
		"a ConfigMap that is no lock":                       {edits{alone, func(f *family) { f.e.Shape = lock.ForLife }}, false},
	} {
		s := newScene(t)
		f := &family{scene: s, sibling: new(*s.e)}
		f.sibling.Name = "sibling"
		all(heldBy(""), unrenewedFor(time.Hour))(s)
		s.Guard.Status.Locks = []v1alpha1.LockStatus{{Kind: s.e.Kind, Namespace: s.e.Namespace, Name: s.e.Name}}
		for _, edit := range tt.edits {
			edit(f)
		}
		members := s.Members(f.Family, []*snapshot.Election{s.e, f.sibling})
		if stays := len(members) > 0 && members[0] == s.e; stays != tt.stays {
			t.Errorf("%s: stays = %t", name, stays)
		}
	}
}
