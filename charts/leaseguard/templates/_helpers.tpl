{{/* A file of manifests/, moved to the release's namespace. Takes (list $ name). */}}
{{- define "leaseguard.load" -}}
{{- $root := first . -}}
{{- $root.Files.Get (printf "manifests/%s.yaml" (last .))
  | replace "namespace: leaseguard-system" (printf "namespace: %q" $root.Release.Namespace)
  | replace ".leaseguard-system.svc" (printf ".%s.svc" $root.Release.Namespace)
  | replace "runbook_url: docs/" (printf "runbook_url: %s/" (trimSuffix "/" $root.Values.monitoring.docsURL)) -}}
{{- end }}
