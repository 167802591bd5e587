package snapshot

import (
	"fmt"
	"slices"
	"strings"

	"leaseguard.io/leaseguard/internal/model/knob"
)

// Change is new values for a container's knobs.
type Change struct {
	Container string
	Settings  []knob.Setting
}

// WhereToSet says where changes must be made for them to last. It names a chart's keys only if it knows them all.
func (s *Snapshot) WhereToSet(changes ...Change) string {
	where := s.Workload.Owner.WhereToChange()
	inValues := make([]string, len(changes))
	for i, change := range changes {
		inValues[i] = s.ProfileOf(change.Container).Chart.Change(change.Settings)
	}
	if len(changes) == 0 || slices.Contains(inValues, "") {
		return where
	}
	return fmt.Sprintf("%s: for chart %s, %s", where, s.ProfileOf(changes[0].Container).Chart.Name, strings.Join(inValues, "; "))
}
