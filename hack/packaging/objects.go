package packaging

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"
)

// Object is one manifest.
type Object struct {
	metav1.PartialObjectMetadata
	YAML []byte
}

// ID is Kind/name.
func (o Object) ID() string { return o.Kind + "/" + o.Name }

// Objects are manifests in the order in which they are applied.
type Objects []Object

// Parse splits a stream of YAML documents.
func Parse(stream []byte) (objects Objects, err error) {
	documents := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(stream)))
	for {
		var object Object
		if object.YAML, err = documents.Read(); errors.Is(err, io.EOF) {
			return objects, nil
		}
		if err := errors.Join(err, yaml.Unmarshal(object.YAML, &object.PartialObjectMetadata)); err != nil {
			return nil, err
		}
		if object.Kind != "" {
			objects = append(objects, object)
		}
	}
}

// Build is `kubectl kustomize` of a directory of config/, with the given image.
func Build(root, dir, image string) (Objects, error) {
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionLegacy
	built, err := krusty.MakeKustomizer(options).Run(filesys.MakeFsOnDisk(), filepath.Join(root, "config", dir))
	if err != nil {
		return nil, err
	}
	stream, err := built.AsYaml()
	if err != nil {
		return nil, err
	}
	return Parse(bytes.ReplaceAll(stream, []byte(DevImage), []byte(image)))
}

// Decode reads the object with the given Kind/name.
func Decode[T any](objects Objects, id string, into *T) error {
	found := objects.only(id)
	if len(found) != 1 {
		return fmt.Errorf("the manifests have %d of %s, not one", len(found), id)
	}
	return yaml.Unmarshal(found[0].YAML, into)
}

// IDs lists the objects as Kind/name.
func (objects Objects) IDs() (ids []string) {
	for _, object := range objects {
		ids = append(ids, object.ID())
	}
	return ids
}

// matches takes kinds, and single objects as Kind/name.
func (o Object) matches(patterns []string) bool {
	return slices.Contains(patterns, o.Kind) || slices.Contains(patterns, o.ID())
}

func (objects Objects) only(patterns ...string) Objects {
	return slices.DeleteFunc(slices.Clone(objects), func(o Object) bool { return !o.matches(patterns) })
}

func (objects Objects) without(patterns ...string) Objects {
	return slices.DeleteFunc(slices.Clone(objects), func(o Object) bool { return o.matches(patterns) })
}

func (objects Objects) documents() []byte {
	documents := make([][]byte, len(objects))
	for i, object := range objects {
		documents[i] = object.YAML
	}
	return joined(documents...)
}

func joined(documents ...[]byte) []byte {
	return append([]byte(header), bytes.Join(documents, []byte("---\n"))...)
}

func marshal[T any](value T) []byte {
	document, err := yaml.Marshal(value)
	utilruntime.Must(err) // Every caller passes plain data.
	return document
}
