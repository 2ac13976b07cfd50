apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "postern.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "postern.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  # A new replica is ready before an old one stops.
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  progressDeadlineSeconds: {{ add .Values.startupSeconds 600 }}
  selector:
    matchLabels:
      {{- include "postern.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "postern.labels" . | nindent 8 }}
        {{- with .Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      annotations:
        # The file is read only at a start, so a change to it replaces the pods.
        checksum/config: {{ include "postern.config" . | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      terminationGracePeriodSeconds: {{ include "postern.gracePeriod" . }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      containers:
        - name: postern
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [serve, --config, /etc/postern/config/postern.toml]
          env:
            - name: POSTERN_PUBLIC_URL
              value: {{ include "postern.publicUrl" . | quote }}
            - name: POSTERN_LISTEN
              value: "{{ .Values.listenAddress }}:{{ .Values.containerPort }}"
            {{- if include "postern.hasMetrics" . }}
            - name: POSTERN_METRICS__LISTEN
              # A table's variable is read as TOML, where an IPv6 address needs quotes.
              value: '"{{ .Values.listenAddress }}:{{ .Values.metrics.port }}"'
            {{- end }}
            - name: POSTERN_DATABASE_URL
              valueFrom:
                secretKeyRef:
                  name: {{ .Values.databaseUrlFrom.name | default .Values.existingSecret | quote }}
                  key: {{ .Values.databaseUrlFrom.key | default "database-url" | quote }}
            - name: POSTERN_MASTER_KEY
              valueFrom:
                secretKeyRef: {name: {{ .Values.existingSecret | quote }}, key: master-key}
            - name: POSTERN_SPARE_MASTER_KEY
              valueFrom:
                secretKeyRef: {name: {{ .Values.existingSecret | quote }}, key: spare-master-key, optional: true}
            - name: POSTERN_ADMIN_TOKEN
              valueFrom:
                secretKeyRef: {name: {{ .Values.existingSecret | quote }}, key: admin-token}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: http
              containerPort: {{ .Values.containerPort }}
            {{- if include "postern.hasMetrics" . }}
            - name: metrics
              containerPort: {{ .Values.metrics.port }}
            {{- end }}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: {{ div .Values.startupSeconds 2 }}
          # Not /readyz: a restart does not bring a database back, and would cut off the tasks that wait for it.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            # Over the 2 s that the server gives its database.
            timeoutSeconds: 4
            failureThreshold: 2
          # SIGTERM closes the port at once, and the cluster takes a moment to stop routing to it.
          lifecycle:
            preStop:
              exec:
                command: [sleep, "{{ .Values.preStopSeconds }}"]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          volumeMounts:
            - name: config
              mountPath: /etc/postern/config
              readOnly: true
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: {{ include "postern.name" . }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      affinity:
        {{- if .Values.affinity }}
        {{- toYaml .Values.affinity | nindent 8 }}
        {{- else }}
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    {{- include "postern.selector" . | nindent 20 }}
        {{- end }}
      {{- range $field := list "imagePullSecrets" "nodeSelector" "priorityClassName" "serviceAccountName" "tolerations" }}
      {{- with get $.Values $field }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
