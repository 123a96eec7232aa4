apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "kube-inventory.metadata" (list . dict) | nindent 2 }}
data:
  config.yaml: |
    {{- toYaml .Values.config | nindent 4 }}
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
