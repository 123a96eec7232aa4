{{- define "kube-inventory.fullname" -}}
{{- $prefixed := ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) (contains .Chart.Name .Release.Name) }}
{{- .Values.fullnameOverride | default $prefixed | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "kube-inventory.selectorLabels" -}}
app.kubernetes.io/name: kube-inventory
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes (list $ EXTRA_LABELS). The selector's labels cannot be overridden. */}}
{{- define "kube-inventory.labels" -}}
{{- $root := first . }}
{{- $selector := include "kube-inventory.selectorLabels" $root | fromYaml }}
{{- $standard := dict "app.kubernetes.io/version" $root.Chart.AppVersion "app.kubernetes.io/managed-by" $root.Release.Service }}
{{- merge $selector (last .) $root.Values.commonLabels $standard | toYaml }}
{{- end }}

{{/* Takes (list $ EXTRA_LABELS). */}}
{{- define "kube-inventory.metadata" -}}
name: {{ include "kube-inventory.fullname" (first .) }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "kube-inventory.labels" . | nindent 2 }}
{{- end }}

{{- define "kube-inventory.serviceAccountName" -}}
{{- if .Values.serviceAccount.create }}
{{- .Values.serviceAccount.name | default (include "kube-inventory.fullname" .) }}
{{- else }}
{{- required "serviceAccount.name is needed when serviceAccount.create is false" .Values.serviceAccount.name }}
{{- end }}
{{- end }}

{{- define "kube-inventory.image" -}}
{{- with .Values.image }}
{{- .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end }}
{{- end }}

{{- define "kube-inventory.listen" -}}
{{- $host := trimAll "[]" .Values.listenAddress }}
{{- if contains ":" $host }}[{{ $host }}]{{ else }}{{ $host }}{{ end }}:{{ .Values.port }}
{{- end }}

{{- define "kube-inventory.scheme" -}}
{{ if .Values.web.tlsSecret }}https{{ else }}http{{ end }}
{{- end }}

{{/* The file for --web-config, or nothing. */}}
{{- define "kube-inventory.webConfig" -}}
{{- with .Values.web }}
{{- if and .clientCaSecret (not .tlsSecret) }}{{ fail "web.clientCaSecret needs web.tlsSecret" }}{{ end }}
{{- if and .clientAllowedSans (not .clientCaSecret) }}{{ fail "web.clientAllowedSans needs web.clientCaSecret" }}{{ end }}
{{- if .tlsSecret }}
tls_server_config:
  cert_file: tls.crt
  key_file: tls.key
  {{- if .clientCaSecret }}
  client_auth_type: RequireAndVerifyClientCert
  client_ca_file: ca.crt
  {{- end }}
  {{- with .clientAllowedSans }}
  client_allowed_sans: {{ toJson . }}
  {{- end }}
{{- end }}
{{- with .basicAuthUsers }}
basic_auth_users: {{ toJson . }}
{{- end }}
{{- end }}
{{- end }}
