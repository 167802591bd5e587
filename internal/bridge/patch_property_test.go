package bridge

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"leaseguard.io/leaseguard/internal/bridge/bridgeconfig"
	"leaseguard.io/leaseguard/internal/bridge/ledger"
)

// contest is three bridged electors on one Lease, on a fake clock and a faulty network.
type contest struct {
	sync.Mutex
	dialect
	t     *testing.T
	lease *ledger.Lease
	// shortfall makes standbys see less than the bridge records, which must lead to overlaps.
	shortfall int32
	end       time.Time
	// leadsUntil is what each candidate believes.
	leadsUntil               map[string]time.Time
	overlaps, terms, bridged int
}

// route is one pod's way to the API server.
type route struct {
	*contest
	identity string
	// stalls are when calls hang. They are delivered afterwards, even if their sender has given up.
	stalls [][2]time.Time
}

func (r route) resumes() time.Time {
	for _, stall := range r.stalls {
		if now := time.Now(); now.After(stall[0]) && now.Before(stall[1]) {
			return stall[1]
		}
	}
	return time.Now()
}

func (r route) RoundTrip(request *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return nil, err
	}
	replies := make(chan message, 1)
	go func() {
		time.Sleep(time.Until(r.resumes()) + 10*time.Millisecond)
		reply := r.store(request, body)
		time.Sleep(time.Until(r.resumes()) + 10*time.Millisecond)
		replies <- reply
	}()
	select {
	case reply := <-replies:
		return reply.response(request), nil
	case <-request.Context().Done():
		return nil, request.Context().Err()
	}
}

func (r route) store(request *http.Request, patch []byte) message {
	r.Lock()
	defer r.Unlock()
	if request.Method == http.MethodPatch {
		before, _ := json.Marshal(r.lease)
		after, _ := jsonpatch.MergePatch(before, patch)
		next := &ledger.Lease{}
		if json.Unmarshal(after, next) != nil || next.ResourceVersion != r.lease.ResourceVersion {
			return conflict(errors.New("outdated"))
		}
		if request.Header.Get("Content-Type") == string(types.ApplyPatchType) {
			if r.lease.Spec.HolderIdentity != nil && !request.URL.Query().Has("force") {
				return conflict(errors.New("another manager owns the holder"))
			}
			next.ManagedFields = []metav1.ManagedFieldsEntry{{Operation: metav1.ManagedFieldsOperationApply, FieldsV1: metav1.NewFieldsV1(`{"f:holderIdentity":{}}`)}}
		}
		version, _ := strconv.Atoi(next.ResourceVersion)
		next.ResourceVersion = strconv.Itoa(version + 1)
		r.lease = next
	}
	seen := r.lease.DeepCopy()
	if ptr.Deref(seen.Spec.LeaseDurationSeconds, 0) > ownSeconds && ptr.Deref(seen.Spec.HolderIdentity, "") != r.identity {
		*seen.Spec.LeaseDurationSeconds -= r.shortfall
	}
	reply, _ := leaseMessage(seen, "")
	return reply
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

// campaign leads until the expiry that it reads back from its last successful write, as kube-lease-manager does.
func (c *contest) campaign(identity string, random *rand.Rand) {
	upTo := func(seconds int) time.Duration { return time.Duration(random.IntN(seconds*1000)+1) * time.Millisecond }
	way := route{contest: c, identity: identity}
	for at := time.Now().Add(upTo(100)); at.Before(c.end); at = way.stalls[len(way.stalls)-1][1].Add(upTo(100)) {
		way.stalls = append(way.stalls, [2]time.Time{at, at.Add(upTo(250))})
	}
	options := bridgeconfig.Options{Leases: []string{"default/election"}, Duration: 137 * time.Second}
	transport, connection := NewTransport(options, Upstream{Leases: way, Others: way}, false, slog.New(slog.DiscardHandler)), &Connection{}
	e := newPatcher(c.t, &rest.Config{Host: "https://api.invalid", QPS: -1, Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
		ctx, cancel := context.WithTimeout(connection.Context(r.Context()), 10*time.Second)
		defer cancel()
		return transport.RoundTrip(r.WithContext(ctx))
	})}, identity)

	for ; time.Now().Before(c.end); time.Sleep(upTo(15)) {
		switch random.IntN(40) {
		case 0:
			transport = NewTransport(options, Upstream{Leases: way, Others: way}, true, slog.New(slog.DiscardHandler))
		case 1:
			// The process lives on, and the bridge puts its own duration back.
			transport.Disconnected(context.WithoutCancel(c.t.Context()), connection, Closed)
			connection = &Connection{}
		}
		holds := func() bool { return e.last != nil && ptr.Deref(e.last.Spec.HolderIdentity, "") == identity }
		var err error
		switch {
		case holds() && time.Now().Before(expiry(e.last)):
			err = c.renew(e)
		case e.read() != nil || time.Now().Before(expiry(e.last)):
			continue
		default:
			err = c.takeOver(e)
		}
		if err == nil && holds() {
			c.leads(identity, expiry(e.last), way.resumes().After(time.Now()))
		}
	}
}

func (c *contest) leads(identity string, until time.Time, stalled bool) {
	c.Lock()
	defer c.Unlock()
	for other, theirs := range c.leadsUntil {
		if other != identity && time.Now().Before(theirs) && time.Now().Before(until) {
			c.overlaps++
		}
	}
	if time.Now().After(c.leadsUntil[identity]) {
		c.terms++
	}
	if stalled {
		c.bridged++
	}
	c.leadsUntil[identity] = until
}

func runContest(t *testing.T, d dialect, seed uint64, shortfall int32) *contest {
	c := &contest{dialect: d, shortfall: shortfall, leadsUntil: map[string]time.Time{}, lease: &ledger.Lease{ResourceVersion: "1"}}
	synctest.Test(t, func(t *testing.T) {
		c.t, c.end = t, time.Now().Add(time.Hour)
		var candidates sync.WaitGroup
		for i, identity := range []string{"a", "b", "c"} {
			candidates.Go(func() { c.campaign(identity, rand.New(rand.NewPCG(seed, uint64(i)))) })
		}
		candidates.Wait()
		// The calls that still hang must end.
		time.Sleep(time.Hour)
	})
	return c
}

func TestPatchersNeverLeadTogether(t *testing.T) {
	for library, d := range dialects {
		t.Run(library, func(t *testing.T) {
			g := NewWithT(t)
			var terms, bridged int
			for seed := range uint64(3) {
				c := runContest(t, d, seed, 0)
				g.Expect(c.overlaps).To(BeZero(), "seed %d", seed)
				terms, bridged = terms+c.terms, bridged+c.bridged
			}
			overlapsIfLoosened := runContest(t, d, 0, 60).overlaps
			t.Logf("%d terms, %d renewals acknowledged in a stall, %d overlaps with a loosened bound", terms, bridged, overlapsIfLoosened)
			g.Expect(terms).To(BeNumerically(">", 10))
			g.Expect(bridged).To(BeNumerically(">", 100))
			g.Expect(overlapsIfLoosened).NotTo(BeZero())
		})
	}
}
