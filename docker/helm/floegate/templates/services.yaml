apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "floegate.labels" . | nindent 4 }}
  annotations: {{- toYaml .Values.service.annotations | nindent 4 }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "floegate.labels" . | nindent 4 }}
  ports:
    - {name: https, port: 443, targetPort: https}
    {{- if .Values.flight }}
    - {name: flight, port: 50051, targetPort: flight}
    {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-pods
  labels: {{- include "floegate.labels" . | nindent 4 }}
spec:
  clusterIP: None
  # A draining gateway is not ready, and its peers must still reach it for the pages of its queries.
  publishNotReadyAddresses: true
  selector: {{- include "floegate.labels" . | nindent 4 }}
  ports:
    - {name: https, port: 8443, targetPort: https}
    - {name: telemetry, port: 9090, targetPort: telemetry}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "floegate.labels" . | fromYaml | merge (dict) .Values.serviceMonitor.labels | toYaml | nindent 4 }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {{- include "floegate.labels" . | nindent 6 }}
  endpoints:
    - {port: telemetry, path: /metrics}
{{- end }}
