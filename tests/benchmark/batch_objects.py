"""What a live cluster holds beside its running pods: finished Jobs, node pools and queues."""

from collections import defaultdict
from collections.abc import Iterator

from tests.benchmark import objects, workloads
from tests.benchmark.workloads import NAMESPACES, POOL, ZONE, ZONES, Workload
from tests.support import kueue, pools
from tests.support.objects import GPU, Object, definition

FINISHED_JOBS, WAITING = 2000, 100
DEFINITIONS = [
    definition(pools.VERSION, "NodePool", "nodepools", "Cluster"),
    definition(pools.VERSION, "NodeClaim", "nodeclaims", "Cluster"),
    definition(kueue.V1BETA2, "ClusterQueue", "clusterqueues", "Cluster"),
    definition(kueue.V1BETA2, "ResourceFlavor", "resourceflavors", "Cluster"),
    definition(kueue.V1BETA2, "LocalQueue", "localqueues", "Namespaced"),
    definition(kueue.V1BETA2, "Workload", "workloads", "Namespaced"),
]


def cluster(nodes: int) -> Iterator[Object]:
    for item in (*map(_finished_job, range(FINISHED_JOBS)), *_pools(nodes), *_queues(nodes)):
        metadata = item["metadata"]
        yield item | {"metadata": objects.identity(metadata["name"]) | metadata}


def _finished_job(index: int) -> Object:
    """Three in four are a CronJob's."""
    job = objects.owner(Workload(f"report-{index}", f"team-{index % NAMESPACES}", "Job"))
    if index % 4:
        owner = {"apiVersion": "batch/v1", "kind": "CronJob", "name": f"report-{index // 4}"}
        owner |= {"uid": objects.identity(owner["name"])["uid"], "controller": True}
        job["metadata"]["ownerReferences"] = [owner]
    return job | {"status": {"succeeded": 1, "conditions": [kueue.condition("Complete")]}}


def _pools(nodes: int) -> Iterator[Object]:
    """Each may grow by a fifth. Karpenter keeps a claim for every node."""
    members = defaultdict(list)
    for index in range(nodes):
        node = objects.node(index)
        name, labels = node["metadata"]["name"], node["metadata"]["labels"]
        members[labels[POOL]].append(node)
        sizes = {key: node["status"][key] for key in ("capacity", "allocatable")}
        stages = [*map(kueue.condition, ("Launched", "Registered", "Initialized", "Ready"))]
        claim = pools.node_claim(
            f"{labels[POOL]}-{index}", labels[POOL], None, labels, nodeName=name, conditions=stages
        )
        claim["status"] |= sizes | {"providerID": node["spec"]["providerID"]}
        yield claim
    for name, each in members.items():
        cores = sum(int(node["status"]["capacity"]["cpu"]) for node in each)
        types = sorted({node["metadata"]["labels"][pools.TYPE] for node in each})
        yield pools.node_pool(
            name,
            pools.requirement(pools.TYPE, "In", *types),
            pools.requirement(ZONE, "In", *ZONES),
            held={"cpu": cores, "nodes": len(each)},
            taints=each[0]["spec"].get("taints", ()),
            limits={"cpu": str(cores * 6 // 5)},
        )


def _queues(nodes: int) -> Iterator[Object]:
    """A queue for each Job with GPUs, which holds all of its quota, so that others wait."""
    yield kueue.flavor("gpu", {}, tolerations=workloads.TOLERATES_GPUS["tolerations"])
    jobs = [each for each in workloads.running(nodes) if each.kind == "Job" and each.gpus]
    for job in jobs:
        name, namespace = job.name, job.namespace
        quota = kueue.group(GPU, gpu=job.gpus * job.replicas)
        yield from kueue.queue(name, quota, namespace=namespace, cohortName="research")
        pods = kueue.pod_set(job.gpus, job.replicas)
        made = kueue.workload(f"job-{name}", name, pods, owner=f"Job/{name}", namespace=namespace)
        yield kueue.holding(made, "gpu")
        for index in range(WAITING // len(jobs)):
            yield kueue.workload(f"{name}-{index}", name, 1 + index % 8, namespace=namespace)
