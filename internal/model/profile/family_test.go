package profile_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/profile"
)

func leases(names string) (refs []v1alpha1.LockReference) {
	for name := range strings.FieldsSeq(names) {
		refs = append(refs, v1alpha1.LockReference{Kind: v1alpha1.KindLease, Name: name})
	}
	return refs
}

func sidecars(kinds string) (containers []corev1.Container) {
	for i, kind := range strings.Fields(kinds) {
		containers = append(containers, named(kind+strings.Repeat("x", i), run("csi-"+kind+":v9.0.0 --leader-election")))
	}
	return containers
}

func TestOneSidecarsLeaseNamesTheOthers(t *testing.T) {
	for name, tt := range map[string]struct{ sidecars, known, want string }{
		"one driver":      {"provisioner attacher resizer", "external-resizer-disk-io", "Lease:disk-io Lease:external-attacher-leader-disk-io Lease:external-resizer-disk-io"},
		"no Lease":        {"provisioner attacher", "other", ""},
		"two drivers":     {"provisioner attacher resizer", "external-resizer-disk-io external-attacher-leader-file-io", ""},
		"two of one kind": {"provisioner provisioner attacher", "external-attacher-leader-disk-io", ""},
		"no driver name":  {"provisioner attacher", "external-attacher-leader-", ""},
	} {
		matches, err := profile.For(deployment(sidecars(tt.sidecars)...), "")
		profile.NameCSILocks(matches, leases(tt.known))
		var all profile.Match
		for _, m := range matches {
			all.Locks = append(all.Locks, m.Locks...)
		}
		NewWithT(t).Expect(locksOf(all), err).To(Equal(tt.want), name)
	}
}

func TestFindsSaysWhetherAGuardNeedsItsLocksListed(t *testing.T) {
	knative := []corev1.Container{run("knative.dev/serving/cmd/controller:1.22.0")}
	for name, tt := range map[string]struct {
		containers  []corev1.Container
		hostNetwork bool
		locks       string
		want        bool
	}{
		"buckets":                    {knative, false, "controller.route.00-of-02 controller.route.01-of-02", true},
		"buckets and another":        {knative, false, "controller.route.00-of-02 other", false},
		"a driver":                   {sidecars("provisioner attacher"), false, "disk-io external-attacher-leader-disk-io", true},
		"the same on a host network": {sidecars("provisioner attacher"), true, "disk-io external-attacher-leader-disk-io", false},
		"a lone provisioner":         {sidecars("provisioner"), false, "disk-io", false},
	} {
		w := deployment(tt.containers...)
		w.Template.Spec.HostNetwork = tt.hostNetwork
		matches, err := profile.For(w, "")
		NewWithT(t).Expect(profile.Finds(w, matches, leases(tt.locks)), err).To(Equal(tt.want), name)
	}
}
