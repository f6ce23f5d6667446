{{- if .Values.peer.enabled -}}
{{- $spec := omit .Values.peer "enabled" "replicas" -}}
{{- if hasKey .Values.peer "replicas" }}{{ $_ := set $spec "scaleTo" .Values.peer.replicas }}{{ end -}}
{{- with include "eurekapeer.podMetadata" . | fromYaml }}{{ $spec = merge (deepCopy $spec) (dict "template" (dict "metadata" .)) }}{{ end -}}
{{- with .Values.commonLabels }}{{ $spec = merge (deepCopy $spec) (dict "service" (dict "labels" .)) }}{{ end -}}
apiVersion: eurekapeer.io/v1alpha1
kind: EurekaPeer
metadata:
  name: {{ include "eurekapeer.name" . }}
  labels: {{- include "eurekapeer.labels" . | nindent 4 }}
  annotations:
    eurekapeer.io/await-operator: {{ include "eurekapeer.revision" . }}
spec: {{- toYaml $spec | nindent 2 }}
{{- end }}
