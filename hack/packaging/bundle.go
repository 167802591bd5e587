package packaging

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"leaseguard.io/leaseguard/hack/ociimage"
	"leaseguard.io/leaseguard/internal/model/manifest"
)

const channel = "candidate"

var bundleLabels = map[string]string{
	"operators.operatorframework.io.bundle.mediatype.v1":       "registry+v1",
	"operators.operatorframework.io.bundle.manifests.v1":       "manifests/",
	"operators.operatorframework.io.bundle.metadata.v1":        "metadata/",
	"operators.operatorframework.io.bundle.package.v1":         product,
	"operators.operatorframework.io.bundle.channels.v1":        channel,
	"operators.operatorframework.io.bundle.channel.default.v1": channel,
}

// leftToOLM are the objects that OLM makes from the ClusterServiceVersion, or has no use for.
var leftToOLM = []string{
	"Namespace", "ServiceAccount", "Secret", "Role", "RoleBinding", "ClusterRoleBinding", "MutatingWebhookConfiguration",
	deploymentID, clusterRoleID, "ClusterRole/leaseguard-certificate", "Service/leaseguard-webhook",
}

func bundle(s *source) (Files, error) {
	csv, err := s.clusterServiceVersion()
	if err != nil {
		return nil, err
	}
	var dockerfile strings.Builder
	dockerfile.WriteString(header + "FROM scratch\n")
	for _, label := range slices.Sorted(maps.Keys(bundleLabels)) {
		fmt.Fprintf(&dockerfile, "LABEL %s=%s\n", label, bundleLabels[label])
	}
	fmt.Fprintf(&dockerfile, "COPY bundle/manifests /manifests/\nCOPY bundle/metadata /metadata/\nUSER %s\n", ociimage.User)

	files := Files{
		"bundle.Dockerfile":                []byte(dockerfile.String()),
		"bundle/metadata/annotations.yaml": joined(marshal(map[string]map[string]string{"annotations": bundleLabels})),

		"bundle/manifests/" + product + ".clusterserviceversion.yaml": joined([]byte(manifest.YAML(csv))),
	}
	for _, object := range s.full.without(leftToOLM...) {
		var portable unstructured.Unstructured
		if err := yaml.Unmarshal(object.YAML, &portable); err != nil {
			return nil, err
		}
		portable.SetNamespace("")
		files["bundle/manifests/"+object.Name+"."+strings.ToLower(object.Kind)+".yaml"] = joined(marshal(&portable))
	}
	return files, nil
}

// Bundle is the content of the image that bundle.Dockerfile builds.
func (f Files) Bundle() ociimage.Content {
	return ociimage.Content{Labels: bundleLabels, Files: f.under("bundle/", "/")}
}
