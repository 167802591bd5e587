package simulation

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"syscall"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
)

// trouble is a fault in force, for one pod, for the operator (a nil pod) or everywhere.
type trouble struct {
	kind       faultKind
	pod        *pod
	everywhere bool
	until      time.Time
}

// troubleAt returns one of the network faults that are in force at a site, and how long it will last.
func (w *world) troubleAt(site *pod) (kind faultKind, left time.Duration) {
	found := 0
	for _, t := range w.troubles {
		if (t.everywhere || t.pod == site) && time.Now().Before(t.until) {
			if found++; w.random.IntN(found) == 0 {
				kind, left = t.kind, time.Until(t.until)
			}
		}
	}
	return kind, left
}

// call carries a request to the API server and its answer back. A request that was sent may land after its caller has gone.
func (w *world) call(ctx context.Context, site *pod, handle func() error) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	answer := make(chan error, 1)
	w.spawn(func() { answer <- w.travel(site, handle) })
	w.unlocked(func() {
		select {
		case err = <-answer:
		case <-ctx.Done():
			err = ctx.Err()
		}
	})
	return err
}

func (w *world) travel(site *pod, handle func() error) error {
	out, back := time.Millisecond+upTo(w.random, 20*time.Millisecond), time.Duration(0)
	kind, left := w.troubleAt(site)
	switch kind {
	case refuse:
		return syscall.ECONNREFUSED
	case throttle:
		return apierrors.NewTooManyRequests("too many requests", 1)
	case unavailable:
		return apierrors.NewServiceUnavailable("etcd has no leader")
	case cut:
		w.sleep(left)
		return syscall.ETIMEDOUT
	case stall:
		out += left
	case slow:
		out, back = out+2*time.Second, 2*time.Second
	case lateRequests:
		out += upTo(w.random, 40*time.Second)
	case lateReplies:
		back = upTo(w.random, 40*time.Second)
	case lostReplies:
		back = left
	default:
	}
	if !w.sleep(out) {
		return context.Canceled
	}
	err := handle()
	if w.sleep(back); kind == lostReplies {
		return syscall.ETIMEDOUT
	}
	return err
}

// fromServer marks the replies that the bridge did not make up.
const fromServer = "Audit-Id"

// link is a pod's HTTP connection to the API server, for one process that lives as long as the context.
type link struct {
	pod   *pod
	alive context.Context
}

func (l link) RoundTrip(request *http.Request) (*http.Response, error) {
	if l.alive.Err() != nil {
		return nil, syscall.ECONNREFUSED
	}
	var sent, stored *coordinationv1.Lease
	if request.Method != http.MethodGet {
		body, err := io.ReadAll(request.Body)
		if err != nil {
			return nil, err
		}
		sent = &coordinationv1.Lease{}
		if _, _, err := serializer(request.Header.Get("Content-Type")).Serializer.Decode(body, nil, sent); err != nil {
			return nil, err
		}
	}
	w := l.pod.w
	w.Lock()
	err := w.call(request.Context(), l.pod, func() (err error) {
		stored, err = l.pod.serveLease(sent)
		return err
	})
	w.Unlock()

	var refusal *apierrors.StatusError
	switch {
	case errors.As(err, &refusal):
		refusal.ErrStatus.Kind, refusal.ErrStatus.APIVersion = "Status", "v1"
		return respond(request, int(refusal.ErrStatus.Code), &refusal.ErrStatus)
	case err != nil:
		return nil, err
	}
	stored.SetGroupVersionKind(coordinationv1.SchemeGroupVersion.WithKind("Lease"))
	return respond(request, http.StatusOK, stored)
}

// serveLease answers the pod's write, or its read if sent is nil.
func (p *pod) serveLease(sent *coordinationv1.Lease) (*coordinationv1.Lease, error) {
	w := p.w
	switch {
	case !p.removed.IsZero() && time.Since(p.removed) > tokenCache:
		return nil, apierrors.NewUnauthorized("the token's pod is gone")
	case sent == nil:
		return w.server.get()
	case !p.bridged || holderOf(sent) == "":
		return w.writeLease(sent, p)
	}
	shortfall := int32(w.weakness.shortfall / time.Second)
	*sent.Spec.LeaseDurationSeconds -= shortfall
	stored, err := w.writeLease(sent, p)
	if err == nil {
		*stored.Spec.LeaseDurationSeconds += shortfall
	}
	return stored, err
}

// tokenCache is how long the API server goes on accepting the token of a pod that is gone.
const tokenCache = 10 * time.Second

func serializer(mediaTypes string) runtime.SerializerInfo {
	first, _, _ := strings.Cut(mediaTypes, ",")
	info, _ := runtime.SerializerInfoForMediaType(scheme.Codecs.SupportedMediaTypes(), first)
	return info
}

func respond(request *http.Request, code int, object runtime.Object) (*http.Response, error) {
	format := serializer(request.Header.Get("Accept"))
	body, err := runtime.Encode(format.Serializer, object)
	header := http.Header{"Content-Type": {format.MediaType}, fromServer: {"1"}}
	if code == http.StatusTooManyRequests {
		header.Set("Retry-After", "1")
	}
	return &http.Response{StatusCode: code, Header: header, Body: io.NopCloser(bytes.NewReader(body)), Request: request}, err
}
