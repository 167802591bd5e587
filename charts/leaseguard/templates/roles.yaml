{{- $rules := get (include "leaseguard.load" (list $ "rules") | fromYaml) (ternary "readOnly" "full" .Values.readOnly) }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: leaseguard
  labels: {app.kubernetes.io/name: leaseguard}
rules:
{{ toYaml $rules.cluster }}
{{- if .Values.watchNamespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: leaseguard-namespaced
  labels: {app.kubernetes.io/name: leaseguard}
rules:
{{- end }}
{{ toYaml $rules.namespaced }}
{{- range .Values.watchNamespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: leaseguard-namespaced
  namespace: {{ quote . }}
  labels: {app.kubernetes.io/name: leaseguard}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: leaseguard-namespaced}
subjects:
- {kind: ServiceAccount, name: leaseguard, namespace: {{ quote $.Release.Namespace }}}
{{- end }}
{{- if .Values.watchNamespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: leaseguard-heartbeats
  namespace: kube-node-lease
  labels: {app.kubernetes.io/name: leaseguard}
rules:
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: leaseguard-heartbeats
  namespace: kube-node-lease
  labels: {app.kubernetes.io/name: leaseguard}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: leaseguard-heartbeats}
subjects:
- {kind: ServiceAccount, name: leaseguard, namespace: {{ quote .Release.Namespace }}}
{{- end }}
