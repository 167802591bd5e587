package stretch

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/workload"
)

func fromChart(chart, image string, args ...string) func(*target) {
	return func(x *target) {
		x.workload.Owner, x.workload.Chart = workload.Owner{Manager: workload.Helm, Name: "own"}, chart
		x.container().Image, x.container().Args = image, args
	}
}

func TestAContainerWithoutArgsIsStretchedAndItsChartsKeyNamed(t *testing.T) {
	x := newTarget(t, fromChart("argo-rollouts", "quay.io/argoproj/argo-rollouts:v1.9.1"))
	x.Expect(x.settle()).To(label())
	x.rollOut(137 * time.Second)
	x.wait(2 * time.Second)
	x.Expect(x.pods[0].Spec.Containers[0].Args).To(ContainElement("--leader-election-lease-duration=137s"))
	x.Expect(x.settle()).To(endIn(v1alpha1.StretchedInForce,
		"Helm release own: for chart argo-rollouts, add --leader-election-lease-duration=137s and --leader-election-renew-deadline=", "to controller.extraArgs."))
}

func TestAChangeByHandNamesItsChartsKey(t *testing.T) {
	for key, edit := range map[string]func(*target){
		"Under config.envoyGateway.provider.kubernetes.leaderElection, set leaseDuration to 137s": fromChart("gateway-helm", "envoyproxy/gateway:v1.9.0", "server"),
		"set global.leaderElection.leaseDuration=137s and global.leaderElection.renewDeadline=": fromChart(
			"cert-manager", "cert-manager-controller:v1.21.1", "--leader-election-lease-duration=$(UNSET)"),
	} {
		x := newTarget(t, edit)
		x.Expect(x.settle()).To(say(v1alpha1.StretchedNoKnob, key, "Helm release own"))
	}
}
