{{- if .Values.serviceMonitor.enabled -}}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "eurekapeer.operator" . }}
  labels: {{- merge (include "eurekapeer.operatorSelector" . | fromYaml) (include "eurekapeer.labels" . | fromYaml) | toYaml | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- include "eurekapeer.operatorSelector" . | nindent 4 }}
  ports:
    - {name: http, port: 8081}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- include "eurekapeer.extra" (list . (include "eurekapeer.operator" .) .Values.serviceMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "eurekapeer.operatorSelector" . | nindent 6 }}
  endpoints:
    - port: http
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- include "eurekapeer.extra" (list . (include "eurekapeer.name" .) .Values.serviceMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels: {eurekapeer.io/set: {{ quote (include "eurekapeer.name" .) }}, app.kubernetes.io/component: peers}
  endpoints:
    {{- if include "eurekapeer.tlsOnly" . }}
    - port: https
      scheme: https
      tlsConfig:
        serverName: {{ include "eurekapeer.name" . }}.{{ .Release.Namespace }}.svc
        ca:
          secret: {name: {{ include "eurekapeer.clientSecret" . }}, key: ca.crt}
    {{- else }}
    - port: http
    {{- end }}
      basicAuth:
        username: {name: {{ include "eurekapeer.name" . }}-monitor, key: username}
        password: {name: {{ include "eurekapeer.name" . }}-monitor, key: password}
{{- end }}
{{- if .Values.alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "eurekapeer.extra" (list . (include "eurekapeer.name" .) .Values.alerts.labels) | nindent 2 }}
spec: {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.grafanaDashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "eurekapeer.extra" (list . (print (include "eurekapeer.name" .) "-grafana") .Values.grafanaDashboard.labels) | nindent 2 }}
data:
  eurekapeer.json: {{ .Files.Get "files/grafana.json" | quote }}
{{- end }}
