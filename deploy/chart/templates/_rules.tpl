{{/* PromQL that drops the series of replicas whose view of these kinds is stale or incomplete. */}}
{{- define "kube-inventory.fresh" -}}
unless on (cluster, job, instance) (kube_inventory_stale{kind=~"{{ . }}"} == 1 or kube_inventory_synced{kind=~"{{ . }}"} == 0)
{{- end }}

{{- define "kube-inventory.expression" -}}
{{ . | trim
  | replace "${fresh}" (include "kube-inventory.fresh" "nodes|pods")
  | replace "${freshFit}" (include "kube-inventory.fresh" "nodes|pods|gpuclasses")
  | replace "${freshGpus}" (include "kube-inventory.fresh" "nodes|pods|resourceslices|resourceclaims|deviceclasses|devicetaintrules|bindrequests|gpuclasses")
  | replace "${freshPools}" (include "kube-inventory.fresh" "nodes|nodepools|nodeclaims|configmaps")
  | replace "${freshQuotas}" (include "kube-inventory.fresh" "resourcequotas")
  | replace "${freshBudgets}" (include "kube-inventory.fresh" "nodes|pods|poddisruptionbudgets")
  | replace "${freshQueues}" (include "kube-inventory.fresh" "nodes|pods|clusterqueues|cohorts|localqueues|resourceflavors|workloads.kueue.x-k8s.io")
  | replace "${freshStorage}" (include "kube-inventory.fresh" "persistentvolumes|csistoragecapacities")
  | replace "${nodeInService}" (printf "unless on (cluster, node) (kube_inventory_node_info{state!=\"ready\"} %s)" (include "kube-inventory.fresh" "nodes"))
  | replace "${noHealthyReplica}" (printf "unless on (cluster) (kube_inventory_synced %s)" (include "kube-inventory.fresh" ".+"))
}}
{{- end }}

{{/* Takes the context and a file of rules. */}}
{{- define "kube-inventory.recordingRules" -}}
{{- $root := first . }}
{{- $rules := list }}
{{- $team := get ($root.Values.config | default dict) "namespaceLabels" | default (list "team") | first | toString }}
{{- $teamLabel := print "label_" (regexReplaceAll "[^a-zA-Z0-9_]" $team "_") }}
{{- range $root.Files.Get (last .) | fromYamlArray }}
{{- $expr := include "kube-inventory.expression" .expr | replace "${teamLabel}" $teamLabel }}
{{- $rules = append $rules (dict "record" .record "expr" $expr) }}
{{- end }}
{{- toYaml $rules }}
{{- end }}

{{- define "kube-inventory.alertRules" -}}
{{- $rules := list }}
{{- $above := list }}
{{- $off := list }}
{{- range .Files.Get "kinds.yaml" | fromYamlArray }}
{{- if eq (get ($.Values.rbac.optionalKinds | default dict) .switch | toString) "false" }}
{{- $off = append $off .kind }}
{{- end }}
{{- end }}
{{- range $source := .Files.Get "rules/alerts.yaml" | fromYamlArray }}
{{- $values := get $.Values.alerts .alert | required (printf "alerts.%s is missing: upgrade with --reset-then-reuse-values, not --reuse-values" .alert) }}
{{- if $values.enabled }}
{{- if and (contains ":kube_inventory_" .expr) (not $.Values.prometheusRule.recordingRules) }}
{{- fail (printf "alerts.%s needs prometheusRule.recordingRules, or it cannot fire" .alert) }}
{{- end }}
{{- $firing := printf "alertstate=\"firing\", alertname=~\"%s\"" (join "|" $above) }}
{{- $expr := include "kube-inventory.expression" .expr
  | replace "${threshold}" (toString $values.threshold)
  | replace "${kindsSwitchedOff}" (join "|" $off)
  | replace "${reportedAbove}" (printf "ALERTS{%s}" $firing)
  | replace "${deviceReportedAbove}" (printf "ALERTS{%s, resource=~\".+/.+\"}" $firing)
}}
{{- /* A routing label of the same name would make two subjects one, which fails the rule. */}}
{{- range .subject | default "" | splitList " " }}
{{- if hasKey $.Values.prometheusRule.alertLabels . }}
{{- $expr = printf "label_replace(%s, \"exported_%s\", \"$1\", %q, \"(.+)\")" $expr . . }}
{{- end }}
{{- end }}
{{- $annotations := dict
  "summary" (print .summary "{{ with $labels.cluster }} (cluster {{ . }}){{ end }}.")
  "runbook" (printf "docs/alerts.md#%s" (lower .alert))
}}
{{- with $.Values.prometheusRule.runbookUrl }}
{{- $_ := set $annotations "runbook_url" (printf "%s#%s" . (lower $source.alert)) }}
{{- end }}
{{- $labels := merge (dict "severity" $values.severity) $.Values.prometheusRule.alertLabels }}
{{- $rules = append $rules (dict "alert" .alert "expr" $expr "for" $values.for "labels" $labels "annotations" $annotations) }}
{{- $above = append $above .alert }}
{{- end }}
{{- end }}
{{- toYaml $rules }}
{{- end }}
