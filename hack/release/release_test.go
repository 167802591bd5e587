package main

import (
	"archive/tar"
	"crypto/sha256"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	. "github.com/onsi/gomega"
)

// pull returns an image's configuration and its regular files.
func pull(g Gomega, reference string) (v1.Config, map[string]string) {
	parsed, err := name.ParseReference(reference)
	g.Expect(err).NotTo(HaveOccurred())
	image, err := remote.Image(parsed, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: runtime.GOARCH}))
	g.Expect(err).NotTo(HaveOccurred())
	config, err := image.ConfigFile()
	g.Expect(err).NotTo(HaveOccurred())
	files, archive := map[string]string{}, tar.NewReader(mutate.Extract(image))
	for header, err := archive.Next(); err != io.EOF; header, err = archive.Next() {
		g.Expect(err).NotTo(HaveOccurred())
		if header.Typeflag == tar.TypeReg {
			content, err := io.ReadAll(archive)
			g.Expect(err).NotTo(HaveOccurred())
			files["/"+header.Name] = string(content)
		}
	}
	return config.Config, files
}

func TestImagesLeadFromTheCatalogToAnOperatorLikeTheDockerfiles(t *testing.T) {
	g := NewWithT(t)
	t.Chdir("../..")
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	repository := server.Listener.Addr().String() + "/team/leaseguard"
	g.Expect(run(t.Context(), []string{"images", "1.2.3", repository + ":v1.2.3", runtime.GOARCH})).To(Succeed())

	_, catalog := pull(g, repository+"-catalog:v1.2.3")
	_, bundle := pull(g, regexp.MustCompile(`\S+-bundle@sha256:\w+`).FindString(catalog["/configs/leaseguard.yaml"]))
	g.Expect(bundle["/manifests/leaseguard.clusterserviceversion.yaml"]).To(ContainSubstring("image: " + repository + ":v1.2.3\n"))

	config, files := pull(g, repository+":v1.2.3")
	dockerfile, err := os.ReadFile("Dockerfile")
	g.Expect(err).NotTo(HaveOccurred())
	_, final, _ := strings.Cut(string(dockerfile), "FROM scratch")
	g.Expect(final).To(And(ContainSubstring("USER %s\n", config.User), ContainSubstring("ENTRYPOINT %q\n", config.Entrypoint)))
	g.Expect(slices.Collect(maps.Keys(files))).To(And(
		ConsistOf("/manager", "/leaseguard-bridge", "/licenses/LICENSE"),
		HaveEach(Satisfy(func(path string) bool { return strings.Contains(final, " "+path) })),
	))
}

func TestAnImageWithoutARegistryIsRefused(t *testing.T) {
	NewWithT(t).Expect(run(t.Context(), []string{"images", "1.2.3", "leaseguard:dev", "amd64"})).To(MatchError(ContainSubstring("needs a registry")))
}

func TestThePluginRunsFromItsArchive(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	t.Chdir("../..")
	g.Expect(run(t.Context(), []string{"plugin", "1.2.3", dir, runtime.GOOS + "/" + runtime.GOARCH})).To(Succeed())

	t.Chdir(dir)
	file := fmt.Sprintf("kubectl-leaseguard_1.2.3_%s_%s.tar.gz", runtime.GOOS, runtime.GOARCH)
	archive, err := os.ReadFile(file)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(os.ReadFile(checksums)).To(BeEquivalentTo(fmt.Sprintf("%x  %s\n", sha256.Sum256(archive), file)))
	g.Expect(exec.CommandContext(t.Context(), "tar", "-xzf", file).Run()).To(Succeed())
	g.Expect(exec.CommandContext(t.Context(), filepath.Join(dir, plugin), "--help").Output()).To(ContainSubstring("explain"))
}
