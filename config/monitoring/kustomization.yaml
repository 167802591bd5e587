# Needs the CRDs of the Prometheus Operator.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- scrape.yaml
- alerts.yaml
configMapGenerator:
- name: leaseguard-dashboard
  namespace: leaseguard-system
  files: [leaseguard.json=dashboard.json]
  options:
    disableNameSuffixHash: true
    labels: {grafana_dashboard: "1"}
labels:
- pairs:
    app.kubernetes.io/name: leaseguard
