package bootstraptoken

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/machine"
	"leaseguard.io/leaseguard/internal/model/profile"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// fleet is a bootstrap controller with the default TTL, a founded cluster, and a second control-plane Machine that got its token 16 minutes ago.
type fleet struct {
	*WithT
	s          *snapshot.Snapshot
	controller profile.Match
	machines   []machine.Machine
	lost       machine.Lost
}

func newFleet(t *testing.T) *fleet {
	f := &fleet{
		WithT: NewWithT(t), controller: profile.Match{Container: "manager", BootstrapTokenTTL: "--ttl", RefreshesTokens: true},
		s: &snapshot.Snapshot{
			Clock: &snapshot.Clock{Now: time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)}, Guard: &v1alpha1.LeaseGuard{},
			Workload: &workload.Workload{}, Elections: []*snapshot.Election{{Container: "manager", State: snapshot.Led}},
		},
	}
	f.s.Guard.Spec.Stretch.MaxBootstrapTokenTTL = "45m"
	f.add("first", time.Hour).HasNode = true
	f.add("second", 16*time.Minute)
	return f
}

func (f *fleet) ago(d time.Duration) time.Time { return f.s.Clock.Now.Add(-d) }
func (f *fleet) wait(d time.Duration)          { f.s.Clock.Now = f.s.Clock.Now.Add(d) }

func (f *fleet) add(name string, age time.Duration) *machine.Machine {
	f.machines = append(f.machines, machine.Machine{
		Namespace: "ns", Name: name, UID: types.UID(name), Cluster: "cluster", Config: name + "-config",
		ControlPlane: true, Issued: f.ago(age), Provisioned: f.ago(age),
	})
	return &f.machines[len(f.machines)-1]
}

func (f *fleet) run(ttl string) {
	f.s.Pods = []*corev1.Pod{{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "manager", Args: []string{"--ttl=" + ttl}}}}}}
}

func (f *fleet) judge() (finding *v1alpha1.Finding, wanted time.Duration) {
	f.s.Profiles, f.s.Evidence.Bootstrap = []profile.Match{f.controller}, &snapshot.Bootstrap{Joining: machine.Joining(f.machines), Lost: f.lost}
	status, findings := Judge(f.s)
	if f.s.Guard.Status.BootstrapTokens = status; len(findings) > 0 {
		finding = &findings[0]
	}
	return finding, Wanted(status)
}

func (f *fleet) wanted() time.Duration {
	_, wanted := f.judge()
	return wanted
}

func oldRelease(f *fleet) { f.controller.RefreshesTokens = false }

func leaderlessFor(d time.Duration) func(*fleet) {
	return func(f *fleet) {
		f.s.Elections[0].State, f.s.Elections[0].History = snapshot.Vacant, lock.FirstSight(lock.Lock{}, f.ago(d))
	}
}

func loggedAgo(d time.Duration) func(*fleet) {
	return func(f *fleet) { f.lost = machine.Lost{{Namespace: "ns", Name: "second-config"}: f.ago(d)} }
}

func leaderlessBeforeARestart(f *fleet) {
	leaderlessFor(time.Second)(f)
	f.s.Guard.Status.Conditions = []metav1.Condition{{
		Type: v1alpha1.ConditionLeaderElected, Status: metav1.ConditionFalse, LastTransitionTime: metav1.NewTime(f.ago(15 * time.Minute)),
	}}
}

func TestATokenThatWasNotRefreshedHasExpired(t *testing.T) {
	for why, cause := range map[string]func(*fleet){
		"stops refreshing": oldRelease, "no leader": leaderlessFor(15 * time.Minute), "had no leader": leaderlessBeforeARestart, "logged": loggedAgo(0),
	} {
		f := newFleet(t)
		cause(f)
		finding, wanted := f.judge()
		f.Expect(wanted).To(Equal(30*time.Minute), why)
		f.Expect(finding.Evidence).To(HaveExactElements(And(ContainSubstring("ns/second"), ContainSubstring(why))))
		f.Expect(finding.Remedy.Command).To(Equal("kubectl delete machines.cluster.x-k8s.io -n ns second"))

		f.s.Elections[0].State, f.lost, f.controller.RefreshesTokens = snapshot.Led, nil, true
		again, _ := f.judge()
		f.Expect(again).To(Equal(finding), "nothing rescues the Machine")
		f.machines[1].Deleting = true
		finding, _ = f.judge()
		f.Expect(finding).To(BeNil())
	}
}

func TestALateMachineAloneProvesNothing(t *testing.T) {
	for name, edit := range map[string]func(*fleet){
		"refreshed":  func(f *fleet) { f.controller.RefreshesTokens = true },
		"a handover": func(f *fleet) { f.controller.RefreshesTokens = true; leaderlessFor(20 * time.Second)(f) },
		"no election": func(f *fleet) {
			f.controller.RefreshesTokens, f.controller.NeedsNoLeader = true, true
			leaderlessFor(time.Hour)(f)
		},
		"a leader in between": func(f *fleet) {
			f.controller.RefreshesTokens = true
			leaderlessBeforeARestart(f)
			f.s.Elections[0].Record.Renewed = f.ago(time.Minute)
		},
		"a namesake's error":    func(f *fleet) { f.controller.RefreshesTokens = true; loggedAgo(time.Hour)(f) },
		"not yet provisioned":   func(f *fleet) { f.machines[1].Provisioned = time.Time{} },
		"provisioned lately":    func(f *fleet) { f.machines[1].Provisioned = f.ago(14 * time.Minute) },
		"no bootstrap data":     func(f *fleet) { f.machines[1].Issued = time.Time{} },
		"joined":                func(f *fleet) { f.machines[1].HasNode = true },
		"the cluster's founder": func(f *fleet) { f.machines[0].Cluster = "another" },
		"another bootstrapper":  func(f *fleet) { f.machines[1].Config = "" },
		"a longer TTL":          func(f *fleet) { f.run("20m") },
	} {
		f := newFleet(t)
		oldRelease(f)
		edit(f)
		finding, wanted := f.judge()
		f.Expect(finding).To(BeNil(), name)
		f.Expect(wanted).To(BeZero(), name)
	}
}

func TestALeaderlessControllerPutsWaitingMachinesAtRisk(t *testing.T) {
	f := newFleet(t)
	leaderlessFor(time.Minute)(f)
	finding, wanted := f.judge()
	f.Expect(finding.Message).To(ContainSubstring("ns/second will expire"))
	f.Expect(wanted).To(BeZero())
}

func TestTheTTLDoublesOnceForEachTTLThatFailedAndStopsAtTheCeiling(t *testing.T) {
	f := newFleet(t)
	oldRelease(f)
	f.add("third", 14*time.Minute)
	f.Expect(f.wanted()).To(Equal(30 * time.Minute))
	f.run("30m")
	f.wait(2 * time.Minute)
	finding, wanted := f.judge()
	f.Expect(finding.Message).To(ContainSubstring("and of 1 more"))
	f.Expect(wanted).To(Equal(30 * time.Minute))

	f.add("fourth", 0)
	f.wait(30 * time.Minute)
	f.Expect(f.wanted()).To(Equal(45 * time.Minute))
	f.run("45m")
	finding, _ = f.judge()
	f.Expect(finding.Remedy.Summary).To(ContainSubstring("allows no more"))

	f.s.Guard.Spec.Stretch.MaxBootstrapTokenTTL = "20m"
	f.Expect(f.wanted()).To(Equal(20 * time.Minute))
}

func TestTheTTLRelaxesOnlyOnceNoMachineNeedsIt(t *testing.T) {
	const day = 24 * time.Hour
	f := newFleet(t)
	oldRelease(f)
	f.judge()
	f.run("30m")
	f.wait(6 * day)
	slow := f.add("slow", 20*time.Minute)
	f.judge()
	slow.HasNode = true
	f.wait(6 * day)
	f.Expect(f.wanted()).To(Equal(30 * time.Minute))
	f.wait(day)
	f.Expect(f.wanted()).To(BeZero())
}
