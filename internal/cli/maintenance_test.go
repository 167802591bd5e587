package cli

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestAWaitThatDoesNotMoveIsExplainedOnce(t *testing.T) {
	var out strings.Builder
	var waits waitReport
	progress, stuck := newProgress(&out), GuardState{Namespace: "shop", Name: "app", Message: "Pod app-1 is not stretched."}
	for second := range 120 {
		waiting := []GuardState{stuck}
		if second < 20 {
			waiting = append(waiting, GuardState{})
		}
		waits.tell(progress, waiting, 3, noon.Add(time.Duration(second)*time.Second))
	}
	NewWithT(t).Expect(out.String()).To(Equal(`Waiting for 2 of 3 guards, such as shop/app...
Waiting for 1 of 3 guards, such as shop/app...
shop/app: Pod app-1 is not stretched.
`))
}
