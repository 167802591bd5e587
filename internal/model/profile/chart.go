package profile

import (
	"fmt"
	"strings"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/knob"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// Chart says where a Helm chart takes a controller's timings.
type Chart struct {
	Name string `json:"name"`
	// Unlabelled means that the chart may leave its name off the workload.
	Unlabelled bool `json:"unlabelled"`
	// Values gives the key that sets each knob.
	Values map[v1alpha1.KnobName]string `json:"values"`
	// List is the key of the extra flags or variables, in a chart that has no key for each.
	List string `json:"list"`
	// Advice replaces the profile's.
	Advice string `json:"advice"`
}

func (c *Chart) installed(w *workload.Workload) bool {
	if c.Unlabelled && w.Chart == "" {
		return w.Owner.Manager == workload.Helm || w.Owner.Manager == workload.FluxHelmRelease
	}
	return c.Name == w.Chart
}

// Change says how to make the settings in the chart's values. It is "" unless it knows that for all of them.
func (c *Chart) Change(settings []knob.Setting) string {
	if c == nil || len(settings) == 0 {
		return ""
	}
	words := make([]string, len(settings))
	for i, setting := range settings {
		switch key := c.Values[setting.Name]; {
		case key != "":
			words[i] = key + "=" + setting.Value
		case c.List == "":
			return ""
		case knob.IsFlag(setting.Name):
			words[i] = setting.String()
		default:
			words[i] = fmt.Sprintf("{name: %s, value: %q}", setting.Name, setting.Value)
		}
	}
	if c.List != "" {
		return "add " + strings.Join(words, " and ") + " to " + c.List
	}
	return "set " + strings.Join(words, " and ")
}
