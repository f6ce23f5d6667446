{{- define "eurekapeer.name" -}}
{{ .Values.fullnameOverride | default .Release.Name }}
{{- end }}

{{- define "eurekapeer.operator" -}}
{{ include "eurekapeer.name" . }}-operator
{{- end }}

{{/* For objects outside the release's namespace. */}}
{{- define "eurekapeer.globalName" -}}
{{ .Release.Namespace }}-{{ include "eurekapeer.name" . }}
{{- end }}

{{- define "eurekapeer.clientSecret" -}}
{{ dig "clients" "secretName" (print (include "eurekapeer.name" .) "-client") .Values.peer }}
{{- end }}

{{/* Not empty if the peers accept logins only over TLS. */}}
{{- define "eurekapeer.tlsOnly" -}}
{{ if dig "tls" "required" false .Values.peer }}true{{ end }}
{{- end }}

{{/* The value `namespaceSelector` in kubectl's selector syntax. */}}
{{- define "eurekapeer.namespaceSelector" -}}
{{- $terms := list }}
{{- range $key, $value := .Values.namespaceSelector }}
{{- $terms = append $terms (printf "%s=%s" $key $value) }}
{{- end }}
{{- join "," $terms }}
{{- end }}

{{/* The additional labels and annotations of every pod, as YAML. */}}
{{- define "eurekapeer.podMetadata" -}}
{{- $metadata := dict }}
{{- with merge dict (.Values.podLabels | default dict) (.Values.commonLabels | default dict) }}{{ $_ := set $metadata "labels" . }}{{ end }}
{{- with .Values.podAnnotations }}{{ $_ := set $metadata "annotations" . }}{{ end }}
{{- toYaml $metadata }}
{{- end }}

{{- define "eurekapeer.labels" -}}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/part-of: eurekapeer
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- with omit (.Values.commonLabels | default dict) "app.kubernetes.io/instance" "app.kubernetes.io/part-of" "app.kubernetes.io/version" }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{- define "eurekapeer.operatorSelector" -}}
app.kubernetes.io/name: eureka-operator
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* The metadata of an optional object. Arguments: the root context, a name and additional labels. */}}
{{- define "eurekapeer.extra" -}}
{{- $root := index . 0 -}}
name: {{ index . 1 }}
labels: {{- merge (include "eurekapeer.labels" $root | fromYaml) (index . 2) | toYaml | nindent 2 }}
{{- end }}

{{- define "eurekapeer.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag }}{{ with .Values.image.digest }}@{{ . }}{{ end }}
{{- end }}

{{/* A hash of the operator's values, so that an operator which an upgrade replaces cannot report Ready. */}}
{{- define "eurekapeer.revision" -}}
{{ list .Values.image .Values.namespaces .Values.namespaceSelector (include "eurekapeer.clientSecret" .) | toJson | sha256sum | trunc 16 | quote }}
{{- end }}

{{/* The value `namespaces` as YAML: a map from each name to its apps, joined by commas. */}}
{{- define "eurekapeer.namespaces" -}}
{{- $namespaces := dict }}
{{- range .Values.namespaces }}
{{- $entry := kindIs "string" . | ternary (dict "name" .) . }}
{{- $_ := set $namespaces $entry.name ($entry.apps | default (list "*") | join ",") }}
{{- end }}
{{- toYaml $namespaces }}
{{- end }}

{{/* podDefaults and containerDefaults satisfy the restricted Pod Security level. */}}
{{- define "eurekapeer.podDefaults" -}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "eurekapeer.containerDefaults" -}}
image: {{ include "eurekapeer.image" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
{{- end }}

{{/* The RBAC rules that a bridge needs in each namespace that it serves. */}}
{{- define "eurekapeer.bridgeRules" -}}
- apiGroups: [""]
  resources: [services, pods]
  verbs: [list, watch]
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [list, watch]
- apiGroups: [networking.k8s.io]
  resources: [ingresses]
  verbs: [list, watch]
- apiGroups: [gateway.networking.k8s.io]
  resources: [httproutes]
  verbs: [list, watch]
# For the readiness gate.
- apiGroups: [""]
  resources: [pods/status]
  verbs: [patch]
- apiGroups: [""]
  resources: [events]
  verbs: [create]
{{- end }}

{{/* The RBAC rules that the operator needs in each served namespace other than its own. */}}
{{- define "eurekapeer.servedRules" -}}
# The Secret is created by server-side apply, which unlike a POST can be restricted by name.
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [{{ include "eurekapeer.clientSecret" . }}]
  verbs: [get, create, patch]
{{ include "eurekapeer.bridgeRules" . }}
{{- end }}
