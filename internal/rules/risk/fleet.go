package risk

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Forecast is what one stall does to many controllers. The five counts add up to Controllers.
type Forecast struct {
	StallSeconds float64 `json:"stallSeconds"`
	Controllers  int     `json:"controllers"`
	// Restart and Rejoin lose leadership. The second are known not to exit over it.
	Restart int `json:"restart"`
	Rejoin  int `json:"rejoin"`
	MayEnd  int `json:"mayEnd"`
	Survive int `json:"survive"`
	Unknown int `json:"unknown"`
}

// Predict counts the outcomes of a stall.
func Predict(fleet []Tolerance, stall time.Duration) Forecast {
	f := Forecast{StallSeconds: stall.Seconds(), Controllers: len(fleet)}
	for _, t := range fleet {
		switch outcome := t.In(stall); {
		case outcome == Survives:
			f.Survive++
		case outcome == MayEnd:
			f.MayEnd++
		case outcome == UnknownOutcome:
			f.Unknown++
		case t.Rejoins:
			f.Rejoin++
		default:
			f.Restart++
		}
	}
	return f
}

// TellingStall is the shortest stall that ends the leadership of at least half of those for which such a length is known.
func TellingStall(fleet []Tolerance) time.Duration {
	var ends []int32
	for _, t := range fleet {
		if t.EndsSeconds != nil {
			ends = append(ends, *t.EndsSeconds)
		}
	}
	if len(ends) == 0 {
		return time.Minute
	}
	slices.Sort(ends)
	return duration(ends[(len(ends)-1)/2])
}

func (f Forecast) String() string {
	text := fmt.Sprintf("An API stall of %gs restarts %d of %d controllers", f.StallSeconds, f.Restart, f.Controllers)
	if f.Controllers == 1 {
		text = strings.TrimSuffix(text, "s")
	}
	for _, rest := range []struct {
		count  int
		format string
	}{{f.Rejoin, "; %d will lose leadership without a restart"}, {f.MayEnd, "; %d may restart"}, {f.Survive, "; %d will survive"}, {f.Unknown, "; for %d it is not known"}} {
		if rest.count > 0 {
			text += fmt.Sprintf(rest.format, rest.count)
		}
	}
	return text + "."
}
