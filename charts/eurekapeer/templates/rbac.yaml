{{- $name := include "eurekapeer.operator" . -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  labels: {{- include "eurekapeer.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  labels: {{- include "eurekapeer.labels" . | nindent 4 }}
rules:
  - apiGroups: [eurekapeer.io]
    resources: [eurekapeers, eurekabridges]
    verbs: [list, watch]
  - apiGroups: [eurekapeer.io]
    resources: [eurekabridges]
    verbs: [get]
  - apiGroups: [eurekapeer.io]
    resources: [eurekapeers, eurekapeers/status, eurekabridges/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [services, configmaps]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, watch, create, patch]
  # For imported apps.
  - apiGroups: [""]
    resources: [services]
    verbs: [delete]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [get, create, patch, delete]
  # Secrets are read only by name, never listed or watched.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, create, patch, update]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [eureka-operator]
    verbs: [get, update]
  # The ServiceAccount owns the Lease, so that an uninstall deletes both.
  - apiGroups: [""]
    resources: [serviceaccounts]
    resourceNames: [{{ $name }}]
    verbs: [get]
  # A new annotation makes the kubelet deliver a pod's files at once.
  - apiGroups: [""]
    resources: [pods]
    verbs: [patch]
  # In a Role this covers the one namespace, whose uid identifies the cluster in a shared registry.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
  {{- if .Values.serviceMonitor.enabled }}
  # A new annotation makes Prometheus read its password again.
  - apiGroups: [monitoring.coreos.com]
    resources: [servicemonitors]
    resourceNames: [{{ include "eurekapeer.name" . }}]
    verbs: [get, patch]
  {{- end }}
  {{- include "eurekapeer.bridgeRules" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  labels: {{- include "eurekapeer.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}}
{{- $bridge := print (include "eurekapeer.globalName" .) "-bridge" }}
{{- range without (include "eurekapeer.namespaces" . | fromYaml | keys | sortAlpha) .Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $bridge }}
  namespace: {{ quote . }}
  labels: {{- include "eurekapeer.labels" $ | nindent 4 }}
rules:
  {{- include "eurekapeer.servedRules" $ | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $bridge }}
  namespace: {{ quote . }}
  labels: {{- include "eurekapeer.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $bridge }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote $.Release.Namespace }}}
{{- end }}
