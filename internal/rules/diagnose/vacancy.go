package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/safetext"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// failoverSlack is how much longer than a leader's patience an ordinary failover takes: the rest of its lease, and two polls.
const failoverSlack = 13 * time.Second

// vacancy says why a lock has had no leader for longer than a failover takes, where no error explains it.
func vacancy(s *snapshot.Snapshot, e *snapshot.Election) []v1alpha1.Finding {
	if e.State != snapshot.Vacant && e.State != snapshot.Silent || s.ProfileOf(e.Container).KeepsLeading || !s.APIHealthyFor(0) {
		return nil
	}
	since := vacantSince(s, e)
	if !s.Clock.ElapsedOrRequeue(snapshot.Latest(since, e.History.Changed, s.API.HealthySince), min(s.Patience(e), time.Minute)+failoverSlack) {
		return nil
	}
	subject := s.Workload.Ref.String()
	if len(s.Elections) > 1 {
		// Its other locks may be led.
		subject = e.String() + " of " + subject
	}
	for _, explain := range []rule{nodeLost, failingAPIServer, leaderSilent, noCandidates, waitingForExpiry, leaderless} {
		if findings := explain(s, e); len(findings) > 0 {
			findings[0].Severity = v1alpha1.SeverityCritical
			findings[0].Message = fmt.Sprintf("%s has had no working leader since %s. %s", subject, timestamp(since), findings[0].Message)
			return findings
		}
	}
	return nil
}

// vacantSince is the last sign of a leader, or else when there first was a pod that could have led.
func vacantSince(s *snapshot.Snapshot, e *snapshot.Election) time.Time {
	switch {
	case e.Shape == lock.Expiring && !e.History.Renewing && e.Record.Holder != "" && !e.WrittenBy.IsZero():
		// It was before LeaseGuard looked.
		return e.WrittenBy.Add(-time.Second)
	case e.History.Changed.IsZero() && len(s.Pods) > 0:
		return slices.MinFunc(s.Pods, func(a, b *corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) }).CreationTimestamp.Time
	}
	return cmp.Or(e.History.Changed, s.Clock.Now)
}

func nodeLost(s *snapshot.Snapshot, e *snapshot.Election) []v1alpha1.Finding {
	node := s.Evidence.Nodes[s.HolderNode(e)]
	standbys := slices.DeleteFunc(s.Candidates(e), func(c snapshot.Process) bool { return c.Pod.Spec.NodeName == node.Name })
	// A standby that lets an expired lock stand has a fault of its own.
	if !node.Lost() || len(standbys) > 0 && !s.Clock.Now.Before(takeoverAt(e, standbys[0]).Add(electionSlack)) {
		return nil
	}
	finding := v1alpha1.Finding{
		Reason:   v1alpha1.ReasonNodeLost,
		Message:  fmt.Sprintf("Node %s, where its leader ran, %s.", node.Name, node.Trouble()),
		Evidence: []string{heldUntil(e)},
		Remedy: v1alpha1.Remedy{
			Summary: fmt.Sprintf("Check node %s. If its machine is off, and only then, give it the %s taint, which frees its pods and their locks.",
				node.Name, corev1.TaintNodeOutOfService),
			Command: "kubectl describe node " + node.Name,
		},
	}
	if len(standbys) > 0 {
		finding.Message += fmt.Sprintf(" Pod %s takes over by about %s, when the lease runs out.", standbys[0].Pod.Name, timestamp(takeoverAt(e, standbys[0])))
	} else {
		finding.Message += " No pod on another node can take over yet."
	}
	return one(finding)
}

func failingAPIServer(s *snapshot.Snapshot, e *snapshot.Election) []v1alpha1.Finding {
	server, failing := s.Evidence.FailingAPIServer()
	if !failing || e.State != snapshot.Silent {
		return nil
	}
	finding := apiServerFailing(server.Host)
	finding.Evidence = []string{heldUntil(e), fmt.Sprintf("That API server last renewed its own Lease at %s.", timestamp(server.Heard))}
	return one(finding)
}

func apiServerFailing(host string) v1alpha1.Finding {
	return v1alpha1.Finding{
		Reason:  v1alpha1.ReasonAPIServerFailing,
		Message: fmt.Sprintf("The API server on %s stopped working while another went on. A leader that is connected to it cannot renew.", safetext.Line(host, 253)),
		Remedy: v1alpha1.Remedy{
			Summary: "Check that API server and its connection to etcd, and that the load balancer stops sending calls to it when it fails.",
			Command: "kubectl get leases -n kube-system -l apiserver.kubernetes.io/identity=kube-apiserver " +
				`-o 'custom-columns=HOST:.metadata.labels.kubernetes\.io/hostname,RENEWED:.spec.renewTime'`,
		},
	}
}

func leaderSilent(_ *snapshot.Snapshot, e *snapshot.Election) []v1alpha1.Finding {
	if e.State != snapshot.Silent {
		return nil
	}
	finding := v1alpha1.Finding{
		Reason: v1alpha1.ReasonLeaderSilent, Evidence: []string{heldUntil(e)},
		Message: fmt.Sprintf("%s stopped renewing %s, and is not known to have exited. No standby can take over before about %s.",
			holderOf(e), e.Key, timestamp(e.History.Expiry(e.Lock))),
		Remedy: v1alpha1.Remedy{Summary: "Find the holder, and check whether it hangs or cannot reach the API server.", Command: findPod(lock.ParseIdentity(e.Holder()).Host)},
	}
	if pod := e.HolderPod; pod != nil {
		finding.Remedy = v1alpha1.Remedy{
			Summary: "Read its log: it may hang, or be cut off from the API server. To end the wait, delete the pod normally. Do not use --force.",
			Command: fmt.Sprintf("kubectl logs -n %s %s -c %s --tail=200 | kubectl leaseguard explain -", pod.Namespace, pod.Name, e.Container),
		}
	}
	return one(finding)
}

// noCandidates also covers a crash loop, whose container runs for a moment now and then.
func noCandidates(s *snapshot.Snapshot, e *snapshot.Election) []v1alpha1.Finding {
	if slices.ContainsFunc(s.Candidates(e), func(c snapshot.Process) bool {
		return c.Index < repeated || s.Clock.ElapsedOrRequeue(c.Started, electionSlack)
	}) {
		return nil
	}
	finding := v1alpha1.Finding{
		Reason: v1alpha1.ReasonNoCandidates, Message: "It has no pods.", Evidence: []string{fmt.Sprintf("Its spec asks for %d.", s.Workload.Replicas)},
		Remedy: v1alpha1.Remedy{
			Summary: "Look in the namespace's Events for why no pod is created, such as a quota or an admission policy.",
			Command: "kubectl events -n " + s.Workload.Namespace + " --types=Warning",
		},
	}
	if pods := s.ActivePods(); len(pods) > 0 {
		finding.Message = fmt.Sprintf("None of its pods keeps container %s running.", e.Container)
		finding.Evidence = []string{fmt.Sprintf("Pod %s %s.", pods[0].Name, whyNotRunning(pods[0], e.Container))}
		finding.Remedy = v1alpha1.Remedy{
			Summary: "The election is not the cause. Look at the pod's Events, and at its previous log if it exits.",
			Command: fmt.Sprintf("kubectl describe pod -n %s %s", pods[0].Namespace, pods[0].Name),
		}
	}
	return one(finding)
}

func whyNotRunning(pod *corev1.Pod, container string) string {
	run, exited := workload.LastExit(pod, container)
	switch waiting := workload.ContainerStatus(pod, container).State.Waiting; {
	case exited:
		return fmt.Sprintf("last exited with code %d", run.Exit.ExitCode)
	case pod.Spec.NodeName == "":
		return "has not been scheduled to a node"
	case waiting != nil && waiting.Reason != "":
		return "waits with the reason " + safetext.Line(waiting.Reason, 100)
	}
	return "has not started"
}

func waitingForExpiry(s *snapshot.Snapshot, e *snapshot.Election) []v1alpha1.Finding {
	candidates := s.Candidates(e)
	if e.Shape != lock.Expiring || e.Record.Holder == "" || len(candidates) == 0 || s.Clock.ReachedOrRequeue(takeoverAt(e, candidates[0])) {
		return nil
	}
	return one(v1alpha1.Finding{
		Reason: v1alpha1.ReasonWaitingForExpiry, Evidence: []string{heldUntil(e)},
		Message: fmt.Sprintf("The process that held %s is gone. Pod %s takes over by about %s, when the lease runs out.",
			e.Key, candidates[0].Pod.Name, timestamp(takeoverAt(e, candidates[0]))),
		Remedy: v1alpha1.Remedy{Summary: "Wait, and do not restart the standby, which would start its wait again. " + whyNotReleased(s, e), Command: showLock(e.Key)},
	})
}

func whyNotReleased(s *snapshot.Snapshot, e *snapshot.Election) string {
	switch spec := s.Guard.Spec; {
	case s.Guard.UID == "":
		return "A LeaseGuard can release a dead holder's Lease."
	case s.Guard.Paused():
		return "LeaseGuard releases nothing while the guard is paused."
	case spec.Mode == v1alpha1.ModeObserve || !ptr.Deref(spec.ReleaseLeases, true):
		return "The guard's spec does not let LeaseGuard release a Lease."
	case e.Certainty != snapshot.Known:
		return "No log shows which of the pod's containers held the Lease. Name it in spec.locks[].container, so that LeaseGuard can release it."
	case e.Kind == v1alpha1.KindLease && s.MissingProof(e) != "":
		return "LeaseGuard cannot release it, since " + s.MissingProof(e) + "."
	}
	return "LeaseGuard releases a Lease only once it has proof that the holder has stopped."
}

// takeoverAt is when a standby has waited out the lease, which it counts from its own first look.
func takeoverAt(e *snapshot.Election, standby snapshot.Process) time.Time {
	return snapshot.Latest(e.History.Changed, standby.Started).Add(e.Record.Duration)
}

func holderOf(e *snapshot.Election) string {
	if e.HolderPod != nil {
		return "Pod " + e.HolderPod.Name
	}
	return "Holder " + snapshot.HolderText(e.Holder())
}

func heldUntil(e *snapshot.Election) string {
	return fmt.Sprintf("%s still names %s, with a lease of %.0f s.", e.Key, snapshot.HolderText(e.Holder()), e.Record.Duration.Seconds())
}
