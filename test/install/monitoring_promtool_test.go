package install

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	"github.com/prometheus/common/model"

	"leaseguard.io/leaseguard/hack/packaging"
	"leaseguard.io/leaseguard/test/shipped"
)

// A query is PromQL and the value that it must give for each set of labels, at a time since the start.
type query struct {
	at         time.Duration
	expression string
	want       map[string]float64
}

// A notification is all that the one firing alert of a name must say, at a time since the start.
type notification struct {
	at                  time.Duration
	alert               string
	labels, annotations map[string]string
}

// expectOfPrometheus plays a script for a time, and has promtool evaluate the shipped rules over what was scraped.
func expectOfPrometheus(t *testing.T, script func(*scrapedCluster), length time.Duration, queries []query, notifications ...notification) {
	t.Helper()
	type object = map[string]any
	var inputs, queryTests, alertTests []object
	synctest.Test(t, func(t *testing.T) {
		cluster := newScrapedCluster(NewWithT(t))
		script(cluster)
		cluster.until(length + time.Second)
		for name, values := range cluster.series {
			inputs = append(inputs, object{"series": name, "values": strings.Join(values, " ")})
		}
	})
	for _, q := range queries {
		var samples []object
		for labels, value := range q.want {
			samples = append(samples, object{"labels": labels, "value": value})
		}
		queryTests = append(queryTests, object{"eval_time": model.Duration(q.at), "expr": q.expression, "exp_samples": samples})
	}
	for _, n := range notifications {
		alertTests = append(alertTests, object{
			"eval_time": model.Duration(n.at), "alertname": n.alert, "exp_alerts": []object{{"exp_labels": n.labels, "exp_annotations": n.annotations}},
		})
	}

	g, dir, interval := NewWithT(t), t.TempDir(), model.Duration(scrapeInterval)
	rules, err := shippedRules()
	g.Expect(err).NotTo(HaveOccurred())
	tests, err := json.Marshal(object{"rule_files": []string{"rules.json"}, "evaluation_interval": interval, "tests": []object{
		{"interval": interval, "input_series": inputs, "promql_expr_test": queryTests, "alert_rule_test": alertTests},
	}})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(packaging.Files{"rules.json": rules, "tests.json": tests}.Write(dir)).To(Succeed())
	if _, err := runProgram(t, "promtool", "test", "rules", filepath.Join(dir, "tests.json")); err != nil {
		t.Fatalf("%.3000s", err)
	}
}

var shippedRules = sync.OnceValues(shipped.Rules)
