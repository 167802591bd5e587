package loss

import (
	"slices"
	"time"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/knob"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
)

type endingKind int

const (
	// exited: the pod's status shows the exit.
	exited endingKind = iota + 1
	// exitNoLongerReported: the container has restarted so often since that the status no longer shows the exit.
	exitNoLongerReported
	// overtaken: another holder took the lock, and the process runs on.
	overtaken
)

// ending is how a term ended, before its cause is known.
type ending struct {
	kind endingKind
	// Process has no Pod, and there is no kind, for a handover: the pod was replaced or removed, or was never the target's.
	snapshot.Process
	election *snapshot.Election
	// term is nil where only the process's log says that it led.
	term *v1alpha1.Term
	// silence follows the process's last renewal, if the lock's history has it.
	silence *lock.Silence
}

func (l *Ledger) endings(s *snapshot.Snapshot, e *snapshot.Election) []ending {
	var endings []ending
	for _, exit := range slices.Backward(s.RecentExits(e)) {
		end := ending{kind: exited, Process: exit, election: e, term: l.termOf(e, exit)}
		// A term that was judged a handover is not judged again, with less evidence, once its log is gone.
		if e.Shape != lock.ForLife && (end.term != nil && !end.term.Ended || s.Evidence.Logs[exit.ID()].Lost) {
			endings = append(endings, end.withSilence(exit.Started, exit.EndedBy()))
		}
	}
	for i := range l.Terms {
		term := &l.Terms[i]
		if term.Lock != e.Key.String() || term.Ended || slices.ContainsFunc(endings, func(end ending) bool { return end.term == term }) {
			continue
		}
		current := snapshot.LastTerm(l.Terms, e.Key) == term && term.Holder == snapshot.HolderText(e.Holder())
		if end, over := unseenEnding(s, e, l.Terms, term, current); over {
			endings = append(endings, end)
		}
	}
	return endings
}

// termOf returns the term that began while the process ran.
func (l *Ledger) termOf(e *snapshot.Election, process snapshot.Process) *v1alpha1.Term {
	for i, term := range slices.Backward(l.Terms) {
		if term.Lock != e.Key.String() || term.PodUID != process.Pod.UID {
			continue
		}
		if run, found := workload.RunAt(process.Pod, process.Container, term.Since.Time); found && run.Index == process.Index &&
			term.Since.Before(&process.Exit.FinishedAt) {
			return &l.Terms[i]
		}
	}
	return nil
}

// unseenEnding handles a term that no reported exit accounts for.
func unseenEnding(s *snapshot.Snapshot, e *snapshot.Election, terms []v1alpha1.Term, term *v1alpha1.Term, current bool) (ending, bool) {
	end := ending{election: e, term: term}
	pod := s.Pod(term.PodUID)
	if pod == nil || !workload.Active(pod) || e.Shape == lock.ForLife {
		return end, !current
	}
	// A term on another clock than its kubelet's matches no exit, and the log has already told of any loss.
	if started := pod.Status.StartTime; started != nil && started.Sub(term.Since.Time) > time.Minute {
		return end, !current
	}
	runs := workload.Runs(pod, term.Container)
	if len(runs) > 0 && runs[0].Index > 0 && term.Since.Time.Before(runs[0].Started) && (!current || e.State != snapshot.Led) {
		end.kind, end.Process = exitNoLongerReported, snapshot.Process{Pod: pod, Container: term.Container, Index: runs[0].Index - 1}
		end = end.withSilence(term.Since.Time, runs[0].Started)
		if end.silence != nil {
			end.silence.To = earlier(end.silence.To, end.silence.From.Add(runs[0].Started.Sub(end.silence.LastRenewal)))
		}
		return end, true
	}
	// A term dated in the future would always match the running process, which would then be counted as deposed.
	if term.Since.Sub(s.Clock.Now) > time.Minute {
		return end, !current && len(runs) > 1
	}
	for _, process := range s.Deposed(e) {
		if process.Pod.UID == pod.UID && !current {
			end.kind, end.Process = overtaken, process
			return end.withSilence(term.Since.Time, snapshot.HeldUntil(terms, *term)), true
		}
	}
	return end, false
}

func earlier(a, b time.Time) time.Time {
	if !a.IsZero() && a.Before(b) {
		return a
	}
	return b
}

func (end ending) withSilence(from, to time.Time) ending {
	if end.term != nil {
		silence, found := end.election.LastSilence(end.term.Holder, from, to)
		// A silence that the process survived says nothing about its end.
		if survived := silence.Resumed && silence.NextRenewal.Before(to.Add(-time.Second)); found && !survived {
			end.silence = &silence
		}
	}
	return end
}

// unrenewed is how long the process went on after its last renewal. It is zero if that is not known.
func (end ending) unrenewed() time.Duration {
	switch {
	case end.silence == nil || end.silence.Unwatched:
		return 0
	case end.kind == exited:
		// Both times are from the holder's node, so neither skew nor a late report matters.
		length := end.Exit.FinishedAt.Sub(end.silence.LastRenewal)
		// Unless the process has a clock of its own, and this is only how far that is behind.
		if behind := end.silence.From.Sub(end.silence.LastRenewal); end.silence.Timed && behind > time.Minute && length > behind/2 {
			return 0
		}
		return length
	}
	return end.silence.To.Sub(end.silence.From)
}

// lockStolen reports whether the lock left a process that was renewing on time, and that then lived on. Its log reads like a timeout.
func (end ending) lockStolen() bool {
	patience := end.election.History.SilenceThreshold()
	return end.unrenewed() >= patience && end.silence.Timed && !end.silence.Resumed && !end.silence.To.IsZero() && !end.silence.Released &&
		end.silence.To.Sub(end.silence.From) < patience
}

// window is when the process failed to renew, on LeaseGuard's clock where the history allows.
func (end ending) window(s *snapshot.Snapshot) snapshot.Interval {
	to := s.Clock.Now
	switch length := end.unrenewed(); {
	case length > 0 && end.silence.Timed:
		return snapshot.Interval{From: end.silence.From, To: earlier(end.silence.From.Add(length), to)}
	case end.kind == exited:
		to = earlier(end.Exit.FinishedAt.Time, to)
	case end.kind == exitNoLongerReported:
		to = earlier(workload.Runs(end.Pod, end.Container)[0].Started, to)
	}
	return snapshot.Interval{From: to.Add(-knob.UsualRenew), To: to}
}

// lostAt is when the process stopped leading. next is the term that followed, if one has.
func (end ending) lostAt(s *snapshot.Snapshot, next *v1alpha1.Term) time.Time {
	at, silence := end.window(s).To, end.silence
	if silence != nil && silence.Timed && !silence.Unwatched {
		changedHands := !silence.To.IsZero() && !silence.Resumed && !at.Before(silence.To)
		switch {
		// A kubelet dates the exit of a process that it found gone by its own return.
		case end.kind == exited && end.FoundGone():
			return silence.From
		case end.kind == exited && changedHands && silence.Released:
			return silence.To
		// Nothing shows that it led after its last renewal.
		case changedHands && end.kind != exitNoLongerReported:
			return silence.From
		}
	}
	// A successor whose clock puts it before this term says nothing.
	if next != nil && Began(*next).After(Began(*end.term).Time) {
		return earlier(Began(*next).Time, at)
	}
	return at
}
