// Package discover finds a cluster's elections, with or without a guard, and takes one snapshot of each.
// For policies it follows them as they come and go.
package discover

import (
	"net/http"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/observe"
)

// GuardResource is the guards' name in URLs.
const GuardResource = "leaseguards"

// Cluster is a connection, through which this package only reads.
type Cluster struct {
	// Guards serves LeaseGuards and their policies, and answers NotFound where the CRD is not installed.
	Guards rest.Interface

	live     observe.Live
	metadata metadata.Interface
	evidence *observe.EvidenceReader
	clock    *serverClock
}

// Connect makes no request.
func Connect(config *rest.Config) (*Cluster, error) {
	c := &Cluster{clock: &serverClock{}}
	config = rest.CopyConfig(config)
	// A survey bounds its own concurrency.
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return dateReader{next, c.clock} })
	shared, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	if c.metadata, err = metadata.NewForConfigAndClient(config, shared); err != nil {
		return nil, err
	}
	builtIn := rest.CopyConfig(config)
	builtIn.ContentType = runtime.ContentTypeProtobuf
	if c.live.Client, err = kubernetes.NewForConfigAndClient(builtIn, shared); err != nil {
		return nil, err
	}
	if c.live.Dynamic, err = dynamic.NewForConfigAndClient(config, shared); err != nil {
		return nil, err
	}
	c.evidence = observe.NewEvidenceReader(c.live, observe.NewLogReader(c.live.Client))

	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	config.APIPath, config.GroupVersion = "/apis", &v1alpha1.GroupVersion
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	c.Guards, err = rest.RESTClientForConfigAndClient(config, shared)
	return c, err
}
