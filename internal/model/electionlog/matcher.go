package electionlog

// term is a meaning that several phrases may share. There are at most 64.
type term uint8

// termSet has one bit for each term.
type termSet uint64

func setOf(terms ...term) termSet {
	var set termSet
	for _, t := range terms {
		set |= 1 << t
	}
	return set
}

type span struct{ start, end int }

// matches says which terms a text has, and where each first stands.
type matches struct {
	found termSet
	spans [termCount]span
}

func (m *matches) has(t term) bool { return m.found&(1<<t) != 0 }

func (m *matches) hasAny(terms termSet) bool { return m.found&terms != 0 }

func (m *matches) hasAll(terms termSet) bool { return m.found&terms == terms }

type phrase struct {
	term   term
	length int
	// word is set for a single word, which must not match within a name such as "unauthorized-scanner".
	word bool
}

// matcher finds every phrase, in either case, in one pass (Aho-Corasick). A log can consist wholly of election
// lines, and a search for each phrase, or a regular expression, is many times too slow for that.
type matcher struct {
	// column numbers the bytes that phrases use; every other byte is 0.
	column [256]uint8
	next   [][columns]state
	ending [][]phrase
}

const columns = 64

// state indexes the matcher's tables. Its top bit says that a phrase ends there.
type state uint16

const endsPhrase state = 1 << 15

// newMatcher takes lower-case phrases.
func newMatcher(phrases *[termCount][]string) *matcher {
	m := &matcher{next: make([][columns]state, 1), ending: make([][]phrase, 1)}
	used := uint8(0)
	for t, texts := range phrases {
		for _, text := range texts {
			for _, c := range []byte(text) {
				if m.column[c] == 0 {
					used++
					m.column[c] = used
				}
			}
			m.insert(term(t), []byte(text))
		}
	}
	copy(m.column['A':'Z'+1], m.column['a':])
	m.link()
	return m
}

func (m *matcher) insert(t term, text []byte) {
	at := state(0)
	for _, c := range text {
		if m.next[at][m.column[c]] == 0 {
			m.next[at][m.column[c]] = state(len(m.next))
			m.next, m.ending = append(m.next, [columns]state{}), append(m.ending, nil)
		}
		at = m.next[at][m.column[c]]
	}
	m.ending[at] = append(m.ending[at], phrase{term: t, length: len(text), word: len(leading(text, isLetter)) == len(text)})
}

// link turns the trie into an automaton: where a phrase breaks off, it goes on from its longest suffix that starts another.
func (m *matcher) link() {
	suffix := make([]state, len(m.next))
	for queue := []state{0}; len(queue) > 0; queue = queue[1:] {
		at := queue[0]
		for column, child := range m.next[at] {
			fallback := state(0)
			if at != 0 {
				fallback = m.next[suffix[at]][column]
			}
			if child == 0 {
				m.next[at][column] = fallback
				continue
			}
			suffix[child] = fallback &^ endsPhrase
			m.ending[child] = append(m.ending[child], m.ending[suffix[child]]...)
			if len(m.ending[child]) > 0 {
				m.next[at][column] |= endsPhrase
			}
			queue = append(queue, child)
		}
	}
}

func (m *matcher) find(text []byte, into *matches) {
	into.found = 0
	next, at := m.next, state(0)
	for i, c := range text {
		if at = next[at][m.column[c]%columns]; at < endsPhrase {
			continue
		}
		at &^= endsPhrase
		for _, p := range m.ending[at] {
			where := span{start: i + 1 - p.length, end: i + 1}
			if !into.has(p.term) && (!p.word || standsAlone(text, where)) {
				into.found |= 1 << p.term
				into.spans[p.term] = where
			}
		}
	}
}

func standsAlone(text []byte, word span) bool {
	joins := func(c byte) bool { return isLetter(c) || isDigit(c) || c == '-' || c == '/' || c == '_' }
	return (word.start == 0 || !joins(text[word.start-1])) && (word.end == len(text) || !joins(text[word.end]))
}
