package fleet

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Pods select nodes by a label for their namespace. Moving that label decides where the next pod goes without a rollout.

func labelOf(namespace string) string { return "leaseguard.test/" + namespace }

func selectorOf(namespace string) map[string]string {
	return map[string]string{labelOf(namespace): "true"}
}

func place(ctx context.Context, c client.Client, namespace string, chosen []string) error {
	var nodes corev1.NodeList
	if err := c.List(ctx, &nodes); err != nil {
		return err
	}
	for _, node := range nodes.Items {
		patch := fmt.Sprintf(`{"metadata": {"labels": {%q: "%t"}}}`, labelOf(namespace), slices.Contains(chosen, node.Name))
		if err := c.Patch(ctx, &node, mergePatch(patch)); err != nil {
			return err
		}
	}
	return nil
}
