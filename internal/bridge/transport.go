package bridge

import (
	"bytes"
	"io"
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
			return k.serve(request, nil)
		}
	case request.Method == http.MethodPut && k != nil, request.Method == http.MethodPost:
		return t.write(request, k)
	default:
		t.endTermsUnder(request.URL.Path)
	}
	return t.others.RoundTrip(request)
}

// liveRead rules out a read from the API server's cache, a watch, a table and bare metadata.
func liveRead(request *http.Request) bool {
	query := request.URL.Query()
	return query.Get("resourceVersion") == "" && !query.Has("watch") && !strings.Contains(request.Header.Get("Accept"), "as=")
}

func (t *Transport) write(request *http.Request, k *keeper) (*http.Response, error) {
	sent, err := readMessage(0, request.Header, request.Body)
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
		t.endTermsUnder(request.URL.Path)
	case k != nil:
		return k.serve(request, asked)
	}
	unchanged := request.Clone(request.Context())
	unchanged.Body = io.NopCloser(bytes.NewReader(sent.body))
	return t.others.RoundTrip(unchanged)
}

// endTermsUnder is for a write whose effect the bridge cannot follow: a patch, a delete, an unknown encoding.
func (t *Transport) endTermsUnder(path string) {
	for _, k := range t.keepers {
		if strings.HasPrefix(k.path+"/", path+"/") {
			k.update(func(l *ledger.Ledger, _ time.Time) { l.End() })
		}
	}
}
