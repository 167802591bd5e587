package loss

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/snapshot"
)

// together is how far apart two stalls may begin and still be one: no retry period in use is longer.
const together = 30 * time.Second

// scopeOf compares a stall on a node with LeaseGuard's own calls and with other targets over the same seconds.
func scopeOf(s *snapshot.Snapshot, node string, window snapshot.Interval) (scope v1alpha1.StallScope, evidence string) {
	if s.API.StalledDuring(window) {
		stall := slices.MaxFunc(s.API.Stalls, func(a, b snapshot.Interval) int { return cmp.Compare(window.Overlap(a), window.Overlap(b)) })
		return v1alpha1.ScopeControlPlane, fmt.Sprintf("LeaseGuard's own calls to the API server stalled at the same time, for %.0f s from %s.",
			stall.Length().Seconds(), stall.From.UTC().Format(time.RFC3339))
	}
	var here, elsewhere []string
	var healthy, healthyHere int
	for _, neighbour := range s.Evidence.Neighbours {
		i := slices.IndexFunc(neighbour.Stalls, func(stall snapshot.NeighbourStall) bool {
			return window.Overlap(stall.Interval) > window.Length()/2 && window.From.Sub(stall.From) < together
		})
		switch {
		case neighbour.Target == snapshot.TargetName(s.Guard):
		case i >= 0 && neighbour.Stalls[i].Node == node:
			here = append(here, neighbour.Target)
		case i >= 0:
			elsewhere = append(elsewhere, neighbour.Target)
		case window.Overlap(neighbour.Renewing) > window.Length()/2:
			if healthy++; neighbour.Node == node {
				healthyHere++
			}
		}
	}
	watched := !s.API.WatchingSince.IsZero() && s.API.WatchingSince.Before(window.From)
	switch {
	// Among many healthy controllers, two that stall at once are a coincidence.
	case len(elsewhere) > 0 && 2*(len(elsewhere)+len(here)+1) > healthy:
		return v1alpha1.ScopeControlPlane, "Controllers on other nodes stalled at the same time: " + few(elsewhere) + "."
	case !watched && healthy == 0:
		return "", ""
	case len(here) > 0 && healthyHere == 0:
		return v1alpha1.ScopeNode, fmt.Sprintf("Other controllers on node %s stalled too (%s), while the API server answered others.", node, few(here))
	case healthyHere > 0:
		return v1alpha1.ScopePod, fmt.Sprintf("Other controllers on node %s kept renewing.", node)
	}
	return v1alpha1.ScopePod, "The API server answered others throughout."
}

func few(names []string) string {
	const shown = 3
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
