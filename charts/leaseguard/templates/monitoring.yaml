{{- range $part, $enabled := pick .Values.monitoring "serviceMonitor" "alerts" "dashboard" }}
{{- if $enabled }}
{{- range include "leaseguard.load" (list $ (kebabcase $part)) | splitList "\n---\n" }}
{{- $object := fromYaml . }}
{{- $_ := merge $object.metadata.labels $.Values.monitoring.labels }}
---
{{ toYaml $object }}
{{- end }}
{{- end }}
{{- end }}
