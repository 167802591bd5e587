package soak

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"leaseguard.io/leaseguard/test/cluster"
	"leaseguard.io/leaseguard/test/witness"
)

// Verdict is one condition that a run must end with.
type Verdict struct {
	Claim      string
	Figures    string
	Violations []string
}

func (v Verdict) String() string {
	outcome := "ok    "
	if len(v.Violations) > 0 {
		outcome = "FAILED"
	}
	return strings.Join(append([]string{fmt.Sprintf("%s %s: %s", outcome, v.Claim, v.Figures)}, v.Violations...), "\n         ")
}

func (v *Verdict) violatedf(format string, args ...any) {
	v.Violations = append(v.Violations, fmt.Sprintf(format, args...))
}

// Verdicts judges the run.
func (r *Record) Verdicts() []Verdict {
	return []Verdict{r.oneLeader(), r.rightRepairs(), r.noRolloutLoop(), r.noBlindStretch(), r.trueConditions(), r.flatSize(), r.cameToRest()}
}

func (r *Record) oneLeader() Verdict {
	v := Verdict{Claim: "never two leaders"}
	for _, overlap := range witness.Overlaps(r.Terms) {
		v.violatedf("%s", overlap)
	}
	var bridged, lost, mixed int
	latest := map[string]witness.Term{}
	for _, term := range r.Terms {
		before, succeeds := latest[term.Lock]
		latest[term.Lock] = term
		bridged, lost, mixed = bridged+count(term.Bridged), lost+count(term.Lost), mixed+count(succeeds && before.Bridged != term.Bridged)
	}
	v.Figures = fmt.Sprintf("%d terms on %d locks; %d bridged, %d lost to failed renewals, %d handovers between a bridged and a stock pod",
		len(r.Terms), len(latest), bridged, lost, mixed)
	return v
}

func count(counts bool) int {
	if counts {
		return 1
	}
	return 0
}

func objectOf(write cluster.Request) string { return write.Namespace + "/" + write.Name }

func (r *Record) rightRepairs() Verdict {
	v := Verdict{Claim: "no wrong delete or release"}
	if len(r.Writes) == 0 {
		v.violatedf("the audit log has no write of the operator's, so it shows nothing")
	}
	repairs := map[string]int{}
	for _, write := range r.Writes {
		if write.Resource != "leases" && write.Resource != "configmaps" {
			continue
		}
		kind := write.Verb + " " + write.Resource
		what := fmt.Sprintf("%s %s at %s", kind, objectOf(write), write.Time.Local().Format(time.StampMilli))
		terms := r.termsOf(objectOf(write))
		if repairs[kind]++; kind != "patch leases" && kind != "delete configmaps" || write.Name == scribbledLock {
			v.violatedf("%s, which nothing permits", what)
		}
		if i := slices.IndexFunc(terms, func(term witness.Term) bool { return term.From.Before(write.Time) && term.To.After(write.Time) }); i >= 0 {
			v.violatedf("%s, while %s led", what, terms[i])
		}
	}
	v.Figures = fmt.Sprintf("%d releases and %d deletes", repairs["patch leases"], repairs["delete configmaps"])
	return v
}

// rollouts counts the changes to each target's template. A Lease bears the name of its workload.
func (r *Record) rollouts() map[string]int {
	rollouts := map[string]int{}
	for _, write := range r.Writes {
		if write.Resource == "deployments" || write.Resource == "statefulsets" {
			rollouts[objectOf(write)]++
		}
	}
	return rollouts
}

func (r *Record) noRolloutLoop() Verdict {
	v := Verdict{Claim: "no rollout loop"}
	rollouts, total, toggles := r.rollouts(), 0, 0
	for _, target := range slices.Sorted(maps.Keys(rollouts)) {
		total, toggles = total+rollouts[target], toggles+r.Toggles[target]
		// Beyond what the pin asks for, a target has its first stretch and that one's undoing.
		if rollouts[target] > r.Toggles[target]+2 {
			v.violatedf("%s was rolled %d times for %d changes of its pin", target, rollouts[target], r.Toggles[target])
		}
	}
	// Only a pod that the webhook missed is replaced, and only an outage or a kill makes it miss one.
	var replaced, outages int
	for _, write := range r.Writes {
		replaced += count(strings.HasPrefix(write.Resource, "pods"))
	}
	for _, fault := range r.Faults {
		outages += count(fault.Stalls && fault.Target == "")
	}
	if replaced > outages+r.OperatorKills+1 {
		v.violatedf("%d pods were replaced for %d outages of the webhook", replaced, outages+r.OperatorKills)
	}
	v.Figures = fmt.Sprintf("%d rollouts of %d targets, for %d changes of a pin; %d pods replaced", total, len(rollouts), toggles, replaced)
	return v
}

// stalled reports whether a term ended because of, or during, a real loss of the API server.
func (r *Record) stalled(term witness.Term) bool {
	// A client takes a moment to find its way back.
	const aftermath = 5 * time.Second
	if term.Over && slices.ContainsFunc(r.Outages, func(o Outage) bool {
		return o.hit(term) && term.To.After(o.From) && term.To.Before(o.To.Add(aftermath))
	}) {
		return true
	}
	return term.Lost || term.Over && slices.ContainsFunc(r.Faults, func(f Fault) bool {
		return f.Stalls && (f.Target == "" || f.Target == term.Lock) && term.To.After(f.From) && term.To.Before(f.To.Add(aftermath))
	})
}

func (r *Record) noBlindStretch() Verdict {
	v := Verdict{Claim: "no stretch from LeaseGuard's own blindness"}
	type process struct{ target, pod string }
	ofTarget, unclaimed, stalls := map[string]int{}, map[process]int{}, 0
	for _, term := range r.Terms {
		if r.stalled(term) {
			ofTarget[term.Lock]++
			unclaimed[process{term.Lock, term.Pod}]++
			stalls++
		}
	}
	for _, timeout := range r.Timeouts {
		of := process{timeout.Target, timeout.Pod}
		if unclaimed[of]--; unclaimed[of] < 0 {
			v.violatedf("pod %s had no stall to match its %s at %s: %s", timeout.Pod, timeout.Cause, timeout.Time.Format(time.TimeOnly), timeout.Evidence)
		}
	}
	stretches := 0
	for target := range r.rollouts() {
		threshold, unpinned := r.Thresholds[target]
		if stretches += count(unpinned); ofTarget[target] < threshold {
			v.violatedf("%s was stretched after %d real stalls, not %d", target, ofTarget[target], threshold)
		}
	}
	v.Figures = fmt.Sprintf("%d timeouts reported for %d terms that ended in a stall; %d targets stretched for them", len(r.Timeouts), stalls, stretches)
	return v
}

func (r *Record) trueConditions() Verdict {
	v := Verdict{Claim: fmt.Sprintf("true conditions within %s of each recovery", r.TrueWithin)}
	var took []time.Duration
	for _, recovery := range r.Recoveries {
		if took = append(took, recovery.Took.Round(100*time.Millisecond)); recovery.Took > r.TrueWithin {
			v.violatedf("%s after %s, %s", took[len(took)-1], recovery.After, recovery.Untruth)
		}
	}
	if slices.Sort(took); len(took) > 0 {
		v.Figures = fmt.Sprintf("the slowest guard took %s at the median, %s at p90 and %s at most", took[len(took)/2], took[len(took)*9/10], took[len(took)-1])
	}
	return v
}

// flatSize compares the first and the last third of the sizes. Medians see past the garbage collector and a passing guard.
func (r *Record) flatSize() Verdict {
	v := Verdict{Claim: "flat goroutines and memory"}
	const fewest, slack = 9, 1.15
	if len(r.Sizes) < fewest {
		v.Figures = fmt.Sprintf("not judged, as %d rounds are too few", len(r.Sizes))
		return v
	}
	compare := func(unit string, of func(Size) float64) string {
		median := func(sizes []Size) float64 {
			values := make([]float64, len(sizes))
			for i, size := range sizes {
				values[i] = of(size)
			}
			slices.Sort(values)
			return values[len(values)/2]
		}
		third := len(r.Sizes) / 3
		early, late := median(r.Sizes[:third]), median(r.Sizes[len(r.Sizes)-third:])
		if late > early*slack {
			v.violatedf("%s grew by %.0f%%", unit, 100*(late/early-1))
		}
		return fmt.Sprintf("%.0f to %.0f %s", early, late, unit)
	}
	v.Figures = fmt.Sprintf("%s and %s, over %d rounds",
		compare("goroutines", func(s Size) float64 { return s.Goroutines }), compare("resident MiB", func(s Size) float64 { return s.ResidentMiB }), len(r.Sizes))
	return v
}

func (r *Record) cameToRest() Verdict {
	v := Verdict{Claim: "no crash, and all at rest in the end", Figures: fmt.Sprintf("%d restarts of the operator for %d kills", r.OperatorRestarts, r.OperatorKills)}
	if r.OperatorRestarts > r.OperatorKills {
		v.violatedf("the operator exited by itself")
	}
	if r.Unrest != "" {
		v.violatedf("%s", r.Unrest)
	}
	return v
}
