package profile_test

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/internal/model/profile"
)

func TestLocksFollowVersionFlagsAndEnvironment(t *testing.T) {
	const (
		manager   = "registry.k8s.io/kube-controller-manager:v1.34.3"
		scheduler = "registry.k8s.io/kube-scheduler:v1.34.3 --config=/etc/scheduler.yaml"
		balancer  = "public.ecr.aws/eks/aws-load-balancer-controller"
		tuning    = " quay.io/release/payload" + digest + " cluster-node-tuning-operator -v=0"
		rollouts  = "quay.io/argoproj/argo-rollouts"
	)
	for line, want := range map[string]string{
		manager: "Lease:kube-system/kube-controller-manager",
		manager + " --leader-elect-resource-name own --leader-elect-resource-namespace=system": "Lease:own",
		manager + " --leader-elect-resource-name=$(UNSET)":                                     "",
		manager + " --leader-elect-resource-name=../secrets":                                   "",
		manager + " --leader-elect-resource-namespace=a.b":                                     "",
		scheduler: "",
		scheduler + " --leader-elect-resource-name=second --leader-elect-resource-namespace=jobs": "Lease:jobs/second",

		balancer + ":v2.4.7":                        "ConfigMap:aws-load-balancer-controller-leader",
		balancer + ":v2.7.2 --leader-election-id=a": "ConfigMap:a Lease:a",
		balancer + ":v2.8.1":                        "Lease:aws-load-balancer-controller-leader",
		balancer + digest:                           "Lease:aws-load-balancer-controller-leader",

		"RELEASE_VERSION=4.6.23" + tuning:                      "ConfigMap:node-tuning-operator-lock",
		"RELEASE_VERSION=4.10.3" + tuning:                      "ConfigMap:node-tuning-operator-lock",
		"RELEASE_VERSION=4.12.0" + tuning:                      "ConfigMap:node-tuning-operator-lock Lease:node-tuning-operator-lock",
		"RELEASE_VERSION=4.14.0-0.nightly-2023-08-11" + tuning: "Lease:node-tuning-operator-lock",
		"RELEASE_VERSION=0.0.1-snapshot" + tuning:              "Lease:node-tuning-operator-lock",

		rollouts + ":v1.9.1 --instance-id=blue":      "Lease:argo-rollouts-controller-lock",
		rollouts + ":v1.10.0-rc1 --instance-id=blue": "Lease:argo-rollouts-controller-lock-blue",

		"NS=metadata.namespace jetstack/cert-manager-controller:v1.16.2 --leader-election-namespace=$(NS)": "Lease:cert-manager-controller",
		"NS=metadata.name jetstack/cert-manager-controller:v1.16.2 --leader-election-namespace=$(NS)":      "",
		"LEADER_ELECTION_NAME=weak karpenter/controller:1.1.1 --leader-election-name=strong":               "Lease:strong",
		"LEADER_ELECTION_NAME=unread karpenter/controller:1.0.8":                                           "Lease:karpenter-leader-election",
		"STRIMZI_LEADER_ELECTION_LEASE_NAME=kafka strimzi/operator:0.45.0 cluster_operator_run.sh":         "Lease:kafka",
		"strimzi/operator:0.45.0 cluster_operator_run.sh":                                                  "",
	} {
		t.Run(line, func(t *testing.T) {
			NewWithT(t).Expect(locksOf(onlyMatch(t, deployment(run(line))))).To(Equal(want))
		})
	}
}

func TestALockIsLeftOutWhereEnvFromMayRenameIt(t *testing.T) {
	g, w := NewWithT(t), deployment(run("karpenter/controller:1.1.1"))
	g.Expect(onlyMatch(t, w).Locks).To(HaveLen(1))
	w.Template.Spec.Containers[0].EnvFrom = []corev1.EnvFromSource{{ConfigMapRef: &corev1.ConfigMapEnvSource{}}}
	g.Expect(onlyMatch(t, w).Locks).To(BeEmpty())
}

func TestAHostedControlPlaneIsNotGivenThisClustersLock(t *testing.T) {
	g, w := NewWithT(t), deployment(run("registry.k8s.io/kube-controller-manager:v1.34.3 --kubeconfig=/etc/kubeconfig"))
	g.Expect(onlyMatch(t, w).Locks).To(BeEmpty())
	w.Template.Spec.HostNetwork = true
	g.Expect(onlyMatch(t, w).Locks).To(HaveLen(1))
}

func TestAShardDoesNotClaimTheMainControllersLease(t *testing.T) {
	const image, main, shard = "ghcr.io/fluxcd/source-controller:v1.4.1", "source-controller-leader-election", "source-controller-leader-election-1a2b3c4d"
	for line, want := range map[string]string{image: main, image + " --watch-label-selector=shard=a": shard} {
		m := onlyMatch(t, deployment(run(line)))
		for _, lease := range []string{main, shard} {
			NewWithT(t).Expect(m.HoldsLease(lease)).To(Equal(lease == want), "%s: %s", line, lease)
		}
	}
}

func TestEachCSISidecarHasItsOwnLease(t *testing.T) {
	sidecarsOf := func(drivers ...corev1.Container) ([]profile.Match, error) {
		return profile.For(deployment(append(drivers,
			named("provisioner", run("registry.k8s.io/sig-storage/csi-provisioner:v5.1.0 --leader-election")),
			named("attacher", run("registry.k8s.io/sig-storage/csi-attacher:v4.7.0 --leader-election")),
		)...), "")
	}
	holds := func(container, lease string) OmegaMatcher {
		return HaveField("Locks", ConsistOf(And(HaveField("Name", lease), HaveField("Container", container))))
	}
	g, disk := NewWithT(t), run("example.com/disk:1.0.0 --drivername=disk.csi.example.com")
	g.Expect(sidecarsOf(disk)).To(HaveExactElements(
		holds("provisioner", "disk-csi-example-com"), holds("attacher", "external-attacher-leader-disk-csi-example-com")))

	unresolved := HaveExactElements(
		And(HaveField("Locks", BeEmpty()), HaveField("Family.Pattern", "")),
		And(HaveField("Locks", BeEmpty()), HaveField("Family.Pattern", "external-attacher-leader-*")))
	g.Expect(sidecarsOf(run("example.com/disk:1.0.0"))).To(unresolved)
	g.Expect(sidecarsOf(disk, run("example.com/file:1.0.0 --drivername=file.csi.example.com"))).To(unresolved)
}
