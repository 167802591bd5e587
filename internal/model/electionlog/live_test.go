package electionlog

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/klog/v2/textlogger"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
)

var realLoggers = map[string]func(io.Writer) logr.Logger{
	"klog":        func(w io.Writer) logr.Logger { return textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(w))) },
	"zap JSON":    func(w io.Writer) logr.Logger { return zap.New(zap.WriteTo(w)) },
	"zap console": func(w io.Writer) logr.Logger { return zap.New(zap.WriteTo(w), zap.UseDevMode(true)) },
	"slog text":   func(w io.Writer) logr.Logger { return logr.FromSlogHandler(slog.NewTextHandler(w, nil)) },
	"slog JSON":   func(w io.Writer) logr.Logger { return logr.FromSlogHandler(slog.NewJSONHandler(w, nil)) },
}

var leases = coordinationv1.Resource("leases")

func reply(w http.ResponseWriter, code int, body json.RawMessage) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_, _ = w.Write(body)
}

func answerWith(err *apierrors.StatusError) http.HandlerFunc {
	status := err.Status()
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	body, _ := json.Marshal(status)
	return func(w http.ResponseWriter, _ *http.Request) { reply(w, int(status.Code), body) }
}

// heldBy answers reads with a Lease of the given holder, and leaves writes to onWrite.
func heldBy(holder string, onWrite http.HandlerFunc) http.HandlerFunc {
	body, _ := json.Marshal(coordinationv1.Lease{
		APIVersion: "coordination.k8s.io/v1", Kind: "Lease",
		Namespace: "shop", Name: "cart",
		Spec: coordinationv1.LeaseSpec{HolderIdentity: &holder, LeaseDurationSeconds: ptr.To[int32](60)},
	})
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet && onWrite != nil {
			onWrite(w, r)
			return
		}
		reply(w, http.StatusOK, body)
	}
}

// leadUntil runs client-go's elector against a server that lets it lead and from then on answers with trouble.
func leadUntil(t *testing.T, logger logr.Logger, qps float32, trouble http.HandlerFunc) {
	t.Helper()
	healthy := heldBy("till-0", nil)
	acquiring := make(chan struct{}, 2) // A read and a write.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		select {
		case acquiring <- struct{}{}:
			healthy(w, r)
		default:
			trouble(w, r)
		}
	}))
	defer server.Close()

	ctx, cancel := context.WithTimeout(logr.NewContext(t.Context(), logger), time.Minute)
	defer cancel()
	leaderelection.RunOrDie(ctx, leaderelection.LeaderElectionConfig{
		Lock: &resourcelock.LeaseLock{
			LeaseMeta:  metav1.ObjectMeta{Namespace: "shop", Name: "cart"},
			Client:     coordinationclient.NewForConfigOrDie(&rest.Config{Host: server.URL, QPS: qps, Burst: cap(acquiring)}),
			LockConfig: resourcelock.ResourceLockConfig{Identity: "till-0"},
		},
		// The deadline falls well between two attempts, so that it cuts neither short.
		LeaseDuration: time.Minute, RenewDeadline: 3 * time.Second, RetryPeriod: 2 * time.Second,
		Callbacks: leaderelection.LeaderCallbacks{OnStartedLeading: func(context.Context) {}, OnStoppedLeading: func() {}},
	})
}

func TestLogsOfTheRealElector(t *testing.T) {
	const unlimited = -1
	rbac := errors.New(`User "system:serviceaccount:shop:till" cannot update resource "leases" in API group "coordination.k8s.io" in the namespace "shop"`)
	policy := errors.New("ValidatingAdmissionPolicy 'owner' with binding 'owner' denied request:\nan owner is required")
	writesGet := func(err *apierrors.StatusError) http.HandlerFunc { return heldBy("till-0", answerWith(err)) }

	// The electors mostly sleep, so all run at once rather than as many as there are cores.
	var running sync.WaitGroup
	defer running.Wait()
	for name, c := range map[string]struct {
		qps     float32
		trouble http.HandlerFunc
		want    string
	}{
		"a frozen server": {unlimited, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, "lost APITimeout"},
		"slow etcd":       {unlimited, answerWith(apierrors.NewInternalError(errors.New("etcdserver: request timed out"))), "lost APITimeout"},
		"a full queue":    {unlimited, answerWith(apierrors.NewTooManyRequests("Too many requests, please try again later.", 0)), "lost APITimeout"},
		"no Role":         {unlimited, writesGet(apierrors.NewForbidden(leases, "cart", rbac)), "lost Forbidden"},
		"a policy":        {unlimited, writesGet(apierrors.NewForbidden(leases, "cart", policy)), "lost PlatformDenied"},
		"a webhook":       {unlimited, writesGet(apierrors.NewInternalError(errors.New(webhook))), "lost WebhookInterference"},
		"a dead token":    {unlimited, answerWith(apierrors.NewUnauthorized("Unauthorized")), "lost Unauthorized"},
		"a stolen Lease":  {unlimited, heldBy("till-1", answerWith(apierrors.NewConflict(leases, "cart", errors.New("modified")))), "lost"},
		"its own limiter": {0.01, heldBy("till-0", nil), "lost ClientThrottled"},
	} {
		for loggerName, newLogger := range realLoggers {
			running.Go(func() {
				t.Run(name+"/"+loggerName, func(t *testing.T) {
					var log bytes.Buffer
					leadUntil(t, newLogger(&log), c.qps, c.trouble)
					summary := wantEnding(t, log.String(), c.want, "shop/cart")
					if !summary.Acquired || !summary.HonorsRecord {
						t.Errorf("summary = %+v, in:\n%s", summary, &log)
					}
				})
			})
		}
	}
}
