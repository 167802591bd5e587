package lock

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"leaseguard.io/leaseguard/internal/model/workload"
)

// Claims is what the candidates' logs say of a Lease's present term.
type Claims struct {
	// Acquired are the processes that logged its acquisition.
	Acquired []Claim
	// Waiting are processes whose whole log shows that they compete for the Lease and have never had it.
	Waiting []Claim
	// Pending means that a log is yet to be read.
	Pending bool
}

// Claim is a line in the log of one run of a container.
type Claim struct {
	Pod       types.UID
	Container string
	Run       int32
	// At is when it was logged, on the node's clock.
	At time.Time
}

// stampDelay is how long after a process logs a line the runtime may stamp it.
const stampDelay = 100 * time.Millisecond

// claimBy returns the acquisition that the electing container of a pod logged.
func (e ExitEvidence) claimBy(pod types.UID) (Claim, bool) {
	return find(e.Claims.Acquired, func(c Claim) bool { return c.Pod == pod && c.Container == e.Container })
}

// waitingSince returns when a run that has never had the Lease began to compete for it.
func (e ExitEvidence) waitingSince(pod *corev1.Pod, run workload.Run) (time.Time, bool) {
	claim, found := find(e.Claims.Waiting, func(c Claim) bool { return c.Pod == pod.UID && c.Container == e.Container && c.Run == run.Index })
	return claim.At, found
}

func find(claims []Claim, fits func(Claim) bool) (Claim, bool) {
	if i := slices.IndexFunc(claims, fits); i >= 0 {
		return claims[i], true
	}
	return Claim{}, false
}

// DisownedBy reports whether the pod's container was already waiting when the term began, and never got the Lease.
// The holder is then something else that is named after the pod.
func (e ExitEvidence) DisownedBy(pod *corev1.Pod) bool {
	return slices.ContainsFunc(workload.Runs(pod, e.Container), func(run workload.Run) bool {
		since, waiting := e.waitingSince(pod, run)
		return waiting && since.Before(e.Lock.Record.Acquired)
	})
}
