apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: leaseguard
  namespace: leaseguard-system
spec:
  groups:
  # Only the leading replica exports a guard, so its series have a gap at each handover. The recorded series
  # bridge two minutes. A cause that can change is an annotation: as a label it would end one alert and start another.
  - name: leaseguard
    interval: 15s
    rules:
    # Seconds of failed calls on the replica that fared best, of those that are still there.
    - record: leaseguard:api_failing
      expr: min(increase(leaseguard_api_stalled_seconds_total[3m]) and leaseguard_api_healthy) >= 60

    # The guards whose status can be trusted. A guard that was made anew must not have two targets, or the joins below would fail.
    - record: leaseguard:guard
      expr: |
        topk by (guard_namespace, guard) (1, max by (guard_namespace, guard, target) (
          leaseguard_guard_info
          or on (guard_namespace, guard) last_over_time(leaseguard_guard_info[2m])
        ))
        and on (guard_namespace, guard) max_over_time(leaseguard_status_current[2m]) == 1

    - record: leaseguard:status_current
      expr: max by (guard_namespace, guard) (leaseguard_status_current)

    - record: leaseguard:condition
      expr: |
        max by (guard_namespace, guard, type, status, reason) (
          leaseguard_condition
          or last_over_time(leaseguard_condition[2m]) unless on (guard_namespace, guard) leaseguard_guard_info
        )
        * on (guard_namespace, guard) group_left (target) leaseguard:guard

    # A stall takes every leader at once, and is one alert.
    - record: leaseguard:seconds_without_leader
      expr: |
        max by (guard_namespace, guard) (leaseguard_seconds_without_leader)
        * on (guard_namespace, guard) group_right leaseguard:guard
        unless on () leaseguard:api_failing

    # Holds for a minute after the third loss and each later one.
    - record: leaseguard:losing_to_stalls
      expr: |
        leaseguard:guard
        and on (guard_namespace, guard) sum by (guard_namespace, guard, instance) (leaseguard_recent_losses{scope="ControlPlane"}) >= 3
        and on (guard_namespace, guard) leaseguard_seconds_since_loss{scope="ControlPlane"} < 60

    # The same for other causes. It also holds until there is a leader again, which the kubelet's backoff delays by up to five minutes.
    - record: leaseguard:crash_looping
      expr: |
        leaseguard:guard
        and on (guard_namespace, guard) sum by (guard_namespace, guard, instance) (leaseguard_recent_losses{scope!="ControlPlane"}) >= 3
        and on (guard_namespace, guard) (
          min by (guard_namespace, guard) (leaseguard_seconds_since_loss{scope!="ControlPlane"})
          - max by (guard_namespace, guard) (leaseguard_seconds_without_leader)
        ) < 60

    # Has no labels of its own, so it fires once however many guards the stall hits.
    - alert: LeaseGuardControlPlaneStall
      expr: count(leaseguard:api_failing or last_over_time(leaseguard:losing_to_stalls[3m]))
      labels: {severity: critical}
      annotations:
        summary: Calls to the Kubernetes API server are failing or timing out.
        description: >-
          {{ range query "round(leaseguard:api_failing)" }}Calls from every replica of LeaseGuard failed for {{ .Value | humanizeDuration }} of the last 3 minutes. {{ end -}}
          {{ range query "topk(10, last_over_time(leaseguard:losing_to_stalls[3m]))" | sortByLabel "target" -}}
          {{ .Labels.target }} in namespace {{ .Labels.guard_namespace }} keeps losing leadership. {{ end -}}
          Check the API servers and etcd, starting with: kubectl get --raw '/readyz?verbose'
        runbook_url: docs/monitoring.md#leaseguardcontrolplanestall

    - alert: LeaseGuardNoLeader
      expr: floor(last_over_time(leaseguard:seconds_without_leader[2m])) >= 60
      labels: {severity: critical}
      annotations:
        summary: >-
          {{ $labels.target }} in namespace {{ $labels.guard_namespace }} has had no leader for {{ $value | humanizeDuration }}
          {{- with printf "leaseguard:condition{guard_namespace=%q, guard=%q, type='LeaderElected', status='False'}" $labels.guard_namespace $labels.guard | query }}
          ({{ . | first | label "reason" }}){{ end }}.
        description: >-
          Its work has probably stopped.
          For the cause and the fix, run: kubectl describe leaseguard -n {{ $labels.guard_namespace }} {{ $labels.guard }}
        runbook_url: docs/monitoring.md#leaseguardnoleader

    - alert: LeaseGuardCrashLoop
      expr: last_over_time(leaseguard:crash_looping[3m])
      labels: {severity: warning}
      annotations:
        summary: '{{ $labels.target }} in namespace {{ $labels.guard_namespace }} keeps losing leadership.'
        description: >-
          {{ with printf "max by (cause) (sum without (scope) (leaseguard_recent_losses{guard_namespace=%q, guard=%q}))" $labels.guard_namespace $labels.guard | query -}}
          Losses in the last 20 minutes, by cause:{{ range $i, $loss := sortByLabel "cause" . }}{{ if $i }},{{ end }} {{ $loss.Labels.cause }} {{ $loss.Value }}{{ end }}. {{ end -}}
          For the evidence of each, run: kubectl describe leaseguard -n {{ $labels.guard_namespace }} {{ $labels.guard }}
        runbook_url: docs/monitoring.md#leaseguardcrashloop

    - alert: LeaseGuardFinding
      expr: |
        max by (guard_namespace, guard, reason) (
          leaseguard_finding_active{severity!="Info"}
          or last_over_time(leaseguard_finding_active{severity!="Info"}[2m]) unless on (guard_namespace, guard) leaseguard_guard_info
        )
        * on (guard_namespace, guard) group_left (target) leaseguard:guard
      for: 5m
      labels: {severity: warning}
      annotations:
        summary: The leader election of {{ $labels.target }} in namespace {{ $labels.guard_namespace }} has a problem ({{ $labels.reason }}).
        description: 'For the evidence and the fix, run: kubectl describe leaseguard -n {{ $labels.guard_namespace }} {{ $labels.guard }}'
        runbook_url: docs/findings.md#{{ $labels.reason | toLower }}

    - alert: LeaseGuardCannotStretch
      expr: max by (guard_namespace, guard, target) (leaseguard:condition{type="Stretched", reason=~"Blocked|NoKnob|RolledBack"})
      for: 30m
      labels: {severity: info}
      annotations:
        summary: >-
          LeaseGuard cannot lengthen the election timings of {{ $labels.target }} in namespace {{ $labels.guard_namespace }}
          {{- with printf "leaseguard:condition{guard_namespace=%q, guard=%q, type='Stretched'}" $labels.guard_namespace $labels.guard | query }}
          ({{ . | first | label "reason" }}){{ end }}.
        description: >-
          The next API stall may restart it. The guard's Stretched condition says what to change.
          Run: kubectl describe leaseguard -n {{ $labels.guard_namespace }} {{ $labels.guard }}
        runbook_url: docs/monitoring.md#leaseguardcannotstretch

    - alert: LeaseGuardNotReady
      expr: max by (guard_namespace, guard, target) (leaseguard:condition{type="Ready", status="False"})
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: >-
          Guard {{ $labels.guard_namespace }}/{{ $labels.guard }} of {{ $labels.target }} is not Ready
          {{- with printf "leaseguard:condition{guard_namespace=%q, guard=%q, type='Ready', status='False'}" $labels.guard_namespace $labels.guard | query }}
          ({{ . | first | label "reason" }}){{ end }}.
        description: >-
          LeaseGuard may be unable to protect this controller. The guard's Ready condition says why.
          Run: kubectl describe leaseguard -n {{ $labels.guard_namespace }} {{ $labels.guard }}
        runbook_url: docs/monitoring.md#leaseguardnotready

    - alert: LeaseGuardStatusStale
      expr: |
        max by (guard_namespace, guard, target) (last_over_time(leaseguard_guard_info[2m]))
        and on (guard_namespace, guard) last_over_time(leaseguard:status_current[2m]) == 0
        unless on () leaseguard:api_failing
      for: 3m
      labels: {severity: warning}
      annotations:
        summary: LeaseGuard cannot update guard {{ $labels.guard_namespace }}/{{ $labels.guard }}, so the state of {{ $labels.target }} is unknown.
        description: The guard's status is out of date, and its other alerts cannot fire. The error is in the log of LeaseGuard's leading replica.
        runbook_url: docs/monitoring.md#leaseguardstatusstale

    - alert: LeaseGuardDown
      expr: absent(leaseguard_leading == 1) unless on () leaseguard:api_failing
      for: 2m
      labels: {severity: warning}
      annotations:
        summary: LeaseGuard is down, or Prometheus cannot scrape it.
        description: >-
          {{ if query "leaseguard_leading" }}No replica that answers scrapes is LeaseGuard's own leader.{{ else }}No replica answers scrapes.{{ end }}
          Until that is fixed, no alert fires for any guard. Run: kubectl get pods -A -l app.kubernetes.io/name=leaseguard
        runbook_url: docs/monitoring.md#leaseguarddown
