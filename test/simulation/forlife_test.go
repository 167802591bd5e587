package simulation

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const maxLockBackoff = 16 * time.Second

// runLeaderForLife elects as operator-lib does. A leader never looks at its lock again, and most errors end the process.
func (p *process) runLeaderForLife() {
	p.logf(`leader.go:120] "Trying to become the leader."`)
	if p.becomeLeader() {
		p.logf(`leader.go:175] "Became the leader."`)
		p.w.startsLeading(p)
		p.w.unlocked(func() { <-p.working.Done() })
	}
}

func (p *process) becomeLeader() bool {
	own, err := p.getPod(p.identity)
	if err != nil || own == nil {
		return false
	}
	lock, err := p.getLock()
	if err != nil {
		return false
	}
	// Only the name is compared, so a restart or a StatefulSet's next pod adopts the lock.
	if lock != nil && lock.OwnerReferences[0].Name == own.Name {
		return true
	}
	for backoff := time.Second; ; backoff = min(2*backoff, maxLockBackoff) {
		if err := p.createLock(own); !apierrors.IsAlreadyExists(err) {
			return err == nil
		}
		if lock, err := p.getLock(); err == nil && lock != nil && (p.checkOwner(lock) != nil || !p.pause(backoff+upTo(p.w.random, backoff/5))) {
			return false
		}
	}
}

// checkOwner deletes an owner that was evicted. On a node that is not Ready, it deletes the lock as well.
func (p *process) checkOwner(lock *corev1.ConfigMap) error {
	w := p.w
	owner, err := p.getPod(lock.OwnerReferences[0].Name)
	if err != nil || owner == nil {
		return err
	}
	evicted := owner.Status.Reason == "Evicted" && owner.DeletionTimestamp == nil
	if !evicted && (!w.fleet.ReadsNodes || ready(w.server.nodes.get("", owner.Spec.NodeName))) {
		return nil
	}
	return send(p.working, w, p.pod.site(), func() error {
		if current := w.server.pods.get(namespace, owner.Name); current != nil {
			w.deletePod(current, gracePeriod)
		}
		if current := w.server.lock(); current != nil && !evicted {
			w.deleteLock(current, byCandidate)
		}
		return nil
	})
}

func (p *process) getPod(name string) (*corev1.Pod, error) {
	return call(p.working, p.w, p.pod.site(), func() (*corev1.Pod, error) { return p.w.server.pods.get(namespace, name), nil })
}

func (p *process) getLock() (*corev1.ConfigMap, error) {
	return call(p.working, p.w, p.pod.site(), func() (*corev1.ConfigMap, error) { return p.w.server.lock(), nil })
}

func (p *process) createLock(own *corev1.Pod) error {
	return send(p.working, p.w, p.pod.site(), func() error {
		err := p.w.server.configMaps.create(&corev1.ConfigMap{
			Namespace: namespace, Name: lockName, OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: own.Name, UID: own.UID}}})
		if err == nil {
			p.w.claimed(p.identity, p.pod)
		}
		return err
	})
}
