package install

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"leaseguard.io/leaseguard/hack/packaging"
	"leaseguard.io/leaseguard/test/shipped"
)

func template(t *testing.T, namespace string, settings ...string) (string, error) {
	t.Helper()
	// Copying the chart also tells go test's cache that the result depends on it.
	chart := t.TempDir()
	NewWithT(t).Expect(os.CopyFS(chart, os.DirFS(inModule(packaging.ChartDir)))).To(Succeed())
	return runProgram(t, "helm", "template", "any", chart, "--include-crds", "--namespace", namespace, "--set", strings.Join(settings, ","))
}

func render(t *testing.T, namespace string, settings ...string) packaging.Objects {
	t.Helper()
	stream, err := template(t, namespace, settings...)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	objects, err := packaging.Parse([]byte(stream))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return objects
}

// grants lists a ClusterRole as "verb resource", however its rules are grouped.
func grants(g Gomega, objects packaging.Objects, name string) (all []string) {
	var role rbacv1.ClusterRole
	g.Expect(packaging.Decode(objects, "ClusterRole/"+name, &role)).To(Succeed())
	for _, rule := range role.Rules {
		for _, verb := range rule.Verbs {
			for _, resource := range rule.Resources {
				all = append(all, fmt.Sprint(verb, " ", resource))
			}
		}
	}
	return all
}

var allMonitoring = []string{"monitoring.serviceMonitor=true", "monitoring.alerts=true", "monitoring.dashboard=true"}

func TestChartInstallsWhatKustomizeDoes(t *testing.T) {
	const image = "registry.example/other:1"
	for dirs, settings := range map[string][]string{"default": nil, "read-only": {"readOnly=true"}, "default monitoring": allMonitoring} {
		t.Run(dirs, func(t *testing.T) {
			g := NewWithT(t)
			var wanted packaging.Objects
			for dir := range strings.FieldsSeq(dirs) {
				built, err := packaging.Build(shipped.ModuleRoot, dir, image)
				g.Expect(err).NotTo(HaveOccurred())
				wanted = append(wanted, built...)
			}
			wanted = slices.DeleteFunc(wanted, func(o packaging.Object) bool { return o.Kind == "Namespace" })
			got := render(t, "leaseguard-system", append(settings, "image="+image)...)

			g.Expect(got.IDs()).To(ConsistOf(wanted.IDs()))
			g.Expect(grants(g, got, "leaseguard")).To(ConsistOf(grants(g, wanted, "leaseguard")))
			for _, object := range got {
				kept := strings.Replace(string(object.YAML), "    helm.sh/resource-policy: keep\n", "", 1)
				if object.ID() != "ClusterRole/leaseguard" {
					g.Expect(kept).To(MatchYAML(wanted[slices.Index(wanted.IDs(), object.ID())].YAML), object.ID())
				}
			}
		})
	}
}

func TestChartAppliesItsValues(t *testing.T) {
	g := NewWithT(t)
	objects := render(t, "2024", append(allMonitoring,
		"replicas=1", "env.MAX_ROLLOUTS=5", "resources.limits.memory=1Gi", "nodeSelector.pool=infra", "podAnnotations.team=platform",
		"tolerations[0].key=infra", "imagePullSecrets[0].name=pull", "affinity.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution[0].weight=1",
		"monitoring.labels.release=stack", "monitoring.docsURL=https://git.example/docs/")...)
	g.Expect(objects).To(HaveEach(HaveField("YAML", Not(ContainSubstring("leaseguard-system")))))
	g.Expect(objects).To(ContainElement(And(HaveField("Kind", "PrometheusRule"), HaveField("Labels", HaveKeyWithValue("release", "stack")),
		HaveField("YAML", And(ContainSubstring("https://git.example/docs/findings.md#"), Not(ContainSubstring(": docs/")))))))

	var deployment appsv1.Deployment
	g.Expect(packaging.Decode(objects, "Deployment/leaseguard", &deployment)).To(Succeed())
	pod := deployment.Spec.Template
	g.Expect(deployment).To(And(HaveField("Namespace", "2024"), HaveField("Spec.Replicas", HaveValue(BeEquivalentTo(1)))))
	g.Expect(pod.Annotations).To(HaveKeyWithValue("team", "platform"))
	g.Expect(pod.Spec).To(And(
		HaveField("NodeSelector", HaveLen(2)), HaveField("Tolerations", HaveLen(1)), HaveField("ImagePullSecrets", HaveLen(1)), HaveField("Affinity", Not(BeNil()))))
	g.Expect(pod.Spec.Containers[0]).To(And(
		HaveField("Env", ContainElement(corev1.EnvVar{Name: "MAX_ROLLOUTS", Value: "5"})),
		HaveField("Resources.Requests", HaveLen(2)), HaveField("Resources.Limits", HaveLen(1))))
}

func TestChartRefusesBadValues(t *testing.T) {
	for setting, named := range map[string]string{
		"readonly=true": "readonly", "replicas=two": "replicas", "watchNamespaces={Team_A}": "watchNamespaces", "env.READ_ONLY=true": "READ_ONLY",
		"policy.mode=Enforce": "mode", "policy.spec.mode=Enforce": "mode",
	} {
		_, err := template(t, "any", setting)
		NewWithT(t).Expect(err).To(MatchError(MatchRegexp(`(?s)schema.*`+named)), setting)
	}
}

func TestReadOnlyInstallWritesOnlyReportsAndReviews(t *testing.T) {
	g := NewWithT(t)
	writes := slices.DeleteFunc(grants(g, render(t, "any", "readOnly=true"), "leaseguard"), func(grant string) bool {
		return slices.Contains([]string{"get", "list", "watch"}, strings.Fields(grant)[0])
	})
	g.Expect(writes).To(ConsistOf(
		"create leaseguards", "patch leaseguards", "delete leaseguards", "update leaseguards/status", "update leaseguardpolicies/status",
		"create events", "patch events", "create tokenreviews", "create subjectaccessreviews"))
}

func TestNamedNamespacesSplitTheRoleAndLoseNothing(t *testing.T) {
	g := NewWithT(t)
	limited := render(t, "any", "watchNamespaces={a,b}")
	everywhere, bound := grants(g, limited, "leaseguard"), grants(g, limited, "leaseguard-namespaced")
	g.Expect(append(bound, everywhere...)).To(ConsistOf(grants(g, render(t, "any"), "leaseguard")))
	g.Expect(everywhere).To(HaveEach(MatchRegexp(` (nodes|namespaces|\w+reviews|\w+webhookconfigurations|customresourcedefinitions|leaseguardpolicies(/status)?)$`)))
}
