package discover

import (
	"context"
	"maps"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/survey"
)

const (
	// A lookup that settles nothing is repeated after as long as it has been so, within these bounds.
	minRetry, maxRetry = 5 * time.Second, 10 * time.Minute
	// Each namespace gets a burst of lookups, enough for all its locks and their workloads, and then one a second.
	lookupBurst = 2 * survey.MaxLocksPerNamespace
	// lookupsAtOnce leaves the API server to the guards, and keeps few answers in memory.
	lookupsAtOnce = 8
)

// memory is what a Follower keeps between surveys. Each survey drops what it no longer needs.
type memory struct {
	claimed map[lock.Key]*claimMemo
	found   map[survey.Target]*searchMemo
	budgets map[string]*rate.Limiter
}

// retry is when a lookup that settled nothing is due again. The zero value is never due.
type retry struct{ since, at time.Time }

func (r retry) due() bool { return !r.at.IsZero() && time.Now().After(r.at) }

func (r retry) next() retry {
	if r.since.IsZero() {
		r.since = time.Now()
	}
	r.at = time.Now().Add(min(max(time.Since(r.since), minRetry), maxRetry))
	return r
}

// spend reports whether a namespace may have one more lookup. A tenant that churns its objects delays only itself.
func (m *memory) spend(namespace string) bool {
	if m.budgets == nil {
		m.budgets = map[string]*rate.Limiter{}
	}
	if m.budgets[namespace] == nil {
		m.budgets[namespace] = rate.NewLimiter(1, lookupBurst)
	}
	return m.budgets[namespace].Allow()
}

func (m *memory) forgetIdleBudgets() {
	maps.DeleteFunc(m.budgets, func(_ string, budget *rate.Limiter) bool { return budget.Tokens() >= lookupBurst })
}

// queue holds lookups by namespace.
type queue map[string][]func(context.Context)

func (q queue) add(namespace string, lookup func(context.Context)) {
	q[namespace] = append(q[namespace], lookup)
}

// run takes the namespaces in turn. What finds no budget or no time is left for the next survey.
func (m *memory) run(ctx context.Context, q queue) {
	ctx, cancel := context.WithTimeout(ctx, lookupTime)
	defer cancel()
	var group errgroup.Group
	group.SetLimit(lookupsAtOnce)
	for len(q) > 0 && ctx.Err() == nil {
		for namespace, lookups := range q {
			if len(lookups) == 0 || !m.spend(namespace) {
				delete(q, namespace)
				continue
			}
			q[namespace] = lookups[1:]
			group.Go(func() error {
				if ctx.Err() == nil {
					lookups[0](ctx)
				}
				return nil
			})
		}
	}
	_ = group.Wait()
}
