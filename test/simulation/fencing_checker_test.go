package simulation

import (
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
)

// workInterval is the longest that a leader leaves between two of its ordinary writes.
const workInterval = 2 * time.Second

func (f fleet) kubernetesOnly() bool { return f.SideEffects == v1alpha1.SideEffectsKubernetesOnly }

// work is all that a KubernetesOnly leader does. It waits for no answer, as a controller has many workers.
func (p *process) work() {
	for w := p.w; p.leading && p.pause(workInterval-upTo(w.random, workInterval/2)); {
		w.spawn(func() {
			err := send(p.working, w, p.pod.site(), func() error { w.checkWork(p); return nil })
			if errors.Is(err, errTokenRefused) && p.replacedByFencing() {
				w.tally[refusedWrites]++
			}
		})
	}
}

func (p *process) replacedByFencing() bool {
	return p.lostLock == byFencing && p.w.terms[len(p.w.terms)-1].process != p
}

// checkWork is called as a leader's ordinary write is accepted.
func (w *world) checkWork(p *process) {
	if p.replacedByFencing() {
		w.tracef("a write of %s is accepted", p)
		w.wrongWrites = append(w.wrongWrites, fmt.Sprintf("at %s, %s had a successor and led %s", w.elapsed(), p, withValidToken))
	}
}

// checkPodDelete is called as the operator's delete of a pod lands. A pod that does not hold the Lease loses nothing by it.
func (w *world) checkPodDelete(object *corev1.Pod) {
	w.tracef("the operator deletes %s", object.UID)
	holder := holderOf(w.server.lease())
	if w.leaseAuthor == nil || w.leaseAuthor.object.UID != object.UID || holder == "" {
		w.tally[deposedPods]++
		return
	}
	p := w.leaseAuthor
	p.fenced = true
	w.tally[fences]++
	// The delete may have been under way while the leader recovered, so any silence of this term counts.
	switch silence := max(w.longestSilence, time.Since(w.leaseWritten)); {
	case !w.fleet.kubernetesOnly():
		w.wrongFence(p, withSideEffects)
	case silence < p.timings.Retry+w.fleet.Timings.Renew:
		w.wrongFence(p, withinDeadline)
	}
}

func (w *world) wrongFence(p *pod, why circumstance) {
	w.wrongWrites = append(w.wrongWrites, fmt.Sprintf("at %s, LeaseGuard fenced %s, which led %s", w.elapsed(), p, why))
}
