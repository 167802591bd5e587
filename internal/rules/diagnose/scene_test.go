package diagnose

import (
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/electionlog"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
	"leaseguard.io/leaseguard/internal/rules/loss"
)

const (
	container = "manager"
	uuid      = "_0b9f6a52-1c3d-4e5f-8a7b-9c0d1e2f3a4b"
)

var now = time.Date(2026, time.March, 14, 12, 0, 0, 0, time.UTC)

func ago(d time.Duration) metav1.Time { return metav1.NewTime(now.Add(-d)) }

// scene is a snapshot in the making. It begins with two healthy pods, the first of which leads.
type scene struct {
	*snapshot.Snapshot
	t               *testing.T
	e               *snapshot.Election
	leader, standby *corev1.Pod
	losses          []v1alpha1.Loss
}

type edit func(*scene)

func newScene(t *testing.T) *scene {
	template := corev1.PodTemplateSpec{Spec: corev1.PodSpec{ServiceAccountName: "till", Containers: []corev1.Container{{Name: container, Args: []string{"--leader-elect"}}}}}
	pod := func(name string) *corev1.Pod {
		return &corev1.Pod{
			Namespace: "shop", Name: name, UID: types.UID(name), CreationTimestamp: ago(24 * time.Hour),
			Spec: *template.Spec.DeepCopy(),
			Status: corev1.PodStatus{
				Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
				ContainerStatuses: []corev1.ContainerStatus{{
					Name: container, Ready: true, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: ago(24 * time.Hour)}},
				}},
			},
		}
	}
	s := &scene{t: t, leader: pod("till-a"), standby: pod("till-b"), e: &snapshot.Election{
		Kind: v1alpha1.KindLease, Namespace: "shop", Name: "cart", Shape: lock.Expiring,
		Container: container, Certainty: snapshot.Known,
	}}
	s.Snapshot = &snapshot.Snapshot{
		Clock: &snapshot.Clock{Now: now}, Guard: &v1alpha1.LeaseGuard{}, Pods: []*corev1.Pod{s.leader, s.standby}, Elections: []*snapshot.Election{s.e},
		Workload: workload.FromDeployment(&appsv1.Deployment{
			Namespace: "shop", Name: "till", Spec: appsv1.DeploymentSpec{Replicas: new(int32(2)), Template: template},
		}),
		Evidence: snapshot.Evidence{
			Logs: map[snapshot.ProcessID]electionlog.Summary{}, Access: map[lock.Key]snapshot.Access{s.e.Key: {}},
			Account: &snapshot.Account{Created: ago(48 * time.Hour).Time},
		},
	}
	heldBy("till-a" + uuid)(s)
	return s
}

func heldBy(holder string) edit {
	return func(s *scene) {
		s.e.Shape, s.e.Record = lock.Expiring, lock.Record{Holder: holder, Duration: 15 * time.Second, Renewed: now}
		s.e.History = lock.History{Changed: now, Renewing: true, Duration: 15 * time.Second, Period: 2 * time.Second}
	}
}

func unrenewedFor(d time.Duration) edit {
	return func(s *scene) { s.e.Record.Renewed, s.e.History.Changed = now.Add(-d), now.Add(-d) }
}

func noLock(s *scene) {
	s.e.Lock, s.e.History = lock.Lock{Key: s.e.Key}, lock.History{Changed: ago(time.Hour).Time}
}

func startedAgo(d time.Duration) edit {
	return func(s *scene) {
		for _, pod := range s.Pods {
			pod.Status.ContainerStatuses[0].State.Running.StartedAt = ago(d)
		}
	}
}

func withArgs(args ...string) edit {
	return func(s *scene) { s.Workload.Template.Spec.Containers[0].Args = args }
}

func lacks(verbs ...string) edit {
	return func(s *scene) { s.Evidence.Access[s.e.Key] = snapshot.Access{Missing: verbs} }
}

func standbyLogs(log string) edit {
	return func(s *scene) {
		summary, err := electionlog.Read(strings.NewReader(log))
		if err != nil {
			s.t.Fatal(err)
		}
		for _, run := range workload.Runs(s.standby, container) {
			s.Evidence.Logs[snapshot.Process{Pod: s.standby, Container: container, Run: run}.ID()] = summary
		}
	}
}

func lost(cause v1alpha1.FindingReason, scope v1alpha1.StallScope) edit {
	return func(s *scene) {
		s.losses = append(s.losses, v1alpha1.Loss{
			Time: ago(time.Minute), Lock: s.e.String(), Cause: v1alpha1.LossCause(cause), Scope: scope,
			Pod: s.leader.Name, Node: "node-1", Container: container,
		})
	}
}

func all(edits ...edit) edit {
	return func(s *scene) {
		for _, edit := range edits {
			edit(s)
		}
	}
}

func diagnosisOf(t *testing.T, edits ...edit) Diagnosis { return newScene(t).diagnose(edits...) }

func (s *scene) diagnose(edits ...edit) Diagnosis {
	all(edits...)(s)
	s.Selected = append(s.Selected, s.Pods...)
	s.Assess()
	return Diagnose(s.Snapshot, &loss.Ledger{Losses: s.losses})
}

// gates are the ways in which a fault's scene may differ so that its finding must not be made.
type gates map[string]edit

// wantFinding checks that a fault gives exactly these reasons, and that each gate alone removes the first.
func wantFinding(t *testing.T, fault edit, closed gates, reasons ...v1alpha1.FindingReason) v1alpha1.Finding {
	t.Helper()
	findings := diagnosisOf(t, fault).Findings
	var got []v1alpha1.FindingReason
	for _, finding := range findings {
		got = append(got, finding.Reason)
		if finding.Message == "" || len(finding.Evidence) == 0 || finding.Remedy.Summary == "" {
			t.Errorf("incomplete finding: %+v", finding)
		}
	}
	if !slices.Equal(got, reasons) {
		t.Fatalf("reasons = %v, want %v", got, reasons)
	}
	for name, gate := range closed {
		if d := diagnosisOf(t, fault, gate); d.Has(reasons[0]) {
			t.Errorf("%s although %s", reasons[0], name)
		}
	}
	return findings[0]
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}
