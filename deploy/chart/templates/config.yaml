apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "kube-inventory.metadata" (list . dict) | nindent 2 }}
data:
  config.yaml: |
    {{- toYaml .Values.config | nindent 4 }}
  {{- with .Values.profileManifests }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- range .Values.config.profiles }}
{{- if and .manifest (not (hasKey $.Values.profileManifests (clean .manifest))) }}
{{- fail (printf "profile %s names the manifest %s, which profileManifests lacks" .name .manifest) }}
{{- end }}
{{- end }}
{{- with include "kube-inventory.webConfig" . }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "kube-inventory.fullname" $ }}-web-config
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "kube-inventory.labels" (list $ dict) | nindent 4 }}
data:
  web.yaml: {{ b64enc . }}
{{- end }}
