{{- /* The CRD is a template so that upgrades carry it. It outlives the release, or every guard would go with it. */}}
{{- $crd := include "leaseguard.load" (list $ "crd") | fromYaml }}
{{- $_ := set $crd.metadata.annotations "helm.sh/resource-policy" "keep" }}
{{ toYaml $crd }}
---
{{ include "leaseguard.load" (list $ "base") }}
{{- if not .Values.readOnly }}
---
{{ include "leaseguard.load" (list $ "webhook") }}
{{- end }}
