package install

import (
	"fmt"
	"regexp"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
)

const minute = time.Minute

// An episode is one alert that fires without a break, between two minutes of a script.
type episode struct {
	alert, guard string
	from, to     float64
}

// incidents each last 40 minutes, in which no alert may fire but those listed.
var incidents = map[string]struct {
	script func(*scrapedCluster)
	fire   []episode
	say    []notification
}{
	"failovers, a short stall, a note and a standby that is cut off are quiet": {script: func(c *scrapedCluster) {
		c.db.find(v1alpha1.ReasonInvalidTimings, v1alpha1.SeverityInfo)
		c.db.set(v1alpha1.ConditionStretched, metav1.ConditionFalse, "Waiting")
		for range 2 {
			c.pass(2 * minute)
			c.web.crash()
			c.pass(50 * time.Second)
			c.web.elect()
		}
		c.stall(30 * time.Second)
		c.db.loseToStall()
		c.pass(5 * minute)
		c.replicas["b"].cutOff = true
	}},

	"restarts of LeaseGuard forge nothing from old losses, or from a fault that ended meanwhile": {script: func(c *scrapedCluster) {
		c.db.find(v1alpha1.ReasonForeignHolder, v1alpha1.SeverityWarning)
		for range 2 {
			c.web.crash()
			c.replicas["a"].Lost(&c.web.LeaseGuard, v1alpha1.CauseCrashed)
			c.web.elect()
		}
		c.until(4 * minute)
		c.web.vacate("Electing")
		c.pass(30 * time.Second)
		c.replaceLeader("b", "c")
		// Its first pass has yet to correct the status.
		c.web.unsaved, c.db.Status.Findings = true, nil
		c.pass(20 * time.Second)
		c.web.unsaved = false
		c.web.elect()
		c.pass(minute)
		c.start("b")
	}},

	"a vacancy is one alert, whatever its reason and whichever replica leads": {
		script: func(c *scrapedCluster) {
			c.until(2 * minute)
			c.web.vacate("Electing")
			c.until(2*minute + 30*time.Second)
			c.replaceLeader("b", "c")
			c.until(4 * minute)
			c.web.vacate("NodeLost")
			c.until(6 * minute)
			c.replaceLeader("c", "d")
			c.until(10 * minute)
			c.web.elect()
		},
		fire: []episode{{"LeaseGuardNoLeader", "web", 3, 10}},
		say: []notification{{5 * minute, "LeaseGuardNoLeader", aboutWeb("critical"), map[string]string{
			"summary":     "Deployment/web-controller in namespace shop has had no leader for 3m 0s (NodeLost).",
			"description": "Its work has probably stopped. For the cause and the fix, run: kubectl describe leaseguard -n shop web",
			"runbook_url": "docs/monitoring.md#leaseguardnoleader",
		}}},
	},

	"a long stall is one alert, and its findings prolong nothing": {
		script: func(c *scrapedCluster) {
			c.web.loseToStall()
			c.until(5 * minute)
			c.web.vacate("LeaderSilent")
			c.stall(10 * minute)
			c.web.loseToStall()
			c.db.loseToStall()
			c.pass(30 * time.Second)
			c.web.elect()
		},
		fire: []episode{{"LeaseGuardControlPlaneStall", "", 6, 17}},
		say: []notification{{10 * minute, "LeaseGuardControlPlaneStall", map[string]string{"severity": "critical"}, map[string]string{
			"summary":     "Calls to the Kubernetes API server are failing or timing out.",
			"description": "Calls from every replica of LeaseGuard failed for 3m 0s of the last 3 minutes. " + stallAdvice,
			"runbook_url": "docs/monitoring.md#leaseguardcontrolplanestall",
		}}},
	},

	"a replica that was healthy when it went hides no stall, and a leader that does not come back is named": {
		script: func(c *scrapedCluster) {
			c.until(4 * minute)
			c.replaceLeader("b", "c")
			c.until(5 * minute)
			c.stall(3 * minute)
			c.web.vacate("NoCandidates")
			c.until(13 * minute)
			c.web.elect()
		},
		fire: []episode{{"LeaseGuardControlPlaneStall", "", 6, 10}, {"LeaseGuardNoLeader", "web", 10, 13}},
	},

	"short stalls that keep costing leadership are one alert, which names the controllers": {
		script: func(c *scrapedCluster) {
			for at := 2 * minute; at <= 10*minute; at += 2 * minute {
				c.until(at)
				c.stall(15 * time.Second)
				c.web.loseToStall()
				c.db.loseToStall()
			}
		},
		fire: []episode{{"LeaseGuardControlPlaneStall", "", 6.25, 14}},
		say: []notification{{9 * minute, "LeaseGuardControlPlaneStall", map[string]string{"severity": "critical"}, map[string]string{
			"summary": "Calls to the Kubernetes API server are failing or timing out.",
			"description": "Deployment/db-controller in namespace shop keeps losing leadership. " +
				"Deployment/web-controller in namespace shop keeps losing leadership. " + stallAdvice,
			"runbook_url": "docs/monitoring.md#leaseguardcontrolplanestall",
		}}},
	},

	"a crash loop with quick failovers fires, across a handover, and a later rollout does not revive it": {
		script: func(c *scrapedCluster) {
			for at := minute; at <= 11*minute; at += 2 * minute {
				c.until(at)
				c.web.crash()
				c.pass(5 * time.Second)
				c.web.elect()
				if at == 3*minute {
					c.replaceLeader("b", "c")
				}
			}
			c.until(17 * minute)
			c.web.vacate("Electing")
			c.pass(30 * time.Second)
			c.web.elect()
		},
		fire: []episode{{"LeaseGuardCrashLoop", "web", 5, 15}},
		say: []notification{{6 * minute, "LeaseGuardCrashLoop", aboutWeb("warning"), map[string]string{
			"summary":     "Deployment/web-controller in namespace shop keeps losing leadership.",
			"description": "Losses in the last 20 minutes, by cause: Crashed 3. For the evidence of each, run: kubectl describe leaseguard -n shop web",
			"runbook_url": "docs/monitoring.md#leaseguardcrashloop",
		}}},
	},

	"a crash loop at the kubelet's longest backoff fires without a break": {
		script: func(c *scrapedCluster) {
			for at := minute; at <= 25*minute; at += 6 * minute {
				c.until(at)
				c.web.crash()
				c.pass(5 * minute)
				c.web.elect()
			}
		},
		fire: []episode{
			{"LeaseGuardCrashLoop", "web", 13, 33},
			{"LeaseGuardNoLeader", "web", 2, 6}, {"LeaseGuardNoLeader", "web", 8, 12}, {"LeaseGuardNoLeader", "web", 14, 18},
			{"LeaseGuardNoLeader", "web", 20, 24}, {"LeaseGuardNoLeader", "web", 26, 30},
		},
	},

	"handovers neither restart a wait nor end an alert": {
		script: func(c *scrapedCluster) {
			c.web.find(v1alpha1.ReasonForeignHolder, v1alpha1.SeverityWarning)
			c.web.set(v1alpha1.ConditionReady, metav1.ConditionFalse, v1alpha1.ReadyPermissionDenied)
			c.web.set(v1alpha1.ConditionStretched, metav1.ConditionFalse, v1alpha1.StretchedNoKnob)
			c.until(3 * minute)
			c.replaceLeader("b", "c")
			c.until(32 * minute)
			c.replaceLeader("c", "d")
			c.until(35 * minute)
			*c.web = *newScriptedGuard("web")
		},
		fire: []episode{{"LeaseGuardFinding", "web", 5, 35}, {"LeaseGuardNotReady", "web", 15, 35}, {"LeaseGuardCannotStretch", "web", 30, 35}},
		say: []notification{
			{31 * minute, "LeaseGuardFinding", aboutWeb("warning", "reason", "ForeignHolder"), map[string]string{
				"summary":     "The leader election of Deployment/web-controller in namespace shop has a problem (ForeignHolder).",
				"description": "For the evidence and the fix, run: kubectl describe leaseguard -n shop web",
				"runbook_url": "docs/findings.md#foreignholder",
			}},
			{31 * minute, "LeaseGuardNotReady", aboutWeb("warning"), map[string]string{
				"summary":     "Guard shop/web of Deployment/web-controller is not Ready (PermissionDenied).",
				"description": "LeaseGuard may be unable to protect this controller. The guard's Ready condition says why. Run: kubectl describe leaseguard -n shop web",
				"runbook_url": "docs/monitoring.md#leaseguardnotready",
			}},
			{31 * minute, "LeaseGuardCannotStretch", aboutWeb("info"), map[string]string{
				"summary":     "LeaseGuard cannot lengthen the election timings of Deployment/web-controller in namespace shop (NoKnob).",
				"description": "The next API stall may restart it. The guard's Stretched condition says what to change. Run: kubectl describe leaseguard -n shop web",
				"runbook_url": "docs/monitoring.md#leaseguardcannotstretch",
			}},
		},
	},

	"a guard that is made anew for another target breaks no rule, and the old one's alert ends": {
		script: func(c *scrapedCluster) {
			c.web.vacate("NoCandidates")
			c.until(5 * minute)
			*c.web = *newScriptedGuard("web")
			c.web.Spec.TargetRef.Name = "another"
		},
		fire: []episode{{"LeaseGuardNoLeader", "web", 1, 7}},
	},

	"LeaseGuard is gone, and its last words were of a stall": {
		script: func(c *scrapedCluster) {
			c.until(5 * minute)
			c.stall(30 * time.Second)
			clear(c.replicas)
			c.until(15 * minute)
			c.start("a")
		},
		fire: []episode{{"LeaseGuardDown", "", 7.25, 15}},
		say: []notification{{10 * minute, "LeaseGuardDown", map[string]string{"severity": "warning"}, map[string]string{
			"summary":     "LeaseGuard is down, or Prometheus cannot scrape it.",
			"description": "No replica answers scrapes. " + downAdvice,
			"runbook_url": "docs/monitoring.md#leaseguarddown",
		}}},
	},

	"no replica of LeaseGuard leads": {
		script: func(c *scrapedCluster) {
			c.until(5 * minute)
			c.leader = ""
			c.until(15 * minute)
			c.leader = "b"
		},
		fire: []episode{{"LeaseGuardDown", "", 7, 15}},
		say: []notification{{10 * minute, "LeaseGuardDown", map[string]string{"severity": "warning"}, map[string]string{
			"summary":     "LeaseGuard is down, or Prometheus cannot scrape it.",
			"description": "No replica that answers scrapes is LeaseGuard's own leader. " + downAdvice,
			"runbook_url": "docs/monitoring.md#leaseguarddown",
		}}},
	},

	"a status that cannot be saved is an alert, and what it says is not": {
		script: func(c *scrapedCluster) {
			c.until(5 * minute)
			c.web.vacate("Electing")
			c.web.find(v1alpha1.ReasonForbidden, v1alpha1.SeverityCritical)
			c.web.unsaved = true
			c.until(10 * minute)
			c.replaceLeader("b", "c")
			c.until(15 * minute)
			*c.web = *newScriptedGuard("web")
		},
		fire: []episode{{"LeaseGuardStatusStale", "web", 8, 15}},
		say: []notification{{9 * minute, "LeaseGuardStatusStale", aboutWeb("warning"), map[string]string{
			"summary":     "LeaseGuard cannot update guard shop/web, so the state of Deployment/web-controller is unknown.",
			"description": "The guard's status is out of date, and its other alerts cannot fire. The error is in the log of LeaseGuard's leading replica.",
			"runbook_url": "docs/monitoring.md#leaseguardstatusstale",
		}}},
	},
}

const (
	stallAdvice = "Check the API servers and etcd, starting with: kubectl get --raw '/readyz?verbose'"
	downAdvice  = "Until that is fixed, no alert fires for any guard. Run: kubectl get pods -A -l app.kubernetes.io/name=leaseguard"
)

func aboutWeb(severity string, more ...string) map[string]string {
	labels := map[string]string{"severity": severity, "guard_namespace": "shop", "guard": "web", "target": "Deployment/web-controller"}
	for i := 0; i < len(more); i += 2 {
		labels[more[i]] = more[i+1]
	}
	return labels
}

func TestAlertsFireAndEndWithTheirIncidents(t *testing.T) {
	const length = 40 * minute
	for name, incident := range incidents {
		t.Run(name, func(t *testing.T) {
			var queries []query
			for at := time.Duration(0); at <= length; at += scrapeInterval {
				queries = append(queries, firingAt(at, incident.fire))
			}
			expectOfPrometheus(t, incident.script, length, queries, incident.say...)
		})
	}
}

// firingAt leaves an alert out within one scrape of its start and end, since versions of Prometheus differ on a range's first sample.
func firingAt(at time.Duration, episodes []episode) query {
	near := func(minutes float64) bool {
		return (at - time.Duration(minutes*float64(minute))).Abs() <= scrapeInterval
	}
	selector, want := `alertstate="firing"`, map[string]float64{}
	for _, e := range episodes {
		switch {
		case near(e.from) || near(e.to):
			selector += fmt.Sprintf(", alertname!=%q", e.alert)
		case at.Minutes() < e.from || at.Minutes() > e.to:
		case e.guard == "":
			want[fmt.Sprintf("{alertname=%q}", e.alert)] = 1
		default:
			want[fmt.Sprintf("{alertname=%q, guard=%q}", e.alert, e.guard)] = 1
		}
	}
	return query{at, "count by (alertname, guard) (ALERTS{" + selector + "})", want}
}

func TestEveryAlertHasAnIncidentAndItsRowInTheManual(t *testing.T) {
	var said []string
	for _, incident := range incidents {
		for _, n := range incident.say {
			said = append(said, n.alert)
		}
	}
	g, alerts := NewWithT(t), regexp.MustCompile(`- alert: (\w+)`).FindAllStringSubmatch(read(t, "config/monitoring/alerts.yaml"), -1)
	g.Expect(alerts).NotTo(BeEmpty())
	for _, alert := range alerts {
		g.Expect(said).To(ContainElement(alert[1]))
		g.Expect(read(t, "docs/monitoring.md")).To(ContainSubstring("| `%s` |", alert[1]))
	}
}
