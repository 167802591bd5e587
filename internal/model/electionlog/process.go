package electionlog

import (
	"slices"
	"time"
)

const (
	// lossWindow is how long before a loss an error can have caused it. A failing leader logs one every retry period,
	// and the longest in common use is 26 s.
	lossWindow = 40 * time.Second
	// recoveryWindow is the silence that shows recovery. A standby retries within 2.2 retry periods.
	recoveryWindow = 150 * time.Second
	// shutdownWindow is how long a graceful shutdown may take.
	shutdownWindow = 2 * time.Minute
	// persistent is the number of repeats that is no longer a blip.
	persistent = 3
)

type standing int

const (
	candidate standing = iota
	leader
	// deposed follows a failed renewal, and ended the program's own exit message.
	deposed
	ended
)

// process follows the election of one container, through its restarts.
type process struct {
	source string
	// input numbers the file, among several.
	input   int
	history *history

	standing standing
	// lock is the last one named, unless several have been.
	lock         lockName
	severalLocks bool
	// open holds the failures that have no outcome yet.
	open []streak
	// sinceAcquired holds those that have one.
	sinceAcquired history

	// spent holds the calls that found the renew deadline passed. They explain only what no other error does.
	spent streak
	// guesses holds the lines in an unfamiliar wording, and familiar says that there were others.
	guesses  guesses
	familiar bool

	now, acquiredAt, stoppingAt, contendedAt, lostAt position

	// waits counts the rounds of a wait for a leader-for-life lock.
	waits int
	// owner is the pod that it found to own that lock, and ownerUnnamed says that it has reported none since it started.
	owner        string
	ownerUnnamed bool

	lost, shuttingDown bool
	// verdict explains the last loss or, after finish, the end of a log with no loss.
	verdict []streak
}

func (p *process) apply(e *event, at position) {
	if e.origin != Elector {
		p.carryOn(at)
		p.guess(e, at)
		return
	}
	p.now, p.familiar = at, p.familiar || e.kind != stopping
	p.noteLock(e)
	switch e.kind {
	case attempting:
		p.standing, p.stoppingAt, p.waits = candidate, position{}, 0
		p.owner, p.ownerUnnamed = "", true
	case acquired:
		p.acquire(e.lock)
	case failed:
		p.fail(e)
	case contended:
		p.contendedAt = at
	case deadlineSpent:
		p.spend(e)
	case lockLookedUp:
		p.owner, p.ownerUnnamed = e.owner, false
	case cancelled, stopping:
		p.stoppingAt = at
	case renewalFailed, exited:
		p.lose(e)
	case waitingForLife:
		p.wait()
	case unrelated, harmless:
	}
}

// carryOn notes a line about something else, which shows that the program is still running.
func (p *process) carryOn(at position) {
	if at.time.period != 0 || p.now.time.period == 0 {
		p.now = at
	}
}

// undecided says that it matters how long the log goes on.
func (p *process) undecided() bool { return len(p.open) > 0 || p.spent.count > 0 }

// goesOnWith says that the first election line of another file continues this process's, as after a rotation.
func (p *process) goesOnWith(e *event, at position) bool {
	midway := e.kind == failed || e.kind == deadlineSpent || e.kind == renewalFailed || e.kind == exited
	return midway && p.standing != ended && e.lock.mayBe(p.lock) && at.time.compare(p.now.time) >= 0 && at.within(lossWindow, p.now)
}

// noteLock completes the lock of a line that gives part of its name or none.
func (p *process) noteLock(e *event) {
	switch {
	case e.lock.complete():
		p.severalLocks = p.severalLocks || !p.lock.mayBe(e.lock)
		p.lock = e.lock
	case !p.severalLocks:
		e.lock = e.lock.filledFrom(p.lock)
	}
}

func (p *process) acquire(lock lockName) {
	p.reviveSpent()
	p.remove(func(s *streak) bool {
		if !s.lock.mayBe(lock) {
			return false
		}
		if !s.aboutHolder() && !s.slightConflict() {
			// The acquisition shows that the failure is over, however long it lasted.
			p.settle(&record{streak: *s, outcome: Passed, episodes: 1})
		}
		return true
	})
	p.acquiredAt = p.now
	p.guesses.errors = slices.DeleteFunc(p.guesses.errors, func(r record) bool { return r.losses == 0 })
	p.standing, p.lost, p.shuttingDown, p.waits = leader, false, false, 0
	p.stoppingAt, p.contendedAt = position{}, position{}
	p.sinceAcquired, p.verdict = p.sinceAcquired[:0], p.verdict[:0]
}

func (p *process) fail(e *event) {
	p.waits = 0
	latest := streak{fault: e.fault, count: 1, first: p.now, last: p.now}
	latest.followsLoss = p.standing >= deposed && p.now.within(lossWindow, p.lostAt)
	if latest.conflict() {
		p.contendedAt = p.now
	}
	p.pass(func(s *streak) bool { return !s.current(p.now) })
	for i := range p.open {
		if s := &p.open[i]; s.absorbs(&latest, len(p.open)) {
			s.extend(&latest)
			return
		}
	}
	p.open = append(p.open, latest)
}

func (p *process) spend(e *event) {
	if p.standing >= deposed && p.now.within(lossWindow, p.lostAt) {
		return // The attempt to release the lock.
	}
	latest := streak{fault: e.fault, count: 1, first: p.now, last: p.now}
	if p.spent.count == 0 {
		p.spent = latest
		return
	}
	p.spent.extend(&latest)
}

// reviveSpent makes a failure of a spent deadline that nothing else accounts for. The call that used the time up
// often leaves no line: client-go logs a failed optimistic update only at a higher verbosity from v0.36.
func (p *process) reviveSpent() {
	spent := p.spent
	p.spent = streak{}
	explained := slices.ContainsFunc(p.open, func(s streak) bool { return s.lock.mayBe(spent.lock) && !s.slightConflict() })
	if spent.count > 0 && !explained && !spent.last.within(lossWindow, p.contendedAt) {
		p.open = append(p.open, spent)
	}
}

// wait handles "Not the leader. Waiting.", which operator-lib logs when the lock's owner is a pod that exists.
func (p *process) wait() {
	p.waits++
	p.pass(func(s *streak) bool { return s.aboutHolder() && (!s.ownerless || p.waits >= persistent) })
}

func (p *process) lose(e *event) {
	repeatsLoss := e.kind == exited && p.standing == deposed ||
		p.standing == ended && p.now.within(lossWindow, p.lostAt) && len(p.open) == 0
	p.standing = deposed
	if e.kind == exited {
		p.standing = ended
	}
	if repeatsLoss {
		return
	}
	p.lost, p.lostAt = true, p.now

	concerns := func(s *streak) bool { return s.lock.mayBe(e.lock) }
	innocent := func(s *streak) bool {
		return concerns(s) && (s.slightConflict() || !p.now.within(lossWindow, s.last) || outdoneByRival(s, p.contendedAt, p.now))
	}
	p.pass(innocent)
	p.reviveSpent()
	p.pass(innocent)
	p.shuttingDown = p.endsInShutdown(e, slices.ContainsFunc(p.open, func(s streak) bool {
		return concerns(&s) && s.last.entry > p.stoppingAt.entry
	}))
	p.verdict = p.verdict[:0]
	if p.shuttingDown {
		return
	}
	p.verdict = p.conclude(p.verdict, e.lock, CostLeadership)
	if len(p.verdict) == 0 {
		p.history.add(&record{
			lock: e.lock, line: e.line, file: e.file, count: 1,
			outcome:   CostLeadership,
			losses:    1,
			silent:    true,
			contended: p.now.within(lossWindow, p.contendedAt),
		})
	}
}

func (p *process) endsInShutdown(e *event, failedSinceStop bool) bool {
	if e.has(errCancelled) || e.has(saysStopping) {
		return true
	}
	// An elector that ran into its deadline, or went on making calls, was not cancelled, whatever else was being stopped.
	return p.now.within(shutdownWindow, p.stoppingAt) && !failedSinceStop && !e.has(errDeadline)
}

func (p *process) finish() {
	p.pass(func(s *streak) bool { return !s.current(p.now) })
	p.reviveSpent()
	p.settleGuesses()
	p.pass(func(s *streak) bool { return !s.current(p.now) || p.wasBlip(s) })
	ongoing := p.conclude(nil, lockName{}, Ongoing)
	if !p.lost {
		p.verdict = ongoing
	}
}

// wasBlip says that a streak near the end of the log is too slight to call ongoing.
func (p *process) wasBlip(s *streak) bool {
	if s.retried || s.slightConflict() || s.followsLoss && s.count == 1 {
		return true
	}
	if p.standing == leader && (s.transient() || s.conflict()) && p.now.entry > s.last.entry {
		return s.count < persistent || !p.now.within(lossWindow, s.last)
	}
	return p.shuttingDown && p.standing >= deposed && s.count < persistent
}

// pass ends the chosen streaks as having done no harm.
func (p *process) pass(chosen func(*streak) bool) {
	p.remove(func(s *streak) bool {
		if !chosen(s) {
			return false
		}
		// A lock that was freed is an ordinary handover, and so is a race for it.
		handover := s.aboutHolder() || s.slightConflict() && (p.standing != leader || s.last.within(lossWindow, p.acquiredAt))
		if !handover {
			p.settle(&record{streak: *s, outcome: Passed, episodes: 1, persisted: s.persisted(p.now)})
		}
		return true
	})
}

// conclude ends the streaks on a lock, and returns those that explain the outcome, the most telling first.
// It reuses the storage of verdict.
func (p *process) conclude(verdict []streak, lock lockName, outcome Outcome) []streak {
	p.remove(func(s *streak) bool {
		if !s.lock.mayBe(lock) {
			return false
		}
		s.lock = s.lock.filledFrom(lock)
		verdict = append(verdict, *s)
		return true
	})
	telling, incidental := weigh(verdict)
	for i := range incidental {
		p.settle(&record{streak: incidental[i], outcome: Passed})
	}
	for i := range telling {
		r := record{streak: telling[i], outcome: outcome}
		if outcome == CostLeadership {
			r.losses = 1
		}
		p.settle(&r)
	}
	return telling
}

func (p *process) remove(chosen func(*streak) bool) {
	kept := 0
	for i := range p.open {
		if chosen(&p.open[i]) {
			continue
		}
		if kept != i {
			p.open[kept] = p.open[i]
		}
		kept++
	}
	p.open = p.open[:kept]
}

func (p *process) settle(r *record) {
	p.history.add(r)
	p.sinceAcquired.add(r)
}

// describe fills in how the log of a finished process ends.
func (p *process) describe(summary *Summary) {
	summary.Lost, summary.ShuttingDown = p.lost, p.shuttingDown
	if summary.WaitingForLife = p.waits > 0; summary.WaitingForLife {
		summary.LockOwner, summary.OwnerUnnamed = p.owner, p.ownerUnnamed && p.waits >= persistent
	}
	summary.decided = len(p.verdict) > 0 && p.verdict[0].reason != ""

	streaks := slices.Clone(p.verdict)
	slices.SortStableFunc(p.sinceAcquired, func(a, b record) int { return int(b.outcome - a.outcome) })
	for _, r := range p.sinceAcquired {
		if !r.ordinary() && !slices.ContainsFunc(streaks, func(s streak) bool { return s.sameAs(&r.streak) }) {
			streaks = append(streaks, r.streak)
		}
	}
	for _, s := range streaks {
		if s.reason != "" {
			summary.Failures = append(summary.Failures, s.failure())
		}
	}
}
