apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "eurekapeer.operator" . }}
  labels: {{- include "eurekapeer.labels" . | nindent 4 }}
spec:
  # One replica is the elected leader, and the others are standbys.
  replicas: {{ .Values.operator.replicas }}
  selector:
    matchLabels: {{- include "eurekapeer.operatorSelector" . | nindent 6 }}
  template:
    metadata: {{- merge (dict "labels" (include "eurekapeer.operatorSelector" . | fromYaml)) (include "eurekapeer.podMetadata" . | fromYaml) | toYaml | nindent 6 }}
    spec:
      serviceAccountName: {{ include "eurekapeer.operator" . }}
      {{- include "eurekapeer.podDefaults" . | nindent 6 }}
      {{- with pick .Values.operator "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "eurekapeer.operatorSelector" . | nindent 14 }}
      containers:
        - name: operator
          {{- include "eurekapeer.containerDefaults" . | nindent 10 }}
          command: [/usr/bin/eureka-operator]
          args:
            - --image={{ include "eurekapeer.image" . }}
            - --image-pull-policy={{ .Values.image.pullPolicy }}
            {{- range .Values.image.pullSecrets }}
            - --image-pull-secret={{ . }}
            {{- end }}
            - --service-account={{ include "eurekapeer.operator" . }}
            - --lease-seconds={{ .Values.operator.leaseSeconds }}
            - --client-set={{ include "eurekapeer.name" . }}
            {{- range $name, $apps := include "eurekapeer.namespaces" . | fromYaml }}
            - {{ printf "--serve-namespace=%s=%s" $name $apps | quote }}
            {{- end }}
            {{- with include "eurekapeer.namespaceSelector" . }}
            - {{ print "--namespace-selector=" . | quote }}
            {{- end }}
            {{- if .Values.serviceMonitor.enabled }}
            - --service-monitor={{ include "eurekapeer.name" . }}
            {{- end }}
          env:
            - {name: OPERATOR_REVISION, value: {{ include "eurekapeer.revision" . }} }
          ports:
            - name: http
              containerPort: 8081
          # During an uninstall, this delay lets the operator cancel the deleted bridges' instances.
          lifecycle:
            preStop:
              sleep: {seconds: 3}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 3
          resources: {{- toYaml .Values.operator.resources | nindent 12 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "eurekapeer.operator" . }}
  labels: {{- include "eurekapeer.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "eurekapeer.operatorSelector" . | nindent 6 }}
