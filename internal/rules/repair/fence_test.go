package repair_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/profile"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/rules/repair"
)

// silent is a leader that was stretched from 15/10/2 s, still reads as running, and has a standby on another node.
// It last renewed at 99 s. LeaseGuard looks at 111 s, and has just heard both API servers.
func silent(c *crash) {
	running(c)
	measured(c)
	c.Guard.Spec.SideEffects = v1alpha1.SideEffectsKubernetesOnly
	c.Workload.Ref = v1alpha1.TargetReference{Kind: v1alpha1.KindDeployment, Name: "web"}
	c.pod.Labels = map[string]string{v1alpha1.StretchedLabel: "true", "pod-template-hash": "1"}
	c.pod.OwnerReferences = []metav1.OwnerReference{{Kind: "ReplicaSet", Name: "web-1", Controller: new(true)}}
	c.pod.Spec.Containers = []corev1.Container{{Name: "manager"}}
	mount("/var/run/secrets/kubernetes.io/serviceaccount", corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{
		Sources: []corev1.VolumeProjection{{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{}}},
	}})(c)
	standby := c.pod.DeepCopy()
	standby.Name, standby.UID, standby.Spec.NodeName = "web-y", "standby", "other"
	standby.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	c.Selected = append(c.Selected, standby)
	c.API = snapshot.APIHealth{WatchingSince: at(0), HealthySince: at(0)}
	lookAt(111)(c)
}

func lookAt(seconds float64) change {
	return func(c *crash) {
		c.Clock.Now, c.API.Servers = at(seconds), []lock.Heartbeats{{First: at(0), Last: at(seconds)}, {First: at(0), Last: at(seconds)}}
	}
}

func mount(path string, source corev1.VolumeSource) change {
	return func(c *crash) {
		c.pod.Spec.Volumes = append(c.pod.Spec.Volumes, corev1.Volume{Name: path, VolumeSource: source})
		c.pod.Spec.Containers[0].VolumeMounts = append(c.pod.Spec.Containers[0].VolumeMounts, corev1.VolumeMount{Name: path, MountPath: path})
	}
}

func server(first, last float64) change {
	return func(c *crash) { c.API.Servers[1] = lock.Heartbeats{First: at(first), Last: at(last)} }
}

func neighbour(node string, from, to float64) change {
	return func(c *crash) {
		c.Evidence.Neighbours = []snapshot.Neighbour{{Stalls: []snapshot.NeighbourStall{{From: at(from), To: at(to), Node: node}}}}
	}
}

func external(c *crash)  { c.Guard.Spec.SideEffects = v1alpha1.SideEffectsExternal }
func noStandby(c *crash) { c.Selected = c.Selected[:1] }

func (c *crash) action() v1alpha1.ActionType {
	if decided, proven := repair.Prove(c.Snapshot, c.election); proven {
		return decided.Action
	}
	return ""
}

type gates map[string]struct {
	given given
	gate  change
}

// hold checks that a fixture acts, and that each gate alone keeps it from acting.
func (g gates) hold(t *testing.T, acts func(*crash) bool, fixture ...change) {
	t.Helper()
	for name, c := range g {
		t.Run(name, func(t *testing.T) {
			open := append(append(given{}, fixture...), c.given...)
			if !acts(newCrash(open...)) {
				t.Error("no action even without the gate's condition")
			}
			if acts(newCrash(append(open, c.gate)...)) {
				t.Error("an action in spite of the gate")
			}
		})
	}
}

func TestEachGateOfFencingHoldsItBackAlone(t *testing.T) {
	secret := corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{}}
	byProfile := func(c *crash) {
		c.Guard.Spec.SideEffects, c.Profiles = "", []profile.Match{{Container: "manager", SideEffects: v1alpha1.SideEffectsKubernetesOnly}}
	}
	gates{
		"it acts outside the cluster":           {nil, external},
		"its identity only mentions the pod":    {given{holder("web-x-b7k2pq9xzt"), logged}, unlogged},
		"the guard overrides its profile":       {given{byProfile}, external},
		"nothing says what it does":             {given{byProfile}, func(c *crash) { c.Profiles = nil }},
		"releases are off":                      {nil, func(c *crash) { c.Guard.Spec.ReleaseLeases = new(false) }},
		"the container is only inferred":        {nil, func(c *crash) { c.election.Certainty = snapshot.Inferred }},
		"it is not stretched":                   {nil, func(c *crash) { delete(c.pod.Labels, v1alpha1.StretchedLabel) }},
		"its lease runs out as soon":            {nil, func(c *crash) { c.record.Duration = 24 * time.Second }},
		"its original deadline is not known":    {nil, func(c *crash) { c.Guard.Status.Stretch.Original = nil }},
		"it would still lead unguarded":         {nil, lookAt(110.9)},
		"LeaseGuard's own calls failed":         {nil, func(c *crash) { c.API.HealthySince = at(100) }},
		"no API server has an identity Lease":   {nil, func(c *crash) { c.API.Servers = nil }},
		"an API server was never heard":         {nil, func(c *crash) { c.API.Servers[1] = lock.Heartbeats{} }},
		"one stopped as the renewal was due":    {given{server(0, 102)}, server(0, 101)},
		"one stopped later":                     {given{lookAt(120), server(0, 108)}, server(0, 107)},
		"one has only just come back":           {given{server(99, 109)}, server(109, 109)},
		"it has no standby":                     {nil, noStandby},
		"its standby shares its node":           {nil, func(c *crash) { c.Selected[1].Spec.NodeName = "node" }},
		"its standby is not Ready":              {nil, func(c *crash) { c.Selected[1].Status.Conditions = nil }},
		"a leader elsewhere is silent too":      {given{neighbour("node", 99, 111)}, neighbour("other", 99, 111)},
		"that one fell silent at the same time": {given{neighbour("other", 20, 111)}, neighbour("other", 96, 111)},
		"that one stayed silent":                {given{neighbour("other", 99, 104)}, neighbour("other", 99, 108)},
		"a finalizer would keep its token":      {nil, func(c *crash) { c.pod.Finalizers = []string{"example.com/keep"} }},
		"a StatefulSet owns it": {nil, func(c *crash) {
			c.Workload.Ref.Kind, c.pod.OwnerReferences[0].Kind, c.pod.OwnerReferences[0].Name = v1alpha1.KindStatefulSet, "StatefulSet", "web"
			c.Selected[1].OwnerReferences = c.pod.OwnerReferences
		}},
		"its stretched retry period is longer": {nil, func(c *crash) {
			c.Guard.Spec.Stretch.Knobs, c.pod.Spec.Containers[0].Args = &v1alpha1.Knobs{RetryPeriod: "--retry"}, []string{"--retry=22s"}
		}},
		"a leader was fenced a moment ago": {nil, func(c *crash) {
			c.Actions = []v1alpha1.Action{{Type: v1alpha1.ActionLeaderFenced, Time: metav1.NewTime(at(80))}}
		}},
		"it renews another Lease": {nil, func(c *crash) {
			c.Elections = []*snapshot.Election{{HolderPod: c.pod, History: lock.History{Changed: at(110)}}}
		}},
		"a variable comes from a Secret": {nil, func(c *crash) {
			c.pod.Spec.Containers[0].EnvFrom = []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{}}}
		}},
		"it holds a lock for life": {nil, func(c *crash) { c.Elections = []*snapshot.Election{{Shape: lock.ForLife}} }},
		"a sidecar has a claim": {nil, func(c *crash) {
			c.pod.Spec.Volumes = append(c.pod.Spec.Volumes, corev1.Volume{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{}})
		}},
		"its token is a Secret's":         {nil, func(c *crash) { c.pod.Spec.Volumes[0].VolumeSource = secret }},
		"it has no token":                 {nil, func(c *crash) { c.pod.Spec.Containers[0].VolumeMounts = nil }},
		"a Secret may be a credential":    {given{mount("/tmp/k8s-webhook-server/serving-certs", secret)}, mount("/etc/auth", secret)},
		"the host may hold one":           {nil, mount("/etc/kubernetes", corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{}})},
		"a script names a kubeconfig":     {nil, func(c *crash) { c.pod.Spec.Containers[0].Args = []string{"exec manager --kube-config=/config"} }},
		"a variable names a kubeconfig":   {nil, func(c *crash) { c.pod.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "KUBECONFIG"}} }},
		"its identity is its node's name": {given{bare}, func(c *crash) { c.record.Holder, c.pod.Spec.HostNetwork = "node", true }},
	}.hold(t, func(c *crash) bool { return c.action() == v1alpha1.ActionLeaderFenced }, silent)
}

func TestALeaseIsReleasedOnlyOnceTheFencedPodsTokenIsRefused(t *testing.T) {
	fenced := func(c *crash) {
		c.Selected, c.Departed, c.gone = c.Selected[1:], c.Selected[:1], at(111)
		heard(0)(c)
	}
	forgotten := func(fenceable bool) change {
		return func(c *crash) {
			c.Departed = nil
			stored(func(s *v1alpha1.Sighting) { s.Fenceable, s.Node = fenceable, "node" })(c)
		}
	}
	gates{
		"it renewed after its removal":       {nil, renewed(112)},
		"the token may still be cached":      {nil, lookAt(122.9)},
		"it acts outside the cluster":        {nil, external},
		"the pod has only left the selector": {nil, func(c *crash) { c.gone = time.Time{} }},
		"it may have had another credential": {given{forgotten(true)}, forgotten(false)},
		"an API server may not know of it":   {given{server(0, 111.5)}, server(0, 111)},
		"an API server lagged meanwhile":     {given{server(111, 121)}, server(115, 122)},
		"LeaseGuard's own calls failed":      {nil, func(c *crash) { c.API.HealthySince = at(115) }},
	}.hold(t, func(c *crash) bool { return c.action() == v1alpha1.ActionLeaseReleased }, silent, fenced, lookAt(123))
}

func TestAStretchedHoldersBootIsNotedOnlyOnceItsNodeMustHaveReportedIt(t *testing.T) {
	gates{
		"the term is young":             {nil, acquired(80)},
		"a restart reuses its identity": {nil, bare},
		"it is not stretched":           {nil, func(c *crash) { delete(c.pod.Labels, v1alpha1.StretchedLabel) }},
	}.hold(t, func(c *crash) bool {
		wait, needed := c.election.ExitEvidence.NeedsBootIDIn()
		return needed && wait <= 0
	}, silent)
}
