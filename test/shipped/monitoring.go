package shipped

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"leaseguard.io/leaseguard/hack/packaging"
)

// Rules returns the PrometheusRule as a rule file, in JSON.
func Rules() ([]byte, error) {
	var rule struct{ Spec json.RawMessage }
	objects, err := packaging.Build(ModuleRoot, "monitoring", packaging.DevImage)
	err = errors.Join(err, packaging.Decode(objects, "PrometheusRule/leaseguard", &rule))
	return rule.Spec, err
}

// Panel is one panel of the dashboard.
type Panel struct {
	Title, Type string
	Targets     []struct {
		Expr    string
		Instant bool
	}
	FieldConfig struct {
		Defaults struct {
			NoValue    string
			Color      struct{ FixedColor string }
			Thresholds struct{ Steps []struct{ Color string } }
		}
	}
}

// Panels returns the dashboard's panels by title, with the variables that Grafana would fill in for a namespace.
func Panels(namespace string) (map[string]Panel, error) {
	var dashboard struct{ Panels []Panel }
	text, err := os.ReadFile(filepath.Join(ModuleRoot, "config", "monitoring", "dashboard.json"))
	filled := strings.NewReplacer("$namespace", namespace, "$__rate_interval", "1m", "$__interval", "15s").Replace(string(text))
	err = errors.Join(err, json.Unmarshal([]byte(filled), &dashboard))
	panels := map[string]Panel{}
	for _, panel := range dashboard.Panels {
		panels[panel.Title] = panel
	}
	return panels, err
}
