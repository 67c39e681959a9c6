# A Secret, since the file may hold a client's secret.
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}-configuration
  labels: {{- include "floegate.labels" . | nindent 4 }}
stringData:
  floegate.toml: {{ required "Set configuration to the text of floegate.toml" .Values.configuration | quote }}
