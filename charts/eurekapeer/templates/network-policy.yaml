{{- if .Values.networkPolicy.enabled -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "eurekapeer.name" . }}
  labels: {{- include "eurekapeer.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      eurekapeer.io/cluster: {{ .Values.peer.cluster | default (include "eurekapeer.name" .) | quote }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8761}, {port: 8762}]
      from:
        - podSelector: {}
        {{- range $name, $_ := include "eurekapeer.namespaces" . | fromYaml }}
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: {{ quote $name }}}
        {{- end }}
        {{- with .Values.namespaceSelector }}
        - namespaceSelector:
            matchLabels: {{- toYaml . | nindent 14 }}
        {{- end }}
        {{- with .Values.networkPolicy.from }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- end }}
