{{- $name := include "eurekapeer.name" . -}}
{{- $port := include "eurekapeer.tlsOnly" . | empty | ternary 8761 8762 -}}
{{- with .Values.ingress }}{{ if .enabled }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ $name }}
  labels: {{- include "eurekapeer.labels" $ | nindent 4 }}
  annotations: {{- toYaml (.annotations | default dict) | nindent 4 }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- if .tlsSecretName }}
  tls:
    - {hosts: [{{ quote .host }}], secretName: {{ quote .tlsSecretName }}}
  {{- end }}
  rules:
    - host: {{ required "ingress.host is needed" .host | quote }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: {{ $name }}, port: {number: {{ $port }}}}
{{- end }}{{ end }}
{{- with .Values.httpRoute }}{{ if .enabled }}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: {{ $name }}
  labels: {{- include "eurekapeer.labels" $ | nindent 4 }}
spec:
  parentRefs: {{- .parentRefs | default nil | required "httpRoute.parentRefs is needed" | toYaml | nindent 4 }}
  hostnames: {{- .hostnames | default nil | required "httpRoute.hostnames is needed" | toYaml | nindent 4 }}
  rules:
    - backendRefs:
        - {name: {{ $name }}, port: {{ $port }}}
{{- end }}{{ end }}
