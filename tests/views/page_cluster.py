"""A cluster small enough to work out by hand: 48 H100s in every state, and one node with slices."""

from tests.support.gpu_objects import H100, gfd, gpu_node
from tests.support.kueue import flavor, group, holding, queue, workload
from tests.support.objects import GPU, deleted, node, pod

SLICE = "nvidia.com/mig-1g.10gb"
ZONE = "topology.kubernetes.io/zone"


def owned(item):
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "llm", "controller": True}
    return item | {"metadata": item["metadata"] | {"ownerReferences": [owner | {"uid": "1"}]}}


OBJECTS = [
    gpu_node("idle"),
    gpu_node("starved"),
    pod("cache", {"memory": "32Gi"}, node="starved"),
    gpu_node("cordoned", unschedulable=True),
    gpu_node("leaving"),
    deleted(pod("old", {GPU: 2}, node="leaving", namespace="research")),
    node("no-plugin", labels=gfd()),
    # 2,016 GiB of capacity and 2,012 allocatable, as a kubelet spells them. One card has failed.
    node(
        "sick",
        {GPU: 7, "memory": 2160368549888},
        capacity={GPU: 8, "memory": "2113929216Ki"},
        labels=gfd() | {ZONE: "a"},
    ),
    pod("agent", {"cpu": "50m", "memory": "100M"}, node="sick"),
    owned(pod("llm", {GPU: 8, "cpu": 4, "memory": "1600Gi"}, node="sick", namespace="training")),
    node("sliced", {GPU: 2, SLICE: 7}, labels=gfd("NVIDIA-A100-SXM4-80GB", 3) | {ZONE: "b"}),
    pod("ranker", {SLICE: 4}, node="sliced"),
    pod("wide", {"cpu": 9}, namespace="research"),
    flavor("h100", {f"{GPU}.product": H100}),
    *queue("research", group(h100=4), cohortName="all", namespace="research"),
    *queue("training", group(h100=8), cohortName="all", namespace="training"),
    holding(workload("job-llm", "training", 8, namespace="training"), "h100"),
    workload("job-sweep", "research", 6, namespace="research"),
]
CONFIG = {
    "profiles": [
        {
            "name": "train",
            "requests": {GPU: 8, "memory": "1Gi"},
            "nodeSelector": {f"{GPU}.product": H100},
        }
    ],
    "failureDomains": [ZONE],
}
DEPLOYMENT = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: chat}
spec:
  replicas: 2
  selector: {matchLabels: {app: chat}}
  template:
    metadata: {labels: {app: chat}}
    spec:
      containers:
        - {name: app, image: chat, resources: {limits: {nvidia.com/gpu: 8, memory: 1Gi}}}
"""
