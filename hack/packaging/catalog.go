package packaging

import (
	"bytes"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"leaseguard.io/leaseguard/hack/ociimage"
)

// SubscriptionFile installs LeaseGuard through OLM v0.
const SubscriptionFile = "catalog/subscription.yaml"

// blob is one document of a file-based catalog. Its schema says which fields apply.
type blob struct {
	Schema         string                   `json:"schema"`
	Name           string                   `json:"name"`
	Package        string                   `json:"package,omitempty"`
	Description    string                   `json:"description,omitempty"`
	DefaultChannel string                   `json:"defaultChannel,omitempty"`
	Icon           *operators.Icon          `json:"icon,omitempty"`
	Entries        []channelEntry           `json:"entries,omitempty"`
	Image          string                   `json:"image,omitempty"`
	Properties     []property               `json:"properties,omitempty"`
	RelatedImages  []operators.RelatedImage `json:"relatedImages,omitempty"`
}

type channelEntry struct {
	Name      string `json:"name"`
	SkipRange string `json:"skipRange"`
}

type property struct {
	Type string `json:"type"`
	// Value has a shape for each type.
	Value any `json:"value"`
}

// csvMetadata is what a console shows before the bundle is unpacked.
type csvMetadata struct {
	Annotations     map[string]string                   `json:"annotations"`
	Labels          map[string]string                   `json:"labels"`
	CRDDescriptions operators.CustomResourceDefinitions `json:"crdDescriptions"`
	Description     string                              `json:"description"`
	DisplayName     string                              `json:"displayName"`
	InstallModes    []operators.InstallMode             `json:"installModes"`
	Keywords        []string                            `json:"keywords"`
	MinKubeVersion  string                              `json:"minKubeVersion"`
	Provider        operators.AppLink                   `json:"provider"`
}

func (c *crd) gvk() property {
	return property{"olm.gvk", map[string]string{"group": c.Spec.Group, "version": c.version(), "kind": c.Spec.Names.Kind}}
}

func catalog(s *source) (Files, error) {
	csv, err := s.clusterServiceVersion()
	if err != nil {
		return nil, err
	}
	subscription, err := s.read("config/olm/subscription.yaml")
	if err != nil {
		return nil, err
	}
	spec, version := &csv.Spec, s.Version.String()
	properties := []property{
		{"olm.package", map[string]string{"packageName": product, "version": version}},
		s.guards.gvk(), s.policies.gvk(),
		{"olm.csv.metadata", csvMetadata{
			Annotations: csv.Annotations, Labels: csv.Labels, CRDDescriptions: spec.CustomResourceDefinitions,
			Description: spec.Description, DisplayName: spec.DisplayName, InstallModes: spec.InstallModes,
			Keywords: spec.Keywords, MinKubeVersion: spec.MinKubeVersion, Provider: spec.Provider,
		}},
	}
	return Files{
		"catalog/configs/" + product + ".yaml": joined(
			marshal(blob{Schema: "olm.package", Name: product, Description: csv.Annotations["description"], DefaultChannel: channel, Icon: &spec.Icon[0]}),
			// Every earlier version upgrades straight to this one, so a catalog needs no history.
			marshal(blob{Schema: "olm.channel", Name: channel, Package: product, Entries: []channelEntry{{Name: csv.Name, SkipRange: "<" + version}}}),
			marshal(blob{
				Schema: "olm.bundle", Name: csv.Name, Package: product, Image: s.BundleImage(), Properties: properties,
				RelatedImages: append(spec.RelatedImages, operators.RelatedImage{Name: "bundle", Image: s.BundleImage()}),
			}),
		),
		SubscriptionFile: joined(s.full.only("Namespace")[0].YAML, bytes.ReplaceAll(subscription, []byte(product+"-catalog:dev"), []byte(s.CatalogImage()))),
	}, nil
}

// Catalog is the content of the image that catalog.Dockerfile builds, with the release's bundle named by digest.
func (f Files) Catalog(release Release, pinnedBundle string) ociimage.Content {
	files := f.under("catalog/configs/", "/configs/")
	for path, content := range files {
		files[path] = bytes.ReplaceAll(content, []byte(release.BundleImage()), []byte(pinnedBundle))
	}
	return ociimage.Content{Labels: map[string]string{"operators.operatorframework.io.index.configs.v1": "/configs"}, Files: files}
}
