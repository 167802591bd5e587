package stretch

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/knob"
	"leaseguard.io/leaseguard/internal/model/snapshot"
)

// notYetError passes by itself, once a leader has been watched for a while. Each one is errUnmeasured.
type notYetError string

func (e notYetError) Error() string { return string(e) }

func (notYetError) Is(target error) bool { return target == errUnmeasured }

const (
	errUnmeasured notYetError = "its timings are not known until its lock has been seen to renew"
	errUnread     notYetError = "LeaseGuard has yet to read in a leader's log which container holds its lock"
)

// original returns a container's unstretched timings. Where those that it is given and those that it was
// seen to use differ, the longer win: too short a figure would shorten a lease, or make the stretch unsafe.
func (p *planner) original(e *snapshot.Election) (knob.Timings, error) {
	timings, err := p.s.Timings(e.Container)
	seen, _ := p.seen(e)
	timings.Lease = max(timings.Lease, seen.LeaseDuration.Duration)
	retryUnknown := seen.RetryPeriod.Duration == 0 && (timings.Retry == 0 || p.hasHiddenTimings(e))
	timings.Retry = max(timings.Retry, seen.RetryPeriod.Duration)
	switch {
	case err != nil:
	case timings.Lease == 0:
		err = errUnmeasured
	case retryUnknown && e.State == snapshot.Led && p.status.Phase == "" && !p.s.Clock.ElapsedOrRequeue(e.History.Began, 2*timings.Lease):
		// The next renewal shows the retry period, which is worth the wait.
		p.s.Clock.RequeueAfter(time.Second)
		err = errUnmeasured
	}
	// The renew deadline is never written down. Nearly every controller makes it two thirds of the lease.
	timings.Renew = cmp.Or(timings.Renew, timings.Lease*2/3)
	// client-go refuses a longer retry period than this.
	timings.Retry = cmp.Or(timings.Retry, (timings.Renew * 10 / 12).Truncate(time.Second))
	return timings, err
}

// hasHiddenTimings reports whether a container has, or may have, timings that its pod spec does not show.
func (p *planner) hasHiddenTimings(e *snapshot.Election) bool {
	given, _ := p.s.Timings(e.Container)
	seen, _ := p.seen(e)
	return p.s.TimingsHidden(e.Container) || given.Lease > 0 && seen.LeaseDuration.Duration > given.Lease
}

func (p *planner) seen(e *snapshot.Election) (v1alpha1.OriginalTimings, bool) {
	if i := slices.IndexFunc(p.status.Original, func(o v1alpha1.OriginalTimings) bool { return o.Lock == e.Key.String() }); i >= 0 {
		return p.status.Original[i], true
	}
	return v1alpha1.OriginalTimings{}, false
}

// measure returns the unstretched timings of each lock, as now seen or else as remembered.
func (p *planner) measure() []v1alpha1.OriginalTimings {
	stock := !slices.ContainsFunc(p.s.Pods, isLabelled)
	var measured []v1alpha1.OriginalTimings
	for _, e := range p.elections() {
		remembered, known := p.seen(e)
		switch {
		case stock && e.Record.Holder != "" && (e.Leader() != nil || !known):
			period := e.History.Period
			if period > 0 {
				period = max(period.Round(time.Second), time.Second)
			}
			measured = append(measured, v1alpha1.OriginalTimings{
				Lock:          e.Key.String(),
				LeaseDuration: metav1.Duration{Duration: e.Record.Duration},
				RetryPeriod:   metav1.Duration{Duration: period},
			})
		case known:
			measured = append(measured, remembered)
		}
	}
	return measured
}

// revisionOf changes whenever a setting that worked might no longer.
func revisionOf(s *snapshot.Snapshot) string {
	hash, w := fnv.New64a(), s.Workload
	_, _ = fmt.Fprint(hash, s.Guard.Spec.Stretch.RenewDeadline)
	for i := range w.Template.Spec.Containers {
		c := &w.Template.Spec.Containers[i]
		_, _ = fmt.Fprintf(hash, "%q %q %q %q", c.Name, c.Image, c.Command, c.Args)
		for _, variable := range c.Env {
			_, _ = fmt.Fprintf(hash, "%q=%q", variable.Name, variable.Value)
		}
	}
	return fmt.Sprintf("%016x", hash.Sum64())
}
