{{- if .Values.peer.enabled -}}
{{- $tls := or (include "eurekapeer.tlsOnly" .) (dig "tls" "preferred" false .Values.peer) -}}
# `helm test`: lists the apps as a client would.
apiVersion: v1
kind: Pod
metadata:
  name: {{ include "eurekapeer.name" . }}-test
  labels: {{- include "eurekapeer.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  restartPolicy: Never
  automountServiceAccountToken: false
  {{- include "eurekapeer.podDefaults" . | nindent 2 }}
  containers:
    - name: test
      {{- include "eurekapeer.containerDefaults" . | nindent 6 }}
      command: [/usr/bin/eurekactl, apps{{ if $tls }}, --ca-file=/client/ca.crt{{ end }}]
      env:
        - name: EUREKA_URL
          valueFrom:
            secretKeyRef: {name: {{ include "eurekapeer.clientSecret" . }}, key: uri}
      volumeMounts:
        - {name: client, mountPath: /client, readOnly: true}
  volumes:
    - name: client
      secret: {secretName: {{ include "eurekapeer.clientSecret" . }}}
{{- end }}
