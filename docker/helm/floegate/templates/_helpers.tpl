{{- define "floegate.labels" -}}
app.kubernetes.io/name: floegate
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}

{{- define "floegate.peers" -}}
{{- $peers := dict }}
{{- range until (int .Values.replicas) }}
{{- $host := printf "%s-%d.%s-pods.%s.svc" $.Release.Name . $.Release.Name $.Release.Namespace }}
{{- $_ := set $peers (printf "g%d" .) (printf "https://%s:8443" $host) }}
{{- end }}
{{- toJson $peers }}
{{- end }}

{{- define "floegate.sparkConf" -}}
spark.driver.host: $(POD_IP)
spark.kubernetes.driver.pod.name: $(POD_NAME)
spark.kubernetes.namespace: {{ quote .Release.Namespace }}
spark.kubernetes.container.image: {{ quote .Values.image }}
spark.kubernetes.container.image.pullSecrets: {{ join "," .Values.imagePullSecrets | quote }}
# Otherwise executors would run with the gateway's right to make pods.
spark.kubernetes.authenticate.executor.serviceAccountName: {{ .Release.Name }}-executor
spark.executor.cores: {{ quote .Values.spark.executorCores }}
spark.dynamicAllocation.maxExecutors: {{ quote .Values.spark.maxExecutors }}
# Tasks carry users' storage keys.
spark.authenticate: "true"
spark.network.crypto.enabled: "true"
spark.network.crypto.authEngineVersion: "2"
{{- end }}
