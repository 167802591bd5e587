package timeline

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/rules/loss"
)

const (
	// slack covers rounding, and the time between two renewals.
	slack = 3 * time.Second
	// together is how soon after one controller another must be hit alike, to be part of the same incident.
	together = time.Minute
)

// Incident is one event, however many controllers it hit. For a stall, Count and Total are about the stall itself.
type Incident struct {
	v1alpha1.Episode `json:",inline"`
	Affected         []Affected `json:"affected"`
}

// Affected is what an incident did to one controller.
type Affected struct {
	Namespace string `json:"namespace"`
	Guard     string `json:"guard"`
	// Outcome is the incident's own type, or for a stall Lost, SurvivedStretched, Survived, KeptLeading, Unaffected or NotObserved.
	Outcome v1alpha1.EpisodeType `json:"outcome"`
	// Count is how many times that happened.
	Count int32 `json:"count"`
	// Pod is the one that lost its lock last, if the status still names it.
	Pod string `json:"pod,omitempty"`
	// WithoutLeader is the time without a leader that came of it. With AtLeast, some of that time is not known apart.
	WithoutLeader metav1.Duration `json:"withoutLeader,omitzero"`
	AtLeast       bool            `json:"atLeast,omitempty"`
	// Ongoing means that the incident, or the time without a leader, had not ended when the timeline does.
	Ongoing bool `json:"ongoing,omitempty"`
}

// piece is an entry on its way into an incident.
type piece struct {
	*Entry
	controller *Controller
	// span is the entry's, but for a loss to a stall it begins with the stall.
	span  snapshot.Interval
	group *group
	// vacancies followed a loss. untimed means that not all of them were seen, or could be told from those of other incidents.
	vacancies []*piece
	untimed   bool
}

type group struct {
	v1alpha1.Episode
	pieces []*piece
}

func (g *group) add(pieces ...*piece) {
	for _, p := range pieces {
		g.pieces, p.group = append(g.pieces, p), g
	}
}

// cover lengthens the group to the end of a span.
func (g *group) cover(span snapshot.Interval) {
	if span.To.After(g.End()) {
		g.To = snapshot.Stamp(span.To)
	}
}

// incidentsOf puts every entry that is worth telling into exactly one incident, oldest first.
func incidentsOf(controllers []Controller) []Incident {
	var all []*piece
	own := make([][]*piece, len(controllers))
	for i := range controllers {
		own[i] = piecesOf(&controllers[i])
		all = append(all, own[i]...)
	}
	slices.SortStableFunc(all, func(a, b *piece) int { return a.span.From.Compare(b.span.From) })

	groups := stalls(all)
	onsets := onsetsOf(groups)
	groups = append(groups, repeats(own, onsets, func(p *piece) bool { return p.Type != v1alpha1.EpisodeNoLeader })...)
	for _, pieces := range own {
		attachVacancies(pieces)
	}
	groups = append(groups, repeats(own, onsets, func(*piece) bool { return true })...)

	incidents := make([]Incident, len(groups))
	for i, g := range groups {
		incidents[i] = Incident{g.Episode, affectedBy(g)}
	}
	slices.SortStableFunc(incidents, func(a, b Incident) int { return cmp.Or(a.From.Compare(b.From.Time), cmp.Compare(b.Count, a.Count)) })
	return incidents
}

func piecesOf(c *Controller) (pieces []*piece) {
	stallBegan := map[int64]time.Time{}
	for i := range c.Entries {
		p := &piece{Entry: &c.Entries[i], controller: c, span: spanOf(&c.Entries[i].Episode)}
		switch p.Type {
		case Stall:
			stallBegan[p.To.Unix()] = p.From.Time
			continue
		case v1alpha1.EpisodeNewLeader, v1alpha1.EpisodeNoLeaderNeeded, NotRecorded:
			continue
		case v1alpha1.EpisodeLost:
			p.span.From = cmp.Or(stallBegan[p.From.Unix()], p.span.From)
		default:
		}
		pieces = append(pieces, p)
	}
	return pieces
}

// repeats groups the pieces that are in no group yet: first those of one controller's loop, then the controllers that began together.
// What follows an API stall is not part of what came before it.
func repeats(own [][]*piece, stalls onsets, wanted func(*piece) bool) (groups []*group) {
	type kind struct {
		v1alpha1.EpisodeType
		v1alpha1.LossCause
	}
	var loops []*group
	for _, pieces := range own {
		latest := map[kind]*group{}
		for _, p := range pieces {
			if p.group != nil || p.Type == v1alpha1.EpisodeKeptLeading || !wanted(p) {
				continue
			}
			loop, instants := latest[kind{p.Type, p.Cause}], p.Type == v1alpha1.EpisodeLost || IsAction(p.Type)
			if loop == nil || !instants || p.From.Sub(loop.End()) > loss.Loop || stalls.between(loop.End(), p.From.Time) {
				loop = &group{Type: p.Type, Cause: p.Cause, From: p.From}
				latest[kind{p.Type, p.Cause}], loops = loop, append(loops, loop)
			}
			loop.add(p)
			loop.cover(p.span)
		}
	}
	slices.SortStableFunc(loops, func(a, b *group) int { return a.From.Compare(b.From.Time) })
	latest, began := map[kind]*group{}, map[kind]time.Time{}
	for _, loop := range loops {
		k := kind{loop.Type, loop.Cause}
		if g := latest[k]; g != nil && loop.From.Sub(began[k]) <= together && !stalls.between(began[k], loop.From.Time) {
			g.add(loop.pieces...)
			g.cover(spanOf(&loop.Episode))
		} else {
			latest[k], groups = loop, append(groups, loop)
		}
		began[k] = loop.From.Time
	}
	return groups
}

// attachVacancies gives each of a controller's times without a leader to the losses that it followed, if those are one incident.
func attachVacancies(pieces []*piece) {
	for _, vacancy := range pieces {
		if vacancy.Type != v1alpha1.EpisodeNoLeader && vacancy.Type != v1alpha1.EpisodeNotObserved {
			continue
		}
		losses := slices.DeleteFunc(slices.Clone(pieces), func(p *piece) bool {
			return p.Type != v1alpha1.EpisodeLost || !touch(spanOf(&p.Episode), vacancy.span)
		})
		oneIncident := len(losses) > 0 && !slices.ContainsFunc(losses, func(p *piece) bool { return p.group != losses[0].group })
		if vacancy.Type == v1alpha1.EpisodeNoLeader && oneIncident && within(vacancy, losses) {
			losses[0].vacancies, vacancy.group = append(losses[0].vacancies, vacancy), losses[0].group
			continue
		}
		for _, p := range losses {
			p.untimed = true
		}
	}
}

// within reports whether the losses can account for all that was merged into a vacancy.
func within(vacancy *piece, losses []*piece) bool {
	var count int32
	for _, p := range losses {
		count += p.Times()
	}
	return vacancy.Times() == 1 || vacancy.Times() <= count && losses[0].From.Sub(vacancy.From.Time) <= slack
}

func touch(a, b snapshot.Interval) bool {
	return a.From.Sub(b.To) <= slack && b.From.Sub(a.To) <= slack
}

// outcomes of a stall, from the one that says least.
var outcomes = []v1alpha1.EpisodeType{
	v1alpha1.EpisodeAPIStall, Unaffected, v1alpha1.EpisodeKeptLeading, v1alpha1.EpisodeSurvived, v1alpha1.EpisodeSurvivedStretched, v1alpha1.EpisodeLost,
}

func affectedBy(g *group) []Affected {
	var affected []Affected
	index := map[*Controller]int{}
	for _, p := range g.pieces {
		i, known := index[p.controller]
		if !known {
			i, index[p.controller] = len(affected), len(affected)
			affected = append(affected, Affected{Namespace: p.controller.Namespace, Guard: p.controller.Guard, Outcome: p.Type})
		}
		affected[i].add(p)
	}
	for i := range affected {
		if affected[i].Outcome == v1alpha1.EpisodeAPIStall {
			affected[i].Outcome = v1alpha1.EpisodeNotObserved
		}
	}
	slices.SortFunc(affected, func(a, b Affected) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Guard, b.Guard))
	})
	return affected
}

func (a *Affected) add(p *piece) {
	outcome := p.Type
	if p.Unaffected {
		outcome = Unaffected
	}
	if slices.Index(outcomes, outcome) > slices.Index(outcomes, a.Outcome) {
		a.Outcome, a.Count = outcome, 0
	}
	if outcome == a.Outcome {
		a.Count, a.Pod = a.Count+p.Times(), cmp.Or(p.Pod, a.Pod)
	}
	a.AtLeast, a.Ongoing = a.AtLeast || p.untimed, a.Ongoing || p.Ongoing
	if p.Type == v1alpha1.EpisodeNoLeader {
		a.WithoutLeader.Duration += p.Length()
	}
	for _, vacancy := range p.vacancies {
		a.WithoutLeader.Duration, a.Ongoing = a.WithoutLeader.Duration+vacancy.Length(), a.Ongoing || vacancy.Ongoing
	}
}
