package soak

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"leaseguard.io/leaseguard/test/cluster"
)

// clusterFault affects every target, or all on one node. Its cause returns once the cluster has recovered.
type clusterFault struct {
	name  string
	cause func(*run, context.Context, *rand.Rand) error
	// stalls means that the targets lose the API server too, and not only LeaseGuard.
	stalls bool
	// endsOperator means that the operator's process does not survive it.
	endsOperator bool
	// ofWorker means that it leaves the control plane, the operator and the other worker alone.
	ofWorker bool
	// reboots means that a worker's network namespace is made anew, so no pod's firewall can be set meanwhile.
	reboots bool
}

var clusterFaults = []clusterFault{
	{name: "API server frozen", cause: (*run).freeze, stalls: true},
	{name: "API server restarted", cause: (*run).restart, stalls: true},
	{name: "etcd compacted, watches expired", cause: (*run).compact},
	{name: "429s and 5xx for the operator", cause: (*run).refuseCalls},
	{name: "operator's calls or watches held up", cause: (*run).holdUp},
	{name: "operator killed at a write", cause: (*run).killAtWrite, endsOperator: true},
	{name: "kubelet paused", cause: (*run).pauseKubelet},
}

func (r *run) freeze(ctx context.Context, random *rand.Rand) error {
	return r.cluster.StallAPIServer(ctx, r.faultLength(random))
}

func (r *run) restart(ctx context.Context, _ *rand.Rand) error {
	return r.cluster.RestartAPIServer(ctx)
}

func (r *run) pauseKubelet(ctx context.Context, random *rand.Rand) error {
	if r.NodeFaults {
		// The first node has none of the leaders.
		return onWorker(stopKubelet, stayReady)(r, ctx, random)
	}
	resume, err := r.cluster.PauseKubelet(ctx)
	if err != nil {
		return err
	}
	sleep(ctx, r.faultLength(random))
	return resume(context.WithoutCancel(ctx))
}

// expired is how the API server ends a watch that resumes from before a compaction.
const expired = `{"type":"ERROR","object":{"kind":"Status","apiVersion":"v1","status":"Failure","message":"too old resource version","reason":"Expired","code":410}}`

// compact also expires the operator's watches at the proxy, since the API server's watch cache hides a compaction.
func (r *run) compact(ctx context.Context, _ *rand.Rand) error {
	defer r.proxy.interfere(interference{call: func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		if !isWatch(request) || request.URL.Query().Has("sendInitialEvents") {
			return next.RoundTrip(request)
		}
		answer := httptest.NewRecorder()
		answer.Header().Set("Content-Type", "application/json")
		_, err := answer.WriteString(expired)
		return answer.Result(), err
	}})()
	err := r.cluster.CompactEtcd(ctx)
	r.proxy.breakWatches()
	sleep(ctx, 2*time.Second)
	return err
}

// refuseCalls fails a share of all calls. Some of the writes among them take effect first.
func (r *run) refuseCalls(ctx context.Context, random *rand.Rand) error {
	length, share, breaks := r.faultLength(random), pick(random, 0.2, 0.5, 1), pick(random, true, false)
	var drawing sync.Mutex
	defer r.proxy.interfere(interference{call: func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		drawing.Lock()
		refused, carriedOut, code := random.Float64() < share, pick(random, true, false), pick(random,
			http.StatusTooManyRequests, http.StatusInternalServerError, http.StatusServiceUnavailable, http.StatusGatewayTimeout)
		drawing.Unlock()
		if !refused {
			return next.RoundTrip(request)
		}
		if carriedOut && code != http.StatusTooManyRequests && request.Method != http.MethodGet {
			loseReply(request, next)
		}
		return refusal(code), nil
	}})()
	if breaks {
		r.proxy.breakWatches()
	}
	sleep(ctx, length)
	return nil
}

func loseReply(request *http.Request, next http.RoundTripper) {
	if response, err := next.RoundTrip(request); err == nil {
		response.Body.Close()
	}
}

func refusal(code int) *http.Response {
	answer := httptest.NewRecorder()
	if code == http.StatusTooManyRequests {
		answer.Header().Set("Retry-After", "1")
	}
	http.Error(answer, http.StatusText(code), code)
	return answer.Result()
}

// holdUp blinds the operator, wholly or to one kind of object, while the targets carry on.
func (r *run) holdUp(ctx context.Context, random *rand.Rand) error {
	watchOf := func(resource string) func(*http.Request) bool {
		return func(request *http.Request) bool {
			return isWatch(request) && strings.HasSuffix(request.URL.Path, resource)
		}
	}
	everything := func(*http.Request) bool { return true }
	defer r.proxy.interfere(interference{delays: pick(random, everything, isWatch, watchOf("/leases"), watchOf("/pods"))})()
	sleep(ctx, r.faultLength(random))
	return nil
}

// killAtWrite lets a few writes through, loses the reply to the last, and kills the operator before it can make another.
func (r *run) killAtWrite(ctx context.Context, random *rand.Rand) error {
	leader, err := r.leadingOperator(ctx)
	if err != nil {
		return err
	}
	var left atomic.Int32
	left.Store(1 + random.Int32N(6))
	reached := make(chan struct{})
	lift := r.proxy.interfere(interference{call: func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		path := request.URL.Path
		if request.Method == http.MethodGet || strings.Contains(path, "/"+cluster.OperatorNamespace+"/") || strings.Contains(path, "/events") {
			return next.RoundTrip(request)
		}
		switch remaining := left.Add(-1); {
		case remaining > 0:
			return next.RoundTrip(request)
		case remaining == 0:
			loseReply(request, next)
			close(reached)
		}
		<-request.Context().Done()
		return nil, request.Context().Err()
	}})
	select {
	case <-reached:
	case <-time.After(r.LongestFault):
		err = errMissed
	}
	killed := r.cluster.KillContainer(ctx, &leader.Status.ContainerStatuses[0])
	lift()
	if killed != nil {
		return killed
	}
	r.note(func(record *Record) { record.OperatorKills++ })
	return errors.Join(err, r.awaitOperator(ctx, time.Now()))
}
