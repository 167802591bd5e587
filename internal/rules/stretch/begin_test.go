package stretch

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
)

func TestEachGateStopsAStretchThatWouldOtherwiseBegin(t *testing.T) {
	const blocked, waiting, notNeeded = v1alpha1.StretchedBlocked, v1alpha1.StretchedWaiting, v1alpha1.StretchedNotNeeded
	gates := map[string]struct {
		close          func(*target)
		reason, phrase string
	}{
		"too few timeouts":     {func(x *target) { x.input.Timeouts = x.input.Timeouts[:2] }, notNeeded, "2 of the 3"},
		"method None":          {func(x *target) { x.spec().Method = v1alpha1.MethodNone }, notNeeded, "None"},
		"a deleted guard":      {deleteGuard, notNeeded, "being deleted"},
		"a lock for life":      {func(x *target) { x.election.Shape = lock.ForLife }, notNeeded, "no deadline"},
		"no election":          {args("--leader-elect=false"), notNeeded, "no deadline"},
		"long deadlines":       {args(leaseFlag+"=137s", renewFlag+"=107s"), notNeeded, "as long already"},
		"an old client":        {image(oldImage), blocked, "AcceptTwoLeaderRisk"},
		"an unknown version":   {image("registry.k8s.io/kube-controller-manager:latest"), blocked, "AcceptTwoLeaderRisk"},
		"an unknown client":    {unprofiled, blocked, "AcceptTwoLeaderRisk"},
		"observing":            {func(x *target) { x.input.Frozen = "it observes" }, blocked, "It would set " + leaseFlag + "=137s " + renewFlag + "=107s"},
		"an outage":            {func(x *target) { x.api.HealthySince = time.Time{} }, waiting, "healthy for 30s"},
		"a recent outage":      {func(x *target) { x.api.HealthySince = x.now.Add(-29 * time.Second) }, waiting, "healthy for 30s"},
		"the owner's rollout":  {func(x *target) { x.workload.RollingOut = true }, waiting, "rollout of its own"},
		"no replicas":          {func(x *target) { x.workload.Replicas = 0 }, blocked, "no replicas"},
		"a deleted workload":   {func(x *target) { x.workload.Deleting = true }, blocked, "workload is being deleted"},
		"no webhook":           {func(x *target) { x.options.NoWebhook = true }, blocked, "switched off"},
		"no Lease":             {func(x *target) { x.election.Shape = lock.Absent }, waiting, "Lease/ns/lock does not exist"},
		"a coordinated Lease":  {func(x *target) { x.election.Coordinated = true }, blocked, "coordinates"},
		"a guessed container":  {func(x *target) { x.election.Certainty = snapshot.Guessed }, blocked, "spec.locks[].container"},
		"a probe for leading":  {func(x *target) { x.input.ProbeNeedsLeader = true }, blocked, "probe"},
		"the CVO":              {func(x *target) { x.workload.Owner.Manager = workload.ClusterVersion }, blocked, "in an OpenShift release"},
		"a long retry period":  {args(leaseFlag+"=100s", renewFlag+"=90s", retryFlag+"=70s"), blocked, "no room"},
		"a lock with traffic":  {func(x *target) { x.guard.Spec.Profile = "kube-vip"; args("--leaderElection")(x) }, blocked, "serves network traffic"},
		"a missing bridge":     {func(x *target) { x.spec().Method, x.options.NoBridge = v1alpha1.MethodBridge, true }, blocked, "--bridge-image"},
		"the bridge, no basis": {func(x *target) { x.spec().Method = v1alpha1.MethodBridge; unprofiled(x) }, blocked, "AcceptTwoLeaderRisk"},
	}
	open := newTarget(t, afterTimeouts)
	open.Expect(open.settle()).To(label())
	for name, gate := range gates {
		t.Run(name, func(t *testing.T) {
			x := newTarget(t, afterTimeouts, gate.close)
			x.Expect(x.settle()).To(say(gate.reason, gate.phrase))

			// The gate holds too if it closes after the intent is recorded.
			x = newTarget(t, afterTimeouts)
			*x.status() = x.decide().Done
			gate.close(x)
			x.Expect(x.settle().Steps).NotTo(ContainElement(Label))
		})
	}
}

func TestAStretchRecordsWhyStockPodsAreSafeBesideIt(t *testing.T) {
	for basis, edit := range map[v1alpha1.StretchBasis]func(*target){
		v1alpha1.BasisProfile:      image(honouringImage),
		v1alpha1.BasisDeclared:     declared,
		v1alpha1.BasisRiskAccepted: func(x *target) { x.spec().Standbys = v1alpha1.StandbysAcceptRisk },
		v1alpha1.BasisSinglePod:    func(x *target) { loneStatefulSet(x); bridged(x) },
		v1alpha1.BasisLogWording:   func(x *target) { x.input.Losses[0].HonorsRecordImage = unknownImage },
	} {
		x := newTarget(t, afterTimeouts, unprofiled, edit).stretched()
		x.Expect(x.status().Basis).To(Equal(basis))
	}
	x := newTarget(t, afterTimeouts, unprofiled)
	x.input.Losses[0].HonorsRecordImage = nextImage
	x.Expect(x.settle()).To(say(v1alpha1.StretchedBlocked), "another image's log shows nothing")
}

func variables(x *target) {
	unprofiled(x)
	x.container().Args = nil
	x.spec().Knobs = &v1alpha1.Knobs{LeaseDuration: "LEASE_MS", RenewDeadline: "RENEW_MS", RetryPeriod: "RETRY_MS", Format: v1alpha1.FormatMilliseconds}
}

func inherited(x *target) {
	x.container().Image, x.container().Args = "ghcr.io/kedacore/keda:2.17.0", []string{"--leader-elect"}
	x.container().EnvFrom = []corev1.EnvFromSource{{ConfigMapRef: &corev1.ConfigMapEnvSource{}}}
}

func TestTheSettingFitsTheController(t *testing.T) {
	for name, test := range map[string]struct {
		edit func(*target)
		want string
	}{
		"one that never releases":  {image(honouringImage), leaseFlag + "=137s " + renewFlag + "=107s on container manager"},
		"one that may release":     {unprofiled, leaseFlag + "=137s " + renewFlag + "=65s"},
		"a long retry period":      {func(x *target) { unprofiled(x); args(leaseFlag+"=60s", renewFlag, "40s", retryFlag, "15s")(x) }, renewFlag + "=60s"},
		"a longer lease":           {args(leaseFlag + "=200s"), leaseFlag + "=200s"},
		"the guard's own figures":  {func(x *target) { x.spec().LeaseDuration, x.spec().RenewDeadline = "60s", "40s" }, "=60s " + renewFlag + "=40s"},
		"figures that are unsafe":  {func(x *target) { unprofiled(x); x.spec().LeaseDuration, x.spec().RenewDeadline = "60s", "40s" }, renewFlag + "=28s"},
		"variables":                {variables, "LEASE_MS=137000 RENEW_MS=65000"},
		"a measured retry period":  {func(x *target) { variables(x); x.election.History.Period = 9 * time.Second }, "RENEW_MS=63000"},
		"a very short one":         {func(x *target) { variables(x); x.election.History.Period = 300 * time.Millisecond }, "RENEW_MS=65000"},
		"one that envFrom gives":   {func(x *target) { inherited(x); x.election.History.Period = 40 * time.Second }, "RENEW_DEADLINE=96s"},
		"one value for everything": {image("registry.k8s.io/ingress-nginx/controller:v1.12.0"), "--election-ttl=137s"},
		"the bridge":               {func(x *target) { x.spec().Method = v1alpha1.MethodBridge }, "the bridge with a 137s lease"},
	} {
		t.Run(name, func(t *testing.T) {
			x := newTarget(t, declared, test.edit)
			x.Expect(x.settle()).To(And(label(), endIn(v1alpha1.StretchedInProgress, test.want)))
		})
	}
}

func TestEachElectingContainerGetsItsOwnSetting(t *testing.T) {
	x := newTarget(t, declared)
	for _, c := range []corev1.Container{
		{Name: "attacher", Image: "registry.k8s.io/sig-storage/csi-attacher:v4.8.0", Args: []string{"--leader-election"}},
		{Name: "knobless", Image: unknownImage},
	} {
		e := x.election
		e.Name, e.Container = c.Name, c.Name
		x.others, x.workload.Template.Spec.Containers = append(x.others, &e), append(x.workload.Template.Spec.Containers, c)
	}
	x.Expect(x.settle()).To(label())
	x.Expect(x.addPod(true).Spec.Containers).To(HaveExactElements(
		HaveField("Args", ContainElement(leaseFlag+"=137s")), HaveField("Args", ContainElement("--leader-election-lease-duration=137s")), HaveField("Args", BeEmpty())))
}

func TestTimingsThatThePodSpecDoesNotShowAreMeasuredFirst(t *testing.T) {
	for _, edit := range []func(*target){variables, inherited} {
		x := newTarget(t, declared, edit)
		x.election.History.Period = 0
		x.Expect(x.settle()).To(say(v1alpha1.StretchedWaiting, "seen to renew"))
		x.election.History.Period = 2 * time.Second
		x.Expect(x.settle()).To(label())
	}
}

func TestWhatCannotBeSetIsPrintedInstead(t *testing.T) {
	const exact, bridge = "Set " + leaseFlag + "=137s " + renewFlag + "=", `{"method":"Bridge"}`
	static := func(x *target) {
		x.workload = workload.FromPod(&corev1.Pod{
			Name: "kube-controller-manager-cp1", Annotations: map[string]string{corev1.MirrorPodAnnotationKey: "hash"},
			Spec: corev1.PodSpec{NodeName: "cp1", Containers: x.workload.Template.Spec.Containers},
		})
	}
	for name, test := range map[string]struct {
		edit    func(*target)
		phrases []string
	}{
		"no knob":       {image(unknownImage), []string{"spec.stretch.knobs", bridge}},
		"a known fix":   {image("projects.packages.broadcom.com/ako/ako:1.13.1"), []string{"2.1.1", bridge}},
		"a config file": {image("gcr.io/knative-releases/knative.dev/serving/cmd/controller:v1.18.0"), []string{"lease-duration to 137s and renew-deadline to 63s"}},
		"a script":      {func(x *target) { unprofiled(x); args("sh", "-c", "exec app "+leaseFlag+"=15s")(x) }, []string{"shell script", exact + "65s", bridge}},
		"no safe value": {func(x *target) {
			image("ghcr.io/kyverno/kyverno:v1.14.0")(x)
			x.election.Record.Duration = 12 * time.Second
		}, []string{"sets them all at once"}},
		"a reference":  {args(leaseFlag + "=$(FROM_A_CONFIG_MAP)"), []string{"FROM_A_CONFIG_MAP", exact}},
		"envFrom":      {func(x *target) { inherited(x); x.election.Record.Duration = 120 * time.Second }, []string{"may be longer already"}},
		"hidden flags": {func(x *target) { x.election.Record.Duration = 120 * time.Second }, []string{"may be longer already"}},
		"a static pod": {static, []string{exact + "107s", "manifest of static pod kube-controller-manager on each of its nodes"}},
	} {
		t.Run(name, func(t *testing.T) {
			x := newTarget(t, declared, test.edit)
			x.Expect(x.settle()).To(say(v1alpha1.StretchedNoKnob, test.phrases...))
		})
	}
}

func TestThePermanentSettingSaysWhereToPutIt(t *testing.T) {
	x := newTarget(t).stretched()
	x.workload.Owner = workload.Owner{Manager: workload.Helm, Name: "infra"}
	x.Expect(x.settle()).To(say(v1alpha1.StretchedInForce, leaseFlag+"=137s", "values of Helm release infra"))

	args(leaseFlag+"=137s", renewFlag+"=107s")(x)
	x.Expect(x.settle()).To(undo(), "once it is there, the label has no more to do")
	x.rollOut(137 * time.Second)
	x.Expect(x.settle()).To(say(v1alpha1.StretchedNotNeeded, "as long already"))
}
