package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"leaseguard.io/leaseguard/hack/ociimage"
	"leaseguard.io/leaseguard/hack/packaging"
)

func pushImages(ctx context.Context, release packaging.Release, architectures []string) error {
	if _, tagged := release.Image.(name.Tag); !tagged || release.Image.Context().RegistryStr() == "" {
		return fmt.Errorf("image %s needs a registry and no digest, as in registry.example/leaseguard:v%s", release.Image, release.Version)
	}
	files, err := packaging.Generate(".", release)
	if err != nil {
		return err
	}
	if _, err := push(ctx, release.Image.String(), architectures, func(architecture string) (ociimage.Content, error) {
		return operatorContent(ctx, architecture)
	}); err != nil {
		return err
	}
	// These two hold only files, but OLM starts them as containers, on nodes of any architecture.
	bundle, err := push(ctx, release.BundleImage(), architectures, func(string) (ociimage.Content, error) { return files.Bundle(), nil })
	if err != nil {
		return err
	}
	_, err = push(ctx, release.CatalogImage(), architectures, func(string) (ociimage.Content, error) { return files.Catalog(release, bundle), nil })
	return err
}

func operatorContent(ctx context.Context, architecture string) (ociimage.Content, error) {
	license, err := os.ReadFile("LICENSE")
	if err != nil {
		return ociimage.Content{}, err
	}
	content, err := ociimage.Of(ociimage.Operator, func(program ociimage.Program) ([]byte, error) {
		return compile(ctx, program.Package, "linux", architecture)
	})
	content.Files = map[string][]byte{"/licenses/LICENSE": license}
	return content, err
}

// push sends one image for each architecture under a tag, and returns a reference to them by digest.
func push(ctx context.Context, reference string, architectures []string, contentFor func(string) (ociimage.Content, error)) (string, error) {
	tag, err := name.NewTag(reference)
	if err != nil {
		return "", err
	}
	index := mutate.IndexMediaType(empty.Index, types.DockerManifestList)
	for _, architecture := range architectures {
		content, err := contentFor(architecture)
		if err != nil {
			return "", err
		}
		content.Architecture = architecture
		image, err := content.Compressed()
		if err != nil {
			return "", err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{
			Add: image, Platform: &v1.Platform{OS: "linux", Architecture: architecture},
		})
	}
	if err := remote.WriteIndex(tag, index, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return "", fmt.Errorf("pushing %s: %w", tag, err)
	}
	digest, err := index.Digest()
	log.Printf("Pushed %s as %s", tag, digest)
	return tag.Digest(digest.String()).String(), err
}
