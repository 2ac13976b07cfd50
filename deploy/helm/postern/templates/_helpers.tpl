{{/* The name of the release's objects, with room for "-metrics". */}}
{{- define "postern.name" -}}
{{- $name := contains "postern" .Release.Name | ternary .Release.Name (printf "%s-postern" .Release.Name) -}}
{{- $name | trunc 55 | trimSuffix "-" -}}
{{- end }}

{{- define "postern.selector" -}}
app.kubernetes.io/name: postern
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "postern.labels" -}}
{{ include "postern.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "postern.publicUrl" -}}
{{- $service := printf "http://%s.%s.svc:%d" (include "postern.name" .) .Release.Namespace (int .Values.service.port) -}}
{{- .Values.publicUrl | default $service -}}
{{- end }}

{{/* Not empty if the metrics are on. */}}
{{- define "postern.hasMetrics" -}}
{{- if or .Values.metrics.enabled .Values.metrics.serviceMonitor.enabled }}true{{ end -}}
{{- end }}

{{/* A table as TOML, one dotted key a line. Helm's toToml may write 600 as 600.0, which is not an integer. */}}
{{- define "postern.toml" -}}
{{- range $key, $value := .table -}}
{{- $path := print $.prefix (regexMatch "^[A-Za-z0-9_-]+$" $key | ternary $key (toJson $key)) -}}
{{- if kindIs "map" $value -}}
{{- include "postern.toml" (dict "table" $value "prefix" (print $path ".")) -}}
{{- else if not (kindIs "invalid" $value) -}}
{{- printf "%s = %s\n" $path (toJson $value) -}}
{{- end -}}
{{- end -}}
{{- end }}

{{- define "postern.config" -}}
{{- include "postern.toml" (dict "table" .Values.config "prefix" "") -}}
{{- end }}

{{/* A stop waits for the replies to its last sends, and needs up to 30 s more. */}}
{{- define "postern.gracePeriod" -}}
{{- $firstReply := dig "timeouts" "first_reply_seconds" 600 .Values.config -}}
{{- $drain := dig "timeouts" "drain_seconds" $firstReply .Values.config -}}
{{- add .Values.preStopSeconds (min $firstReply $drain) 30 -}}
{{- end }}
