package controller

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"leaseguard.io/leaseguard/api/v1alpha1"
)

// maxQueueing is how long a status waits for its turn before it is written anyway. A slow API server makes the queue long.
const maxQueueing = 3 * time.Second

// errNews ends a pass early. The news has asked for the next.
var errNews = errors.New("there is news of the target")

// writeStatus waits for its turn. News may be a proof of death, and ends that wait: the write is then left to
// the next pass if it can be, though never twice in a row, and is otherwise made at once.
func (p *pass) writeStatus(ctx context.Context, guard *v1alpha1.LeaseGuard) error {
	queueing, stop := context.WithTimeout(ctx, maxQueueing)
	defer stop()
	leave, entered := p.saving.enter(queueing, p.session.news)
	if entered {
		defer leave()
	}
	if p.session.gaveWay = !entered && queueing.Err() == nil && !p.session.gaveWay && !addsToMemory(&guard.Status, &p.status); p.session.gaveWay {
		return errNews
	}
	guard.Status = p.status
	err := p.wrote(guard, p.guards.Status().Update(ctx, guard))
	if err == nil {
		p.session.unsaved = nil
		p.announceChanges(ctx)
	}
	return err
}

func addsToMemory(stored, next *v1alpha1.LeaseGuardStatus) bool {
	return !equality.Semantic.DeepEqual(memoryOf(stored), memoryOf(next))
}

// memoryOf leaves out of a status what the next pass works out again in any case.
func memoryOf(status *v1alpha1.LeaseGuardStatus) v1alpha1.LeaseGuardStatus {
	memory := *status
	memory.Conditions, memory.Findings, memory.Actions, memory.Locks = nil, nil, nil, nil
	for _, action := range status.Actions {
		// The next eviction is timed from it.
		if action.Type == v1alpha1.ActionPodEvicted {
			memory.Actions = append(memory.Actions, action)
		}
	}
	for _, l := range status.Locks {
		if l.LastSeen != nil {
			memory.Locks = append(memory.Locks, v1alpha1.LockStatus{LastSeen: l.LastSeen})
		}
	}
	return memory
}
