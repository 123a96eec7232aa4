{{- if .Values.prometheusRule.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "kube-inventory.metadata" (list . .Values.prometheusRule.labels) | nindent 2 }}
spec:
  groups:
    {{- if .Values.prometheusRule.recordingRules }}
    - name: kube-inventory.rules
      rules:
        {{- include "kube-inventory.recordingRules" (list . "rules/recording.yaml") | nindent 8 }}
    - name: kube-inventory.review
      rules:
        {{- include "kube-inventory.recordingRules" (list . "rules/review.yaml") | nindent 8 }}
    {{- end }}
    - name: kube-inventory.alerts
      rules:
        {{- include "kube-inventory.alertRules" . | nindent 8 }}
{{- end }}
