package workload

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

func TestTheOutermostOwnerIsRecognised(t *testing.T) {
	const helm = "annotations: {meta.helm.sh/release-name: release}\n"
	for metadata, where := range map[string]string{
		"labels: {app.kubernetes.io/instance: app}": "the workload's manifest",
		helm: "Helm release release",
		helm + "labels: {helm.toolkit.fluxcd.io/name: outer}":                         "Flux HelmRelease outer",
		"labels: {kustomize.toolkit.fluxcd.io/name: outer}":                           "Flux Kustomization outer",
		"annotations: {argocd.argoproj.io/tracking-id: 'outer:apps/Deployment:ns/x'}": "Argo CD Application outer",
		helm + "managedFields: [{manager: argocd-controller}]":                        "Argo CD Application",
		helm + "managedFields: [{manager: eks}]":                                      "EKS add-on",
		helm + "ownerReferences: [{kind: Parent, name: outer, controller: true}]":     "through Parent/outer",
		"ownerReferences: [{kind: ClusterVersion, name: version, controller: true}]":  "OpenShift release",
		"ownerReferences: [{kind: ClusterServiceVersion, name: v1}]":                  "ClusterServiceVersion v1",
		"ownerReferences: [{kind: ClusterServiceVersion, name: v1}]\n" +
			"labels: {olm.owner.kind: ClusterServiceVersion, olm.owner: v2}": "ClusterServiceVersion v2",
	} {
		g, meta := NewWithT(t), &metav1.ObjectMeta{}
		g.Expect(yaml.UnmarshalStrict([]byte(metadata), meta)).To(Succeed())
		g.Expect(ownerOf(meta).WhereToChange()).To(ContainSubstring(where), metadata)
	}
}

func TestAStaticPodStandsForItsNamesakesOnOtherNodes(t *testing.T) {
	static := func(manifest, node string) *corev1.Pod {
		return &corev1.Pod{
			Name: manifest + "-" + node, Annotations: map[string]string{corev1.MirrorPodAnnotationKey: "hash"},
			Spec: corev1.PodSpec{NodeName: node},
		}
	}
	g, w := NewWithT(t), FromPod(static("kube-scheduler", "cp-1"))
	g.Expect(w.Owns(static("kube-scheduler", "cp-2"))).To(BeTrue())
	g.Expect(w.Owns(static("kube-scheduler-extender", "cp-2"))).To(BeFalse())
	ordinary := static("kube-scheduler", "cp-2")
	ordinary.Annotations = nil
	g.Expect(w.Owns(ordinary)).To(BeFalse())
	g.Expect(FromPod(ordinary).Owns(&corev1.Pod{})).To(BeFalse())
}
