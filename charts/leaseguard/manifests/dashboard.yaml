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
          "id": 1,
          "title": "Guards",
          "description": "Guards that LeaseGuard serves.",
          "type": "stat",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 0, "y": 0, "w": 8, "h": 4},
          "targets": [
            {"refId": "A", "expr": "count(max by (guard_namespace, guard) (leaseguard_condition{guard_namespace=~\"$namespace\", type=\"Ready\"}))", "legendFormat": ""}
          ],
          "fieldConfig": {"defaults": {"color": {"mode": "fixed", "fixedColor": "blue"}}, "overrides": []}
        },
        {
          "id": 2,
          "title": "Without a leader",
          "description": "Guards with a lock that has no live holder.",
          "type": "stat",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 8, "y": 0, "w": 8, "h": 4},
          "targets": [
            {"refId": "A", "expr": "count(max by (guard_namespace, guard) (leaseguard_condition{guard_namespace=~\"$namespace\", type=\"LeaderElected\", status=\"False\"})) or vector(0)", "legendFormat": ""}
          ],
          "fieldConfig": {"defaults": {"thresholds": {"mode": "absolute", "steps": [{"color": "green", "value": null}, {"color": "red", "value": 1}]}}, "overrides": []}
        },
        {
          "id": 3,
          "title": "Stretched",
          "description": "Guards whose longer deadlines are in force.",
          "type": "stat",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 16, "y": 0, "w": 8, "h": 4},
          "targets": [
            {"refId": "A", "expr": "count(max by (guard_namespace, guard) (leaseguard_condition{guard_namespace=~\"$namespace\", type=\"Stretched\", status=\"True\"})) or vector(0)", "legendFormat": ""}
          ],
          "fieldConfig": {"defaults": {"color": {"mode": "fixed", "fixedColor": "blue"}}, "overrides": []}
        },
        {
          "id": 4,
          "title": "Leaders over time",
          "description": "One row for each holder of a lock.",
          "type": "state-timeline",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 0, "y": 4, "w": 24, "h": 9},
          "targets": [
            {"refId": "A", "expr": "max by (lock, holder) (leaseguard_lock_holder{guard_namespace=~\"$namespace\"})", "legendFormat": "{{lock}} {{holder}}"}
          ],
          "fieldConfig": {"defaults": {"color": {"mode": "fixed", "fixedColor": "blue"}}, "overrides": []},
          "options": {"showValue": "never", "legend": {"showLegend": false}}
        },
        {
          "id": 5,
          "title": "Renewal gaps against the deadline",
          "description": "A leader exits once a gap passes its renew deadline, and a standby takes over after the lease duration.",
          "type": "timeseries",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 0, "y": 13, "w": 24, "h": 9},
          "targets": [
            {"refId": "A", "expr": "max by (lock) (leaseguard_lock_longest_gap_seconds{guard_namespace=~\"$namespace\"})", "legendFormat": "{{lock}} gap"},
            {"refId": "B", "expr": "max by (lock) (leaseguard_lock_renew_deadline_seconds{guard_namespace=~\"$namespace\"})", "legendFormat": "{{lock}} deadline"},
            {"refId": "C", "expr": "max by (lock) (leaseguard_lock_lease_duration_seconds{guard_namespace=~\"$namespace\"})", "legendFormat": "{{lock}} lease"}
          ],
          "fieldConfig": {"defaults": {"unit": "s", "min": 0}, "overrides": [{"matcher": {"id": "byFrameRefID", "options": "B"}, "properties": [{"id": "custom.lineStyle", "value": {"fill": "dash", "dash": [10, 10]}}]}, {"matcher": {"id": "byFrameRefID", "options": "C"}, "properties": [{"id": "custom.lineStyle", "value": {"fill": "dash", "dash": [2, 6]}}]}]}
        },
        {
          "id": 6,
          "title": "Findings",
          "description": "What each guard reports.",
          "type": "state-timeline",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 0, "y": 22, "w": 12, "h": 9},
          "targets": [
            {"refId": "A", "expr": "max by (guard_namespace, guard, reason) (leaseguard_finding{guard_namespace=~\"$namespace\"})", "legendFormat": "{{guard_namespace}}/{{guard}} {{reason}}"}
          ],
          "fieldConfig": {"defaults": {"color": {"mode": "fixed", "fixedColor": "orange"}}, "overrides": []},
          "options": {"showValue": "never", "legend": {"showLegend": false}}
        },
        {
          "id": 7,
          "title": "Actions",
          "description": "Changes that LeaseGuard made since its replicas started.",
          "type": "timeseries",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 12, "y": 22, "w": 12, "h": 9},
          "targets": [
            {"refId": "A", "expr": "sum by (guard_namespace, guard, action) (leaseguard_actions_total{guard_namespace=~\"$namespace\"})", "legendFormat": "{{guard_namespace}}/{{guard}} {{action}}"}
          ],
          "fieldConfig": {"defaults": {"min": 0, "decimals": 0, "custom": {"lineInterpolation": "stepAfter"}}, "overrides": []}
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
