# Generated from config/ by `make generate`. Do not edit.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  labels:
    app.kubernetes.io/name: leaseguard
  name: leaseguard
  namespace: leaseguard-system
spec:
  groups:
  - name: leaseguard
    rules:
    - expr: count(max(last_over_time(leaseguard_api_healthy[15m])) == 0)
      record: leaseguard:api_failing
    - alert: LeaseGuardControlPlaneStall
      annotations:
        runbook_url: docs/findings.md#controlplanestall
        summary: The control plane is stalling, and costs controllers their leadership.
      expr: |
        leaseguard:api_failing
        or count(last_over_time(leaseguard_condition{status="False", reason="ControlPlaneStall"}[15m]))
      for: 2m
      labels:
        severity: critical
    - alert: LeaseGuardNoLeader
      annotations:
        runbook_url: docs/monitoring.md#leaseguardnoleader
        summary: The controller guarded by {{ $labels.guard_namespace }}/{{ $labels.guard
          }} has no leader.
      expr: |
        max by (guard_namespace, guard) (leaseguard_condition{type="LeaderElected", status="False", reason!="ControlPlaneStall"})
        unless on () leaseguard:api_failing
      for: 5m
      labels:
        severity: critical
    - alert: LeaseGuardFinding
      annotations:
        runbook_url: docs/findings.md#{{ $labels.reason | toLower }}
        summary: Guard {{ $labels.guard_namespace }}/{{ $labels.guard }} reports {{
          $labels.reason }}.
      expr: |
        max by (guard_namespace, guard, reason) (
          leaseguard_finding{severity!="Info", reason!="ControlPlaneStall"}
          unless (
            leaseguard_finding{reason=~"APITimeout|APIUnreachable|SingleReplicaElection"}
            and on (guard_namespace, guard) leaseguard_finding{reason="ControlPlaneStall"}
          )
        )
        unless on () leaseguard:api_failing
      for: 5m
      labels:
        severity: warning
    - alert: LeaseGuardCannotStretch
      annotations:
        runbook_url: docs/monitoring.md#leaseguardcannotstretch
        summary: Guard {{ $labels.guard_namespace }}/{{ $labels.guard }} cannot lengthen
          its controller's deadlines.
      expr: max by (guard_namespace, guard) (leaseguard_condition{type="Stretched",
        reason=~"Blocked|NoKnob|RolledBack"})
      for: 30m
      labels:
        severity: info
    - alert: LeaseGuardNotReady
      annotations:
        runbook_url: docs/monitoring.md#leaseguardnotready
        summary: Guard {{ $labels.guard_namespace }}/{{ $labels.guard }} does not
          work.
      expr: max by (guard_namespace, guard) (leaseguard_condition{type="Ready", status="False"})
      for: 15m
      labels:
        severity: warning
    - alert: LeaseGuardDown
      annotations:
        runbook_url: docs/monitoring.md#leaseguarddown
        summary: No replica of LeaseGuard is known to be acting.
      expr: absent(leaseguard_leading == 1) unless on () leaseguard:api_failing
      for: 10m
      labels:
        severity: warning
