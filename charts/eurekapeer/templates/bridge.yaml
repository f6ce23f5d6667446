{{- if .Values.bridge.enabled -}}
{{- $namespaces := prepend (include "eurekapeer.namespaces" . | fromYaml | keys | sortAlpha) .Release.Namespace | uniq -}}
{{- $defaults := dict "cluster" (.Values.peer.cluster | default (include "eurekapeer.name" .)) "namespaces" $namespaces -}}
{{- if and .Values.namespaceSelector (not .Values.bridge.namespaces) }}{{ $_ := set $defaults "selectedNamespaces" true }}{{ end -}}
{{- if hasKey .Values.bridge "selectedNamespaces" }}{{ $_ := unset $defaults "selectedNamespaces" }}{{ end -}}
apiVersion: eurekapeer.io/v1alpha1
kind: EurekaBridge
metadata:
  name: {{ include "eurekapeer.name" . }}
  labels: {{- include "eurekapeer.labels" . | nindent 4 }}
spec: {{- merge (omit .Values.bridge "enabled") $defaults | toYaml | nindent 2 }}
{{- end }}
