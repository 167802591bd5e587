package snapshot

import (
	"slices"
	"time"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// NodeReport is one look at a node.
type NodeReport struct {
	workload.Node
	// Heard is when its kubelet last renewed the node's Lease, on the API server's clock, or zero.
	Heard time.Time
	// Unheard is how long its kubelet has been seen not to renew the node's Lease.
	Unheard time.Duration
}

// kubeletPatience is how long a kubelet's Lease, which is due every 10 s, may stand still before that means something.
const kubeletPatience = 12 * time.Second

// Lost reports whether the node has stopped reporting. Kubernetes itself takes up to a minute to mark it.
func (n NodeReport) Lost() bool {
	return n.Name != "" && (n.State != workload.NodeReady || n.Unheard > kubeletPatience)
}

// Trouble describes a lost node, without a subject.
func (n NodeReport) Trouble() string {
	switch n.State {
	case workload.NodeMissing:
		return "no longer exists"
	case workload.NodeOutOfService:
		return "is out of service"
	case workload.NodeLost:
		return "is not Ready"
	default:
		return "has stopped sending heartbeats"
	}
}

// HolderNode is where the lock's holder runs or last ran, or "" if that is not known or it is known to have stopped.
func (s *Snapshot) HolderNode(e *Election) string {
	if e.Shape != lock.Expiring || e.Record.Holder == "" || e.LastSeen != nil && e.LastSeen.Stopped {
		return ""
	}
	if e.HolderPod != nil {
		return e.HolderPod.Spec.NodeName
	}
	if term := s.StoredTerm(e); term != nil {
		return term.Node
	}
	return ""
}

// SuspectNodes are those of a silent holder, and of former leaders whose exit has not been reported.
func (s *Snapshot) SuspectNodes(e *Election) (nodes []string) {
	if node := s.HolderNode(e); node != "" && (e.State == Silent || e.State == Vacant) && e.Silent(s.Clock.Now) {
		nodes = append(nodes, node)
	}
	for term := range s.formerLeaders(e) {
		nodes = append(nodes, term.Node)
	}
	for _, term := range s.Guard.Status.Terms {
		if _, removed := s.RemovalOf(term); removed && !term.Ended && term.Lock == e.String() {
			nodes = append(nodes, term.Node)
		}
	}
	return nodes
}

// RemovalOf returns the action by which LeaseGuard fenced or deleted the leader of a term, if it did.
func (s *Snapshot) RemovalOf(term v1alpha1.Term) (v1alpha1.Action, bool) {
	for _, action := range slices.Backward(s.Actions) {
		if (action.Type == v1alpha1.ActionLeaderFenced || action.Type == v1alpha1.ActionDeposedPodDeleted) && action.Object == "Pod/"+s.Guard.Namespace+"/"+term.Pod {
			// A StatefulSet's next pod has the same name.
			return action, action.Time.After(term.Since.Time)
		}
	}
	return v1alpha1.Action{}, false
}

// LocalStall reports whether a loss seems to have come of a stall of one pod or node, which a failing API server would explain too.
func LocalStall(loss v1alpha1.Loss) bool {
	return (loss.Scope == v1alpha1.ScopePod || loss.Scope == v1alpha1.ScopeNode) && loss.APIServer == ""
}

// FreshLocalStall reports whether such a loss is so recent that the API server's failure may yet show.
func (s *Snapshot) FreshLocalStall(loss v1alpha1.Loss) bool {
	return LocalStall(loss) && !s.Clock.ElapsedOrRequeue(loss.Time.Time, 3*APIServerLag)
}

// APIServer is what an API server's identity Lease shows.
type APIServer struct {
	// Host is the machine that it runs on.
	Host string
	// Heard is when it last renewed that Lease, on its own clock.
	Heard time.Time
}

const (
	// APIServerLag is how far one API server's last heartbeat, which is due every 10 s, must be behind another's to mean something.
	APIServerLag = 12 * time.Second
	// apiServerLeftover tells a fault from the Lease of an API server that was removed, which stays for an hour.
	apiServerLeftover = 5 * time.Minute
)

// FailingAPIServer returns one that has lately stopped renewing its Lease while another goes on.
func (e Evidence) FailingAPIServer() (APIServer, bool) {
	var newest time.Time
	for _, server := range e.APIServers {
		newest = Latest(newest, server.Heard)
	}
	for _, server := range e.APIServers {
		if lag := newest.Sub(server.Heard); lag > APIServerLag && lag < apiServerLeftover {
			return server, true
		}
	}
	return APIServer{}, false
}
