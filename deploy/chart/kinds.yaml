# Generated from exporter/sources/kinds by `python -m deploy.render`. Change it there.
- kind: resourceslices
  switch: resourceslices
  rule:
    apiGroups: [resource.k8s.io]
    resources: [resourceslices]
    verbs: [list, watch]
- kind: resourceclaims
  switch: resourceclaims
  rule:
    apiGroups: [resource.k8s.io]
    resources: [resourceclaims]
    verbs: [list, watch]
- kind: resourceclaimtemplates
  switch: resourceclaimtemplates
  rule:
    apiGroups: [resource.k8s.io]
    resources: [resourceclaimtemplates]
    verbs: [list, watch]
- kind: deviceclasses
  switch: deviceclasses
  rule:
    apiGroups: [resource.k8s.io]
    resources: [deviceclasses]
    verbs: [list, watch]
- kind: devicetaintrules
  switch: devicetaintrules
  rule:
    apiGroups: [resource.k8s.io]
    resources: [devicetaintrules]
    verbs: [list, watch]
- kind: bindrequests
  switch: bindrequests
  rule:
    apiGroups: [scheduling.run.ai]
    resources: [bindrequests]
    verbs: [list, watch]
- kind: gpuclasses
  switch: gpuclasses
  rule:
    apiGroups: [cozystack.io]
    resources: [gpuclasses]
    verbs: [list, watch]
- kind: clusterqueues
  switch: kueue
  rule:
    apiGroups: [kueue.x-k8s.io]
    resources: [clusterqueues]
    verbs: [list, watch]
- kind: cohorts
  switch: kueue
  rule:
    apiGroups: [kueue.x-k8s.io]
    resources: [cohorts]
    verbs: [list, watch]
- kind: localqueues
  switch: kueue
  rule:
    apiGroups: [kueue.x-k8s.io]
    resources: [localqueues]
    verbs: [list, watch]
- kind: resourceflavors
  switch: kueue
  rule:
    apiGroups: [kueue.x-k8s.io]
    resources: [resourceflavors]
    verbs: [list, watch]
- kind: topologies
  switch: kueue
  rule:
    apiGroups: [kueue.x-k8s.io]
    resources: [topologies]
    verbs: [list, watch]
- kind: workloads.kueue.x-k8s.io
  switch: kueue
  rule:
    apiGroups: [kueue.x-k8s.io]
    resources: [workloads]
    verbs: [list, watch]
- kind: podgroups.scheduling.k8s.io
  switch: podgroups
  rule:
    apiGroups: [scheduling.k8s.io]
    resources: [podgroups]
    verbs: [list, watch]
- kind: podgroups.scheduling.volcano.sh
  switch: podgroups
  rule:
    apiGroups: [scheduling.volcano.sh]
    resources: [podgroups]
    verbs: [list, watch]
- kind: podgroups.scheduling.run.ai
  switch: podgroups
  rule:
    apiGroups: [scheduling.run.ai]
    resources: [podgroups]
    verbs: [list, watch]
- kind: persistentvolumes
  switch: persistentvolumes
  rule:
    apiGroups: ['']
    resources: [persistentvolumes]
    verbs: [list, watch]
- kind: csistoragecapacities
  switch: csistoragecapacities
  rule:
    apiGroups: [storage.k8s.io]
    resources: [csistoragecapacities]
    verbs: [list, watch]
- kind: persistentvolumeclaims
  switch: persistentvolumeclaims
  rule:
    apiGroups: ['']
    resources: [persistentvolumeclaims]
    verbs: [list, watch]
- kind: storageclasses
  switch: storageclasses
  rule:
    apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [list, watch]
- kind: csinodes
  switch: csinodes
  rule:
    apiGroups: [storage.k8s.io]
    resources: [csinodes]
    verbs: [list, watch]
- kind: csidrivers
  switch: csidrivers
  rule:
    apiGroups: [storage.k8s.io]
    resources: [csidrivers]
    verbs: [list, watch]
- kind: volumeattachments
  switch: volumeattachments
  rule:
    apiGroups: [storage.k8s.io]
    resources: [volumeattachments]
    verbs: [list, watch]
- kind: namespaces
  switch: namespaces
  rule:
    apiGroups: ['']
    resources: [namespaces]
    verbs: [list, watch]
- kind: resourcequotas
  switch: resourcequotas
  rule:
    apiGroups: ['']
    resources: [resourcequotas]
    verbs: [list, watch]
- kind: limitranges
  switch: limitranges
  rule:
    apiGroups: ['']
    resources: [limitranges]
    verbs: [list, watch]
- kind: runtimeclasses
  switch: runtimeclasses
  rule:
    apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list, watch]
- kind: priorityclasses
  switch: priorityclasses
  rule:
    apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
- kind: deployments
  switch: workloads
  rule:
    apiGroups: [apps]
    resources: [deployments]
    verbs: [list, watch]
- kind: statefulsets
  switch: workloads
  rule:
    apiGroups: [apps]
    resources: [statefulsets]
    verbs: [list, watch]
- kind: daemonsets
  switch: workloads
  rule:
    apiGroups: [apps]
    resources: [daemonsets]
    verbs: [list, watch]
- kind: jobs
  switch: workloads
  rule:
    apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
- kind: horizontalpodautoscalers
  switch: horizontalpodautoscalers
  rule:
    apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list, watch]
- kind: scaledobjects
  switch: scaledobjects
  rule:
    apiGroups: [keda.sh]
    resources: [scaledobjects]
    verbs: [list, watch]
- kind: poddisruptionbudgets
  switch: poddisruptionbudgets
  rule:
    apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
- kind: nodepools
  switch: karpenter
  rule:
    apiGroups: [karpenter.sh]
    resources: [nodepools]
    verbs: [list, watch]
- kind: nodeclaims
  switch: karpenter
  rule:
    apiGroups: [karpenter.sh]
    resources: [nodeclaims]
    verbs: [list, watch]
- kind: configmaps
  switch: clusterAutoscaler
  namespace: kube-system
  rule:
    apiGroups: ['']
    resources: [configmaps]
    resourceNames: [cluster-autoscaler-status]
    verbs: [list, watch]
