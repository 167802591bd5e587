package operator

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"leaseguard.io/leaseguard/internal/controller"
)

// Settings configure the operator.
type Settings struct {
	controller.Options

	// Namespace holds the operator's own Lease and Secret.
	Namespace string
	// Watched limits the operator to guards in these namespaces. Empty is all.
	Watched []string

	ProbeAddress   string
	MetricsAddress string
	SecureMetrics  bool
	LeaderElect    bool

	Webhooks    bool
	WebhookHost string
	WebhookPort int
	CertDir     string
	CertSecret  string
	BridgeImage string
}

// Bind declares the flags.
func (s *Settings) Bind(flags *flag.FlagSet) {
	flags.StringVar(&s.ProbeAddress, "health-probe-bind-address", ":8081", "Address of /healthz and /readyz; 0 is off.")
	flags.StringVar(&s.MetricsAddress, "metrics-bind-address", "0", "Address of /metrics; 0 is off.")
	flags.BoolVar(&s.SecureMetrics, "metrics-secure", true, "Serve metrics over HTTPS, to authorized clients only.")
	flags.BoolVar(&s.LeaderElect, "leader-elect", false, "Elect one replica to act. Needed with more than one.")
	flags.Func("watch-namespaces", "Comma-separated namespaces whose guards to serve. (default all)", func(list string) error {
		s.Watched = strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
		if len(s.Watched) == 0 && list != "" {
			return errors.New("it names no namespace")
		}
		for _, namespace := range s.Watched {
			if problems := validation.IsDNS1123Label(namespace); problems != nil {
				return fmt.Errorf("%q is not a namespace's name: %s", namespace, problems[0])
			}
		}
		return nil
	})
	flags.BoolVar(&s.ReadOnly, "read-only", false, "Make every guard observe, and serve no webhook.")
	flags.IntVar(&s.MaxRollouts, "max-rollouts", 3, "How many targets may be stretched or relaxed at once.")
	flags.IntVar(&s.MaxPlannedRollouts, "max-planned-rollouts", 10, "The same for planned maintenance. A value below --max-rollouts has no effect.")
	flags.DurationVar(&s.Stretch.SettleTime, "api-settle-time", 30*time.Second, "How long the API server must have been healthy before a rollout starts.")
	flags.BoolVar(&s.Webhooks, "enable-webhooks", true, "Serve the pod webhook, without which nothing is stretched.")
	flags.StringVar(&s.WebhookHost, "webhook-host", "", "Address on which the pod webhook listens. (default all)")
	flags.IntVar(&s.WebhookPort, "webhook-port", 9443, "Port of the pod webhook.")
	flags.StringVar(&s.CertDir, "webhook-cert-path", filepath.Join(os.TempDir(), "k8s-webhook-server", "serving-certs"),
		"Directory with the tls.crt and tls.key of the webhook and the metrics.")
	flags.StringVar(&s.CertSecret, "webhook-cert-secret", "", "Secret, mounted at --webhook-cert-path, in which to issue and rotate that certificate.")
	flags.StringVar(&s.BridgeImage, "bridge-image", "", "Image of the bridge sidecar: the operator's own.")
}

// FromEnv gives each flag the value of its variable, such as MAX_ROLLOUTS for --max-rollouts.
// An OLM Subscription can set variables and no arguments, so a variable wins over an argument.
func FromEnv(flags *flag.FlagSet) (err error) {
	flags.VisitAll(func(f *flag.Flag) {
		name := strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		// KUBECONFIG is a list of files, which the client reads by itself.
		if value := os.Getenv(name); value != "" && name != "KUBECONFIG" {
			if setErr := f.Value.Set(value); setErr != nil {
				err = errors.Join(err, fmt.Errorf("variable %s=%q: %w", name, value, setErr))
			}
		}
	})
	return err
}

func (s *Settings) validate() error {
	if s.MaxRollouts < 1 {
		return errors.New("--max-rollouts must be at least 1; use --read-only, or pause the guards, to stop all rollouts")
	}
	if s.Stretch.SettleTime < 0 {
		return errors.New("--api-settle-time must not be negative")
	}
	return nil
}
