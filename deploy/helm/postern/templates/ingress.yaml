{{- if .Values.ingress.enabled }}
{{- $url := required "an Ingress needs publicUrl" .Values.publicUrl }}
{{- $hosts := prepend .Values.ingress.extraHosts (urlParse $url).hostname | uniq }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ include "postern.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "postern.labels" . | nindent 4 }}
  {{- with .Values.ingress.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .Values.ingress.tlsSecret }}
  tls:
    - secretName: {{ quote . }}
      hosts: {{ toJson $hosts }}
  {{- end }}
  rules:
    {{- range $hosts }}
    - host: {{ quote . }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ include "postern.name" $ }}
                port:
                  name: http
    {{- end }}
{{- end }}
