package ledger

import (
	"bytes"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// nap is how long a standby that sleeps until the recorded expiry is left to sleep.
const nap = 2 * time.Second

// Show returns a Lease as the controller is to see it, and keeps that for Shown.
func (l *Ledger) Show(lease *Lease, now time.Time) *Lease {
	l.shown, l.woken = lease, l.sleepsOn(lease, now)
	if l.woken {
		// The standby would sleep through a release. Plan refuses the takeover that it tries on waking.
		early := *lease
		early.Spec.LeaseDurationSeconds = new(int32(max(now.Add(nap).Sub(lease.Spec.RenewTime.Time), 0)/time.Second + 1))
		l.shown = &early
	} else if own := l.claimOf(lease); own != nil && recordOf(own).duration < recordOf(lease).duration {
		// An elector that reads back the long duration would renew too seldom, and rely on time that HandBack may take away.
		if l.acknowledged != nil && renews(l.acknowledged, own) {
			own = l.acknowledged
		}
		short := *lease
		short.Spec.LeaseDurationSeconds, short.Spec.RenewTime = own.Spec.LeaseDurationSeconds, own.Spec.RenewTime
		l.shown = &short
	}
	return l.shown
}

// Shown returns the Lease as the controller last saw it, which is what its next patch is meant for, or nil.
func (l *Ledger) Shown() *Lease { return l.shown }

// OwnSeconds returns the duration that the controller last asked for as a holder, or nil.
func (l *Ledger) OwnSeconds() *int32 { return l.ownSeconds }

// ForgetShown makes the next patch wait for a read.
func (l *Ledger) ForgetShown() { l.shown = nil }

// sleepsOn reports whether the controller is a standby that would sleep until this record of a bridged leader expires.
func (l *Ledger) sleepsOn(lease *Lease, now time.Time) bool {
	if lease == nil || !acquiredByApply(lease) {
		return false
	}
	held := recordOf(lease)
	return held.holder != "" && held.duration == l.duration && now.Add(nap+time.Second).Before(expiry(lease)) &&
		!slices.ContainsFunc(l.claims, func(c claim) bool { return recordOf(c.lease).holder == held.holder })
}

// acquiredByApply recognises kubert and kube-lease-manager, whose standbys sleep until renewTime plus the recorded duration.
func acquiredByApply(lease *Lease) bool {
	return slices.ContainsFunc(lease.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Operation == metav1.ManagedFieldsOperationApply && entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:holderIdentity"`))
	})
}
