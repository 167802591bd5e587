package soak

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/test/cluster"
	"leaseguard.io/leaseguard/test/witness"
)

// Record is what happened in a run. A target is named by its lock, as namespace/name.
type Record struct {
	Seed       uint64
	TrueWithin time.Duration
	Faults     []Fault
	Outages    []Outage
	// Terms are the candidates' own word, in the order in which they began.
	Terms []witness.Term
	// Writes are the operator's that took effect, by the API server's audit log.
	Writes []cluster.Request
	// Timeouts and Actions are what the guards reported.
	Timeouts []Timeout
	Actions  []v1alpha1.Action
	// Toggles counts the changes to each target's pin. Thresholds has the timeouts that stretch each target that has no pin.
	Toggles, Thresholds map[string]int
	Recoveries          []Recovery
	// Sizes are of the leading replica, after each round since the last kill.
	Sizes                           []Size
	OperatorKills, OperatorRestarts int
	// Unrest says what had not settled long after the last fault.
	Unrest string
}

// Fault is one that was caused, or tried.
type Fault struct {
	Name string
	// Target is empty for a fault of the whole cluster.
	Target   string
	From, To time.Time
	// Stalls means that it kept the target itself from the API server.
	Stalls bool
	// Missed says why the fault did not, or may not, have taken effect.
	Missed string
}

func (f Fault) String() string {
	text := strings.TrimSpace(fmt.Sprintf("%s for %s: %s %s", f.From.Format(time.TimeOnly), f.To.Sub(f.From).Round(100*time.Millisecond), f.Name, f.Target))
	if f.Missed != "" {
		text += fmt.Sprintf(" (missed: %.150q)", f.Missed)
	}
	return text
}

// Timeout is a loss that a guard blamed on the API server.
type Timeout struct {
	v1alpha1.Loss
	Target string
}

// Recovery is the longest that any guard's status was wrong, between the end of one round's faults and the next round.
type Recovery struct {
	After   string
	Took    time.Duration
	Untruth string
}

// Size is how large the operator is.
type Size struct{ Goroutines, ResidentMiB float64 }

func (r *Record) keepWrites() {
	r.Writes = slices.DeleteFunc(r.Writes, func(w cluster.Request) bool {
		return !w.IsWrite() || w.DryRun || w.Code >= http.StatusMultipleChoices || w.Namespace == cluster.OperatorNamespace
	})
}

func (r *Record) termsOf(lock string) []witness.Term {
	return slices.DeleteFunc(slices.Clone(r.Terms), func(term witness.Term) bool { return term.Lock != lock })
}

// String counts what happened, and gives each verdict.
func (r *Record) String() string {
	var out strings.Builder
	fmt.Fprintf(&out, "Seed %d, %d rounds\n", r.Seed, len(r.Recoveries))
	faults, missed := tally(r.Faults, func(f Fault) (string, bool) { return f.Name, f.Missed == "" })
	fmt.Fprintf(&out, "Faults, without %d that missed: %s\n", missed, faults)
	actions, _ := tally(r.Actions, func(a v1alpha1.Action) (string, bool) { return string(a.Type), true })
	fmt.Fprintf(&out, "Actions in the fleet's statuses: %s\n", actions)
	repairs, _ := tally(r.Actions, proofOf)
	fmt.Fprintf(&out, "Deletes and releases among them, by proof: %s\n", repairs)
	writes, _ := tally(r.Writes, func(w cluster.Request) (string, bool) { return w.Verb + " " + w.Resource, true })
	fmt.Fprintf(&out, "Writes in the audit log: %s\n", writes)
	for _, verdict := range r.Verdicts() {
		fmt.Fprintln(&out, verdict)
	}
	return out.String()
}

// tally counts the items that count by their key, and says how many did not.
func tally[T any](items []T, key func(T) (name string, counts bool)) (table string, skipped int) {
	counts := map[string]int{}
	for _, item := range items {
		if name, counted := key(item); counted {
			counts[name]++
		} else {
			skipped++
		}
	}
	rows := []string{fmt.Sprint(len(items) - skipped)}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		rows = append(rows, fmt.Sprintf("%6d  %s", counts[name], name))
	}
	return strings.Join(rows, "\n"), skipped
}
