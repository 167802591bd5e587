package discover

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
)

func TestBusyNamespaceGetsOneLookupASecondAndDelaysNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, m := NewWithT(t), &memory{}
		survey := func() []int32 {
			var busy, quiet atomic.Int32
			q := queue{}
			for range 2 * lookupBurst {
				q.add("busy", func(context.Context) { busy.Add(1) })
			}
			q.add("quiet", func(context.Context) { quiet.Add(1) })
			m.run(t.Context(), q)
			m.forgetIdleBudgets()
			return []int32{busy.Load(), quiet.Load()}
		}
		g.Expect(survey()).To(Equal([]int32{lookupBurst, 1}))
		time.Sleep(10 * time.Second)
		g.Expect(survey()).To(Equal([]int32{10, 1}))
	})
}

func TestLookupsThatHangEndTheirSurveyInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, began := queue{}, time.Now()
		for range 100 {
			q.add("hung", func(ctx context.Context) { <-ctx.Done() })
		}
		new(memory).run(t.Context(), q)
		NewWithT(t).Expect(time.Since(began)).To(Equal(lookupTime))
	})
}
