{{- /* With --reuse-values, a release from before policies has no such key. */}}
{{- if (.Values.policy).enabled }}
{{- if and .Release.IsUpgrade (not (.Capabilities.APIVersions.Has "leaseguard.io/v1alpha1/LeaseGuardPolicy")) }}
  {{- fail "The CRD for policies is missing, and helm upgrade adds no CRD. First run: helm show crds CHART | kubectl apply -f -" }}
{{- end }}
apiVersion: leaseguard.io/v1alpha1
kind: LeaseGuardPolicy
metadata:
  name: default
  labels: {app.kubernetes.io/name: leaseguard}
spec:
  {{- .Values.policy.spec | default dict | toYaml | nindent 2 }}
{{- end }}
