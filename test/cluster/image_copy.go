package cluster

import (
	"context"
	"strings"

	"leaseguard.io/leaseguard/test/system"
)

// load puts an image on every node. A worker that is off, or joins later, copies it when it boots.
func (c *Cluster) load(ctx context.Context, built *image, reference string) error {
	if err := built.load(ctx, c.node, reference); err != nil {
		return err
	}
	return c.copyImagesToWorkers(ctx)
}

func (c *Cluster) copyImagesToWorkers(ctx context.Context) error {
	for _, w := range c.Workers() {
		if err := w.exclusively(func() error {
			if !w.IsOn() {
				return nil
			}
			return copyImages(ctx, c.node, w.node)
		}); err != nil {
			return err
		}
	}
	return nil
}

// copyImages copies the images that a node lacks, or has in another version.
func copyImages(ctx context.Context, from, to node) error {
	wanted, err := imageDigests(ctx, from)
	if err != nil {
		return err
	}
	present, err := imageDigests(ctx, to)
	if err != nil {
		return err
	}
	for reference, digest := range wanted {
		if present[reference] == digest {
			continue
		}
		archive, err := system.Output(containerd(ctx, from, "images", "export", "-", reference))
		if err != nil {
			return err
		}
		if err := importImage(ctx, to, strings.NewReader(archive)); err != nil {
			return err
		}
	}
	return nil
}

// imageDigests maps a node's image references to their digests. It leaves out the image IDs, which containerd adds by itself.
func imageDigests(ctx context.Context, of node) (map[string]string, error) {
	table, err := system.Output(containerd(ctx, of, "images", "list"))
	digests := map[string]string{}
	for row := range strings.Lines(table) {
		// The columns are REF, TYPE and DIGEST.
		if columns := strings.Fields(row); len(columns) > 2 && strings.Contains(columns[0], "/") {
			digests[columns[0]] = columns[2]
		}
	}
	return digests, err
}
