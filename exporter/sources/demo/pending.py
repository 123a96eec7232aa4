"""The demo's pending pods. Each keeps its reason while other pods come and go."""

from collections.abc import Iterator
from typing import Any

from exporter.sources.demo.build import GPU, POOL, Object, Strings, pod, timestamp

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def pending_pods() -> Iterator[Object]:
    gates = [{"name": "example.com/dataset"}]
    for index in (0, 1):  # gated: a job of two nodes that waits for its data
        key, job = f"training/distill-{index}", {"owner": "Job/distill", "pool": "h100"}
        yield waiting(key, "09:05", "160", "1600Gi", {GPU: "8"}, schedulingGates=gates, **job)

    yield waiting("ci/lint", "14:29", "1", "2Gi")  # fits
    yield waiting("ci/build-arm", "13:10", "2", "6Gi", pool="graviton")  # no_node

    # too_large: more memory than any node can allocate, and a device that none has
    yield waiting("training/llm-large", "11:40", "190", "2047Gi", {GPU: "8"})
    yield waiting("research/gaudi-port", "12:15", "8", "64Gi", {"habana.ai/gaudi": "1"})

    # constraint: it must run beside a pod that does not exist
    term = {
        "labelSelector": {"matchLabels": {"app": "cache"}},
        "topologyKey": "kubernetes.io/hostname",
    }
    yield waiting(
        "shop/cache-warmer", "13:45", "1", "2Gi", affinity={"podAffinity": {_REQUIRED: [term]}}
    )

    for index in (0, 1):  # exhausted: one L4 is free
        key, owner = f"inference/rerank-{index}", "ReplicaSet/rerank"
        yield waiting(key, "14:02", "8", "32Gi", {GPU: "2"}, owner=owner, pool="l4")

    # fragmented: the cores are spread over four nodes, and the whole A100s over two
    yield waiting("analytics/nightly-report", "02:00", "24", "64Gi", pool="general")
    a100 = {"key": POOL, "operator": "In", "values": ["a100-kai", "a100-mig"]}
    affinity = {"nodeAffinity": {_REQUIRED: {"nodeSelectorTerms": [{"matchExpressions": [a100]}]}}}
    yield waiting("research/ablation", "10:20", "8", "64Gi", {GPU: "3"}, affinity=affinity)


def waiting(
    key: str, since: str, cpu: str, memory: str, devices: Strings | None = None, **more: Any
) -> Object:
    created = {"creationTimestamp": timestamp(since)}
    return pod(key, "", cpu, memory, devices, metadata=created, **more)
