package observe

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const (
	streamsPerKubelet = 8
	// hungAfter is how long a request that then fails must have taken to show that its kubelet does not answer.
	hungAfter = 5 * time.Second
	// hungFor is long enough to turn away all that queued behind such a request, and shorter than the wait before a retry.
	hungFor = fetchRetryDelay / 2
)

// kubelets gives each node its own queue, so that one that does not answer delays no other node's logs.
type kubelets struct {
	mu     sync.Mutex
	byNode map[string]*kubelet
}

type kubelet struct {
	streams *semaphore.Weighted
	askers  int
	hungAt  time.Time
}

// ask makes a request that a node's kubelet serves. Its deadline starts only after it has queued, and then waited for pace.
func (ks *kubelets) ask(ctx context.Context, node string, pace, request func(context.Context) error) error {
	k := ks.join(node)
	defer ks.locked(func() { k.askers-- })
	if err := k.streams.Acquire(ctx, 1); err != nil {
		return err
	}
	defer k.streams.Release(1)
	var err error
	ks.locked(func() {
		if k.hangs() {
			err = fmt.Errorf("the kubelet of node %s does not answer for logs", node)
		}
	})
	if err == nil {
		err = pace(ctx)
	}
	if err != nil {
		return err
	}
	began := time.Now()
	timed, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	if err = request(timed); unanswered(err) && ctx.Err() == nil && time.Since(began) >= hungAfter {
		ks.locked(func() { k.hungAt = time.Now() })
	}
	return err
}

func (k *kubelet) hangs() bool { return time.Since(k.hungAt) < hungFor }

func (ks *kubelets) locked(do func()) {
	ks.mu.Lock()
	defer ks.mu.Unlock()
	do()
}

func (ks *kubelets) join(node string) *kubelet {
	ks.mu.Lock()
	defer ks.mu.Unlock()
	maps.DeleteFunc(ks.byNode, func(_ string, k *kubelet) bool { return k.askers == 0 && !k.hangs() })
	k := ks.byNode[node]
	if k == nil {
		k = &kubelet{streams: semaphore.NewWeighted(streamsPerKubelet)}
		ks.byNode[node] = k
	}
	k.askers++
	return k
}

// unanswered tells a timeout, the caller's own or the API server's, from a slow answer that was of no use.
func unanswered(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || apierrors.IsInternalError(err) || apierrors.IsServiceUnavailable(err) || apierrors.IsTimeout(err)
}
