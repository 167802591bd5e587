package observe

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestAKubeletThatHangsCostsOneTimeoutAndDelaysNoOtherNode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ks, began := kubelets{byNode: map[string]*kubelet{}}, time.Now()
		answer := func(context.Context) error { return nil }
		hang := func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }
		expectAnswer := func(node string, after time.Duration) {
			t.Helper()
			if err := ks.ask(t.Context(), node, answer, answer); err != nil || time.Since(began) != after {
				t.Errorf("node %s gave %v after %s, want an answer after %s", node, err, time.Since(began), after)
			}
		}
		var queued sync.WaitGroup
		for range 10 * streamsPerKubelet {
			queued.Go(func() {
				if err := ks.ask(t.Context(), "lost", answer, hang); err == nil || time.Since(began) != fetchTimeout {
					t.Errorf("the lost node gave %v after %s, want an error after %s", err, time.Since(began), fetchTimeout)
				}
			})
		}
		synctest.Wait()
		expectAnswer("well", 0)
		queued.Wait()
		time.Sleep(fetchRetryDelay)
		expectAnswer("lost", fetchTimeout+fetchRetryDelay)
		if len(ks.byNode) != 1 {
			t.Errorf("%d nodes are remembered, want only the last", len(ks.byNode))
		}
	})
}
