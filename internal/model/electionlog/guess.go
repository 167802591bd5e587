package electionlog

import (
	"bytes"
	"slices"

	"leaseguard.io/leaseguard/api/v1alpha1"
)

// guessEvent reads a line that mentions an election in a wording that is not known.
func guessEvent(e *entry) event {
	if !e.has(mentionsElection) || e.has(otherSubject) {
		return event{}
	}
	words := commonWords(e.text)
	ev := event{kind: harmless, origin: UnfamiliarElector, lock: lockInError(e)}
	c, hasCause := causeOf(e)
	switch {
	case words.has(wordJoined):
		ev.origin = Kubeadm
	case words.has(wordTokenUnknown):
		ev.kind, ev.fault = failed, fault{origin: Kubeadm, reason: v1alpha1.ReasonBootstrapTokenExpired}
	case words.has(wordNotKubernetes) || !words.has(wordLock) && !words.has(wordLost):
		return event{}
	case hasCause && c.reason != "":
		ev.kind, ev.reason, ev.detail = failed, c.reason, c.detail
		ev.webhook, ev.refusal = webhookOf(e), refusalOf(e)
	case hasCause:
	case words.has(wordLost):
		ev.kind = exited
	case isElectorError(e):
		ev.kind, ev.terms = failed, setOf(electionLogger)
	case words.has(wordTrouble) && !words.has(wordStandby):
		ev.kind = failed
	}
	if ev.kind != harmless {
		ev.line = excerpt(e.text, max(0, e.spans[mentionsElection].start-maxEvidenceBytes/4))
	}
	return ev
}

// isElectorError recognises an error of client-go's elector by its klog header, which a cut line still has.
func isElectorError(e *entry) bool {
	if !e.has(electionLogger) {
		return false
	}
	header := e.text[:e.spans[electionLogger].start]
	level := bytes.LastIndexByte(header, 'E')
	return level >= 0 && startsKlogHeader(header[level:])
}

// otherRequestEvent reads an error that any request to the API server would have met.
func otherRequestEvent(e *entry) event {
	c, found := causeOf(e)
	if !found || !slices.Contains(commonToAllRequests, c.reason) {
		return event{}
	}
	if !bytes.Contains(e.text, []byte("/api/v1/")) && !bytes.Contains(e.text, []byte("/apis/")) && !bytes.Contains(e.text, []byte("kubernetes.client.")) {
		return event{}
	}
	return event{kind: failed, origin: OtherRequest, reason: c.reason, detail: c.detail, line: excerpt(e.text, e.spans[c.term].start)}
}

var commonToAllRequests = []v1alpha1.FindingReason{
	v1alpha1.ReasonAPITimeout, v1alpha1.ReasonAPIUnreachable, v1alpha1.ReasonUnauthorized, v1alpha1.ReasonDatastoreFull,
}

// guesses are what a process wrote in an unfamiliar wording. Such lines are only counted: without knowing the elector,
// nothing tells where a term begins or ends.
type guesses struct {
	// losses are those that no error explains.
	errors, losses history
	lostAt         position
	// mentioned says that there was a line about an election, and last is the entry of the latest.
	mentioned bool
	last      int
	// fromElector says that an error had client-go's header.
	fromElector bool
}

func (p *process) guess(e *event, at position) {
	g := &p.guesses
	if e.origin == UnfamiliarElector {
		g.mentioned, g.last = true, at.entry
	}
	r := record{fault: e.fault, count: 1, first: at, last: at, outcome: Ongoing}
	switch {
	case e.kind == failed:
		g.errors.add(&r)
		g.fromElector = g.fromElector || e.has(electionLogger)
	case e.kind == exited && !at.within(shutdownWindow, p.stoppingAt):
		g.lose(&r)
	case e.origin == Kubeadm:
		g.errors = slices.DeleteFunc(g.errors, func(r record) bool { return r.origin == Kubeadm })
	}
}

func (g *guesses) lose(loss *record) {
	repeated := loss.last.within(lossWindow, g.lostAt)
	if g.lostAt = loss.last; repeated {
		return
	}
	recent := func(r record) bool { return !r.slightConflict() && loss.last.within(lossWindow, r.last) }
	cause := slices.IndexFunc(g.errors, func(r record) bool { return r.reason != "" && recent(r) })
	if cause < 0 {
		cause = slices.IndexFunc(g.errors, recent)
	}
	if cause >= 0 {
		g.errors[cause].losses++
		return
	}
	loss.outcome, loss.losses, loss.silent = CostLeadership, 1, true
	g.losses.add(loss)
}

// settleGuesses reports the guesses that add to what the familiar lines say.
func (p *process) settleGuesses() {
	g := &p.guesses
	unexplained := len(g.losses) > 0 || slices.ContainsFunc(g.errors, func(r record) bool { return r.reason == "" })
	saidEnough := p.lostAt.entry > 0 || len(p.open) > 0
	for _, r := range g.errors {
		switch {
		case r.origin == Kubeadm:
		case r.origin == OtherRequest && !unexplained, saidEnough:
			continue
		case p.familiar && (r.reason == "" && !g.fromElector || !r.lock.mayBe(p.lock)):
			continue
		case r.slightConflict():
			continue
		case r.losses > 0:
			r.outcome = CostLeadership
		case r.count < persistent && r.last.entry < g.last && len(g.losses) == 0 && (r.transient() || r.reason == ""):
			r.outcome = Passed
		}
		p.history.add(&r)
	}
	if p.lostAt.entry == 0 {
		for _, r := range g.losses {
			p.history.add(&r)
		}
	}
}
