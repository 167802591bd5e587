package discover

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// handoverGrace is how long a lock that was released or has expired stays with its last holder's workload.
const handoverGrace = 20 * time.Second

// claimMemo is whom a lock was given to.
type claimMemo struct {
	// asked is false until the first lookup, which was about this holder, held or not, whose name fitted so many workloads.
	asked  bool
	holder string
	held   bool
	named  int

	claimant types.UID
	reason   reason
	heldAt   time.Time
	retry    retry
	// open means that the last lookup failed, or that one is due and has had no turn.
	open bool
}

// stands reports whether the memo holds for the lock as it now is. A failover within a workload needs no lookup.
func (m *claimMemo) stands(l lock.Lock, held bool, named []*workload.Workload) bool {
	switch ours := m.claimant != "" && m.reason == heldNow; {
	case ours && held && slices.ContainsFunc(named, func(w *workload.Workload) bool { return w.UID == m.claimant }):
		m.holder = l.Holder()
		return true
	case ours && !held && time.Since(m.heldAt) < handoverGrace:
		return true
	}
	return m.asked && m.holder == l.Holder() && m.held == held && m.named == len(named) && !m.retry.due()
}

// claims gives each lock to its holder's workload, as far as that may be a wanted one. It also returns the held locks of nobody.
func (r *round) claims(ctx context.Context, locks []lock.Lock, held sets.Set[lock.Key]) (claims map[types.UID][]claim, strays []lock.Lock) {
	exists, memos, lookups := sets.New[types.UID](), map[lock.Key]*claimMemo{}, queue{}
	for _, w := range r.inv.workloads {
		exists.Insert(w.UID)
	}
	for _, l := range locks {
		named := r.inv.names.mayHold(l)
		if len(named) > 0 && !slices.ContainsFunc(named, r.isWanted) {
			continue
		}
		memo := r.claimed[l.Key]
		if memo == nil || memo.claimant != "" && !exists.Has(memo.claimant) {
			memo = &claimMemo{}
		}
		if memos[l.Key] = memo; held.Has(l.Key) {
			memo.heldAt = time.Now()
		}
		switch {
		case memo.stands(l, held.Has(l.Key), named):
		case l.Shape == lock.Expiring && !isHeld(l), len(named) == 0 && (!held.Has(l.Key) || !r.searched.Has(l.Namespace)):
			*memo = claimMemo{}
		default:
			memo.open = true
			lookups.add(l.Namespace, func(ctx context.Context) {
				r.lookUpClaim(ctx, l, held.Has(l.Key), memo)
				memo.named = len(named)
			})
		}
	}
	r.run(ctx, lookups)

	r.claimed, claims = memos, map[types.UID][]claim{}
	for _, l := range locks {
		memo := memos[l.Key]
		if memo != nil && memo.open && (memo.claimant == "" || memo.reason != heldNow) {
			r.unsure.Insert(r.inv.names.mayHold(l)...)
		}
		switch {
		case memo == nil:
		case memo.claimant != "":
			claims[memo.claimant] = append(claims[memo.claimant], claim{l.Key, memo.reason})
		case l.Shape == lock.Expiring && held.Has(l.Key):
			strays = append(strays, l)
		}
	}
	return claims, strays
}

func (r *round) isWanted(w *workload.Workload) bool {
	_, wanted := r.wanted[w]
	return wanted
}

func (r *round) lookUpClaim(ctx context.Context, l lock.Lock, held bool, memo *claimMemo) {
	inv := r.lookup()
	w, reason := inv.claimant(ctx, l)
	failed := len(inv.unseen.list()) > 0
	if memo.holder != l.Holder() {
		memo.retry = retry{}
	}
	memo.asked, memo.holder, memo.held, memo.open = true, l.Holder(), held, failed
	switch {
	case w != nil:
		memo.claimant, memo.reason = w.UID, reason
	case !failed:
		memo.claimant = ""
	}
	// The holder's pod or workload may only have yet to show.
	if failed || held && l.Shape == lock.Expiring && (w == nil || reason != heldNow) {
		memo.retry = memo.retry.next()
	} else {
		memo.retry = retry{}
	}
}
