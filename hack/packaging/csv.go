package packaging

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/operator-framework/api/pkg/lib/version"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-api/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"
)

func (s *source) csvName() string { return product + ".v" + s.Version.String() }

func (s *source) clusterServiceVersion() (*operators.ClusterServiceVersion, error) {
	var deployment appsv1.Deployment
	var ownNamespace rbacv1.Role
	var webhooks admissionv1.MutatingWebhookConfiguration
	examples, err := s.examples()
	if err := errors.Join(err,
		Decode(s.full, deploymentID, &deployment),
		Decode(s.full, "Role/"+product, &ownNamespace),
		Decode(s.full, "MutatingWebhookConfiguration/"+product, &webhooks),
	); err != nil {
		return nil, err
	}
	pod := &deployment.Spec.Template.Spec
	dropOwnCertificate(pod)

	csv := s.listing.DeepCopy()
	csv.Name = s.csvName()
	csv.Annotations["alm-examples"], csv.Annotations["containerImage"] = examples, s.Image.String()
	csv.Spec.Version = version.OperatorVersion{Version: s.Version}
	csv.Spec.Icon = []operators.Icon{{MediaType: "image/svg+xml", Data: base64.StdEncoding.EncodeToString(s.icon)}}
	csv.Spec.RelatedImages = []operators.RelatedImage{{Name: product, Image: s.Image.String()}}
	csv.Spec.CustomResourceDefinitions.Owned = []operators.CRDDescription{s.guards.describe(), s.policies.describe()}
	csv.Spec.InstallStrategy = operators.NamedInstallStrategy{
		StrategyName: operators.InstallStrategyNameDeployment,
		StrategySpec: operators.StrategyDetailsDeployment{
			DeploymentSpecs:    []operators.StrategyDeploymentSpec{{Name: deployment.Name, Label: deployment.Labels, Spec: deployment.Spec}},
			Permissions:        []operators.StrategyDeploymentPermissions{{ServiceAccountName: pod.ServiceAccountName, Rules: ownNamespace.Rules}},
			ClusterPermissions: []operators.StrategyDeploymentPermissions{{ServiceAccountName: pod.ServiceAccountName, Rules: s.role.Rules}},
		},
	}
	for _, webhook := range webhooks.Webhooks {
		csv.Spec.WebhookDefinitions = append(csv.Spec.WebhookDefinitions, operators.WebhookDescription{
			GenerateName: webhook.Name, Type: operators.MutatingAdmissionWebhook, DeploymentName: deployment.Name,
			ContainerPort: 443, TargetPort: new(intstr.FromString("webhook")), WebhookPath: webhook.ClientConfig.Service.Path,
			Rules: webhook.Rules, ObjectSelector: webhook.ObjectSelector, FailurePolicy: webhook.FailurePolicy,
			SideEffects: webhook.SideEffects, TimeoutSeconds: webhook.TimeoutSeconds, ReinvocationPolicy: webhook.ReinvocationPolicy,
			AdmissionReviewVersions: webhook.AdmissionReviewVersions,
		})
	}
	return csv, nil
}

// dropOwnCertificate makes room for the certificate that OLM mounts in the same place.
func dropOwnCertificate(pod *corev1.PodSpec) {
	const volume = "certificate"
	manager := &pod.Containers[0]
	manager.Args = slices.DeleteFunc(manager.Args, func(arg string) bool { return strings.HasPrefix(arg, "--webhook-cert-secret=") })
	manager.VolumeMounts = slices.DeleteFunc(manager.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == volume })
	pod.Volumes = slices.DeleteFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == volume })
}

func (s *source) examples() (string, error) {
	paths, err := fs.Glob(os.DirFS(s.root), "config/samples/*.yaml")
	if err != nil {
		return "", err
	}
	examples := make([]json.RawMessage, len(paths))
	for i, path := range paths {
		document, err := s.read(path)
		if err := errors.Join(err, yaml.Unmarshal(document, &examples[i])); err != nil {
			return "", err
		}
	}
	encoded, err := json.MarshalIndent(examples, "", "  ")
	return string(encoded), err
}

func (c *crd) describe() operators.CRDDescription {
	kind := c.Spec.Names.Kind
	described := operators.CRDDescription{
		Name: c.Name, Version: c.version(), Kind: kind, DisplayName: kind, Description: oneLine(c.schema().Description),
	}
	spec, status := c.schema().Properties["spec"].Properties, c.schema().Properties["status"].Properties
	for _, path := range slices.Sorted(maps.Keys(spec)) {
		described.SpecDescriptors = append(described.SpecDescriptors, operators.SpecDescriptor{
			Path: path, DisplayName: displayName(path), Description: oneLine(spec[path].Description), XDescriptors: widgets(spec[path]),
		})
	}
	for _, path := range slices.Sorted(maps.Keys(status)) {
		descriptor := operators.StatusDescriptor{Path: path, DisplayName: displayName(path), Description: oneLine(status[path].Description)}
		if path == "conditions" {
			descriptor.XDescriptors = []string{"urn:alm:descriptor:io.kubernetes.conditions"}
		}
		described.StatusDescriptors = append(described.StatusDescriptors, descriptor)
	}
	return described
}

// widgets tells OpenShift's console how to show a field.
func widgets(field apiextensionsv1.JSONSchemaProps) (descriptors []string) {
	const console = "urn:alm:descriptor:com.tectonic.ui:"
	if field.Type == "boolean" {
		return []string{console + "booleanSwitch"}
	}
	for _, value := range field.Enum {
		descriptors = append(descriptors, console+"select:"+literal(value))
	}
	return descriptors
}

var capital = regexp.MustCompile(`[A-Z]`)

func displayName(field string) string {
	return strings.ToUpper(field[:1]) + capital.ReplaceAllString(field[1:], " $0")
}
