package snapshot_test

import (
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/internal/model/knob"
	"leaseguard.io/leaseguard/internal/model/profile"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
)

func TestAChangeNamesTheKeysOfAKnownChart(t *testing.T) {
	const certManager, cilium, helm = "cert-manager-controller:v1.21.1", "cilium/operator-generic:v1.18.0", "in the values of Helm release own"
	lease := knob.Setting{Name: "--leader-election-lease-duration", Value: "137s"}
	for name, tt := range map[string]struct {
		image, chart, release string
		setting               knob.Setting
		want                  string
	}{
		"a key":           {certManager, "cert-manager-v1.21.1", "own", lease, helm + ": for chart cert-manager, set global.leaderElection.leaseDuration=137s"},
		"a list of flags": {"fluxcd/helm-controller:v1.6.3", "flux2-2.17.0_1", "own", lease, helm + ": for chart flux2, add " + lease.String() + " to helmController.container.additionalArgs"},
		"a list of variables": {
			"kedacore/keda:2.20.2", "keda-2.20.2", "own", knob.Setting{Name: "KEDA_LEASE", Value: "137s"}, helm + `: for chart keda, add {name: KEDA_LEASE, value: "137s"} to env`,
		},
		"a chart that sets no label":        {cilium, "", "own", lease, helm + ": for chart cilium, add " + lease.String() + " to operator.extraArgs"},
		"no label, and no Helm":             {cilium, "", "", lease, "in the workload's manifest"},
		"a label that names another":        {cilium, "rke2-cilium-1.18.0", "own", lease, helm},
		"no label where the chart sets one": {certManager, "", "own", lease, helm},
		"a knob with no key":                {certManager, "cert-manager-v1.21.1", "own", knob.Setting{Name: "--other"}, helm},
		"another maker's chart":             {certManager, "cert-manager-bundle-1.0.0", "own", lease, helm},
		"a manifest rendered once":          {certManager, "cert-manager-v1.21.1", "", lease, "in the workload's manifest"},
	} {
		d := &appsv1.Deployment{}
		d.Labels, d.Annotations = map[string]string{"helm.sh/chart": tt.chart}, map[string]string{"meta.helm.sh/release-name": tt.release}
		d.Spec.Template.Spec.Containers = []corev1.Container{{Name: "manager", Image: tt.image}}
		s := &snapshot.Snapshot{Workload: workload.FromDeployment(d)}
		var err error
		s.Profiles, err = profile.For(s.Workload, "")
		NewWithT(t).Expect(s.WhereToSet(snapshot.Change{Container: "manager", Settings: []knob.Setting{tt.setting}}), err).To(Equal(tt.want), name)
	}
}
