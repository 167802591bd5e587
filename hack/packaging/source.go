package packaging

import (
	"errors"
	"os"
	"path/filepath"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-api/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

// The objects that the routes treat specially.
const (
	crdID         = "CustomResourceDefinition/leaseguards.leaseguard.io"
	policyCRDID   = "CustomResourceDefinition/leaseguardpolicies.leaseguard.io"
	clusterRoleID = "ClusterRole/" + product
	deploymentID  = "Deployment/" + product
)

// source is config/, as every generated file needs it.
type source struct {
	Release
	root                       string
	full, readOnly, monitoring Objects
	guards, policies           crd
	role                       rbacv1.ClusterRole
	// listing is the written part of the ClusterServiceVersion.
	listing operators.ClusterServiceVersion
	icon    []byte
}

func load(root string, release Release) (_ *source, err error) {
	s := &source{Release: release, root: root}
	for dir, objects := range map[string]*Objects{"default": &s.full, "read-only": &s.readOnly, "monitoring": &s.monitoring} {
		if *objects, err = Build(root, dir, release.Image.String()); err != nil {
			return nil, err
		}
	}
	if s.icon, err = s.read("config/olm/icon.svg"); err != nil {
		return nil, err
	}
	listing, err := s.read("config/olm/clusterserviceversion.yaml")
	return s, errors.Join(err, yaml.UnmarshalStrict(listing, &s.listing),
		Decode(s.full, crdID, &s.guards), Decode(s.full, policyCRDID, &s.policies), Decode(s.full, clusterRoleID, &s.role))
}

func (s *source) read(path string) ([]byte, error) { return os.ReadFile(filepath.Join(s.root, path)) }

type crd struct {
	apiextensionsv1.CustomResourceDefinition `json:",inline"`
}

func (c *crd) version() string { return c.Spec.Versions[0].Name }

func (c *crd) schema() *apiextensionsv1.JSONSchemaProps {
	return c.Spec.Versions[0].Schema.OpenAPIV3Schema
}
