package cluster

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
)

// Client is an administrator's client that knows guards.
func (c *Cluster) Client() (client.WithWatch, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	return client.NewWithWatch(c.Config, client.Options{Scheme: scheme})
}

// StallAPIServer freezes the API server for a time, or until ctx ends, and thaws it.
func (c *Cluster) StallAPIServer(ctx context.Context, length time.Duration) error {
	if err := c.FreezeAPIServer(ctx); err != nil {
		return err
	}
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
	return errors.Join(c.ThawAPIServer(context.WithoutCancel(ctx)), ctx.Err())
}
