package profile_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"leaseguard.io/leaseguard/api/v1alpha1"
)

func TestFactsFollowTheVersion(t *testing.T) {
	honors := func(want bool) OmegaMatcher { return HaveField("HonorsRecord", want) }
	hasKnobs := HaveField("Knobs", Not(BeNil()))
	for image, want := range map[string]OmegaMatcher{
		"kube-controller-manager:v1.25.3":            And(honors(false), hasKnobs),
		"kube-controller-manager:v1.27.0-alpha.1":    honors(false),
		"kube-controller-manager:v1.27.0":            honors(true),
		"kube-controller-manager:v1.27.0-eks-1-27-4": honors(true),
		"kube-controller-manager:v1.34.3":            And(honors(true), HaveField("NeverReleases", true)),
		"kube-controller-manager:v1.37.0":            And(honors(true), HaveField("NeverReleases", false)),
		"kube-controller-manager:v1.34":              honors(false),
		"kube-controller-manager:2026.08.01":         honors(false),
		"kube-controller-manager" + digest:           And(honors(false), HaveField("NeverReleases", false), hasKnobs),

		"external-secrets/external-secrets:v2.7.0":        And(Not(hasKnobs), HaveField("Fix", ContainSubstring("2.8.0"))),
		"external-secrets/external-secrets:v2.8.0-ubi":    And(hasKnobs, HaveField("Fix", "")),
		"external-secrets/external-secrets:main":          And(Not(hasKnobs), HaveField("Fix", "")),
		"strimzi/operator:0.49.1 cluster_operator_run.sh": HaveField("IgnoresRecord", true),
		"strimzi/operator:0.50.0 cluster_operator_run.sh": honors(true),
		"cluster-api-aws-controller:v2.4.0":               And(Not(hasKnobs), HaveField("Fix", ContainSubstring("2.5.0"))),
		"cilium/operator-generic:v1.14.5":                 honors(false),
		"cluster-autoscaler:v1.32.0":                      Not(hasKnobs),
		"cluster-autoscaler:v1.32.1":                      hasKnobs,
		"ingress-nginx/controller:v1.10.2":                HaveField("Derived", BeNil()),
		"ingress-nginx/controller:v1.11.0":                HaveField("Derived.Knob", v1alpha1.KnobName("--election-ttl")),
		"kubeadm-bootstrap-controller:v1.1.4":             HaveField("RefreshesTokens", false),
		"kubeadm-bootstrap-controller:v1.1.5":             HaveField("RefreshesTokens", true),
		"kube-vip/kube-vip:v0.8.7":                        And(HaveField("CarriesTraffic", true), HaveField("Defaults.Lease", 5*time.Second)),
		"istio/pilot:1.26.0 discovery":                    And(honors(false), HaveField("KeepsLeading", true)),
		"ingress-nginx/controller:v1.15.1":                HaveField("Rejoins", true),
		"kube-scheduler:v1.34.3 --config=own.yaml":        HaveField("Defaults", BeZero()),
	} {
		t.Run(image, func(t *testing.T) { NewWithT(t).Expect(onlyMatch(t, deployment(run(image)))).To(want) })
	}
}

func TestOnlyAControllerWithNoWayOutOfItsClusterIsKubernetesOnly(t *testing.T) {
	for line, want := range map[string]v1alpha1.SideEffects{
		"kube-scheduler:v1.34.3":                       v1alpha1.SideEffectsKubernetesOnly,
		"kube-scheduler:v1.34.3 --config=own.yaml":     "",
		"kube-scheduler:v1.34.3 --kubeconfig=own.conf": "",
		"kube-controller-manager:v1.34.3":              "",
	} {
		NewWithT(t).Expect(onlyMatch(t, deployment(run(line))).SideEffects).To(Equal(want), line)
	}
}

func TestConsulIsFoundInsideItsScriptAndPointedToItsOwnBranchesFix(t *testing.T) {
	for tag, want := range map[string]struct {
		timings string
		fix     OmegaMatcher
	}{
		"1.6.1":  {"15/10/2s", ContainSubstring("1.7.12")},
		"1.7.12": {"90/60/15s", BeEmpty()},
		"1.8.0":  {"15/10/2s", ContainSubstring("1.8.10")},
		"2.0.0":  {"90/60/15s", BeEmpty()},
	} {
		c := run("hashicorp/consul-k8s-control-plane:" + tag)
		c.Command = []string{"/bin/sh", "-ec", "exec consul-k8s-control-plane inject-connect \\\n  -log-level=info\n"}
		g, m := NewWithT(t), onlyMatch(t, deployment(c))
		g.Expect(locksOf(m)).To(Equal("Lease:consul-controller-lock"))
		g.Expect(m.Defaults.String()).To(Equal(want.timings), tag)
		g.Expect(m.Fix).To(want.fix, tag)
	}
}

func TestAnElectionIsOffOnlyWhereThePodSpecShowsIt(t *testing.T) {
	for line, want := range map[string]bool{
		"kube-controller-manager:v1.34.3":                                false,
		"kube-controller-manager:v1.34.3 --leader-elect=false":           true,
		"kedacore/keda:2.16.0 --zap-log-level=info":                      true,
		"kedacore/keda:2.16.0 --leader-elect":                            false,
		"kedacore/keda:2.16.0 --leader-elect=$(UNSET)":                   false,
		"DISABLE_LEADER_ELECTION=true karpenter/controller:1.1.1":        true,
		"DISABLE_LEADER_ELECTION=false karpenter/controller:1.1.1":       false,
		"LEADER_ELECT=false karpenter/controller:0.37.0":                 true,
		"DISABLE_LEADER_ELECTION=true karpenter/controller:0.37.0":       false,
		"LEADER_ELECT=false karpenter/controller:1.0.0":                  false,
		"opentelemetry-operator:0.158.0":                                 true,
		"opentelemetry-operator:0.158.0 --config-file=own.yaml":          false,
		"ENABLE_LEADER_ELECTION=true opentelemetry-operator:0.158.0":     false,
		"ENABLE_LEADER_ELECTION=true opentelemetry-operator:0.120.0":     true,
		"opentelemetry-operator:0.120.0 --enable-leader-election":        false,
		"LEADER_ELECTION=false crossplane:v2.0.2 core start":             true,
		"LEADER_ELECTION=false crossplane:v2.0.2 core --leader-election": false,
		"descheduler/descheduler:v0.33.0 --leader-elect=true --dry-run":  true,
		"descheduler/descheduler:v0.33.0 --dry-run=false":                true,
		"descheduler/descheduler:v0.33.0 --leader-elect --dry-run=false": false,
	} {
		t.Run(line, func(t *testing.T) {
			NewWithT(t).Expect(onlyMatch(t, deployment(run(line))).NeedsNoLeader).To(Equal(want))
		})
	}
}

func TestAnElectionThatAScriptTurnsOnIsNotTakenForOff(t *testing.T) {
	c := run("kedacore/keda:2.16.0")
	c.Command = []string{"sh", "-c", "exec /keda --leader-elect"}
	NewWithT(t).Expect(onlyMatch(t, deployment(c)).NeedsNoLeader).To(BeFalse())
}

func TestALoneAKONeedsNoLeaderFromTheReleaseThatSkipsItsElection(t *testing.T) {
	for _, tt := range []struct {
		tag, statefulSet string
		replicas         int32
		want             bool
	}{
		{"2.1.1", "ako", 1, true},
		{"2.1.1", "ako", 2, false},
		{"2.1.1", "renamed", 1, false},
		{"1.13.3", "ako", 1, false},
		{"latest", "ako", 1, false},
		{"1.8.2", "ako", 1, true},
	} {
		w := deployment(run("projects.packages.broadcom.com/ako/ako:" + tt.tag))
		w.Ref, w.Replicas = v1alpha1.TargetReference{Kind: v1alpha1.KindStatefulSet, Name: tt.statefulSet}, tt.replicas
		NewWithT(t).Expect(onlyMatch(t, w).NeedsNoLeader).To(Equal(tt.want), "%+v", tt)
	}
}

func TestDerivedTimings(t *testing.T) {
	for line, want := range map[string]string{
		"ingress-nginx/controller:v1.12.0":         "20/10/5s",
		"kyverno/kyverno:v1.13.0":                  "120/100/20s",
		"nvidia/gpu-operator:v24.9.0 gpu-operator": "25/20/2s",
	} {
		NewWithT(t).Expect(onlyMatch(t, deployment(run(line))).Derived.Timings(20 * time.Second).String()).To(Equal(want))
	}
}
