rule_files: [rules.json]
evaluation_interval: 1m
tests:
- name: a healthy fleet, with a short failover and a note, is quiet
  interval: 1m
  input_series:
  - &acting {series: 'leaseguard_leading{pod="a"}', values: 1x60}
  - &healthy {series: 'leaseguard_api_healthy{pod="a"}', values: 1x60}
  - {series: 'leaseguard_api_healthy{pod="cut-off-standby"}', values: 0x60}
  - {series: 'leaseguard_condition{guard_namespace="n", guard="a", type="LeaderElected", status="False", reason="Electing"}', values: 1 1 1 stale}
  - {series: 'leaseguard_condition{guard_namespace="n", guard="a", type="Stretched", status="False", reason="NotNeeded"}', values: 1x60}
  - {series: 'leaseguard_finding{guard_namespace="n", guard="a", reason="APITimeout", severity="Info"}', values: 1x60}
  promql_expr_test:
  - {eval_time: 60m, expr: 'max_over_time(ALERTS{alertstate="firing"}[1h])', exp_samples: []}

- name: a stall that hits two guards, and then the scrapes, pages once
  interval: 1m
  input_series:
  - {series: 'leaseguard_leading{pod="a"}', values: 1 0x6 stale _x7 1x45}
  - {series: 'leaseguard_api_healthy{pod="a"}', values: 1 0x6 stale _x7 1x45}
  - {series: 'leaseguard_condition{guard_namespace="n", guard="a", type="LeaderElected", status="False", reason="Electing"}', values: _ 1x6 stale}
  - {series: 'leaseguard_condition{guard_namespace="n", guard="b", type="LeaderElected", status="False", reason="APITimeout"}', values: _ 1x6 stale}
  - {series: 'leaseguard_condition{guard_namespace="n", guard="a", type="ElectionStable", status="False", reason="ControlPlaneStall"}', values: _x16 1x44}
  - {series: 'leaseguard_condition{guard_namespace="n", guard="b", type="LeaderElected", status="False", reason="ControlPlaneStall"}', values: _x16 1x44}
  - {series: 'leaseguard_finding{guard_namespace="n", guard="a", reason="ControlPlaneStall", severity="Warning"}', values: _x16 1x44}
  - {series: 'leaseguard_finding{guard_namespace="n", guard="a", reason="APITimeout", severity="Warning"}', values: _x16 1x44}
  - {series: 'leaseguard_finding{guard_namespace="n", guard="b", reason="ControlPlaneStall", severity="Critical"}', values: _x16 1x44}
  - {series: 'leaseguard_finding{guard_namespace="n", guard="b", reason="SingleReplicaElection", severity="Warning"}', values: _x16 1x44}
  promql_expr_test:
  # One alert, firing without a break from minute 3 to minute 60.
  - eval_time: 60m
    expr: count_over_time(ALERTS{alertstate="firing"}[1h])
    exp_samples:
    - {labels: '{alertname="LeaseGuardControlPlaneStall", alertstate="firing", severity="critical"}', value: 58}

- name: a stall elsewhere hides no other fault, and a changing reason does not restart the wait
  interval: 1m
  input_series:
  - *acting
  - *healthy
  - {series: 'leaseguard_finding{guard_namespace="n", guard="other", reason="ControlPlaneStall", severity="Warning"}', values: 1x60}
  - {series: 'leaseguard_condition{guard_namespace="n", guard="a", type="LeaderElected", status="False", reason="Electing"}', values: 1 1 1 stale}
  - {series: 'leaseguard_condition{guard_namespace="n", guard="a", type="LeaderElected", status="False", reason="APITimeout"}', values: _x3 1x57}
  - {series: 'leaseguard_finding{guard_namespace="n", guard="a", reason="APITimeout", severity="Critical"}', values: 1x60}
  alert_rule_test:
  - {eval_time: 4m, alertname: LeaseGuardNoLeader, exp_alerts: []}
  - eval_time: 5m
    alertname: LeaseGuardNoLeader
    exp_alerts:
    - exp_labels: {guard_namespace: "n", guard: a, severity: critical}
      exp_annotations:
        summary: The controller guarded by n/a has no leader.
        runbook_url: docs/monitoring.md#leaseguardnoleader
  - eval_time: 5m
    alertname: LeaseGuardFinding
    exp_alerts:
    - exp_labels: {guard_namespace: "n", guard: a, reason: APITimeout, severity: warning}
      exp_annotations:
        summary: Guard n/a reports APITimeout.
        runbook_url: docs/findings.md#apitimeout

- name: a broken guard, a stretch that cannot be, and an operator with no leader
  interval: 1m
  input_series:
  - *healthy
  - {series: 'leaseguard_leading{pod="a"}', values: 1x19 0x40}
  - {series: 'leaseguard_condition{guard_namespace="n", guard="a", type="Ready", status="False", reason="NoLocks"}', values: 1x60}
  - {series: 'leaseguard_condition{guard_namespace="n", guard="b", type="Stretched", status="False", reason="NoKnob"}', values: 1x60}
  promql_expr_test:
  - {eval_time: 14m, expr: &firing 'count by (alertname, guard) (ALERTS{alertstate="firing"})', exp_samples: []}
  - eval_time: 29m
    expr: *firing
    exp_samples:
    - &broken {labels: '{alertname="LeaseGuardNotReady", guard="a"}', value: 1}
  - eval_time: 30m
    expr: *firing
    exp_samples:
    - *broken
    - {labels: '{alertname="LeaseGuardCannotStretch", guard="b"}', value: 1}
    - {labels: '{alertname="LeaseGuardDown"}', value: 1}
