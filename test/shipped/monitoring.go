package shipped

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"leaseguard.io/leaseguard/hack/packaging"
)

// Rules returns the PrometheusRule as a rule file, in JSON.
func Rules() ([]byte, error) {
	var rule struct{ Spec json.RawMessage }
	objects, err := packaging.Build(ModuleRoot, "monitoring", packaging.DevImage)
	err = errors.Join(err, packaging.Decode(objects, "PrometheusRule/leaseguard", &rule))
	return rule.Spec, err
}

// DashboardQueries returns the query of every series on the dashboard.
func DashboardQueries() (queries []string, err error) {
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	text, err := os.ReadFile(filepath.Join(ModuleRoot, "config", "monitoring", "dashboard.json"))
	err = errors.Join(err, json.Unmarshal(text, &dashboard))
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, target.Expr)
		}
	}
	return queries, err
}
