package simulation

import (
	"fmt"
	"testing"
	"time"

	"leaseguard.io/leaseguard/internal/rules/risk"
)

func TestTheRiskReportHoldsBehindTheBridge(t *testing.T) {
	survives, ends := risk.BehindBridge(stockTimings, defaultDuration)
	for name, client := range clients {
		for _, kind := range []faultKind{stall, refuse} {
			t.Run(fmt.Sprintf("%s client, %s", name, kind), func(t *testing.T) {
				for _, length := range []time.Duration{survives, ends} {
					s := scenario(client, at(onset, kind, everyone, length))
					s.Length = onset + length + 30*time.Second
					if result := simulate(t, s); (result.leading == 1 && len(result.terms) == 1) != (length == survives) {
						t.Errorf("%d terms after %s\n%s", len(result.terms), length, result)
					}
				}
			})
		}
	}
}
