{{- if .Values.rbac.create }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "kube-inventory.fullname" . }}
  labels:
    {{- include "kube-inventory.labels" (list . dict) | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [nodes, pods]
    verbs: [list, watch]
  {{- range .Files.Get "kinds.yaml" | fromYamlArray }}
  {{- if get ($.Values.rbac.optionalKinds | default dict) .switch }}
  - {{ toJson .rule }}
  {{- end }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "kube-inventory.fullname" . }}
  labels:
    {{- include "kube-inventory.labels" (list . dict) | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "kube-inventory.fullname" . }}
subjects:
  - kind: ServiceAccount
    name: {{ include "kube-inventory.serviceAccountName" . }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
