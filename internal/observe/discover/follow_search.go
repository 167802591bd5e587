package discover

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/survey"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// searchMemo is the last search for a workload's locks, and what it was based on.
type searchMemo struct {
	basis  string
	result *survey.Search
	retry  retry
}

// searches returns every workload, and searches anew for each wanted one whose evidence has changed.
func (r *round) searches(ctx context.Context, claims map[types.UID][]claim, strays []lock.Lock) []survey.Workload {
	straysIn := map[string]int{}
	for _, l := range strays {
		straysIn[l.Namespace]++
	}
	memos, holding, idle := map[survey.Target]*searchMemo{}, queue{}, queue{}
	basis := func(w *workload.Workload, memo *searchMemo) string {
		return r.basis(w, claims[w.UID], straysIn[w.Namespace], memo.result)
	}
	for _, w := range r.inv.workloads {
		if profile, wanted := r.wanted[w]; !wanted || profile == "" && !r.about[w].hinted && len(claims[w.UID]) == 0 {
			continue
		}
		target, lookups := survey.TargetFor(w), idle
		memo := r.found[target]
		if memo == nil || !strings.HasPrefix(memo.basis, string(w.UID)) {
			memo = &searchMemo{}
		}
		if memos[target] = memo; memo.basis == basis(w, memo) && !memo.retry.due() {
			continue
		}
		// These need no log, which can take long to read.
		if slices.ContainsFunc(claims[w.UID], func(c claim) bool { return c.reason == heldNow }) {
			lookups = holding
		}
		lookups.add(w.Namespace, func(ctx context.Context) {
			if memo.basis != basis(w, memo) {
				memo.retry = retry{}
			}
			memo.result = r.search(ctx, w, claims[w.UID])
			if memo.basis = basis(w, memo); isFinal(memo.result) {
				memo.retry = retry{}
			} else {
				memo.retry = memo.retry.next()
			}
		})
	}
	r.run(ctx, holding)
	r.run(ctx, idle)

	r.found = memos
	workloads := make([]survey.Workload, len(r.inv.workloads))
	for i, w := range r.inv.workloads {
		workloads[i] = r.about[w].Workload
		if memo := memos[survey.TargetFor(w)]; memo != nil {
			workloads[i].Search, workloads[i].Waiting = memo.result, memo.result == nil || memo.basis != basis(w, memo) || r.unsure.Has(w)
		}
	}
	return workloads
}

// isFinal is false where the answer may change although nothing that is watched does, as after a change to RBAC or a line in a log.
func isFinal(s *survey.Search) bool { return s.Failure == "" && len(s.Denied) == 0 && !s.LockUnknown }

// basis sums up all that is watched and that could change a search's result. It begins with the workload's UID.
func (r *round) basis(w *workload.Workload, claims []claim, strays int, last *survey.Search) string {
	var basis strings.Builder
	fmt.Fprint(&basis, w.UID, w.Generation, r.wanted[w], claims)
	for _, named := range r.about[w].settings.locks {
		_, exists := (&search{inventory: r.inv}).existing(named)
		fmt.Fprint(&basis, exists)
	}
	if last == nil {
		return basis.String()
	}
	// Its first election shows as a lock that nobody is known to hold, or as a holder on the lock that it was denied.
	if len(last.Locks) == 0 {
		fmt.Fprint(&basis, r.about[w].Settled, strays)
	}
	for _, key := range last.Denied {
		basis.WriteString(r.inv.expiring[key].Record.Holder)
	}
	return basis.String()
}

// search finds a workload's locks as the plugin does, and sorts them by whether the workload could write them itself.
func (r *round) search(ctx context.Context, outlined *workload.Workload, claims []claim) *survey.Search {
	w, err := r.inv.live.Workload(ctx, outlined.Namespace, outlined.Ref)
	switch {
	case err != nil:
		return &survey.Search{Failure: err.Error()}
	case w == nil:
		return &survey.Search{}
	}
	s := &search{inventory: r.lookup(), w: w, settings: r.about[outlined].settings, claims: claims}
	s.fromProfiles(r.wanted[outlined], false)
	for i := range s.found {
		// The guard works out a profile's container, and how certain that is.
		s.found[i] = referenceTo(lock.KeyOf(s.found[i], w.Namespace), w, "")
	}
	s.fromEvidence(ctx, false)
	forgetLeaseContainers(s.found)
	s.dropRenamed(ctx)

	result := &survey.Search{
		Excess: len(s.found) > v1alpha1.MaxLocks, LockUnknown: s.lockUnknown(), ElectionOff: len(s.found) == 0 && (s.needsNone || s.settings.off),
		NotFound: s.notFound(),
	}
	for _, ref := range s.found[:min(len(s.found), v1alpha1.MaxLocks)] {
		key := lock.KeyOf(ref, w.Namespace)
		switch allowed, err := s.mayWrite(ctx, key); {
		case err != nil:
			s.unseen.goOnWithout(err)
		case allowed:
			result.Locks = append(result.Locks, ref)
		default:
			result.Denied = append(result.Denied, key)
		}
	}
	if failures := s.unseen.list(); len(failures) > 0 {
		result.Failure = failures[0]
	}
	return result
}

// mayWrite asks whether the workload's ServiceAccount may hold the lock.
func (s *search) mayWrite(ctx context.Context, key lock.Key) (bool, error) {
	current, expires := s.expiring[key]
	switch {
	case s.w.Replicas == workload.Uncounted:
		// A static pod of the control plane has no ServiceAccount, and no tenant writes it.
		return true, nil
	case key.Kind == v1alpha1.KindLease || expires:
		return s.live.MayUpdate(ctx, s.w, key)
	}
	current.Key = key
	access, err := s.live.Access(ctx, s.w, current)
	return len(access.Missing) == 0, err
}
