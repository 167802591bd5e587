apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: leaseguard
  namespace: leaseguard-system
spec:
  groups:
  - name: leaseguard
    rules:
    # A scrape needs the API server too, so this looks back across the scrapes that a stall costs.
    - record: leaseguard:api_failing
      expr: count(max(last_over_time(leaseguard_api_healthy[15m])) == 0)

    # Has no labels of its own, so it fires once however many guards the stall hits.
    - alert: LeaseGuardControlPlaneStall
      expr: |
        leaseguard:api_failing
        or count(last_over_time(leaseguard_condition{status="False", reason="ControlPlaneStall"}[15m]))
      for: 2m
      labels: {severity: critical}
      annotations:
        summary: The control plane is stalling, and costs controllers their leadership.
        runbook_url: docs/findings.md#controlplanestall

    - alert: LeaseGuardNoLeader
      expr: |
        max by (guard_namespace, guard) (leaseguard_condition{type="LeaderElected", status="False", reason!="ControlPlaneStall"})
        unless on () leaseguard:api_failing
      for: 5m
      labels: {severity: critical}
      annotations:
        summary: The controller guarded by {{ $labels.guard_namespace }}/{{ $labels.guard }} has no leader.
        runbook_url: docs/monitoring.md#leaseguardnoleader

    # Leaves out the findings that are only a guard's own view of a stall.
    - alert: LeaseGuardFinding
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
      labels: {severity: warning}
      annotations:
        summary: Guard {{ $labels.guard_namespace }}/{{ $labels.guard }} reports {{ $labels.reason }}.
        runbook_url: docs/findings.md#{{ $labels.reason | toLower }}

    - alert: LeaseGuardCannotStretch
      expr: max by (guard_namespace, guard) (leaseguard_condition{type="Stretched", reason=~"Blocked|NoKnob|RolledBack"})
      for: 30m
      labels: {severity: info}
      annotations:
        summary: Guard {{ $labels.guard_namespace }}/{{ $labels.guard }} cannot lengthen its controller's deadlines.
        runbook_url: docs/monitoring.md#leaseguardcannotstretch

    - alert: LeaseGuardNotReady
      expr: max by (guard_namespace, guard) (leaseguard_condition{type="Ready", status="False"})
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: Guard {{ $labels.guard_namespace }}/{{ $labels.guard }} does not work.
        runbook_url: docs/monitoring.md#leaseguardnotready

    - alert: LeaseGuardDown
      expr: absent(leaseguard_leading == 1) unless on () leaseguard:api_failing
      for: 10m
      labels: {severity: warning}
      annotations:
        summary: No replica of LeaseGuard is known to be acting.
        runbook_url: docs/monitoring.md#leaseguarddown
