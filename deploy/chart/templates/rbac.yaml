{{- if .Values.rbac.create }}
{{- $apiGroups := dict
  "resourceslices" "resource.k8s.io"
  "resourceclaims" "resource.k8s.io"
  "resourceclaimtemplates" "resource.k8s.io"
  "deviceclasses" "resource.k8s.io"
  "devicetaintrules" "resource.k8s.io"
  "bindrequests" "scheduling.run.ai"
  "gpuclasses" "cozystack.io"
  "persistentvolumes" ""
  "csistoragecapacities" "storage.k8s.io"
  "persistentvolumeclaims" ""
  "storageclasses" "storage.k8s.io"
  "csinodes" "storage.k8s.io"
  "csidrivers" "storage.k8s.io"
  "volumeattachments" "storage.k8s.io"
  "namespaces" ""
  "resourcequotas" ""
  "limitranges" ""
  "runtimeclasses" "node.k8s.io"
  "priorityclasses" "scheduling.k8s.io"
}}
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
  {{- range $kind, $enabled := .Values.rbac.optionalKinds }}
  {{- if $enabled }}
  - apiGroups: [{{ get $apiGroups $kind | quote }}]
    resources: [{{ $kind }}]
    verbs: [list, watch]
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
