package soak

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/test/fixture"
)

const churnPrefix = "passing-"

// churn deletes the last round's namespace, in whatever state its stretch is, and makes one for this round.
func (r *run) churn(ctx context.Context, random *rand.Rand, round int) error {
	if err := r.deletePassing(ctx); err != nil {
		return err
	}
	name := fmt.Sprint(churnPrefix, round)
	if err := r.client.Create(ctx, namespaceNamed(name)); err != nil {
		return err
	}
	return r.deploy(ctx, &target{
		Workload: fixture.Elector{Election: brisk}.Workload(name, "passing"), replicas: 1,
		stretch: pick(random, neverStretched, pinned(v1alpha1.MethodSettings), pinned(v1alpha1.MethodBridge)),
	})
}

// passing lists the namespaces that churn made and that are not gone yet.
func (r *run) passing(ctx context.Context) (passing []corev1.Namespace, err error) {
	var all corev1.NamespaceList
	err = r.client.List(ctx, &all)
	for _, namespace := range all.Items {
		if strings.HasPrefix(namespace.Name, churnPrefix) {
			passing = append(passing, namespace)
		}
	}
	return passing, err
}

func (r *run) deletePassing(ctx context.Context) error {
	passing, err := r.passing(ctx)
	for i := range passing {
		if err == nil && passing[i].DeletionTimestamp == nil {
			err = client.IgnoreNotFound(r.client.Delete(ctx, &passing[i]))
		}
	}
	return err
}
