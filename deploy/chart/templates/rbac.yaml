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
  {{- if and (not .namespace) (get ($.Values.rbac.optionalKinds | default dict) .switch) }}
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
{{- range .Files.Get "kinds.yaml" | fromYamlArray }}
{{- if and .namespace (get ($.Values.rbac.optionalKinds | default dict) .switch) }}
{{- $name := printf "%s-%s" (include "kube-inventory.fullname" $) .kind }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ .namespace }}
  labels:
    {{- include "kube-inventory.labels" (list $ dict) | nindent 4 }}
rules:
  - {{ toJson .rule }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ .namespace }}
  labels:
    {{- include "kube-inventory.labels" (list $ dict) | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "kube-inventory.serviceAccountName" $ }}
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
{{- end }}
{{- end }}
