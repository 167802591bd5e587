package bridge

import (
	"cmp"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"leaseguard.io/leaseguard/internal/bridge/bridgeconfig"
	"leaseguard.io/leaseguard/internal/bridge/ledger"
)

const leasesPrefix = "/apis/coordination.k8s.io/v1/namespaces/"

// Transport hands calls on the guarded Leases to their keepers, and passes all others on untouched.
type Transport struct {
	others  http.RoundTripper
	keepers map[string]*keeper
}

// Upstream is the way to the API server.
type Upstream struct {
	// Leases carries the calls on guarded Leases, and Others the rest.
	Leases, Others http.RoundTripper
}

// NewTransport returns the bridge as a round tripper. Restarted says that an earlier process served the same controller.
func NewTransport(options bridgeconfig.Options, upstream Upstream, restarted bool, log *slog.Logger) *Transport {
	t := &Transport{others: upstream.Others, keepers: map[string]*keeper{}}
	for _, lease := range options.Leases {
		path := leasesPrefix + strings.Replace(lease, "/", "/leases/", 1)
		k := &keeper{path: path, upstream: upstream.Leases, ledger: ledger.New(options.Duration), connections: map[*Connection]bool{}, log: log.With("lease", lease)}
		if restarted {
			k.ledger.Restarted(time.Now())
		}
		t.keepers[path] = k
	}
	return t
}

// RoundTrip implements http.RoundTripper.
func (t *Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	k := t.keepers[request.URL.Path]
	switch {
	case !strings.HasPrefix(request.URL.Path, leasesPrefix) || request.URL.Query().Has("dryRun"):
	case request.Method == http.MethodGet:
		if k != nil && liveRead(request) {
			return k.respond(call{Request: request})
		}
	case request.Method == http.MethodPut && k != nil, request.Method == http.MethodPost:
		return t.write(request, k)
	case request.Method == http.MethodPatch && k != nil:
		return t.patch(request, k)
	default:
		return t.passUnknownWrite(request)
	}
	return t.others.RoundTrip(request)
}

// liveRead rules out a read from the API server's cache, a watch, a table and bare metadata.
func liveRead(request *http.Request) bool {
	query := request.URL.Query()
	return query.Get("resourceVersion") == "" && !query.Has("watch") && !strings.Contains(request.Header.Get("Accept"), "as=")
}

func (t *Transport) write(request *http.Request, k *keeper) (*http.Response, error) {
	sent, unchanged, err := readRequest(request)
	if err != nil {
		return nil, err
	}
	asked := sent.lease()
	if asked != nil && request.Method == http.MethodPost {
		// A create names its Lease only in the body.
		k = t.keepers[request.URL.Path+"/"+asked.Name]
	}
	switch {
	case asked == nil:
		return t.passUnknownWrite(unchanged)
	case k != nil:
		return k.respond(call{Request: request, asked: asked})
	}
	return t.others.RoundTrip(unchanged)
}

// patch treats a patch as an update of the Lease that the controller last saw.
func (t *Transport) patch(request *http.Request, k *keeper) (*http.Response, error) {
	sent, unchanged, err := readRequest(request)
	if err != nil {
		return nil, err
	}
	p := sent.patch()
	if p == nil || !liveRead(request) {
		return t.passUnknownWrite(unchanged)
	}
	base, ownSeconds := k.view()
	if !p.fits(base) {
		// The bridge has restarted, or the controller reads the Lease through a watch.
		read, err := k.serve(call{Request: request})
		if err != nil {
			return nil, err
		}
		if read.transient() {
			return read.response(request), nil
		}
		if base = read.lease(); base == nil {
			return t.passUnknownWrite(unchanged)
		}
		if !p.fits(base) {
			return conflict(ledger.ErrOutdated).response(request), nil
		}
	}
	asked, err := p.appliedTo(base, ownSeconds)
	if err != nil {
		return t.passUnknownWrite(unchanged)
	}
	return k.respond(call{Request: request, asked: asked, patch: p})
}

// passUnknownWrite is for a write whose effect the bridge cannot follow: a JSON patch, a delete, an unknown encoding.
func (t *Transport) passUnknownWrite(request *http.Request) (*http.Response, error) {
	var refusal error
	for _, k := range t.keepers {
		if strings.HasPrefix(k.path+"/", request.URL.Path+"/") {
			k.update(func(l *ledger.Ledger, now time.Time) { refusal = cmp.Or(l.Lose(now), refusal) })
		}
	}
	if refusal != nil {
		return conflict(refusal).response(request), nil //nolint:nilerr // The refusal is the response.
	}
	return t.others.RoundTrip(request)
}
