package timeline

import (
	"cmp"
	"slices"
	"time"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/rules/loss"
)

// stalls makes one group of each stall, with the gaps and the losses that it caused. The pieces are in order of time.
func stalls(pieces []*piece) []*group {
	api := overlapping(pieces, v1alpha1.EpisodeAPIStall, func(p *piece) bool { return p.Type == v1alpha1.EpisodeAPIStall && p.Times() == 1 })
	for _, g := range api {
		g.Episode = median(g.pieces)
	}
	for _, p := range pieces {
		if g := causeOf(p, api); g != nil {
			g.add(p)
		}
	}
	for _, g := range api {
		if !slices.ContainsFunc(g.pieces, provesStall) {
			g.Type = Unreachable
		}
		for _, p := range g.pieces {
			p.Shared = p.Type == v1alpha1.EpisodeKeptLeading && g.Type != Unreachable
		}
	}
	merged := overlapping(pieces, v1alpha1.EpisodeAPIStall, func(p *piece) bool { return p.Type == v1alpha1.EpisodeAPIStall })
	for _, g := range merged {
		g.Episode, g.pieces = slices.MaxFunc(g.pieces, func(a, b *piece) int { return cmp.Compare(a.Count, b.Count) }).Episode, nil
	}
	return slices.Concat(api, merged, overlapping(pieces, Stall, func(p *piece) bool { return provesStall(p) && p.span.Length() > 0 }))
}

// stalled recognises a single gap in renewals, survived or not.
func stalled(p *piece) bool {
	return p.Times() == 1 && (loss.IsSurvival(p.Type) || p.Type == v1alpha1.EpisodeLost && loss.IsStall(v1alpha1.Loss{Cause: p.Cause}))
}

// provesStall leaves out a leader that LeaseGuard could not see, which may have renewed all along.
func provesStall(p *piece) bool { return stalled(p) && p.Type != v1alpha1.EpisodeKeptLeading }

// causeOf returns the stall that covers most of a piece, or nil.
func causeOf(p *piece, stalls []*group) (cause *group) {
	if !stalled(p) {
		return nil
	}
	for _, g := range stalls {
		span := spanOf(&g.Episode)
		hit := p.span.Overlap(span) > 0 || p.span.Length() == 0 && touch(p.span, span)
		if hit && (cause == nil || p.span.Overlap(span) > p.span.Overlap(spanOf(&cause.Episode))) {
			cause = g
		}
	}
	return cause
}

// overlapping groups the wanted pieces that are in no group yet, and that have a moment in common.
func overlapping(pieces []*piece, kind v1alpha1.EpisodeType, wanted func(*piece) bool) (groups []*group) {
	var firstEnd time.Time
	for _, p := range pieces {
		if p.group != nil || !wanted(p) {
			continue
		}
		if !p.span.From.Before(firstEnd) {
			groups, firstEnd = append(groups, &group{Type: kind, From: snapshot.Stamp(p.span.From)}), p.span.To
		} else if p.span.To.Before(firstEnd) {
			firstEnd = p.span.To
		}
		g := groups[len(groups)-1]
		g.add(p)
		g.cover(p.span)
	}
	return groups
}

// median settles the times of a stall that several replicas of LeaseGuard recorded.
func median(pieces []*piece) v1alpha1.Episode {
	ends := make([]time.Time, len(pieces))
	for i, p := range pieces {
		ends[i] = p.span.To
	}
	slices.SortFunc(ends, time.Time.Compare)
	return between(v1alpha1.EpisodeAPIStall, pieces[len(pieces)/2].span.From, ends[(len(ends)-1)/2])
}

// onsets are the times at which the API server stalled.
type onsets []time.Time

func onsetsOf(stalls []*group) (times onsets) {
	for _, g := range stalls {
		if g.Type == v1alpha1.EpisodeAPIStall && g.Times() == 1 {
			times = append(times, g.From.Time)
		}
	}
	return times
}

func (o onsets) between(from, to time.Time) bool {
	return slices.ContainsFunc(o, func(t time.Time) bool { return t.After(from) && t.Before(to) })
}
