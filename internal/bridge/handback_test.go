package bridge

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"

	"leaseguard.io/leaseguard/internal/bridge/ledger"
)

// leaseStore is an API server with one Lease.
type leaseStore struct {
	sync.Mutex
	lease ledger.Lease
	down  bool
}

func (s *leaseStore) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.Lock()
	defer s.Unlock()
	var sent ledger.Lease
	w.Header().Set("Content-Type", "application/json")
	switch {
	case s.down:
		w.WriteHeader(http.StatusServiceUnavailable)
	case r.Header.Get("Authorization") != "Bearer secret":
		w.WriteHeader(http.StatusUnauthorized)
	case r.Method == http.MethodGet:
	case json.NewDecoder(r.Body).Decode(&sent) != nil || sent.ResourceVersion != s.lease.ResourceVersion:
		w.WriteHeader(http.StatusConflict)
	default:
		s.store(sent)
	}
	_ = json.NewEncoder(w).Encode(s.lease)
}

func (s *leaseStore) store(lease ledger.Lease) {
	version, _ := strconv.Atoi(s.lease.ResourceVersion)
	s.lease, s.lease.ResourceVersion = lease, strconv.Itoa(version+1)
}

func (s *leaseStore) change(edit func()) {
	s.Lock()
	defer s.Unlock()
	edit()
}

// record is the holder and the duration.
func (s *leaseStore) record() (record string) {
	s.change(func() {
		record = ptr.Deref(s.lease.Spec.HolderIdentity, "") + "/" + strconv.Itoa(int(*s.lease.Spec.LeaseDurationSeconds))
	})
	return record
}

// process is a controller with a bare identity.
type process struct {
	client *kubernetes.Clientset
	// exit closes its sockets as the kernel would, and disconnect as a live client does.
	exit, disconnect func()
}

func (p *pod) startProcess(protocol string) process {
	var sockets sync.Map
	config := p.config()
	config.ContentType, config.NextProtos = "application/json", []string{protocol}
	config.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err == nil {
			sockets.Store(conn, nil)
		}
		return conn, err
	}
	var transport http.RoundTripper
	config.Wrap(func(inner http.RoundTripper) http.RoundTripper { transport = inner; return inner })
	return process{
		client:     kubernetes.NewForConfigOrDie(config),
		exit:       func() { sockets.Range(func(conn, _ any) bool { _ = conn.(net.Conn).Close(); return true }) },
		disconnect: func() { utilnet.CloseIdleConnectionsFor(transport) },
	}
}

func (c process) renew(ctx context.Context, version string) error {
	_, err := c.client.CoordinationV1().Leases("default").Update(ctx, &ledger.Lease{
		Name: "election", ResourceVersion: version,
		Spec: coordinationv1.LeaseSpec{HolderIdentity: new("a"), LeaseDurationSeconds: new(int32(15)), RenewTime: new(metav1.NowMicro())},
	}, metav1.UpdateOptions{})
	return err
}

func leadingPod(t *testing.T, protocol string) (*pod, *leaseStore, process) {
	store := &leaseStore{}
	p := podBefore(t, store, "secret")
	leader := p.startProcess(protocol)
	p.Expect(leader.renew(t.Context(), "")).To(Succeed())
	p.Expect(store.record()).To(Equal("a/137"))
	return p, store, leader
}

func TestStoppedBridgeLeavesNoLongLeaseOfItsOwnPod(t *testing.T) {
	for name, c := range map[string]struct {
		protocol string
		before   func(*leaseStore, process)
		want     string
	}{
		"the controller has exited": {"h2", func(_ *leaseStore, c process) { c.exit() }, "/1"},
		"it still runs":             {"h2", func(*leaseStore, process) {}, "a/15"},
		"it has only disconnected":  {"h2", func(_ *leaseStore, c process) { c.disconnect() }, "a/15"},
		"it speaks HTTP/1":          {"http/1.1", func(_ *leaseStore, c process) { c.exit() }, "a/15"},
		"the Lease was relabelled": {"h2", func(s *leaseStore, c process) {
			s.change(func() { s.store(s.lease) })
			c.exit()
		}, "/1"},
		"a namesake has renewed": {"h2", func(s *leaseStore, c process) {
			s.change(func() {
				s.lease.Spec.RenewTime = new(metav1.NewMicroTime(s.lease.Spec.RenewTime.Add(time.Millisecond)))
				s.store(s.lease)
			})
			c.exit()
		}, "a/137"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, store, leader := leadingPod(t, c.protocol)
			c.before(store, leader)
			p.stopBridge()
			p.Expect(store.record()).To(Equal(c.want))
		})
	}
}

func TestCrashPutsTheShortDurationBackAndTheNextProcessMustRenewForItself(t *testing.T) {
	p, store, leader := leadingPod(t, "h2")
	store.change(func() { store.down = true })
	p.Expect(leader.renew(t.Context(), "1")).To(Succeed())
	leader.exit()
	store.change(func() { store.down = false })
	p.Eventually(store.record, time.Minute).Should(Equal("a/15"))

	store.change(func() { store.down = true })
	next := p.startProcess("h2")
	p.Expect(next.renew(t.Context(), "1")).NotTo(Succeed())
	store.change(func() { store.down = false })
	p.Expect(next.renew(t.Context(), "1")).To(Succeed())
	p.Expect(store.record()).To(Equal("a/137"))
}

func TestRestartIsAssumedUnlessTheFirstMarkCanBeMade(t *testing.T) {
	g, directory := NewWithT(t), t.TempDir()
	g.Expect(markStart(directory, []byte("one pod"))).To(BeFalse())
	g.Expect(markStart(directory, []byte("one pod"))).To(BeTrue())
	g.Expect(markStart(directory, []byte("another"))).To(BeFalse())
	g.Expect(markStart(directory+"/absent", []byte("a third"))).To(BeTrue())
}

func TestClientThatHangsUpAfterEachCallKeepsItsOwnDuration(t *testing.T) {
	for hangsUp, want := range map[bool]string{true: "15", false: "137"} {
		var written atomic.Value
		p := podBefore(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			written.CompareAndSwap(nil, string(body))
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write(body)
		}), "secret")
		config := p.config()
		config.NextProtos = []string{"http/1.1"}
		request := p.request(http.MethodPut, leasesPrefix+"default/leases/election", `{"spec":{"holderIdentity":"a","leaseDurationSeconds":15}}`)
		request.Close = hangsUp
		p.Expect(do(p.client(config), request)).To(HavePrefix("200"))
		p.Expect(written.Load()).To(ContainSubstring(`"leaseDurationSeconds":` + want))
	}
}
