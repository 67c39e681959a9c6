apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "floegate.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  serviceName: {{ .Release.Name }}-pods
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "floegate.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "floegate.labels" . | nindent 8 }}
      annotations:
        checksum/configuration: {{ sha256sum .Values.configuration }}
    spec:
      serviceAccountName: {{ .Release.Name }}
      automountServiceAccountToken: {{ .Values.spark.executors }}
      enableServiceLinks: false
      # The pause before SIGTERM, the drain, and Spark's stop.
      terminationGracePeriodSeconds: {{ add .Values.drainSeconds 30 }}
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ . }}
        {{- end }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "floegate.labels" . | nindent 14 }}
      containers:
        - name: floegate
          image: {{ quote .Values.image }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources: {{- toYaml .Values.resources | nindent 12 }}
          ports:
            - {name: https, containerPort: 8443}
            - {name: flight, containerPort: 50051}
            - {name: telemetry, containerPort: 9090}
          {{- if or .Values.secretName (gt (int .Values.replicas) 1) }}
          envFrom:
            - secretRef:
                name: {{ required "Set secretName to a Secret with FLOEGATE_SERVER__SIGNING_KEY" .Values.secretName }}
          {{- end }}
          env:
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            - {name: POD_INDEX, valueFrom: {fieldRef: {fieldPath: "metadata.labels['apps.kubernetes.io/pod-index']"}}}
            - {name: FLOEGATE_SERVER__NAME, value: g$(POD_INDEX)}
            - {name: FLOEGATE_SERVER__PORT, value: "8443"}
            - {name: FLOEGATE_SERVER__DRAIN_SECONDS, value: {{ quote .Values.drainSeconds }}}
            - {name: FLOEGATE_SERVER__TLS__CERTIFICATE, value: /etc/floegate-tls/tls.crt}
            - {name: FLOEGATE_SERVER__TLS__KEY, value: /etc/floegate-tls/tls.key}
            - {name: FLOEGATE_FLIGHT__BEYOND_LOOPBACK, value: {{ quote .Values.flight }}}
            - {name: FLOEGATE_TELEMETRY__HEALTH_PORT, value: "9090"}
            - {name: FLOEGATE_TELEMETRY__METRICS_PORT, value: "9090"}
            {{- if gt (int .Values.replicas) 1 }}
            - name: FLOEGATE_REPLICAS__PEERS
              value: {{ include "floegate.peers" . | quote }}
            - name: FLOEGATE_REPLICAS__CERTIFICATE_NAME
              value: {{ required "Set tls.name to a name in the certificate" .Values.tls.name | quote }}
            {{- if .Values.tls.privateAuthority }}
            - {name: FLOEGATE_REPLICAS__AUTHORITY, value: /etc/floegate-tls/ca.crt}
            {{- end }}
            {{- end }}
            {{- if .Values.spark.executors }}
            - {name: FLOEGATE_SPARK__MASTER, value: "k8s://https://kubernetes.default.svc"}
            - name: FLOEGATE_SPARK__CONF
              value: {{ include "floegate.sparkConf" . | fromYaml | toJson | quote }}
            {{- end }}
          startupProbe:
            httpGet: {path: /healthz, port: telemetry}
            periodSeconds: 2
            failureThreshold: 60
          # Not /readyz, since the gateway restarts Spark by itself.
          livenessProbe:
            httpGet: {path: /healthz, port: telemetry}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: telemetry}
            periodSeconds: 3
            timeoutSeconds: 3
          lifecycle:
            # A draining gateway refuses new statements, so balancers must have dropped it by then.
            preStop:
              exec: {command: [sleep, "10"]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/floegate}
            - {name: configuration, mountPath: /etc/floegate, readOnly: true}
            - {name: tls, mountPath: /etc/floegate-tls, readOnly: true}
            - {name: temporary, mountPath: /tmp}
      volumes:
        - name: configuration
          secret:
            secretName: {{ .Release.Name }}-configuration
        - name: tls
          secret:
            secretName: {{ required "Set tls.secretName to a Secret with tls.crt and tls.key" .Values.tls.secretName }}
        - {name: temporary, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.storage.className }}
        storageClassName: {{ . }}
        {{- end }}
        resources:
          requests:
            storage: {{ .Values.storage.size }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "floegate.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "floegate.labels" . | nindent 6 }}
