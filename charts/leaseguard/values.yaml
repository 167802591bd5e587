# The operator's image, which is also the bridge's. Empty is the image that the chart was generated for.
image: ""
# For the operator's pods only. A bridged pod pulls the image with its own credentials.
imagePullSecrets: []

policy:
  # Creates the LeaseGuardPolicy "default", which keeps a guard for every election in the cluster.
  enabled: false
  # Its spec. Empty only observes; {template: {mode: Enforce}} also repairs.
  spec: {}

# No webhook, and no right to change a target or a lock.
readOnly: false
# Serve guards in these namespaces only, with rights in no others. They must exist. Empty is all.
watchNamespaces: []
# Further settings as environment variables, such as MAX_ROLLOUTS: 5.
env: {}

replicas: 2
# These three are merged over the defaults.
resources: {}
nodeSelector: {}
podAnnotations: {}
tolerations: []
affinity: {}

monitoring:
  # The first two need the CRDs of the Prometheus Operator.
  serviceMonitor: false
  alerts: false
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard: false
  # Labels by which Prometheus selects these objects.
  labels: {}
  # Where the docs directory is served, for the alerts' runbook links.
  docsURL: docs
