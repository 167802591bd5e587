package maintenance

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
	"leaseguard.io/leaseguard/internal/rules/risk"
	"leaseguard.io/leaseguard/internal/rules/stretch"
)

var anHour = Preparation{Owner: "ana", Until: start.Add(time.Hour), Survive: time.Minute}

// newTarget leads at 15/10/2s under a guard that acts.
func newTarget(edits ...func(*Target)) Target {
	deployment := &appsv1.Deployment{Namespace: "ns", Name: "app"}
	deployment.Spec.Template.Spec.Containers = []corev1.Container{{Name: "manager", Args: []string{
		"--leader-elect-lease-duration=15s", "--leader-elect-renew-deadline=10s", "--leader-elect-retry-period=2s",
	}}}
	pod, guard := &corev1.Pod{ObjectMeta: deployment.ObjectMeta, Spec: deployment.Spec.Template.Spec}, &v1alpha1.LeaseGuard{ObjectMeta: deployment.ObjectMeta}
	guard.Spec.Stretch.Standbys = v1alpha1.StandbysHonorRecord
	t := Target{Guard: guard, Looked: true, Now: start, Snapshot: &snapshot.Snapshot{
		Clock: &snapshot.Clock{Now: start}, Guard: guard, Workload: workload.FromDeployment(deployment), Pods: []*corev1.Pod{pod},
		Elections: []*snapshot.Election{{
			Kind: v1alpha1.KindLease, Namespace: "ns", Name: "app", Shape: lock.Expiring, Record: lock.Record{Holder: "app", Duration: 15 * time.Second},
			History: lock.History{Changed: start, Dated: true}, Container: "manager", Certainty: snapshot.Known, State: snapshot.Led, HolderPod: pod,
		}},
	}}
	says(v1alpha1.ConditionReady, metav1.ConditionTrue, v1alpha1.ReadyGuarding)(&t)
	says(v1alpha1.ConditionLeaderElected, metav1.ConditionTrue, v1alpha1.ElectionHeld)(&t)
	says(v1alpha1.ConditionStretched, metav1.ConditionFalse, v1alpha1.StretchedNotNeeded)(&t)
	for _, edit := range edits {
		edit(&t)
	}
	return t
}

func says(kind string, status metav1.ConditionStatus, reason string) func(*Target) {
	return func(t *Target) {
		meta.SetStatusCondition(&t.Guard.Status.Conditions, metav1.Condition{Type: kind, Status: status, Reason: reason, Message: "It says " + reason + "."})
	}
}

func opens(p Preparation) func(*Target) {
	return func(t *Target) { apply(t.Guard, p.Change(t.Guard, t.Now)); acknowledged(t) }
}

func acknowledged(t *Target) { t.Guard.Status.Stretch.Until.Time, _ = stretch.Until(t.Guard) }

func stretched(t *Target) {
	setting, e := stretch.PreviewWith(t.Snapshot, v1alpha1.MethodSettings).Setting, t.Snapshot.Elections[0]
	e.HolderPod, _ = setting.Apply(e.HolderPod, "")
	e.HolderPod.Labels = map[string]string{v1alpha1.StretchedLabel: "true"}
	t.Snapshot.Pods[0], e.Record.Duration = e.HolderPod, setting.LeaseOf("manager")
	t.Guard.Status.Stretch.Phase, t.Guard.Status.Stretch.Setting = v1alpha1.PhaseInForce, setting.Encode()
	says(v1alpha1.ConditionStretched, metav1.ConditionTrue, v1alpha1.StretchedInForce)(t)
}

func paused(t *Target) {
	metav1.SetMetaDataAnnotation(&t.Guard.ObjectMeta, v1alpha1.PausedAnnotation, "true")
}
func observes(t *Target) { t.Guard.Spec.Mode = v1alpha1.ModeObserve }
func stale(t *Target)    { t.Stopped = "Its Lease is gone." }
func expired(t *Target)  { t.Snapshot.Elections[0].History.Changed = start.Add(-time.Hour) }
func nothing(*Target)    {}

type verdictCase struct {
	edit    func(*Target)
	state   State
	message string
}

func expectVerdicts(t *testing.T, cases map[string]verdictCase, judge func(edit func(*Target)) Verdict) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(judge(c.edit)).To(And(HaveField("State", c.state), HaveField("Message", ContainSubstring(c.message))))
		})
	}
}

func TestAnyOneDoubtKeepsAStretchedControllerFromBeingReady(t *testing.T) {
	expectVerdicts(t, map[string]verdictCase{
		"no doubt":            {nothing, Ready, ""},
		"stale":               {stale, Stale, "Its Lease is gone."},
		"paused":              {paused, Paused, v1alpha1.PausedAnnotation},
		"observes":            {observes, Observing, "Enforce"},
		"a read-only install": {says(v1alpha1.ConditionReady, metav1.ConditionTrue, v1alpha1.ReadyObserving), Observing, "Observing"},
		"a broken guard":      {says(v1alpha1.ConditionReady, metav1.ConditionFalse, v1alpha1.ReadyConflict), Failed, "Conflict"},
		"a deleted guard":     {func(t *Target) { t.Guard.DeletionTimestamp = new(metav1.Now()) }, Failed, "deleted"},
		"an unseen spec":      {func(t *Target) { t.Guard.Generation++ }, Waiting, "not seen"},
		"an unseen window":    {func(t *Target) { t.Guard.Status.Stretch.Until.Reset() }, Waiting, "not seen"},
		"a window removed":    {func(t *Target) { t.Guard.Annotations = nil }, Failed, "no longer covers"},
		"a window over":       {func(t *Target) { t.Now = anHour.Until }, Failed, "ended at"},
		"being undone":        {func(t *Target) { t.Guard.Status.Stretch.Phase = v1alpha1.PhaseUndoing }, Waiting, ""},
		"a blocked repair":    {says(v1alpha1.ConditionStretched, metav1.ConditionFalse, v1alpha1.StretchedBlocked), Failed, "Blocked"},
		"electing":            {says(v1alpha1.ConditionLeaderElected, metav1.ConditionFalse, v1alpha1.ElectionElecting), Waiting, "Electing"},
		"leaderless":          {says(v1alpha1.ConditionLeaderElected, metav1.ConditionFalse, "Forbidden"), Failed, "Forbidden"},
		"not looked at":       {func(t *Target) { t.Looked = false }, Unverified, ""},
		"unreadable":          {func(t *Target) { t.Snapshot = nil }, Failed, "nothing is verified"},
		"an expired Lease":    {expired, Waiting, "no leader"},
		"the owner's rollout": {func(t *Target) { t.Snapshot.Workload.RollingOut = true }, Waiting, "rollout"},
		"an unstretched standby": {func(t *Target) {
			t.Snapshot.Pods = append(t.Snapshot.Pods, &corev1.Pod{Spec: t.Snapshot.Workload.Template.Spec})
		}, Waiting, "not stretched"},
		"a leader that ignores it": {func(t *Target) { t.Snapshot.Elections[0].Record.Duration = 15 * time.Second }, Failed, "not known"},
	}, func(edit func(*Target)) Verdict { return anHour.Judge(newTarget(opens(anHour), stretched, edit)) })
}

func TestReadyIsAboutWhatItSurvivesAndNotAboutBeingStretched(t *testing.T) {
	g, brief, long := NewWithT(t), anHour, anHour
	brief.Survive, long.Survive = 7*time.Second, 63*time.Second
	noKnob := newTarget(opens(anHour), says(v1alpha1.ConditionStretched, metav1.ConditionFalse, v1alpha1.StretchedNoKnob))
	g.Expect(brief.Judge(noKnob).State).To(Equal(Ready))
	g.Expect(anHour.Judge(noKnob)).To(And(HaveField("State", Failed), HaveField("Message", "It is sure to survive only 7s, not 60s. It says NoKnob.")))
	g.Expect(long.Judge(newTarget(opens(anHour), stretched))).To(And(HaveField("State", Failed), HaveField("Message", ContainSubstring("only 62s, not 63s. That is with the stretch"))))
}

func TestAStallThatSurelyEndsALeaderIsNotCalledUnknown(t *testing.T) {
	g, stall, brief := NewWithT(t), risk.Tolerance{EndsSeconds: new(int32(28)), Unknown: "it has no flags"}, anHour
	brief.Survive = 20 * time.Second
	g.Expect(anHour.enough(stall, Ready)).To(And(HaveField("State", Failed), HaveField("Message", "It fails at a stall of 28s, and must survive 60s.")))
	g.Expect(brief.enough(stall, Ready)).To(And(HaveField("State", Failed), HaveField("Message", ContainSubstring("not known, because it has no flags"))))
}

func TestADryRunPredictsTheStretch(t *testing.T) {
	expectVerdicts(t, map[string]verdictCase{
		"by its flags": {nothing, WouldBeReady, "renew-deadline=65s"},
		"in force":     {stretched, WouldBeReady, ""},
		"no basis":     {func(t *Target) { t.Guard.Spec.Stretch.Standbys = "" }, Failed, "spec.stretch.standbys"},
		"switched off": {func(t *Target) { t.Guard.Spec.Stretch.Method = v1alpha1.MethodNone }, Failed, "spec.stretch.method"},
		"too little":   {func(t *Target) { t.Guard.Spec.Stretch.RenewDeadline = "30s" }, Failed, "only 27s"},
		"observes":     {observes, Observing, ""},
	}, func(edit func(*Target)) Verdict { return anHour.Predict(newTarget(edit)) })
}

func TestAGuardThatDoesNotActGetsNoWindow(t *testing.T) {
	g := NewWithT(t)
	g.Expect(anHour.Change(newTarget().Guard, start)).NotTo(BeEmpty())
	g.Expect(anHour.Change(newTarget(paused).Guard, start)).To(BeEmpty())
	g.Expect(anHour.Change(newTarget(observes).Guard, start)).To(BeEmpty())
}

func TestEndingWaitsForTheUndoAndALeader(t *testing.T) {
	also := func(edit func(*Target)) func(*Target) { return func(t *Target) { stretched(t); edit(t) } }
	expectVerdicts(t, map[string]verdictCase{
		"undone":           {nothing, Ended, ""},
		"no leader yet":    {expired, Waiting, "no leader"},
		"an unseen end":    {func(t *Target) { t.Guard.Status.Stretch.Until.Time = anHour.Until }, Waiting, "not seen"},
		"still in force":   {stretched, Waiting, "InForce"},
		"a stretched pod":  {func(t *Target) { t.Snapshot.Pods[0].Labels = map[string]string{v1alpha1.StretchedLabel: "true"} }, Waiting, "still stretched"},
		"paused":           {also(paused), Paused, ""},
		"only ever paused": {paused, Ended, ""},
		"stale":            {also(stale), Stale, ""},
		"pinned":           {also(func(t *Target) { t.Guard.Spec.Stretch.Pinned = true }), Kept, "pinned"},
		"another's window": {also(opens(Preparation{Owner: "bo", Until: anHour.Until})), Kept, "window of bo"},
		"timeouts":         {also(func(t *Target) { t.Guard.Status.Stretch.LastNeeded.Time = start }), Kept, "--relax"},
	}, func(edit func(*Target)) Verdict { return Ending{Owner: "ana"}.Judge(newTarget(edit)) })
}

func TestRelaxCoversTheLastTimeThatTheStretchWasNeeded(t *testing.T) {
	g, relax, target := NewWithT(t), Ending{Owner: "ana", Relax: true}, newTarget(stretched)
	g.Expect(relax.Change(target.Guard, start)).To(BeEmpty())
	target.Guard.Status.Stretch.LastNeeded.Time = start.Add(time.Minute)
	apply(target.Guard, relax.Change(target.Guard, start))
	g.Expect(stretch.RelaxAt(target.Guard)).To(BeTemporally("==", start.Add(time.Minute)))
	g.Expect(relax.Predict(target).State).To(Equal(WouldEnd))
	g.Expect(relax.Judge(target).State).To(Equal(Waiting))
}
