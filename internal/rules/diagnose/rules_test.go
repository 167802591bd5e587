package diagnose

import (
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/profile"
	"leaseguard.io/leaseguard/internal/model/snapshot"
)

const (
	loggedAttempt = "attempting to acquire leader lease shop/cart...\n"
	logged401     = "error retrieving resource lock shop/cart: Unauthorized\n"
)

var (
	led      = heldBy("till-a" + uuid)
	expired  = unrenewedFor(5 * time.Minute)
	handover = unrenewedFor(16 * time.Second)
)

func scaledToZero(s *scene) { s.Workload.Replicas, s.Pods = 0, nil }

func TestQuietWhenNothingIsWrong(t *testing.T) {
	for name, scene := range map[string]edit{
		"a healthy pair":           all(),
		"a handover":               handover,
		"a clean release":          heldBy(""),
		"a first start":            all(noLock, startedAgo(10*time.Second)),
		"scaled to zero":           all(expired, scaledToZero),
		"an unready standby":       func(s *scene) { s.standby.Status.ContainerStatuses[0].Ready = false },
		"an error long got over":   all(handover, standbyLogs(logged401)),
		"an identity of its own":   heldBy("instance-7"),
		"a crash":                  lost(v1alpha1.FindingReason(v1alpha1.CauseCrashed), ""),
		"a refusal that is mended": lost(v1alpha1.ReasonForbidden, ""),
	} {
		if d := diagnosisOf(t, scene); len(d.Findings)+len(d.Stuck) > 0 {
			t.Errorf("%s: %+v", name, d)
		}
	}
}

func TestForbidden(t *testing.T) {
	finding := wantFinding(t, all(expired, lacks("update")), gates{
		"it leads":                       led,
		"only create is missing":         lacks("create"),
		"it has a kubeconfig of its own": withArgs("--kubeconfig=/etc/other"),
		"only its log still says so":     all(lacks(), standbyLogs(loggedDenial)),
		"it is scaled to zero":           scaledToZero,
	}, v1alpha1.ReasonForbidden)
	wantText(t, finding.Remedy.Manifest, "  resourceNames:\n  - cart\n  resources:\n  - leases\n  verbs:\n  - update\n---", "kind: ServiceAccount\n  name: till\n  namespace: shop")
	wantFinding(t, all(noLock, lacks("create")), nil, v1alpha1.ReasonForbidden)
}

func TestALogNeverChoosesWhoIsGranted(t *testing.T) {
	unreviewed := func(s *scene) { clear(s.Evidence.Access) }
	finding := wantFinding(t, all(expired, unreviewed, standbyLogs(loggedDenial)), nil, v1alpha1.ReasonForbidden)
	wantText(t, finding.Remedy.Manifest, "name: till")

	finding = wantFinding(t, all(expired, standbyLogs(strings.ReplaceAll(loggedDenial, "shop:till", "den:thief"))), nil, v1alpha1.ReasonForbidden)
	if finding.Remedy.Manifest != "" {
		t.Errorf("manifest for a user from a log:\n%s", finding.Remedy.Manifest)
	}
}

func TestNamespaceMissing(t *testing.T) {
	namespace := func(state snapshot.NamespaceState) edit {
		return func(s *scene) { s.Evidence.Namespaces = map[string]snapshot.NamespaceState{"shop": state} }
	}
	logged := standbyLogs(loggedAttempt + `error initially creating leader election record: namespaces "shop" not found`)
	wantFinding(t, all(noLock, lacks("create", "get"), logged, namespace(snapshot.NamespaceMissing)),
		gates{"only its log still says so": namespace(snapshot.NamespaceActive)}, v1alpha1.ReasonNamespaceMissing)
	wantFinding(t, all(noLock, lacks("create"), namespace(snapshot.NamespaceTerminating)), nil, v1alpha1.ReasonPlatformDenied)
}

func TestPlatformDenied(t *testing.T) {
	denied := func(s *scene) {
		s.Evidence.Access[s.e.Key] = snapshot.Access{Missing: []string{"update"}, Refusal: "the namespace is managed"}
	}
	wantFinding(t, all(expired, denied), gates{"it leads": led, "RBAC alone refuses": lacks("update")}, v1alpha1.ReasonPlatformDenied)
}

func accountMadeAgo(d time.Duration) edit {
	return func(s *scene) { s.Evidence.Account.Created = now.Add(-d) }
}

func TestUnauthorized(t *testing.T) {
	finding := wantFinding(t, all(expired, accountMadeAgo(10*time.Minute)), gates{
		"it leads":                          led,
		"the election is not overdue":       handover,
		"the kubelet has renewed the token": accountMadeAgo(2 * time.Hour),
		"the pods are younger": func(s *scene) {
			s.leader.CreationTimestamp, s.standby.CreationTimestamp = ago(9*time.Minute), ago(9*time.Minute)
		},
		"both pods have led since": func(s *scene) {
			for _, pod := range s.Pods {
				s.Guard.Status.Terms = append(s.Guard.Status.Terms, v1alpha1.Term{Since: ago(8 * time.Minute), PodUID: pod.UID})
			}
		},
	}, v1alpha1.ReasonUnauthorized)
	wantText(t, finding.Remedy.Command, "kubectl delete pod -n shop till-a till-b")

	wantFinding(t, all(expired, standbyLogs(logged401)), gates{
		"other evidence is on its way":  func(s *scene) { s.Evidence.Pending = true },
		"the log is about another lock": standbyLogs(strings.ReplaceAll(logged401, "cart", "other")),
	}, v1alpha1.ReasonUnauthorized)
}

func TestWebhookInterference(t *testing.T) {
	webhook := func(change func(*snapshot.Webhook)) edit {
		w := snapshot.Webhook{Resource: "validatingwebhookconfiguration", Configuration: "it's", Name: "policy.example.com", FailsClosed: true, Down: true}
		change(&w)
		return func(s *scene) { s.Evidence.Webhooks = map[lock.Key][]snapshot.Webhook{s.e.Key: {w}} }
	}
	finding := wantFinding(t, all(expired, webhook(func(*snapshot.Webhook) {})), gates{
		"it leads":               led,
		"the webhook is up":      webhook(func(w *snapshot.Webhook) { w.Down = false }),
		"it fails open":          webhook(func(w *snapshot.Webhook) { w.FailsClosed = false }),
		"it may exempt the lock": webhook(func(w *snapshot.Webhook) { w.Conditional = true }),
	}, v1alpha1.ReasonWebhookInterference)
	wantText(t, finding.Remedy.Command, `validatingwebhookconfiguration 'it'\''s' -p`)
}

func TestInvalidTimings(t *testing.T) {
	args := []string{"--password=hunter2", "--leader-elect-lease-duration=15s", "--leader-elect-renew-deadline", "20s"}
	finding := wantFinding(t, all(expired, withArgs(args...)), gates{
		"they are valid":                         withArgs("--leader-elect-lease-duration=15s", "--leader-elect-renew-deadline=14s"),
		"they cannot be read":                    withArgs("--leader-elect-lease-duration=15s", "--leader-elect-renew-deadline=$(RENEW)"),
		"a pod has led with them":                func(s *scene) { s.leader.Spec.Containers[0].Args = args },
		"all its pods are current and one leads": led,
	}, v1alpha1.ReasonInvalidTimings)
	const want = `kubectl patch -n shop deployment/till --type json -p '[{"op":"test","path":"/metadata/generation","value":0},` +
		`{"op":"replace","path":"/spec/template/spec/containers/0/args/1","value":"--leader-elect-lease-duration=60s"}]'`
	if finding.Remedy.Command != want {
		t.Errorf("command = %s", finding.Remedy.Command)
	}
	finding = wantFinding(t, all(noLock, withArgs("--leader-elect-renew-deadline=10s", "--leader-elect-retry-period=10s")), nil, v1alpha1.ReasonInvalidTimings)
	wantText(t, finding.Remedy.Command,
		`"add","path":"/spec/template/spec/containers/0/args/0","value":"--leader-elect-lease-duration=60s"`, `args/1","value":"--leader-elect-renew-deadline=20s"`)
}

func TestLeaderless(t *testing.T) {
	wantFinding(t, all(unrenewedFor(time.Minute), startedAgo(100*time.Second)), gates{
		"the lease only just ran out": handover,
		"the candidates are new":      startedAgo(30 * time.Second),
		"they poll seldom":            withArgs("--leader-elect-retry-period=26s"),
		"another cause is known":      lacks("get"),
		"evidence is on its way":      func(s *scene) { s.Evidence.Pending = true },
		"no pod runs":                 func(s *scene) { s.Pods = nil },
		"its Lease is idle by design": func(s *scene) { s.Profiles = []profile.Match{{Container: container, KeepsLeading: true}} },
		"the API server is just back": func(s *scene) {
			s.API = snapshot.APIHealth{WatchingSince: ago(time.Hour).Time, HealthySince: ago(time.Second).Time}
		},
		"they are still starting": func(s *scene) {
			s.leader.Status.ContainerStatuses[0].Ready, s.standby.Status.ContainerStatuses[0].Ready = false, false
		},
	}, v1alpha1.ReasonLeaderless)
}

func TestOnlyPodsThatARestartHelpsAreStuck(t *testing.T) {
	for name, c := range map[string]struct {
		scene edit
		want  string
	}{
		"hung candidates":         {expired, "till-a till-b"},
		"dead tokens":             {all(expired, accountMadeAgo(10*time.Minute)), "till-a till-b"},
		"one pod that logs a 401": {all(expired, standbyLogs(logged401)), "till-b"},
		"a lock that never was":   {noLock, ""},
		"missing permissions":     {all(expired, lacks("get")), ""},
		"a missing account":       {all(expired, func(s *scene) { s.Evidence.Account.Missing = true }), ""},
		"pods that nobody owns":   {all(expired, func(s *scene) { s.Workload.Ref.Kind = v1alpha1.KindPod }), ""},
	} {
		var names []string
		for _, process := range diagnosisOf(t, c.scene).Stuck {
			names = append(names, process.Pod.Name)
		}
		if got := strings.Join(names, " "); got != c.want {
			t.Errorf("%s: stuck = %q, want %q", name, got, c.want)
		}
	}
}

func TestForeignHolder(t *testing.T) {
	const other = "till-5d8f7c9b64-x7k2p"
	wantFinding(t, heldBy(other), nil, v1alpha1.ReasonForeignHolder)
	wantFinding(t, heldBy("node-1"+uuid), gates{
		"its pods have their node's hostname": func(s *scene) { s.Workload.Template.Spec.HostNetwork = true },
		"it has not been seen to renew":       func(s *scene) { s.e.History.Renewing = false },
		"it has stopped renewing":             handover,
		"it was the target's own pod": func(s *scene) {
			s.Guard.Status.Terms = []v1alpha1.Term{{Lock: s.e.String(), Holder: s.e.Holder(), PodUID: "gone"}}
		},
	}, v1alpha1.ReasonForeignHolder)
	finding := wantFinding(t, heldBy("$(reboot)\x1b[2J"+uuid), nil, v1alpha1.ReasonForeignHolder)
	if strings.Contains(finding.Remedy.Command, "reboot") || strings.Contains(finding.Message, "\x1b") {
		t.Errorf("the holder's text got through: %+v", finding)
	}
}

func standbyKilledAfter(lasted time.Duration) edit {
	return func(s *scene) {
		s.standby.Spec.Containers[0].LivenessProbe = &corev1.Probe{PeriodSeconds: 10, FailureThreshold: 3}
		s.standby.Status.ContainerStatuses[0] = corev1.ContainerStatus{Name: container, RestartCount: 2, LastTerminationState: corev1.ContainerState{
			Terminated: &corev1.ContainerStateTerminated{StartedAt: ago(5*time.Minute + lasted), FinishedAt: ago(5 * time.Minute)},
		}}
		s.Evidence.ProbeKills = map[snapshot.ContainerID]string{{Pod: s.standby.UID, Container: container}: "Container manager failed liveness probe"}
	}
}

func TestProbeKillsCandidate(t *testing.T) {
	wantFinding(t, standbyKilledAfter(30*time.Second), gates{
		"no probe killed it":             func(s *scene) { clear(s.Evidence.ProbeKills) },
		"it was killed only once":        func(s *scene) { s.standby.Status.ContainerStatuses[0].RestartCount = 0 },
		"it passed the probe for long":   standbyKilledAfter(time.Hour),
		"it had led":                     standbyLogs(loggedWin),
		"it had errors of its own":       standbyLogs(loggedTimeout),
		"the leader runs another image":  func(s *scene) { s.leader.Spec.Containers[0].Image = "older" },
		"the leader has not outlived it": func(s *scene) { s.leader.Status.ContainerStatuses[0].State.Running.StartedAt = ago(20 * time.Second) },
		"it has outlived that since": func(s *scene) {
			s.standby.Status.ContainerStatuses[0].State.Running = &corev1.ContainerStateRunning{StartedAt: ago(4 * time.Minute)}
		},
	}, v1alpha1.ReasonProbeKillsCandidate)
}

func TestRolloutDeadlock(t *testing.T) {
	stuck := func(s *scene) {
		s.Workload.RollingOut = true
		s.standby.Labels = map[string]string{appsv1.DefaultDeploymentUniqueLabelKey: "new"}
		s.standby.Spec.Containers[0].ReadinessProbe = &corev1.Probe{}
		s.standby.Status.ContainerStatuses[0].Ready = false
	}
	finding := wantFinding(t, all(stuck, standbyLogs(loggedAttempt)), gates{
		"no rollout is under way":      func(s *scene) { s.Workload.RollingOut = false },
		"the rollout is paused":        func(s *scene) { s.Workload.WaitsFor = "the Deployment to be resumed" },
		"the new pod is ready":         func(s *scene) { s.standby.Status.ContainerStatuses[0].Ready = true },
		"it has only just started":     startedAgo(30 * time.Second),
		"both are of one revision":     func(s *scene) { s.standby.Labels = nil },
		"the leader is not ready":      func(s *scene) { s.leader.Status.Conditions = nil },
		"the new pod could never lead": standbyLogs(logged401),
	}, v1alpha1.ReasonRolloutDeadlock)
	wantText(t, finding.Remedy.Command, "Recreate")

	// A new pod that never reached the election may just be broken, and the old one must stay.
	wantText(t, wantFinding(t, stuck, nil, v1alpha1.ReasonRolloutDeadlock).Remedy.Command, "kubectl logs -n shop till-b")
}

func TestFindingsFromLosses(t *testing.T) {
	finding := wantFinding(t, lost(v1alpha1.ReasonAPITimeout, v1alpha1.ScopePod), gates{
		"the loss is older than the window": func(s *scene) { s.Guard.Spec.StabilityWindow = "30s" },
		"it is scaled to zero":              all(expired, scaledToZero),
	}, v1alpha1.ReasonAPITimeout)
	wantText(t, finding.Message+finding.Remedy.Manifest, "Only pod till-a", "kind: FlowSchema", "name: leader-election")

	for name, scene := range map[string]edit{
		"one node":    lost(v1alpha1.ReasonAPITimeout, v1alpha1.ScopeNode),
		"kube-system": all(lost(v1alpha1.ReasonAPITimeout, v1alpha1.ScopePod), func(s *scene) { s.Workload.Namespace = "kube-system" }),
	} {
		if manifest := wantFinding(t, scene, nil, v1alpha1.ReasonAPITimeout).Remedy.Manifest; manifest != "" {
			t.Errorf("%s gets a FlowSchema", name)
		}
	}
	wantFinding(t, lost(v1alpha1.ReasonAPITimeout, v1alpha1.ScopeControlPlane), nil, v1alpha1.ReasonControlPlaneStall)
	wantFinding(t, lost(v1alpha1.ReasonForeignHolder, ""), nil, v1alpha1.ReasonForeignHolder)
	lone := all(lost(v1alpha1.ReasonAPIUnreachable, ""), func(s *scene) { s.Workload.Replicas = 1 })
	wantFinding(t, lone, nil, v1alpha1.ReasonAPIUnreachable)
	wantFinding(t, all(lone, func(s *scene) { s.Profiles = []profile.Match{{Container: container, Fix: "Upgrade."}} }),
		nil, v1alpha1.ReasonAPIUnreachable, v1alpha1.ReasonSingleReplicaElection)

	throttled := all(lost(v1alpha1.ReasonClientThrottled, ""), withArgs("--kube-api-qps", "20", "--kube-api-burst=30", "--aws-api-qps=1"))
	command := wantFinding(t, throttled, nil, v1alpha1.ReasonClientThrottled).Remedy.Command
	if wantText(t, command, `args/1","value":"100"`, `"--kube-api-burst=150"`); strings.Contains(command, "aws") {
		t.Errorf("another client's limit is raised: %s", command)
	}
}

func TestAFindingStandsWhileItsEvidenceIsReadAgain(t *testing.T) {
	stored := diagnosisOf(t, expired, lacks("get")).Findings
	wantFinding(t, all(expired, func(s *scene) { s.Guard.Status.Findings, s.Evidence.Pending = stored, true }), gates{
		"it leads":                 led,
		"the evidence has arrived": func(s *scene) { s.Evidence.Pending = false },
	}, v1alpha1.ReasonForbidden)
}

func TestControlPlaneLock(t *testing.T) {
	findings := func(namespace, name string, age time.Duration) int {
		l := lock.Lock{
			Kind: v1alpha1.KindLease, Namespace: namespace, Name: name,
			Shape: lock.Expiring, Record: lock.Record{Holder: "node-1" + uuid, Duration: 15 * time.Second},
		}
		return len(ControlPlaneLock(l, lock.FirstSight(l, now.Add(-age)), now))
	}
	if findings("kube-system", "kube-scheduler", time.Minute) != 1 {
		t.Error("a scheduler with no leader is not reported")
	}
	if findings("kube-system", "kube-scheduler", 20*time.Second)+findings("kube-system", "leftover", time.Hour)+findings("shop", "kube-scheduler", time.Hour) > 0 {
		t.Error("a handover or a leftover is reported")
	}
}

func TestLeaderElectedSaysWhyNobodyLeads(t *testing.T) {
	pendingFor := func(d time.Duration) edit {
		return func(s *scene) {
			s.leader.CreationTimestamp, s.leader.Status, s.Pods = ago(d), corev1.PodStatus{Phase: corev1.PodPending}, s.Pods[:1]
		}
	}
	for want, scene := range map[string]edit{
		v1alpha1.ElectionHeld:            all(),
		v1alpha1.ElectionElecting:        all(noLock, pendingFor(5*time.Second), unrenewedFor(5*time.Second)),
		v1alpha1.ElectionNoCandidates:    all(noLock, pendingFor(time.Hour)),
		v1alpha1.ElectionNoLeaderNeeded:  all(expired, scaledToZero),
		string(v1alpha1.ReasonForbidden): all(expired, lacks("get")),
	} {
		s := newScene(t)
		d := s.diagnose(scene)
		if got := d.LeaderElected(s.Snapshot).Reason; got != want {
			t.Errorf("reason = %s, want %s", got, want)
		}
	}
}

func TestLeaderElectedDoesNotCallAForceDeletedHolderDead(t *testing.T) {
	forceDeleted := func(s *scene) {
		s.Pods = s.Pods[1:]
		s.Guard.Status.Terms = []v1alpha1.Term{{Lock: s.e.Key.String(), Holder: s.e.Record.Holder, PodUID: s.leader.UID}}
		s.e.ExitEvidence.Holder = lock.Holder{
			LastSeen: &v1alpha1.Sighting{PodUID: s.leader.UID, Node: "node-1"},
			Kubelets: []lock.Kubelet{{Name: "node-1"}},
		}
	}
	replaced := func(s *scene) { s.standby.Name, s.e.LastSeen = s.leader.Name, s.e.ExitEvidence.LastSeen }
	stopped := func(s *scene) { s.e.ExitEvidence.LastSeen.Stopped, s.e.ExitEvidence.Kubelets = true, nil }
	for name, c := range map[string]struct {
		scene edit
		want  string
	}{
		"silent":   {all(forceDeleted, unrenewedFor(10*time.Second)), "may run on"},
		"replaced": {all(forceDeleted, replaced, unrenewedFor(10*time.Second)), "may run on"},
		"expired":  {all(forceDeleted, unrenewedFor(16*time.Second)), "no working holder"},
		"stopped":  {all(forceDeleted, unrenewedFor(10*time.Second), stopped), "no working holder"},
	} {
		s := newScene(t)
		d := s.diagnose(c.scene)
		if got := d.LeaderElected(s.Snapshot).Message; !strings.Contains(got, c.want) {
			t.Errorf("%s: message = %q, want %q in it", name, got, c.want)
		}
	}
}
