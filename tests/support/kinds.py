"""The kinds that the exporter watches, written out so that no test takes them from the product."""

BUILT_IN = [
    "nodes",
    "pods",
    "persistentvolumes",
    "csistoragecapacities",
    "persistentvolumeclaims",
    "storageclasses",
    "csinodes",
    "csidrivers",
    "volumeattachments",
    "namespaces",
    "resourcequotas",
    "limitranges",
    "runtimeclasses",
    "priorityclasses",
    "poddisruptionbudgets",
    "resourceslices",
    "resourceclaims",
    "deviceclasses",
    "resourceclaimtemplates",
    "deployments",
    "statefulsets",
    "daemonsets",
    "jobs",
    "configmaps",
    "horizontalpodautoscalers",
]
GATED = ["devicetaintrules", "podgroups.scheduling.k8s.io"]  # 1.34 does not serve them by default
KUEUE = ["clusterqueues", "cohorts", "localqueues", "resourceflavors", "topologies"]
KUEUE += ["workloads.kueue.x-k8s.io"]
POD_GROUPS = [f"podgroups.scheduling.{group}" for group in ("volcano.sh", "run.ai")]
CUSTOM = ["nodepools", "nodeclaims", "bindrequests", "gpuclasses", "scaledobjects"]
CUSTOM += KUEUE + POD_GROUPS
