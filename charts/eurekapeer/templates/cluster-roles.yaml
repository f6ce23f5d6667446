{{- $name := include "eurekapeer.globalName" . -}}
{{- if .Values.namespaceSelector }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-bridge
  labels: {{- include "eurekapeer.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list, watch]
  {{- include "eurekapeer.servedRules" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}-bridge
  labels: {{- include "eurekapeer.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}-bridge}
subjects:
  - {kind: ServiceAccount, name: {{ include "eurekapeer.operator" . }}, namespace: {{ quote .Release.Namespace }}}
{{- end }}
{{- if .Values.aggregatedRoles }}
{{- /* Kubernetes aggregates the rules of `view` into `edit`, and those of `edit` into `admin`. */}}
{{- range $role, $verbs := dict "view" "get, list, watch" "edit" "create, update, patch, delete, deletecollection" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "eurekapeer.extra" (list $ (print $name "-" $role) (dict (print "rbac.authorization.k8s.io/aggregate-to-" $role) "true")) | nindent 2 }}
rules:
  - apiGroups: [eurekapeer.io]
    resources: [eurekapeers, eurekapeers/scale, eurekabridges]
    verbs: [{{ $verbs }}]
{{- end }}
{{- end }}
