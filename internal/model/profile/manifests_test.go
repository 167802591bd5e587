package profile_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/internal/model/profile"
)

// summary is a profile's name, its locks, its default timings, and what it allows.
func summary(m profile.Match) string {
	words := []string{m.Name, locksOf(m)}
	if m.Family.Pattern != "" {
		words = append(words, strings.TrimPrefix(m.Family.Namespace+"/"+m.Family.Pattern, "/"))
	}
	if len(m.Family.IfHeld) > 0 {
		words = append(words, fmt.Sprintf("if-held(%s)", locksOf(profile.Match{Locks: m.Family.IfHeld})))
	}
	words = append(words, m.Defaults.String())
	for _, trait := range []struct {
		has  bool
		word string
	}{{m.Family.Many, "many"}, {m.NeedsNoLeader, "off"}, {m.Knobs != nil, "knobs"}, {m.Advice != "", "advice"}, {m.HonorsRecord, "honours"}, {m.SideEffects != "", "fenceable"}} {
		if trait.has {
			words = append(words, trait.word)
		}
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

// Each line has the image, and the arguments and variables that bear on the election, as the project's own manifest or chart sets them.
func TestAPodFromItsProjectsOwnManifest(t *testing.T) {
	const (
		ccm     = " Lease:kube-system/cloud-controller-manager 15/10/2s knobs honours"
		buckets = " *.??-of-?? 60/40/10s many advice honours"
		ack     = " public.ecr.aws/aws-controllers-k8s/s3-controller:1.10.0 ./bin/controller"
		linkerd = "cr.l5d.io/linkerd/controller:edge-26.8.3 "
		tekton  = "-0123456789abcdef0123456789abcdef:v1.15.0" + digest
	)
	for _, tt := range []struct{ line, want string }{
		{"quay.io/argoproj/argo-rollouts:v1.9.1", "argo-rollouts Lease:argo-rollouts-controller-lock 15/10/2s knobs honours"},
		{
			"ARGOCD_APPLICATIONSET_CONTROLLER_ENABLE_LEADER_ELECTION=configMapKey quay.io/argoproj/argocd:v3.5.1 /usr/local/bin/argocd-applicationset-controller",
			"argocd-applicationset-controller if-held(Lease:58ac56fa.applicationsets.argoproj.io) 15/10/2s honours",
		},
		{
			"quay.io/argoproj/argocd:v2.9.0 argocd-applicationset-controller --enable-leader-election",
			"argocd-applicationset-controller if-held(Lease:58ac56fa.applicationsets.argoproj.io ConfigMap:58ac56fa.applicationsets.argoproj.io) 15/10/2s",
		},
		{
			"CILIUM_K8S_NAMESPACE=metadata.namespace CILIUM_DEBUG=configMapKey quay.io/cilium/operator-generic:v1.20.1" + digest +
				" cilium-operator-generic --config-dir=/tmp/cilium/config-map --debug=$(CILIUM_DEBUG)",
			"cilium-operator Lease:cilium-operator-resource-lock ?/?/?s knobs honours",
		},
		{"quay.io/tigera/operator:v1.43.0 operator -manage-crds=true", "tigera-operator Lease:operator-lock 15/10/2s honours"},
		{"quay.io/tigera/operator:v1.44.1 operator -manage-crds=true", "tigera-operator Lease:operator-lock 15/10/2s knobs honours"},
		{linkerd + "destination -controller-namespace=system", "linkerd-destination if-held(Lease:linkerd-destination-endpoint-write) 30/10/2s"},
		{linkerd + "/linkerd-policy-controller --control-plane-namespace=system", "linkerd-policy Lease:policy-controller-write 30/1/29s"},
		{
			"cr.l5d.io/linkerd/policy-controller:stable-2.14.10 --control-plane-namespace=system",
			"linkerd-policy-controller if-held(Lease:policy-controller-write) 30/1/29s",
		},
		{linkerd + "service-mirror -namespace=system east", "linkerd-service-mirror *service-mirror-write* 30/10/2s"},
		{
			"CONTOUR_NAMESPACE=metadata.namespace ghcr.io/projectcontour/contour:v1.33.6 contour serve --incluster --config-path=/config/contour.yaml",
			"contour Lease:leader-elect 15/10/2s knobs honours",
		},
		{
			"CONTOUR_PROVISIONER_NAMESPACE=metadata.namespace ghcr.io/projectcontour/contour:v1.33.6 contour gateway-provisioner --enable-leader-election",
			"contour-gateway-provisioner Lease:0d879e31.projectcontour.io 15/10/2s honours",
		},
		{
			"ENVOY_GATEWAY_NAMESPACE=metadata.namespace docker.io/envoyproxy/gateway:v1.9.0 server --config-path=/config/envoy-gateway.yaml",
			"envoy-gateway Lease:5b9825d2.gateway.envoyproxy.io 15/10/2s advice honours",
		},
		{
			"ghcr.io/fluxcd/image-reflector-controller:v1.2.0 --watch-all-namespaces --enable-leader-election",
			"flux-image-reflector-controller Lease:image-reflector-controller-leader-election 35/30/5s knobs honours",
		},
		{
			"ghcr.io/fluxcd/image-automation-controller:v1.2.1 --watch-all-namespaces --enable-leader-election",
			"flux-image-automation-controller Lease:image-automation-controller-leader-election 35/30/5s knobs honours",
		},
		{"ghcr.io/fluxcd/flagger:1.44.0 ./flagger", "flagger Lease:kube-system/flagger-leader-election 60/15/5s off honours"},
		{
			"ghcr.io/fluxcd/flagger:1.37.0 ./flagger -enable-leader-election=true -leader-election-namespace=system",
			"flagger ConfigMap:flagger-leader-election Lease:flagger-leader-election 60/15/5s honours",
		},
		{
			"ghcr.io/fluxcd/flagger:1.44.0 ./flagger -namespace=shop -enable-leader-election=true -leader-election-namespace=system",
			"flagger Lease:shop/flagger-leader-election 60/15/5s honours",
		},
		{"ghcr.io/tektoncd/pipeline/controller" + tekton + " -nop-image ghcr.io/tektoncd/pipeline/nop", "tekton-pipelines-controller" + buckets},
		{"ghcr.io/tektoncd/pipeline/webhook" + tekton, "tekton-pipelines-webhook" + buckets},
		{"ghcr.io/tektoncd/pipeline/events" + tekton, "tekton-pipelines-events" + buckets},
		{"gcr.io/tekton-releases/github.com/tektoncd/pipeline/cmd/resolvers:v0.59.0" + digest, "tekton-pipelines-resolvers" + buckets},
		{"gcr.io/knative-releases/knative.dev/eventing/cmd/controller" + digest, "knative-eventing" + buckets},
		{"gcr.io/knative-releases/knative.dev/eventing/cmd/in_memory/channel_dispatcher" + digest, "knative-eventing" + buckets},
		{"gcr.io/knative-releases/knative.dev/serving/cmd/controller" + digest, "knative-serving" + buckets},
		{"gcr.io/knative-releases/knative.dev/serving/cmd/webhook" + digest, "knative-serving" + buckets},
		{"registry.k8s.io/provider-aws/cloud-controller-manager:v1.35.0 --v=2 --cloud-provider=aws", "cloud-controller-manager-aws" + ccm},
		{"mcr.microsoft.com/oss/v2/kubernetes/azure-cloud-controller-manager:v1.36.5 cloud-controller-manager --leader-elect=true", "cloud-controller-manager-azure" + ccm},
		{"registry.k8s.io/cloud-provider-gcp/cloud-controller-manager:v35.0.0", "cloud-controller-manager-gcp" + ccm},
		{
			"registry.k8s.io/provider-os/openstack-cloud-controller-manager:v1.36.0 /bin/openstack-cloud-controller-manager --cloud-provider=openstack",
			"cloud-controller-manager-openstack" + ccm,
		},
		{"registry.k8s.io/cloud-pv-vsphere/cloud-provider-vsphere:v1.36.0 --cloud-provider=vsphere", "cloud-controller-manager-vsphere" + ccm},
		{
			"registry.k8s.io/cluster-api-aws/cluster-api-aws-controller:v2.11.1 --leader-elect",
			"cluster-api-aws Lease:controller-leader-elect-capa 15/10/2s knobs honours",
		},
		{
			"registry.k8s.io/cluster-api-azure/cluster-api-azure-controller:v1.26.0 --leader-elect",
			"cluster-api-azure Lease:controller-leader-election-capz 15/10/2s knobs honours",
		},
		{
			"registry.k8s.io/cluster-api-vsphere/cluster-api-vsphere-controller:v1.16.1 --leader-elect",
			"cluster-api-vsphere Lease:capv-controller-manager-runtime 15/10/2s knobs honours",
		},
		{"xpkg.crossplane.io/crossplane-contrib/provider-aws-s3:v2.6.0", "crossplane-provider crossplane-leader-election-provider-* 60/50/2s off"},
		{"LEADER_ELECTION=true xpkg.upbound.io/upbound/provider-helm:v1.4.0", "crossplane-provider crossplane-leader-election-provider-* 60/50/2s"},
		{"ON=false NS=ack-system" + ack + " --enable-leader-election=$(ON) --leader-election-namespace $(NS)", "ack ack-system/*.services.k8s.aws 15/10/2s off"},
		{"NS=" + ack + " --enable-leader-election --leader-election-namespace $(NS)", "ack *.services.k8s.aws 15/10/2s"},
		{
			"quay.io/operator-framework/operator-controller:v1.11.0 /operator-controller --leader-elect",
			"olm-operator-controller Lease:9c4404e7.operatorframework.io 137/107/26s honours",
		},
		{"quay.io/operator-framework/catalogd:v1.11.0 ./catalogd --leader-elect", "olm-catalogd Lease:catalogd-operator-lock 137/107/26s honours"},
		{
			"public.ecr.aws/csi-components/csi-external-health-monitor-controller:v0.19.0 --leader-election=true",
			"csi-health-monitor external-health-monitor-leader-* 15/10/5s knobs honours",
		},
		{"public.ecr.aws/csi-components/csi-provisioner:v6.3.0-eksbuild.4 --leader-election=true", "csi-provisioner 15/10/5s knobs honours"},
	} {
		t.Run(tt.want, func(t *testing.T) {
			w := deployment(run(tt.line))
			w.Template.Labels = map[string]string{"app.kubernetes.io/version": "1.22.2"}
			NewWithT(t).Expect(summary(onlyMatch(t, w))).To(Equal(tt.want))
		})
	}
}

func TestIstiodCompetesForItsOwnRevisionsLeases(t *testing.T) {
	for line, want := range map[string]string{
		"istio/pilot:1.30.3 discovery":                 "istio-gateway-deployment-default",
		"REVISION=canary istio/pilot:1.30.3 discovery": "istio-gateway-deployment-canary",
	} {
		g, m := NewWithT(t), onlyMatch(t, deployment(run(line)))
		g.Expect(m.Locks).To(BeEmpty())
		g.Expect(locksOf(profile.Match{Locks: m.Family.IfHeld})).To(And(ContainSubstring("ConfigMap:istio-leader "), ContainSubstring("Lease:"+want+" ")))
	}
}

func TestALockIsExpectedOnlyOfAControllerThatCannotWorkWithoutIt(t *testing.T) {
	const tekton = "tektoncd/pipeline/cmd/controller:v1.15.0"
	for line, want := range map[string]bool{
		tekton:                   true,
		tekton + " --disable-ha": false,
		"STATEFUL_CONTROLLER_ORDINAL=metadata.name " + tekton: false,
		"csi-provisioner:v6.3.0 --leader-election":            true,
		"istio/pilot:1.30.3 discovery":                        false,
		"kube-vip/kube-vip:v1.2.3 manager":                    false,
	} {
		NewWithT(t).Expect(onlyMatch(t, deployment(run(line))).ExpectsLock()).To(Equal(want), line)
	}
}

func TestAFirstArgumentIsGivenOnlyToAnImageKnownToHaveNone(t *testing.T) {
	g, rollouts, other := NewWithT(t), corev1.Container{Image: "quay.io/argoproj/argo-rollouts:v1.9.1"}, corev1.Container{Image: "kube-scheduler:v1.34.3"}
	g.Expect(profile.SetKnob(&rollouts, "--lease", "137s")).To(Succeed())
	g.Expect(profile.SetKnob(&rollouts, "--renew", "107s")).To(Succeed())
	g.Expect(rollouts.Args).To(HaveExactElements("--lease=137s", "--renew=107s"))
	g.Expect(profile.SetKnob(&other, "--lease", "137s")).To(MatchError(ContainSubstring("would replace")))
	g.Expect(other.Args).To(BeEmpty())
}
