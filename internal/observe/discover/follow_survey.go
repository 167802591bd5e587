package discover

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/survey"
	"leaseguard.io/leaseguard/internal/model/workload"
)

const (
	// listTime bounds the wait for the watches' first lists, which go on in the background.
	listTime = 30 * time.Second
	// lookupTime bounds each kind of lookup in one survey, so that a kubelet that hangs keeps nobody waiting for a guard.
	lookupTime = 15 * time.Second
)

// Wanted says whether a workload's locks are to be looked for, and with which profile if one is named.
type Wanted func(survey.Namespace, *survey.Workload) (profile string, wanted bool)

// round is one survey by a Follower.
type round struct {
	*Follower
	inv *inventory
	// about holds every workload, and wanted the profile of those to search.
	about  map[*workload.Workload]*followed
	wanted map[*workload.Workload]string
	// searched are the namespaces of the wanted workloads.
	searched sets.Set[string]
	// unsure are the workloads that may hold a lock whose lookup failed or had no turn.
	unsure sets.Set[*workload.Workload]
}

// Survey returns the cluster as the watches show it, with the locks of the wanted workloads. It fails unless every watch works.
func (f *Follower) Survey(ctx context.Context, wanted Wanted) (*survey.Cluster, error) {
	namespaces, workloads, locks, err := f.views(ctx)
	if err != nil {
		return nil, err
	}
	c := &survey.Cluster{Namespaces: map[string]survey.Namespace{}, Held: sets.New[lock.Key](), TooManyLocks: f.locks.overfull(), TooManyWorkloads: f.workloads.overfull()}
	for _, namespace := range namespaces {
		c.Namespaces[namespace.Name] = namespace
	}
	r := f.newRound(workloads, locks)
	for _, w := range workloads {
		if namespace, known := c.Namespaces[w.Namespace]; known {
			if profile, ok := wanted(namespace, &w.Workload); ok {
				r.wanted[w.Workload.Workload] = profile
				r.searched.Insert(w.Namespace)
			}
		}
	}
	for _, l := range locks {
		if l.Shape == lock.ForLife || isHeld(l) && r.inv.isLive(l) {
			c.Held.Insert(l.Key)
		}
	}
	claims, strays := r.claims(ctx, locks, c.Held)
	c.Workloads, c.Strays = r.searches(ctx, claims, strays), strays
	f.forgetIdleBudgets()
	return c, ctx.Err()
}

func (f *Follower) views(ctx context.Context) (namespaces []survey.Namespace, workloads []*followed, locks []lock.Lock, err error) {
	ctx, cancel := context.WithTimeout(ctx, listTime)
	defer cancel()
	if namespaces, err = f.namespaces.views(ctx); err != nil {
		return nil, nil, nil, fmt.Errorf("watching namespaces: %w", err)
	}
	if workloads, err = f.workloads.views(ctx); err != nil {
		return nil, nil, nil, fmt.Errorf("watching workloads: %w", err)
	}
	if locks, err = f.locks.views(ctx); err != nil {
		return nil, nil, nil, fmt.Errorf("watching locks: %w", err)
	}
	slices.SortFunc(workloads, func(a, b *followed) int {
		return survey.TargetFor(a.Workload.Workload).Compare(survey.TargetFor(b.Workload.Workload))
	})
	return namespaces, workloads, locks, nil
}

func (f *Follower) newRound(workloads []*followed, locks []lock.Lock) *round {
	inv := &inventory{Cluster: f.cluster, listed: time.Now(), expiring: make(map[lock.Key]lock.Lock, len(locks)), pods: &podLists{selectedOnly: true}}
	r := &round{
		Follower: f, inv: inv, about: make(map[*workload.Workload]*followed, len(workloads)), wanted: map[*workload.Workload]string{},
		searched: sets.New[string](), unsure: sets.New[*workload.Workload](),
	}
	for _, w := range workloads {
		inv.workloads, r.about[w.Workload.Workload] = append(inv.workloads, w.Workload.Workload), w
	}
	for _, l := range locks {
		if l.Shape == lock.Expiring {
			inv.expiring[l.Key] = l
		} else {
			inv.plain = append(inv.plain, l)
		}
	}
	inv.names = indexNames(inv.workloads)
	// A tenant could otherwise add its own Lease to somebody else's guard, by writing that pod's name on it.
	inv.names.mayUse = func(w *workload.Workload, key lock.Key) bool {
		return key.Namespace == metav1.NamespaceSystem || slices.Contains(r.about[w].settings.namespaces, key.Namespace)
	}
	return r
}

// lookup returns the inventory for one lookup, which keeps its own record of what failed.
func (r *round) lookup() *inventory {
	inv := *r.inv
	inv.unseen = &unseen{}
	return &inv
}
