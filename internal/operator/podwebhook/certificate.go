package podwebhook

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/open-policy-agent/cert-controller/pkg/rotator"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"leaseguard.io/leaseguard/internal/observe/watch"
)

// Names in the manifests.
const (
	configurationName = "leaseguard"
	webhookService    = "leaseguard-webhook"
	metricsService    = "leaseguard-metrics"
)

// Issuing its own serving certificate. Not under OLM, which supplies one.
// +kubebuilder:rbac:groups="",namespace=leaseguard-system,resources=secrets,verbs=list;watch
// +kubebuilder:rbac:groups="",namespace=leaseguard-system,resources=secrets,resourceNames=leaseguard-tls,verbs=update

// Giving the API server the CA of that certificate. Not under OLM, nor in a read-only install.
// +kubebuilder:rbac:groups=admissionregistration.k8s.io,resources=mutatingwebhookconfigurations,verbs=list;watch
// +kubebuilder:rbac:groups=admissionregistration.k8s.io,resources=mutatingwebhookconfigurations,resourceNames=leaseguard,verbs=update

// OwnCertificate is a serving certificate that LeaseGuard issues and rotates itself,
// since cert-manager may be one of the controllers that it has to keep alive.
type OwnCertificate struct {
	secret types.NamespacedName
	mirror *watch.Mirror[*corev1.Secret, *tls.Certificate]
}

// WatchCertificate serves from the Secret itself: a mounted copy can be a minute behind.
func WatchCertificate(ctx context.Context, client kubernetes.Interface, secret types.NamespacedName) *OwnCertificate {
	query := watch.Query{Client: client.CoreV1().RESTClient(), Resource: "secrets", Namespace: secret.Namespace, Name: secret.Name}
	parse := func(secret *corev1.Secret) *tls.Certificate {
		certificate, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
		if err != nil {
			return nil
		}
		return &certificate
	}
	return &OwnCertificate{secret: secret, mirror: watch.Start(ctx, query, parse, func(watch.Change[*tls.Certificate]) {}, func() {})}
}

// Rotate keeps the Secret current, and the CA bundle of the webhook if there is one. The rotator wants to see the Secret mounted at dir.
func (c *OwnCertificate) Rotate(mgr manager.Manager, dir string, hasWebhook bool) error {
	var webhooks []rotator.WebhookInfo
	if hasWebhook {
		webhooks = []rotator.WebhookInfo{{Name: configurationName, Type: rotator.Mutating}}
	}
	domain := "." + c.secret.Namespace + ".svc"
	return rotator.AddRotator(mgr, &rotator.CertRotator{
		SecretKey: c.secret, CertDir: dir, CAName: "leaseguard", CAOrganization: "leaseguard", FieldOwner: "leaseguard",
		DNSName: webhookService + domain, ExtraDNSNames: []string{metricsService + domain},
		Webhooks: webhooks, IsReady: make(chan struct{}),
	})
}

// Serve makes a TLS server use the certificate.
func (c *OwnCertificate) Serve(config *tls.Config) {
	config.GetCertificate = func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) { return c.current(hello.Context()) }
}

// Ready fails until there is a certificate. The last one seen outlasts an API outage.
func (c *OwnCertificate) Ready(request *http.Request) error {
	_, err := c.current(request.Context())
	return err
}

func (c *OwnCertificate) current(ctx context.Context) (*tls.Certificate, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	certificates, err := c.mirror.Views(ctx)
	if len(certificates) > 0 && certificates[0] != nil {
		return certificates[0], nil
	}
	return nil, errors.Join(fmt.Errorf("no certificate yet in Secret %s", c.secret), err)
}
