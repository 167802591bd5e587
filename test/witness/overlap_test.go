package witness

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func term(lock string, from, to int64) Term {
	return Term{Lock: lock, From: time.Unix(from, 0), To: time.Unix(to, 0)}
}

func TestTermsInTurnOrOnOtherLocksDoNotOverlap(t *testing.T) {
	NewWithT(t).Expect(Overlaps([]Term{term("a", 0, 10), term("b", 5, 20), term("a", 11, 30)})).To(BeEmpty())
}

func TestALongTermOverlapsEveryTermThatBeginsWithinIt(t *testing.T) {
	NewWithT(t).Expect(Overlaps([]Term{term("a", 0, 30), term("a", 5, 7), term("a", 20, 40)})).To(HaveExactElements(
		HaveField("Length()", 2*time.Second), HaveField("Length()", 10*time.Second)))
}
