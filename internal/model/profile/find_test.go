package profile_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"leaseguard.io/leaseguard/internal/model/profile"
)

func TestAControllerIsRecognisedByItsImage(t *testing.T) {
	for line, want := range map[string]string{
		"quay.io/jetstack/cert-manager-controller:v1.16.2":                      "cert-manager",
		"quay.io/jetstack/cert-manager-controller" + digest:                     "cert-manager",
		"registry.corp.example:5000/cert-manager-cainjector":                    "cert-manager-cainjector",
		"harbor.example/proxy/registry.k8s.io/ingress-nginx/controller:v1.12.0": "ingress-nginx",
		"public.ecr.aws/karpenter/controller:1.1.1" + digest:                    "karpenter",
		"rancher/mirrored-sig-storage-csi-attacher:v4.7.0":                      "csi-attacher",
		"mirror.example/ghcr.io_fluxcd_helm-controller:v1.1.0":                  "flux-helm-controller",
		"kube-scheduler:v1.31.0":                                                "kube-scheduler",
		"xpkg.crossplane.io/crossplane/crossplane:v2.0.2 core start":            "crossplane",
		"xpkg.crossplane.io/crossplane/crossplane:v2.0.2 rbac start":            "crossplane-rbac-manager",
		"ghcr.io/external-secrets/external-secrets:v2.9.0 --concurrent=1":       "external-secrets",
		"ghcr.io/external-secrets/external-secrets:v2.9.0 certcontroller":       "external-secrets-cert-controller",
		"quay.io/strimzi/operator:0.45.0 /opt/bin/cluster_operator_run.sh":      "strimzi",
	} {
		t.Run(line, func(t *testing.T) {
			NewWithT(t).Expect(onlyMatch(t, deployment(run(line))).Name).To(Equal(want))
		})
	}
}

func TestALookAlikeIsNotRecognised(t *testing.T) {
	for _, line := range []string{
		"",
		"controller:latest",
		"quay.io/metallb/controller:v0.14.8",
		"rancher/helm-controller:v0.16.5",
		"docker.io/rocm/gpu-operator:v1.2.0 gpu-operator",
		"example.com/my-kube-scheduler:v1.31.0",
		"example.com/kube-scheduler/sidecar:v1.31.0",
		"registry.k8s.io/scheduler-plugins/kube-scheduler:v0.30.6",
		"ghcr.io/kedacore/keda-metrics-apiserver:2.16.0",
		"ghcr.io/external-secrets/external-secrets:v2.9.0 webhook --port=10250",
		"quay.io/strimzi/operator:0.45.0 /opt/bin/topic_operator_run.sh",
		"hashicorp/consul-k8s-control-plane:1.6.1 sync-catalog",
		"quay.io/release/payload" + digest + " /usr/bin/cluster-node-tuning-operator ocp-tuned",
		"quay.io/argoproj/argocd:v3.5.1 /usr/local/bin/argocd-server",
		"ghcr.io/projectcontour/contour:v1.33.6 envoy shutdown-manager",
		"docker.io/envoyproxy/gateway:v1.9.0 envoy-gateway envoy shutdown-manager",
		"ghcr.io/fluxcd/flagger-loadtester:0.35.0",
		"cr.l5d.io/linkerd/controller:edge-26.8.3 identity",
		"example.com/not-upbound/provider-aws-s3:v2.6.0",
		"provider-aws-s3:v2.6.0",
		"opentelemetry-operator:0.158.0 webhook-server",
		"example.com/collector:1.0.0 --dir=/logs/cluster-node-tuning-operator",
	} {
		NewWithT(t).Expect(profile.For(deployment(run(line)), "")).To(BeEmpty(), line)
	}
}

func TestTheVersionLabelCountsOnlyBesideABareDigestAndWhereItIsTheControllersOwn(t *testing.T) {
	for image, want := range map[string]bool{
		"quay.io/jetstack/cert-manager-controller" + digest:         true,
		"quay.io/jetstack/cert-manager-controller:v1.11.0" + digest: false,
		"quay.io/jetstack/cert-manager-controller:stable":           false,
		"registry.k8s.io/sig-storage/csi-resizer" + digest:          false,
	} {
		w := deployment(run(image))
		w.Template.Labels = map[string]string{"app.kubernetes.io/version": "v1.16.2"}
		NewWithT(t).Expect(onlyMatch(t, w).HonorsRecord).To(Equal(want), image)
	}
}

func TestANamedProfile(t *testing.T) {
	proxy := named("proxy", run("example.com/proxy:1.0.0"))

	t.Run("keeps the version of an image that it knows", func(t *testing.T) {
		w := deployment(proxy, run("registry.k8s.io/kube-controller-manager:v1.34.3"))
		NewWithT(t).Expect(profile.For(w, "kube-controller-manager")).To(ConsistOf(
			And(HaveField("Container", "manager"), HaveField("HonorsRecord", true))))
	})
	t.Run("does not trust the tag of another image", func(t *testing.T) {
		w := deployment(proxy, run("vendor.example/bootstrap:v4.12.0 --leader-elect"))
		NewWithT(t).Expect(profile.For(w, "cluster-api-kubeadm-bootstrap")).To(ConsistOf(And(
			HaveField("Container", "manager"), HaveField("Locks", HaveLen(1)), HaveField("Knobs", Not(BeNil())),
			HaveField("HonorsRecord", false), HaveField("NeverReleases", false))))
	})
	t.Run("takes the container of its name", func(t *testing.T) {
		w := deployment(run("vendor.example/a --leader-election"), named("csi-attacher", run("vendor.example/b --leader-election")))
		NewWithT(t).Expect(profile.For(w, "csi-attacher")).To(ConsistOf(HaveField("Container", "csi-attacher")))
	})
	t.Run("does not guess between containers", func(t *testing.T) {
		_, err := profile.For(deployment(proxy, run("vendor.example/a")), "keda")
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring("cannot tell which container")))
	})
	t.Run("that does not exist lists near names", func(t *testing.T) {
		for name, want := range map[string]string{"CertManager": "nearest are cert-manager,", "zz": "docs/profiles.md"} {
			_, err := profile.For(deployment(proxy), name)
			NewWithT(t).Expect(err).To(MatchError(ContainSubstring(want)))
		}
	})
}

func BenchmarkFor(b *testing.B) {
	w := deployment(run("quay.io/jetstack/cert-manager-controller:v1.16.2 --v=2 --leader-election-namespace=kube-system"))
	for b.Loop() {
		if _, err := profile.For(w, ""); err != nil {
			b.Fatal(err)
		}
	}
}
