// Package operator wires LeaseGuard's parts into one process.
package operator

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	crmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/controller"
	"leaseguard.io/leaseguard/internal/controller/policy"
	"leaseguard.io/leaseguard/internal/observe/watch"
	"leaseguard.io/leaseguard/internal/operator/apihealth"
	"leaseguard.io/leaseguard/internal/operator/leadership"
	"leaseguard.io/leaseguard/internal/operator/metrics"
	"leaseguard.io/leaseguard/internal/operator/podwebhook"
	"leaseguard.io/leaseguard/internal/rules/stretch"
)

// LeaseName is the operator's own Lease.
const LeaseName = "leaseguard"

// Its own election.
// +kubebuilder:rbac:groups=coordination.k8s.io,namespace=leaseguard-system,resources=leases,verbs=create
// +kubebuilder:rbac:groups=coordination.k8s.io,namespace=leaseguard-system,resources=leases,resourceNames=leaseguard,verbs=get;update

// Checking who scrapes the metrics.
// +kubebuilder:rbac:groups=authentication.k8s.io,resources=tokenreviews,verbs=create
// +kubebuilder:rbac:groups=authorization.k8s.io,resources=subjectaccessreviews,verbs=create

// Run is the operator. It returns when ctx ends.
func Run(ctx context.Context, config *rest.Config, settings Settings) error {
	if err := settings.validate(); err != nil {
		return err
	}
	settings.Webhooks = settings.Webhooks && !settings.ReadOnly
	settings.Stretch.NoWebhook, settings.Stretch.NoBridge = !settings.Webhooks, settings.BridgeImage == ""
	if settings.LeaderElect {
		settings.OwnLease = settings.Namespace + "/" + LeaseName
	}

	// The API server's priority and fairness does the limiting: a client-side queue would delay repairs.
	config = rest.CopyConfig(config)
	config.QPS = -1
	// Decoding renewals is nearly all that a healthy guard costs, and a watch is JSON unless told otherwise.
	builtIn := rest.CopyConfig(config)
	builtIn.ContentType, builtIn.AcceptContentTypes = runtime.ContentTypeProtobuf, runtime.ContentTypeProtobuf+","+runtime.ContentTypeJSON
	monitor, elector := apihealth.NewMonitor(time.Now), &leadership.Elector{}
	builtIn.Wrap(monitor.Listen)
	client, err := kubernetes.NewForConfig(builtIn)
	if err != nil {
		return err
	}
	var certificate *podwebhook.OwnCertificate
	var serving []func(*tls.Config)
	if settings.CertSecret != "" {
		certificate = podwebhook.WatchCertificate(ctx, client, types.NamespacedName{Namespace: settings.Namespace, Name: settings.CertSecret})
		serving = append(serving, certificate.Serve)
	}
	mgr, err := newManager(ctx, config, serving, settings)
	if err != nil {
		return err
	}
	if certificate != nil {
		if err := errors.Join(certificate.Rotate(mgr, settings.CertDir, settings.Webhooks), mgr.AddReadyzCheck("certificate", certificate.Ready)); err != nil {
			return err
		}
	}
	collector := metrics.New(monitor.Report, func() bool { _, leading := elector.Term(); return leading })
	dependencies := controller.Dependencies{Client: client, APIHealth: monitor.Report, Leadership: elector, Metrics: collector}
	if err := controller.Setup(ctx, mgr, dependencies, settings.Options); err != nil {
		return err
	}
	policies := policy.Options{Namespaces: settings.Watched, ReadOnly: settings.ReadOnly}
	if err := errors.Join(policy.Setup(ctx, mgr, elector, policies), crmetrics.Registry.Register(collector)); err != nil {
		return err
	}
	defer crmetrics.Registry.Unregister(collector)

	// Neither probe asks the API server, so an outage restarts nothing and leaves the webhook in service.
	if err := errors.Join(
		mgr.AddHealthzCheck("alive", healthz.Ping),
		mgr.AddReadyzCheck("alive", healthz.Ping),
		mgr.Add(campaign(config, client, elector, monitor, settings)),
		addWebhook(mgr, serving, settings),
	); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

func newManager(ctx context.Context, config *rest.Config, serving []func(*tls.Config), settings Settings) (manager.Manager, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), appsv1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	options := manager.Options{
		Scheme: scheme, Logger: logr.FromContextOrDiscard(ctx), HealthProbeBindAddress: settings.ProbeAddress,
		Metrics: metricsserver.Options{BindAddress: settings.MetricsAddress, SecureServing: settings.SecureMetrics, CertDir: settings.CertDir, TLSOpts: serving},
		// The manager caches guards alone. Everything else is watched by name, per guard.
		Cache: cache.Options{DefaultTransform: cache.TransformStripManagedFields(), ReaderFailOnMissingInformer: true, NewInformer: watch.NewInformer},
	}
	if settings.SecureMetrics {
		options.Metrics.FilterProvider = metrics.AuthorizedOnly
	}
	if len(settings.Watched) > 0 {
		options.Cache.DefaultNamespaces = map[string]cache.Config{}
		for _, namespace := range settings.Watched {
			options.Cache.DefaultNamespaces[namespace] = cache.Config{}
		}
	}
	return manager.New(config, options)
}

// campaign wins and keeps the operator's own Lease. Its steady calls are also how LeaseGuard knows of an outage.
func campaign(config *rest.Config, listening kubernetes.Interface, elector *leadership.Elector, monitor *apihealth.Monitor, settings Settings) manager.RunnableFunc {
	config = rest.CopyConfig(config)
	config.Wrap(monitor.Wrap)
	return func(ctx context.Context) error {
		if settings.LeaderElect {
			go monitor.Probe(ctx, func(ctx context.Context) {
				// Only whether it is answered matters, and the monitor hears that.
				_, _ = listening.CoordinationV1().Leases(settings.Namespace).Get(ctx, LeaseName, metav1.GetOptions{})
			})
			return elector.Campaign(ctx, config, types.NamespacedName{Namespace: settings.Namespace, Name: LeaseName})
		}
		config.Timeout = 2 * apihealth.Heartbeat
		client, err := kubernetes.NewForConfig(config)
		if err != nil {
			return err
		}
		elector.Lead(ctx)
		apihealth.Poll(ctx, client.RESTClient())
		return nil
	}
}

func addWebhook(mgr manager.Manager, serving []func(*tls.Config), settings Settings) error {
	if !settings.Webhooks {
		return nil
	}
	if _, err := os.Stat(filepath.Join(settings.CertDir, corev1.TLSCertKey)); err != nil && serving == nil {
		return fmt.Errorf("the webhook has no certificate; set ENABLE_WEBHOOKS=false to run without stretching: %w", err)
	}
	server := webhook.NewServer(webhook.Options{Host: settings.WebhookHost, Port: settings.WebhookPort, CertDir: settings.CertDir, TLSOpts: serving})
	handler := podwebhook.Handler{Bridge: stretch.BridgeImage(settings.BridgeImage), Cluster: mgr.GetConfig().TLSClientConfig}
	server.Register(podwebhook.Path, &webhook.Admission{Handler: handler})
	return errors.Join(mgr.Add(server), mgr.AddReadyzCheck("webhook", server.StartedChecker()))
}
