{{- if .Values.serviceMonitor.enabled }}
{{- if and .Values.web.tlsSecret (not .Values.serviceMonitor.tlsConfig) }}
{{- fail "web.tlsSecret needs serviceMonitor.tlsConfig, or Prometheus cannot scrape" }}
{{- end }}
{{- if and .Values.web.basicAuthUsers (not .Values.serviceMonitor.basicAuth) }}
{{- fail "web.basicAuthUsers needs serviceMonitor.basicAuth, or Prometheus cannot scrape" }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "kube-inventory.metadata" (list . .Values.serviceMonitor.labels) | nindent 2 }}
spec:
  # job="kube-inventory", whatever the release is called.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "kube-inventory.selectorLabels" . | nindent 6 }}
  endpoints:
    - port: metrics
      scheme: {{ include "kube-inventory.scheme" . }}
      # Keeps our `namespace` and `node`, which the target's own labels would push aside.
      honorLabels: true
      {{- range $key := list "interval" "scrapeTimeout" "relabelings" "metricRelabelings" "tlsConfig" "basicAuth" }}
      {{- with get $.Values.serviceMonitor $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
{{- end }}
