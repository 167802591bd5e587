package electionlog

import (
	"bytes"
	"time"

	"leaseguard.io/leaseguard/api/v1alpha1"
)

type eventKind int

const (
	unrelated eventKind = iota
	// harmless is an election line that changes nothing.
	harmless
	attempting
	acquired
	// failed is a call on the lock that went wrong, or a lock or setting that cannot work.
	failed
	// contended shows that someone else wrote the lock.
	contended
	// deadlineSpent is a call that was never sent, because the renew deadline had passed.
	deadlineSpent
	// cancelled is a call on the lock that a shutdown cut short.
	cancelled
	// stopping is the program's own word that it is shutting down.
	stopping
	renewalFailed
	// exited is the program's own word that it no longer leads.
	exited
	waitingForLife
	// lockLookedUp is operator-lib's report of who owns the lock, or that there is none.
	lockLookedUp
)

// event is what one entry says about the election.
type event struct {
	kind eventKind
	// fault describes a failure or a loss. Other kinds have only its lock.
	fault
	terms        termSet
	honorsRecord bool
	// owner is the pod that owns a leader-for-life lock.
	owner string
}

func (e *event) has(t term) bool { return e.terms&setOf(t) != 0 }

func (e *event) provesLeading() bool {
	return e.kind == acquired || e.kind == renewalFailed || e.has(saysFastPathFailed)
}

type message struct {
	term   term
	kind   eventKind
	reason v1alpha1.FindingReason
	// genuine tells the election's use of the words from anyone else's. Nil means that no one else uses them.
	genuine func(e *entry, t term, lock lockName) bool
}

// messages is in order of precedence.
var messages = []message{
	{term: saysFastPathFailed, kind: failed},
	{term: saysCallFailed, kind: failed},
	{term: saysUpdateFailed, kind: failed, genuine: fromElector},
	{term: saysRenewalFailed, kind: renewalFailed, genuine: fromElector},
	{term: saysAttempting, kind: attempting},
	{term: saysAcquired, kind: acquired, genuine: fromElector},
	{term: saysRenewed, kind: acquired, genuine: fromElector},
	{term: saysReleaseFailed, kind: harmless, genuine: fromElector},
	{term: saysHeldByAnother, kind: contended, genuine: fromElector},
	{term: saysLost, kind: exited},
	{term: saysStoppedLeading, kind: exited, genuine: startsMessage},
	{term: saysThrottled, kind: failed, reason: v1alpha1.ReasonClientThrottled, genuine: delaysLease},
	{term: saysInvalidTimings, kind: failed, reason: v1alpha1.ReasonInvalidTimings},
	{term: saysInvalidLock, kind: failed, reason: v1alpha1.ReasonInvalidLock},
	{term: saysNoNamespace, kind: failed, reason: v1alpha1.ReasonNamespaceMissing},
	{term: saysTryingForLife, kind: attempting},
	{term: saysLeaderForLife, kind: acquired, genuine: startsMessage},
	{term: saysWaitingForLife, kind: waitingForLife},
	{term: saysLockLookedUp, kind: lockLookedUp, genuine: fromOperatorLib},
	{term: saysOwnerless, kind: failed, reason: v1alpha1.ReasonOrphanedLock},
	{term: saysHolderDead, kind: failed, reason: v1alpha1.ReasonOrphanedLock},
	{term: saysHolderUnknown, kind: failed, reason: v1alpha1.ReasonHolderUnverifiable},
	{term: saysStopping, kind: stopping},
	{term: saysSignal, kind: stopping, genuine: receivedSignal},
}

// forLifeTerms are those that only operator-lib uses.
var forLifeTerms = setOf(saysTryingForLife, saysLeaderForLife, saysWaitingForLife, saysOwnerless, saysHolderDead, saysHolderUnknown)

func parseEvent(e *entry) event {
	if e.has(otherSubject) {
		return event{}
	}
	for i := range messages {
		m := &messages[i]
		if !e.has(m.term) {
			continue
		}
		lock := lockOf(e, m.term)
		if m.genuine == nil || m.genuine(e, m.term, lock) {
			return m.event(e, lock)
		}
	}
	return event{}
}

func (m *message) event(e *entry, lock lockName) event {
	ev := event{kind: m.kind, terms: e.found, lock: lock, reason: m.reason}
	ev.honorsRecord = m.term == saysFastPathFailed || isStructuredClientGo(e, m.term)
	telling := e.spans[m.term]
	if m.kind == failed && m.reason == "" {
		if c, found := causeOf(e); found {
			ev.kind, ev.reason, ev.detail, ev.atDeadline = c.kind, c.reason, c.detail, c.atDeadline
			telling.start = min(telling.start, e.spans[c.term].start)
		}
	}
	if ev.kind == failed {
		ev.retried = m.term == saysFastPathFailed || m.term == saysThrottled
		ev.ownerless = m.term == saysOwnerless
		ev.webhook = webhookOf(e)
	}
	if ev.reason == v1alpha1.ReasonForbidden {
		ev.refusal = refusalOf(e)
	}
	if ev.kind == lockLookedUp {
		ev.owner = ownerOf(e)
	}
	if ev.kind == failed || ev.kind == deadlineSpent || ev.kind == renewalFailed || ev.kind == exited {
		ev.line = excerpt(e.text, telling.start)
	}
	return ev
}

// isStructuredClientGo recognises v0.35 and later, which moved the lock from the message into a field.
func isStructuredClientGo(e *entry, t term) bool {
	ownMessages := setOf(saysAttempting, saysAcquired, saysRenewalFailed, saysCallFailed, saysUpdateFailed)
	return ownMessages&setOf(t) != 0 && isUpper(e.text[e.spans[t].start]) &&
		!hasSuffix(e.text[:e.spans[t].end], ":") && !e.has(labelJavaLock) &&
		lockInField(e).complete() && !lockAfter(e, t).complete()
}

func isUpper(c byte) bool { return 'A' <= c && c <= 'Z' }

// fromElector rules out the leases of Vault, DHCP and the kubelet, whose lines name no lock as an elector does.
func fromElector(e *entry, t term, _ lockName) bool {
	return e.has(electionLogger) || e.has(labelJavaLock) || lockInField(e).complete() || lockAfter(e, t).complete()
}

// fromOperatorLib rules out other programs' locks.
func fromOperatorLib(e *entry, t term, _ lockName) bool {
	return ownerOf(e) != "" || hasPrefix(e.text[e.spans[t].start:], "No pre-existing")
}

// receivedSignal tells a program's word that it was told to stop from any other mention of a signal.
func receivedSignal(e *entry, t term, _ lockName) bool {
	const clause = 48
	before := e.text[max(0, e.spans[t].start-clause):e.spans[t].start]
	// What precedes a quote or a bracket is a field or a header, not the same sentence.
	before = before[bytes.LastIndexAny(before, "\"]\t")+1:]
	words, subject := commonWords(e.text), commonWords(before)
	return words.has(wordReceived) && !subject.has(wordAboutAnother) && !bytes.Contains(e.text, []byte("systemd"))
}

// startsMessage rules out lines about someone else, such as the Event "IDENTITY stopped leading".
func startsMessage(e *entry, t term, _ lockName) bool {
	before := e.text[:e.spans[t].start]
	if !hasSuffix(before, " ") {
		return true
	}
	before = bytes.TrimRight(before, " ")
	word := before[bytes.LastIndexAny(before, " \t\"")+1:]
	isIdentity := len(word) > 1 && isNameByte(word[0]) && isNameByte(word[len(word)-1]) &&
		bytes.ContainsAny(word, "-_") && !bytes.ContainsAny(word, ":")
	return !isIdentity || len(e.body) == len(e.text)-e.spans[t].start
}

// harmfulDelay is a wait in the client's rate limiter that takes a real share of the usual 10 s deadline.
const harmfulDelay = 3 * time.Second

func delaysLease(e *entry, _ term, lock lockName) bool {
	text := leadingName(value(e.after(labelDelay)))
	delay, err := time.ParseDuration(string(text))
	return err == nil && delay >= harmfulDelay && lock.complete() && bytes.Contains(e.after(labelPath), []byte("/leases/"))
}

// excerpt keeps enough of a line for its evidence. Of a long one it drops what precedes the telling words,
// which is a collector's metadata.
func excerpt(text []byte, tellingFrom int) string {
	if len(text) > maxEvidenceBytes {
		text = text[tellingFrom:]
	}
	// The margin lets redaction see the whole of a credential that the final cut would split.
	return string(text[:min(len(text), 2*maxEvidenceBytes)])
}
