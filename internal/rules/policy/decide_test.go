package policy

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/survey"
	"leaseguard.io/leaseguard/internal/model/workload"
)

var now = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// scene starts as one policy, and one workload in namespace "ns" that has its guard.
type scene struct {
	survey.Cluster
	policies []*v1alpha1.LeaseGuardPolicy
	guards   []*v1alpha1.LeaseGuard
}

func leases(names ...string) (refs []v1alpha1.LockReference) {
	for _, name := range names {
		refs = append(refs, v1alpha1.LockReference{Kind: v1alpha1.KindLease, Name: name})
	}
	return refs
}

func key(name string) lock.Key { return lock.KeyOf(leases(name)[0], "ns") }

func newScene() *scene {
	s := &scene{Namespaces: map[string]survey.Namespace{"ns": {Name: "ns"}, "other": {Name: "other"}}}
	s.addPolicy("default")
	s.add("ns", "app", "app")
	s.guards = append(s.guards, s.plan().Changes[0].Wanted.Guard())
	return s
}

func (s *scene) addPolicy(name string) *v1alpha1.LeaseGuardPolicySpec {
	s.policies = append(s.policies, &v1alpha1.LeaseGuardPolicy{
		Name: name, Spec: v1alpha1.LeaseGuardPolicySpec{MaxGuards: 1000, MaxGuardsPerNamespace: 100},
	})
	return &s.policies[len(s.policies)-1].Spec
}

func (s *scene) add(namespace, name string, locks ...string) *survey.Workload {
	s.Workloads = append(s.Workloads, survey.Workload{
		Workload: &workload.Workload{Namespace: namespace, Ref: v1alpha1.TargetReference{Kind: v1alpha1.KindDeployment, Name: name}},
		Settled:  true, Search: &survey.Search{Locks: leases(locks...)},
	})
	return &s.Workloads[len(s.Workloads)-1]
}

func (s *scene) writeByHand(name, target string, locks ...string) *v1alpha1.LeaseGuard {
	s.guards = append(s.guards, &v1alpha1.LeaseGuard{
		Namespace: "ns", Name: name, Status: v1alpha1.LeaseGuardStatus{ObservedGeneration: 1},
		Spec: v1alpha1.LeaseGuardSpec{TargetRef: v1alpha1.TargetReference{Kind: v1alpha1.KindDeployment, Name: target}, Locks: leases(locks...)},
	})
	return s.guards[len(s.guards)-1]
}

func (s *scene) says(kind string, status metav1.ConditionStatus, reason string, since time.Duration) {
	s.guards[0].Status.Conditions = append(s.guards[0].Status.Conditions,
		metav1.Condition{Type: kind, Status: status, Reason: reason, LastTransitionTime: metav1.NewTime(now.Add(-since))})
}

// upgraded has the workload hold another lock, and its guard miss a leader for long enough.
func (s *scene) upgraded() {
	s.Workloads[0].Search.Locks, s.Held = leases("new"), sets.New(key("new"))
	s.guards[0].Status.Terms = []v1alpha1.Term{{Lock: key("new").String(), Since: metav1.NewTime(now.Add(-retireAfter))}}
	s.says(v1alpha1.ConditionLeaderElected, metav1.ConditionFalse, "Leaderless", retireAfter)
}

func (s *scene) plan() Plan { return NewFleet(s.policies, s.guards).Decide(&s.Cluster, now) }

// outcome lists the changes, and then what the first policy could not guard.
func (s *scene) outcome() string {
	var parts []string
	plan := s.plan()
	for _, change := range plan.Changes {
		part := change.Verb() + " " + change.Target.Ref.Name
		if change.Wanted != nil {
			part += " by " + change.Policy + " on"
			for _, ref := range change.Wanted.Locks {
				part += " " + ref.Name + ref.Container
			}
		}
		parts = append(parts, part)
	}
	if len(s.policies) > 0 {
		for _, e := range plan.Status(s.policies[0], nil, Install{}).UnguardedElections {
			parts = append(parts, string(e.Reason))
		}
	}
	return strings.Join(parts, "; ")
}

func TestWhichGuardsShouldExist(t *testing.T) {
	labelled := &metav1.LabelSelector{MatchLabels: map[string]string{"a": "b"}}
	staticPod := func(s *scene, missed time.Duration) {
		s.Workloads[0].Ref.Kind, s.guards = v1alpha1.KindPod, nil
		s.guards, s.Workloads = append(s.guards, s.plan().Changes[0].Wanted.Guard()), nil
		s.says(v1alpha1.ConditionReady, metav1.ConditionFalse, v1alpha1.ReadyTargetNotFound, missed)
	}
	for name, c := range map[string]struct {
		change func(*scene)
		want   string
	}{
		"nothing changes":       {func(*scene) {}, ""},
		"a new controller":      {func(s *scene) { s.add("ns", "new", "a", "b") }, "create new by default on a b"},
		"one without a lock":    {func(s *scene) { s.add("ns", "web") }, ""},
		"one that is going":     {func(s *scene) { s.add("ns", "new", "a").Deleting = true }, ""},
		"an unknown namespace":  {func(s *scene) { s.add("late", "new", "a"); delete(s.Namespaces, "ns") }, ""},
		"a namespace that goes": {func(s *scene) { s.Namespaces["ns"], s.guards = survey.Namespace{Deleting: true}, nil }, ""},
		"LeaseGuard itself": {func(s *scene) {
			s.add("ns", "x", "a").Template.Labels = map[string]string{"app.kubernetes.io/name": "leaseguard"}
		}, ""},
		"a new template":         {func(s *scene) { s.policies[0].Spec.Template.Stretch.AfterTimeouts = 2 }, "update app by default on app"},
		"an edit to a set field": {func(s *scene) { s.guards[0].Spec.Mode = v1alpha1.ModeEnforce }, "update app by default on app"},
		"an edit to another":     {func(s *scene) { s.guards[0].Spec.Stretch.Pinned = true }, ""},

		"the workload goes": {func(s *scene) {
			s.Workloads = nil
			s.says(v1alpha1.ConditionReady, metav1.ConditionFalse, v1alpha1.ReadyTargetNotFound, 0)
		}, "delete app"},
		"only the survey misses it":    {func(s *scene) { s.Workloads, s.TooManyWorkloads = nil, sets.New("ns") }, "TooManyWorkloads"},
		"the policy goes":              {func(s *scene) { s.policies, s.Cluster = nil, survey.Cluster{} }, "delete app"},
		"the workload stops matching":  {func(s *scene) { s.policies[0].Spec.Selector = labelled }, "delete app"},
		"the namespace stops matching": {func(s *scene) { s.policies[0].Spec.NamespaceSelector = labelled }, "delete app"},
		"the workload opts out":        {func(s *scene) { s.Workloads[0].OptedOut = true }, "delete app"},
		"it stops electing":            {func(s *scene) { s.Workloads[0].Search = &survey.Search{ElectionOff: true} }, "delete app"},
		"a static pod is replaced":     {func(s *scene) { staticPod(s, time.Second) }, ""},
		"a static pod stays away":      {func(s *scene) { staticPod(s, staticPodGrace) }, "delete app"},
		"a search finds nothing":       {func(s *scene) { s.upgraded(); s.Workloads[0].Search = &survey.Search{LockUnknown: true} }, ""},
		"a search has had no turn":     {func(s *scene) { s.upgraded(); s.Workloads[0].Search, s.Workloads[0].Waiting = nil, true }, ""},
		"its rights are taken away":    {func(s *scene) { s.Workloads[0].Search = &survey.Search{Denied: []lock.Key{key("app")}} }, ""},
		"a guard is on its way out":    {func(s *scene) { s.guards[0].DeletionTimestamp, s.guards[0].Spec.Mode = new(metav1.Now()), "" }, ""},
		"a selector with a mistake": {func(s *scene) {
			s.policies[0].Spec.Selector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "a", Operator: "Is"}}}
			s.add("ns", "new", "a")
		}, ""},

		"an upgrade renames the lock":   {(*scene).upgraded, "update app by default on new"},
		"during its rollout":            {func(s *scene) { s.upgraded(); s.Workloads[0].Settled = false }, "update app by default on app new"},
		"after a failed lookup":         {func(s *scene) { s.upgraded(); s.Workloads[0].Search.Failure = "timeout" }, "update app by default on app new"},
		"among too many locks":          {func(s *scene) { s.upgraded(); s.TooManyLocks = sets.New("ns") }, "update app by default on app new; TooManyLocks"},
		"while the old one is held":     {func(s *scene) { s.upgraded(); s.Held.Insert(key("app")) }, "update app by default on app new"},
		"only a moment ago":             {func(s *scene) { s.upgraded(); s.guards[0].Status.Conditions[0].LastTransitionTime.Time = now }, "update app by default on app new"},
		"while it takes no lock at all": {func(s *scene) { s.upgraded(); s.Held = nil }, "update app by default on app new"},
		"just after an outage":          {func(s *scene) { s.upgraded(); s.guards[0].Status.Terms[0].Acquired.Time = now }, "update app by default on app new"},
		"while a candidate waits it out": {func(s *scene) {
			s.upgraded()
			s.guards[0].Status.Locks = []v1alpha1.LockStatus{{Kind: v1alpha1.KindLease, Namespace: "ns", Name: "app", LeaseDurationSeconds: 137}}
		}, "update app by default on app new"},
		"before its holder is looked up": {func(s *scene) { s.upgraded(); s.Workloads[0].Waiting = true }, "update app by default on app new"},
		"a lock moves to another workload": {func(s *scene) {
			s.Workloads[0].Search.Locks, s.Held = leases("own"), sets.New(key("app"))
			s.add("ns", "next", "app")
		}, "update app by default on own; LockShared"},
		"a container is renamed": {func(s *scene) { s.guards[0].Spec.Locks[0].Container = "gone" }, "update app by default on app"},

		"a hand-written guard":   {func(s *scene) { s.writeByHand("mine", "app") }, "delete app"},
		"that has no status yet": {func(s *scene) { s.writeByHand("mine", "app").Status.ObservedGeneration = -1 }, ""},
		"before the stretch is its own": {func(s *scene) {
			s.writeByHand("mine", "app")
			s.guards[0].Finalizers = []string{v1alpha1.UndoFinalizer}
		}, ""},
		"a guard that was taken over":    {func(s *scene) { s.guards[0].Labels, s.guards[0].Spec.Mode = nil, v1alpha1.ModeEnforce }, ""},
		"a copy under another name":      {func(s *scene) { s.guards[0].Name, s.Workloads = "copy", nil }, ""},
		"a hand-written one on its lock": {func(s *scene) { s.writeByHand("mine", "twin", "app") }, "delete app; LockShared"},
		"a hand-written one of its name": {func(s *scene) { s.writeByHand("new-deployment", "x"); s.add("ns", "new", "a") }, "NameTaken"},

		"a policy later by name":       {func(s *scene) { s.addPolicy("extra") }, ""},
		"a policy earlier by name":     {func(s *scene) { s.addPolicy("a") }, "update app by a on app"},
		"a policy of higher priority":  {func(s *scene) { s.addPolicy("z").Priority = 1 }, "update app by z on app"},
		"the winner goes, one remains": {func(s *scene) { s.addPolicy("z"); s.policies = s.policies[1:] }, "update app by z on app"},

		"a lock that it may not write": {func(s *scene) { s.add("ns", "new").Search.Denied = []lock.Key{key("a")} }, "LockNotWritable"},
		"two workloads on one lock":    {func(s *scene) { s.add("ns", "blue", "a"); s.add("ns", "green", "a") }, "create blue by default on a; LockShared"},
		"a static pod's namesake":      {func(s *scene) { s.add("ns", "twin", "app").Ref.Kind = v1alpha1.KindPod }, ""},
		"an unknown lock":              {func(s *scene) { s.add("ns", "new").Search.LockUnknown = true }, "LockUnknown"},
		"a sidecar's unknown lock":     {func(s *scene) { s.Workloads[0].Search.NotFound = "container a" }, "LockUnknown"},
		"while that sidecar starts":    {func(s *scene) { s.Workloads[0].Search.NotFound, s.Workloads[0].Settled = "container a", false }, ""},
		"or between two holders":       {func(s *scene) { s.Workloads[0].Search = &survey.Search{NotFound: "container a"} }, ""},
		"a failed first lookup":        {func(s *scene) { s.add("ns", "new").Search.Failure = "timeout" }, "LookupFailed"},
		"locks of nobody":              {func(s *scene) { s.Strays = []lock.Lock{{Key: key("app")}, {Key: key("remote")}} }, "HolderUnknown"},
		"a full namespace": {func(s *scene) {
			s.policies[0].Spec.MaxGuardsPerNamespace = 1
			s.add("ns", "a", "a")
			s.add("other", "b", "b")
		}, "create b by default on b; TooManyGuards"},
		"a full policy": {func(s *scene) {
			s.policies[0].Spec.MaxGuards = 2
			s.add("ns", "a", "a")
			s.add("other", "b", "b")
		}, "create a by default on a; TooManyGuards"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene()
			c.change(s)
			NewWithT(t).Expect(s.outcome()).To(Equal(c.want))
		})
	}
}

func TestStatusCountsGuardsAndNamesEveryNamespaceInTrouble(t *testing.T) {
	g, s := NewWithT(t), newScene()
	s.says(v1alpha1.ConditionElectionStable, metav1.ConditionFalse, "APITimeout", 0)
	s.says(v1alpha1.ConditionStretched, metav1.ConditionTrue, v1alpha1.StretchedInForce, 0)
	s.addPolicy("loser")
	s.add("ns", "mine", "mine")
	s.writeByHand("mine", "mine")
	s.add("ns", "shy", "shy").OptedOut = true
	s.add("ns", "new", "new")
	refused := survey.TargetFor(s.add("other", "refused", "a").Workload)
	for i := range 100 {
		s.Strays = append(s.Strays, lock.Lock{Key: key(fmt.Sprint("junk-", i))})
	}

	plan := s.plan()
	status := plan.Status(s.policies[0], map[survey.Target]error{refused: errors.New("exceeded\x1b[2J quota")}, Install{})
	g.Expect([]int32{status.Guarded, status.Unhealthy, status.Stretched, status.HandWritten, status.OptedOut, status.Unguarded}).To(Equal([]int32{2, 1, 1, 1, 1, 101}))
	g.Expect(status.UnguardedElections).To(And(HaveLen(v1alpha1.MaxUnguarded), ContainElement(HaveField("Message", HaveSuffix("try again: exceeded quota")))))
	g.Expect(status.Conditions).To(HaveExactElements(
		HaveField("Reason", v1alpha1.ReadyObserving), HaveField("Status", metav1.ConditionFalse), HaveField("Message", ContainSubstring("ns/app-deployment (APITimeout)"))))
	g.Expect(plan.Status(s.policies[1], nil, Install{})).To(And(HaveField("Guarded", BeZero()), HaveField("Overridden", BeEquivalentTo(3))))
}

func TestGuardOfALongNameHasAValidNameOfItsOwn(t *testing.T) {
	g := NewWithT(t)
	name := func(name string) string {
		return v1alpha1.TargetReference{Kind: v1alpha1.KindDeployment, Name: name}.PolicyGuardName()
	}
	long := strings.Repeat("a.", 126)
	g.Expect(validation.IsDNS1123Subdomain(name(long + "b"))).To(BeEmpty())
	g.Expect(name(long + "b")).NotTo(Equal(name(long + "c")))
}
