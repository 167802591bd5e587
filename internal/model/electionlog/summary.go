// Package electionlog reads a controller's log and says how its leader election went.
//
// It knows the wording of client-go, operator-lib and the two Java clients. It finds that wording wherever it stands in a line,
// so it needs no parser for each logger and collector.
package electionlog

import "leaseguard.io/leaseguard/api/v1alpha1"

// Summary is what a log says about an election. Where a log holds several pods, Lost, ShuttingDown and Failures
// describe the one that wrote the last election line.
type Summary struct {
	// Lines counts election lines; 0 means that the log says nothing about an election.
	Lines int
	// Locks are the first few that the log names, as "namespace/name".
	Locks []string
	// ForLife says that the log has the wording of a leader-for-life election, which names no lock.
	ForLife bool
	// Acquired says that it led at some point.
	Acquired bool
	// Lost says that the last term ended in a failed renewal or in an exit message such as "leader election lost".
	Lost bool
	// ShuttingDown says that this end followed a shutdown signal or a cancelled context: an ordinary handover.
	ShuttingDown bool
	// HonorsRecord says that the log has wording that only client-go v0.30 and later produce.
	HonorsRecord bool
	// WaitingForLife says that the log ends in a wait for a leader-for-life lock.
	WaitingForLife bool
	// LockOwner is the pod that owned that lock when the wait began, if the log names it.
	LockOwner string
	// OwnerUnnamed says that the log has the start of a long wait, where operator-lib names each owner, and names none.
	OwnerUnnamed bool
	// RejectedCertificate is the last line, made safe, in which an API server rejects some client's certificate.
	RejectedCertificate string
	// Failures are the causes since the last successful acquisition, the most telling first.
	Failures []Failure
	// Incidents cover the whole log, over every term and restart.
	Incidents []Incident

	// Unfamiliar says that a program in a saved log writes of an election only in a wording that is not known.
	Unfamiliar bool
	// CutLines counts the lines about an election that a pager or a viewer cut off, in a saved log.
	CutLines int
	// OldestUnread says that a saved log runs from new to old, and has more election lines than were read.
	OldestUnread bool

	// decided says that Failures[0] explains the end of the log.
	decided bool
}

// Cause is the failure that explains the end of the log, if the evidence decides: errors that it recovered from
// long before do not. After a loss, it is the cause of that loss.
func (s Summary) Cause() (Failure, bool) {
	if !s.decided {
		return Failure{}, false
	}
	return s.Failures[0], true
}

// Failure is one kind of error on one lock.
type Failure struct {
	Reason v1alpha1.FindingReason
	Detail Detail
	Count  int
	// Line is the last such line, made safe, at most 400 bytes.
	Line string
	// File is where Line stands, if several files were read.
	File string
	// Lock is "namespace/name" where known.
	Lock string
	// Denial is what RBAC refused, for Forbidden.
	Denial Denial
	// Webhook is the admission webhook that failed or refused, if any.
	Webhook string
}

// Detail narrows a reason down where the remedy depends on it.
type Detail int

// The details.
const (
	NoDetail Detail = iota
	// DeadlineSpent is an APITimeout known only from the next call, which found the renew deadline passed.
	DeadlineSpent
	// ClientCertificate is Unauthorized in the TLS handshake.
	ClientCertificate
	// LockName is an InvalidLock whose name is refused.
	LockName
	// LockAPI is an InvalidLock whose resource the server does not have.
	LockAPI
)

// Origin says how surely a line tells of the election. Only a saved log has any but Elector.
type Origin int

// The origins.
const (
	// Elector is a message of a known election library.
	Elector Origin = iota
	// UnfamiliarElector is a line about an election in any other wording.
	UnfamiliarElector
	// OtherRequest is an error from the API server, beside an unfamiliar elector's errors that give no cause.
	OtherRequest
	// Kubeadm is a node's attempt to join.
	Kubeadm
)

// Denial is a request that RBAC refused. A field is empty unless the log gave a valid value for it.
type Denial struct {
	User string
	// Verbs is sorted, and holds only verbs that an election uses.
	Verbs []string
	// Resource is leases, configmaps or endpoints.
	Resource  string
	Namespace string
	Name      string
}

// Outcome is what came of a failure. A greater one is worse.
type Outcome int

// The outcomes.
const (
	// Passed means that the election went on, or that another failure explains this one.
	Passed Outcome = iota
	// CostLeadership means that a term ended over it.
	CostLeadership
	// Ongoing means that the log ends with no sign of recovery.
	Ongoing
)

// Incident is a failure with its outcome. Reason is empty where the log does not give the cause.
type Incident struct {
	Failure
	Outcome Outcome
	// Losses counts the terms that ended over it.
	Losses int
	// Silent says that no error came before the loss, so that Line is the loss itself.
	Silent bool
	// Contended says that someone else wrote the lock just before a loss.
	Contended bool
	// Recurring says that a failure that Passed was no blip: it went on, or came back again and again.
	Recurring bool
	Origin    Origin
}
