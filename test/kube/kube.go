// Package kube holds the plumbing that the envtest and e2e suites share.
package kube

import (
	"context"
	"net/http"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Object is a pointer to a typed API object.
type Object[T any] interface {
	*T
	client.Object
}

// Latest polls an object.
func Latest[T any, P Object[T]](c client.Reader, object P) func(context.Context) (P, error) {
	return func(ctx context.Context) (P, error) {
		fresh := P(new(T))
		fresh.GetObjectKind().SetGroupVersionKind(object.GetObjectKind().GroupVersionKind())
		return fresh, c.Get(ctx, client.ObjectKeyFromObject(object), fresh)
	}
}

// Create creates objects, or fails the spec.
func Create(ctx context.Context, c client.Writer, objects ...client.Object) {
	ginkgo.GinkgoHelper()
	for _, object := range objects {
		gomega.Expect(c.Create(ctx, object)).To(gomega.Succeed())
	}
}

// Change reads an object, and has write edit and store it, until nobody else came between.
func Change(ctx context.Context, c client.Reader, object client.Object, write func() error) {
	ginkgo.GinkgoHelper()
	gomega.Expect(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		if err := c.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil {
			return err
		}
		return write()
	})).To(gomega.Succeed())
}

// AwaitLaterSecond returns once a new object would be younger than this one. Creation times are whole seconds.
func AwaitLaterSecond(than client.Object) {
	ginkgo.GinkgoHelper()
	gomega.Eventually(time.Now).Should(gomega.BeTemporally(">", than.GetCreationTimestamp().Add(time.Second)))
}

// RoundTripper is a function as an HTTP transport.
type RoundTripper func(*http.Request) (*http.Response, error)

// RoundTrip implements http.RoundTripper.
func (f RoundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }
