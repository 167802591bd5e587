// Package profile knows third-party controllers: their images, locks, knobs and habits.
// The facts are data, under data/.
package profile

//go:generate go run ./gendocs ../../../docs/profiles.md

import (
	"slices"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/knob"
)

// Match is a profile resolved for one container of one workload: its version, flags and env applied.
type Match struct {
	Name      string
	Container string
	// Locks leaves out those whose name or namespace cannot be told from the pod spec.
	Locks  []v1alpha1.LockReference
	Family Family
	// Knobs is nil where this version has none, or may have none.
	Knobs   *v1alpha1.Knobs
	Derived *Derived
	// Defaults are the timings of a container that sets none.
	Defaults knob.Timings
	// Advice is the change to make where the setting is out of the pod spec's reach.
	// It has the placeholders {lease} and {renew}, for Go durations.
	Advice string
	// Chart is the Helm chart that installed the workload, if the profile knows it.
	Chart *Chart
	// HonorsRecord means that standbys wait the recorded duration. It is false where the version cannot be told.
	HonorsRecord bool
	// IgnoresRecord means that this version is known not to.
	IgnoresRecord bool
	// NeverReleases means that it does not try to release its lock on exit.
	NeverReleases bool
	// CarriesTraffic means that a longer lease is a longer outage.
	CarriesTraffic bool
	// NeedsNoLeader means that it runs no election.
	NeedsNoLeader bool
	// KeepsLeading means that its Lease is idle by design, or does not bound what a process does as leader.
	KeepsLeading bool
	// LeadsOnRead means that a process leads as soon as it reads its own identity on the Lease, before it has renewed it.
	LeadsOnRead bool
	// SideEffects is KubernetesOnly where the source shows that a leader writes only to its own cluster, with its pod's token.
	SideEffects v1alpha1.SideEffects
	// Rejoins means that a process that loses the lock goes on running, and competes again.
	Rejoins bool
	// Fix names a later release that fixes or eases lost leadership.
	Fix string
	// BootstrapTokenTTL is set for Cluster API's kubeadm bootstrap controller.
	BootstrapTokenTTL v1alpha1.KnobName
	// RefreshesTokens means that this controller extends the token of a Machine that has yet to join.
	RefreshesTokens bool
}

// ExpectsLock reports whether the container must hold a lock to do its work.
func (m Match) ExpectsLock() bool {
	return !m.NeedsNoLeader && (len(m.Locks) > 0 || !m.Family.Optional)
}

// HoldsLease reports whether a Lease of this name fits the controller.
func (m Match) HoldsLease(name string) bool {
	return m.Family.fits(name) || slices.ContainsFunc(slices.Concat(m.Locks, m.Family.IfHeld), func(lock v1alpha1.LockReference) bool {
		return lock.Kind == v1alpha1.KindLease && lock.Name == name
	})
}
