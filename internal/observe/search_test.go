package observe

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"leaseguard.io/leaseguard/internal/model/snapshot"
)

func TestLeasesAreListedLessAndLessOftenUntilACandidateChanges(t *testing.T) {
	g, last, now := NewWithT(t), &search{}, time.Now()
	// look is one pass. It returns how soon the next is asked for.
	look := func(candidates ...snapshot.ProcessID) (listed bool, next time.Duration) {
		clock := &snapshot.Clock{Now: now}
		listed = last.list(clock, candidates)
		return listed, clock.Next()
	}
	first, start, lists := snapshot.ProcessID{Pod: "a"}, now, 0
	for now.Sub(start) < time.Hour {
		listed, next := look(first)
		g.Expect(listed).To(BeTrue())
		g.Expect(next).To(BeNumerically("<=", min(max(now.Sub(start)/2, 2*time.Second), 5*time.Minute)))
		again, _ := look(first)
		g.Expect(again).To(BeFalse())
		now, lists = now.Add(next), lists+1
	}
	g.Expect(lists).To(BeNumerically("<", 30))

	now = now.Add(-time.Minute)
	listed, next := look(first, snapshot.ProcessID{Pod: "b"})
	g.Expect(listed).To(BeTrue())
	g.Expect(next).To(Equal(2 * time.Second))

	now = now.Add(next)
	listed, next = look()
	g.Expect(listed).To(BeTrue())
	g.Expect(next).To(BeZero(), "no candidate runs")
}
