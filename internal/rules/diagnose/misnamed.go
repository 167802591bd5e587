package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
)

// misnamed reports a lock in the guard's spec that the pods do not use, while they hold one that the guard does not name.
func misnamed(s *snapshot.Snapshot, e *snapshot.Election) (v1alpha1.Finding, bool) {
	held := slices.DeleteFunc(slices.Clone(s.Evidence.HeldLocks[e.Key]), func(key lock.Key) bool {
		return slices.ContainsFunc(s.Elections, func(named *snapshot.Election) bool { return named.Key == key })
	})
	if !s.MayBeMisnamed(e) {
		return v1alpha1.Finding{}, false
	}
	if s.Evidence.Pending {
		// What was found stands until it has been read again.
		i := slices.IndexFunc(s.Guard.Status.Findings, func(f v1alpha1.Finding) bool {
			return f.Reason == v1alpha1.ReasonInvalidLock && strings.Contains(f.Message, " names "+e.String()+", ")
		})
		if i < 0 {
			return v1alpha1.Finding{}, false
		}
		return s.Guard.Status.Findings[i], true
	}
	if len(held) == 0 {
		return v1alpha1.Finding{}, false
	}
	meant := slices.MaxFunc(held, func(a, b lock.Key) int { return cmp.Compare(likeness(a, e.Key), likeness(b, e.Key)) })
	// A controller with several elections may be failing at this very one. A log names no kind.
	if meant.Path() != e.Path() && slices.ContainsFunc(slices.Concat(s.Candidates(e), s.RecentExits(e)), func(process snapshot.Process) bool {
		return slices.Contains(s.Evidence.Logs[process.ID()].Locks, e.Path())
	}) {
		return v1alpha1.Finding{}, false
	}
	state := "does not exist"
	if e.Shape != lock.Absent {
		state = "none of its pods has been seen to hold"
	}
	index := slices.IndexFunc(s.Guard.Spec.Locks, func(ref v1alpha1.LockReference) bool { return lock.KeyOf(ref, s.Guard.Namespace) == e.Key })
	return v1alpha1.Finding{
		Reason: v1alpha1.ReasonInvalidLock, Severity: v1alpha1.SeverityWarning,
		Message:  fmt.Sprintf("The guard of %s names %s, which %s. Did you mean %s?", s.Workload.Ref, e.Key, state, meant),
		Evidence: []string{fmt.Sprintf("A pod of %s is the holder of %s.", s.Workload.Ref, meant)},
		Remedy: v1alpha1.Remedy{
			Summary: "Correct spec.locks in the guard. The controller needs no change.",
			Command: fmt.Sprintf(`kubectl patch leaseguard -n %s %s --type json -p '[%s,%s,%s]'`, s.Guard.Namespace, s.Guard.Name,
				setLock(index, "kind", string(meant.Kind)), setLock(index, "namespace", meant.Namespace), setLock(index, "name", meant.Name)),
		},
	}, true
}

func setLock(index int, field, value string) string {
	return fmt.Sprintf(`{"op":"add","path":"/spec/locks/%d/%s","value":%q}`, index, field, value)
}

// likeness counts the characters that two locks' names share at their two ends, between which a typo lies.
func likeness(a, b lock.Key) (shared int) {
	shorter := min(len(a.Name), len(b.Name))
	for shared < shorter && a.Name[shared] == b.Name[shared] {
		shared++
	}
	for back := 1; shared < shorter && a.Name[len(a.Name)-back] == b.Name[len(b.Name)-back]; back++ {
		shared++
	}
	return shared
}
