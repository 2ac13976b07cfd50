{{- if include "postern.hasMetrics" . }}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "postern.name" . }}-metrics
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "postern.labels" . | nindent 4 }}
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  # A replica that is not ready has the metrics that matter most.
  publishNotReadyAddresses: true
  selector:
    {{- include "postern.selector" . | nindent 4 }}
  ports:
    - name: metrics
      port: {{ .Values.metrics.port }}
      targetPort: metrics
{{- end }}
