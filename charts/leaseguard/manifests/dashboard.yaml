# Generated from config/ by `make generate`. Do not edit.
apiVersion: v1
data:
  leaseguard.json: |
    {
      "uid": "leaseguard",
      "title": "LeaseGuard",
      "schemaVersion": 39,
      "refresh": "30s",
      "time": {"from": "now-6h", "to": "now"},
      "templating": {"list": [
        {"name": "datasource", "label": "Data source", "type": "datasource", "query": "prometheus"},
        {"name": "namespace", "label": "Namespace", "type": "query", "datasource": {"type": "prometheus", "uid": "${datasource}"}, "query": "label_values(leaseguard_condition, guard_namespace)", "refresh": 2, "multi": true, "includeAll": true, "allValue": ".+"}
      ]},
      "panels": [
        {
          "id": 8,
          "title": "LeaseGuard",
          "description": "Running means that a replica of LeaseGuard leads, reaches the API server and is scraped. Otherwise nothing is known about any controller.",
          "type": "stat",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 0, "y": 0, "w": 8, "h": 4},
          "targets": [
            {"refId": "A", "expr": "max(leaseguard_leading * leaseguard_api_healthy) or vector(0)", "instant": true}
          ],
          "fieldConfig": {"defaults": {"mappings": [{"type": "value", "options": {"0": {"text": "Down or cut off", "color": "red", "index": 0}, "1": {"text": "Running", "color": "green", "index": 1}}}], "color": {"mode": "fixed", "fixedColor": "text"}, "noValue": "Unknown"}, "overrides": []}
        },
        {
          "id": 1,
          "title": "Guards",
          "description": "LeaseGuard objects in the selected namespaces. Each guards one controller.",
          "type": "stat",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 8, "y": 0, "w": 4, "h": 4},
          "targets": [
            {"refId": "A", "expr": "count(count by (guard_namespace, guard) (leaseguard_guard_info{guard_namespace=~\"$namespace\"}))", "instant": true}
          ],
          "fieldConfig": {"defaults": {"color": {"mode": "fixed", "fixedColor": "blue"}, "noValue": "None seen"}, "overrides": []}
        },
        {
          "id": 2,
          "title": "Controllers without a leader",
          "description": "It shows 0 only if every guarded controller is known to have a leader, or to need none.",
          "type": "stat",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 12, "y": 0, "w": 4, "h": 4},
          "targets": [
            {"refId": "A", "expr": "count(count by (guard_namespace, guard) (leaseguard_seconds_without_leader{guard_namespace=~\"$namespace\"} > 0)) or (0 * count(leaseguard_guard_info{guard_namespace=~\"$namespace\"}) unless count(count by (guard_namespace, guard) (leaseguard_guard_info{guard_namespace=~\"$namespace\"} unless on (guard_namespace, guard) leaseguard_seconds_without_leader{guard_namespace=~\"$namespace\"})))", "instant": true}
          ],
          "fieldConfig": {"defaults": {"color": {"mode": "thresholds"}, "thresholds": {"mode": "absolute", "steps": [{"color": "text", "value": null}, {"color": "green", "value": 0}, {"color": "red", "value": 1}]}, "noValue": "Unknown"}, "overrides": []}
        },
        {
          "id": 9,
          "title": "Controllers in an unknown state",
          "description": "Guards whose status is out of date, or that cannot see their controller's election. Run kubectl get leaseguards -A.",
          "type": "stat",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 16, "y": 0, "w": 4, "h": 4},
          "targets": [
            {"refId": "A", "expr": "count(count by (guard_namespace, guard) (leaseguard_guard_info{guard_namespace=~\"$namespace\"} unless on (guard_namespace, guard) leaseguard_seconds_without_leader{guard_namespace=~\"$namespace\"})) or 0 * count(leaseguard_guard_info{guard_namespace=~\"$namespace\"})", "instant": true}
          ],
          "fieldConfig": {"defaults": {"color": {"mode": "thresholds"}, "thresholds": {"mode": "absolute", "steps": [{"color": "text", "value": null}, {"color": "green", "value": 0}, {"color": "orange", "value": 1}]}, "noValue": "Unknown"}, "overrides": []}
        },
        {
          "id": 3,
          "title": "Controllers with stretched timings",
          "description": "LeaseGuard has lengthened their election timings, so that they survive an API stall.",
          "type": "stat",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 20, "y": 0, "w": 4, "h": 4},
          "targets": [
            {"refId": "A", "expr": "count(count by (guard_namespace, guard) (leaseguard_condition{guard_namespace=~\"$namespace\", type=\"Stretched\", status=\"True\"} and on (guard_namespace, guard) leaseguard_status_current == 1)) or 0 * count(leaseguard_status_current{guard_namespace=~\"$namespace\"} == 1)", "instant": true}
          ],
          "fieldConfig": {"defaults": {"color": {"mode": "fixed", "fixedColor": "blue"}, "noValue": "Unknown"}, "overrides": []}
        },
        {
          "id": 10,
          "title": "When LeaseGuard was running",
          "description": "Where this is red, an empty panel below does not mean that all was well.",
          "type": "state-timeline",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 0, "y": 4, "w": 24, "h": 3},
          "targets": [
            {"refId": "A", "expr": "max(leaseguard_leading * leaseguard_api_healthy) or vector(0)", "legendFormat": "LeaseGuard"}
          ],
          "fieldConfig": {"defaults": {"mappings": [{"type": "value", "options": {"0": {"text": "Down or cut off", "color": "red", "index": 0}, "1": {"text": "Running", "color": "green", "index": 1}}}], "color": {"mode": "fixed", "fixedColor": "text"}, "noValue": "Unknown"}, "overrides": []},
          "options": {"showValue": "never", "legend": {"showLegend": false}}
        },
        {
          "id": 11,
          "title": "API stalls",
          "description": "The share of the time in which each replica's calls to the API server failed or took over 3 seconds. If only one replica stalls, look at its node.",
          "type": "timeseries",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 0, "y": 7, "w": 12, "h": 8},
          "targets": [
            {"refId": "A", "expr": "max by (pod) (rate(leaseguard_api_stalled_seconds_total[$__rate_interval]))", "legendFormat": "{{pod}}"}
          ],
          "fieldConfig": {"defaults": {"unit": "percentunit", "min": 0, "max": 1}, "overrides": []}
        },
        {
          "id": 12,
          "title": "Time without a leader",
          "description": "How long each controller has been without a leader. A break in a line means that its state was unknown. A failover between two scrapes shows only under renewal gaps.",
          "type": "timeseries",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 12, "y": 7, "w": 12, "h": 8},
          "targets": [
            {"refId": "A", "expr": "max by (guard_namespace, guard) (max_over_time(leaseguard_seconds_without_leader{guard_namespace=~\"$namespace\"}[$__interval]) or leaseguard_seconds_without_leader{guard_namespace=~\"$namespace\"})", "legendFormat": "{{guard_namespace}}/{{guard}}"}
          ],
          "fieldConfig": {"defaults": {"unit": "s", "min": 0}, "overrides": []}
        },
        {
          "id": 13,
          "title": "Losses of leadership in the last 20 minutes",
          "description": "Times that a leader lost its lock against its will, by cause. A rollout is not a loss.",
          "type": "timeseries",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 0, "y": 15, "w": 12, "h": 8},
          "targets": [
            {"refId": "A", "expr": "max by (guard_namespace, guard, cause) (sum without (scope) (leaseguard_recent_losses{guard_namespace=~\"$namespace\"}))", "legendFormat": "{{guard_namespace}}/{{guard}} {{cause}}"}
          ],
          "fieldConfig": {"defaults": {"min": 0, "decimals": 0, "custom": {"lineInterpolation": "stepAfter"}, "noValue": "None seen"}, "overrides": []}
        },
        {
          "id": 14,
          "title": "Stalls survived",
          "description": "Each step up is an API stall that would have cost the leader its lock, had its timings not been stretched.",
          "type": "timeseries",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 12, "y": 15, "w": 12, "h": 8},
          "targets": [
            {"refId": "A", "expr": "max by (guard_namespace, guard) (leaseguard_stalls_survived_total{guard_namespace=~\"$namespace\"})", "legendFormat": "{{guard_namespace}}/{{guard}}"}
          ],
          "fieldConfig": {"defaults": {"min": 0, "decimals": 0, "custom": {"lineInterpolation": "stepAfter"}}, "overrides": []}
        },
        {
          "id": 4,
          "title": "Lock holders",
          "description": "One row for each holder that a lock has named. A holder that has died stays until its lock is released or taken over.",
          "type": "state-timeline",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 0, "y": 23, "w": 24, "h": 9},
          "targets": [
            {"refId": "A", "expr": "max by (lock, holder) (leaseguard_lock_holder{guard_namespace=~\"$namespace\"} and on (guard_namespace, guard) leaseguard_status_current == 1)", "legendFormat": "{{lock}} {{holder}}"}
          ],
          "fieldConfig": {"defaults": {"color": {"mode": "fixed", "fixedColor": "blue"}}, "overrides": []},
          "options": {"showValue": "never", "legend": {"showLegend": false}}
        },
        {
          "id": 5,
          "title": "Renewal gaps against the deadline",
          "description": "The longest time between two renewals in the last five minutes. A leader gives up once a gap passes its renew deadline, and a standby takes over after the lease duration.",
          "type": "timeseries",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 0, "y": 32, "w": 24, "h": 9},
          "targets": [
            {"refId": "A", "expr": "max by (lock) (leaseguard_lock_longest_gap_seconds{guard_namespace=~\"$namespace\"} and on (guard_namespace, guard) leaseguard_status_current == 1)", "legendFormat": "{{lock}} longest gap"},
            {"refId": "B", "expr": "max by (lock) (leaseguard_lock_renew_deadline_seconds{guard_namespace=~\"$namespace\"})", "legendFormat": "{{lock}} renew deadline"},
            {"refId": "C", "expr": "max by (lock) (leaseguard_lock_lease_duration_seconds{guard_namespace=~\"$namespace\"})", "legendFormat": "{{lock}} lease duration"}
          ],
          "fieldConfig": {"defaults": {"unit": "s", "min": 0}, "overrides": [{"matcher": {"id": "byFrameRefID", "options": "B"}, "properties": [{"id": "custom.lineStyle", "value": {"fill": "dash", "dash": [10, 10]}}]}, {"matcher": {"id": "byFrameRefID", "options": "C"}, "properties": [{"id": "custom.lineStyle", "value": {"fill": "dash", "dash": [2, 6]}}]}]}
        },
        {
          "id": 6,
          "title": "Problems found",
          "description": "Each guard's warnings and critical findings, for as long as their cause was present. For the fix, run kubectl describe leaseguard.",
          "type": "state-timeline",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 0, "y": 41, "w": 12, "h": 9},
          "targets": [
            {"refId": "A", "expr": "max by (guard_namespace, guard, reason) (leaseguard_finding_active{guard_namespace=~\"$namespace\", severity!=\"Info\"} and on (guard_namespace, guard) leaseguard_status_current == 1)", "legendFormat": "{{guard_namespace}}/{{guard}} {{reason}}"}
          ],
          "fieldConfig": {"defaults": {"color": {"mode": "fixed", "fixedColor": "orange"}, "noValue": "None seen"}, "overrides": []},
          "options": {"showValue": "never", "legend": {"showLegend": false}}
        },
        {
          "id": 7,
          "title": "Changes made by LeaseGuard",
          "description": "Each step up is a change to a lock, a pod or a workload. The count drops when a replica of LeaseGuard restarts.",
          "type": "timeseries",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 12, "y": 41, "w": 12, "h": 9},
          "targets": [
            {"refId": "A", "expr": "sum by (guard_namespace, guard, action) (leaseguard_actions_total{guard_namespace=~\"$namespace\"})", "legendFormat": "{{guard_namespace}}/{{guard}} {{action}}"}
          ],
          "fieldConfig": {"defaults": {"min": 0, "decimals": 0, "custom": {"lineInterpolation": "stepAfter"}, "noValue": "None seen"}, "overrides": []}
        }
      ]
    }
kind: ConfigMap
metadata:
  labels:
    app.kubernetes.io/name: leaseguard
    grafana_dashboard: "1"
  name: leaseguard-dashboard
  namespace: leaseguard-system
