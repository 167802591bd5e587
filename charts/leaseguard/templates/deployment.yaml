{{- $deployment := include "leaseguard.load" (list $ "deployment") | fromYaml }}
{{- $template := $deployment.spec.template }}
{{- $manager := first $template.spec.containers }}
{{- $_ := set $deployment.spec "replicas" .Values.replicas }}
{{- $_ = set $manager "image" (.Values.image | default $manager.image) }}
{{- $_ = mergeOverwrite $template.metadata.annotations .Values.podAnnotations (dict "leaseguard.io/bridge-image" $manager.image) }}
{{- $_ = mergeOverwrite $manager.resources .Values.resources }}
{{- $_ = mergeOverwrite $template.spec.nodeSelector .Values.nodeSelector }}
{{- range $field, $value := pick .Values "imagePullSecrets" "tolerations" "affinity" }}
  {{- if $value }}{{ $_ = set $template.spec $field $value }}{{ end }}
{{- end }}
{{- if .Values.readOnly }}
  {{- $_ = set $manager "args" (append $manager.args "--read-only") }}
{{- end }}
{{- with .Values.watchNamespaces }}
  {{- $_ = set $manager "args" (append $manager.args (printf "--watch-namespaces=%s" (join "," .))) }}
{{- end }}
{{- range $name, $value := .Values.env }}
  {{- $_ = set $manager "env" (append $manager.env (dict "name" $name "value" (toString $value))) }}
{{- end }}
{{ toYaml $deployment }}
