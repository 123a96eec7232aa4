"""Builders of Kueue's objects and of gangs, and their definitions for a real API server."""

import gzip
from pathlib import Path

import pytest
import yaml

from tests.support.objects import definition

GPU = "nvidia.com/gpu"
V1BETA2 = "kueue.x-k8s.io/v1beta2"
REAL_POLICIES = Path(__file__).resolve().parents[2].parent / "shared" / "real-policies"
needs_real_policies = pytest.mark.skipif(
    not REAL_POLICIES.is_dir(), reason="../shared/real-policies is not there"
)
_DEFINITIONS = (
    (V1BETA2, "ClusterQueue", "clusterqueues", "Cluster"),
    (V1BETA2, "Cohort", "cohorts", "Cluster"),
    (V1BETA2, "LocalQueue", "localqueues", "Namespaced"),
    (V1BETA2, "ResourceFlavor", "resourceflavors", "Cluster"),
    (V1BETA2, "Topology", "topologies", "Cluster"),
    (V1BETA2, "Workload", "workloads", "Namespaced"),
    ("scheduling.volcano.sh/v1beta1", "PodGroup", "podgroups", "Namespaced"),
    ("scheduling.run.ai/v2alpha2", "PodGroup", "podgroups", "Namespaced"),
)


def install_definitions(api):
    """Stand-ins that take any fields."""
    for version, kind, plural, scope in _DEFINITIONS:
        api.create(definition(version, kind, plural, scope))
    for version, kind, *_ in _DEFINITIONS:
        api.list(version, kind)  # waits until it is served


def real_definitions():
    paths = sorted((REAL_POLICIES / "crds").glob("kueue.*"))
    return [yaml.load(gzip.decompress(path.read_bytes()), yaml.CSafeLoader) for path in paths]


def kueue(kind, name, namespace=None, status=None, **spec):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    found = {"apiVersion": V1BETA2, "kind": kind, "metadata": metadata, "spec": spec}
    return found | ({"status": status} if status else {})


def flavor(name, labels=None, **spec):
    """By default that of the nodes whose label `tier` is its name."""
    labels = {"tier": name} if labels is None else labels
    return kueue("ResourceFlavor", name, nodeLabels=labels, **spec)


def group(resource=GPU, **by_flavor):
    """A quota is a number, or (nominal, borrowing limit, lending limit)."""
    flavors = []
    for name, quota in by_flavor.items():
        values = quota if isinstance(quota, tuple) else (quota,)
        pairs = zip(("nominalQuota", "borrowingLimit", "lendingLimit"), values, strict=False)
        given = {key: str(value) for key, value in pairs if value is not None}
        flavors.append({"name": name, "resources": [{"name": resource, **given}]})
    return {"coveredResources": [resource], "flavors": flavors}


def queue(name, *groups, namespace="default", **spec):
    """A ClusterQueue, and a LocalQueue of the same name."""
    spec = {"namespaceSelector": {}, "resourceGroups": list(groups)} | spec
    local = kueue("LocalQueue", name, namespace, clusterQueue=name)
    return [kueue("ClusterQueue", name, **spec), local]


def pod_set(requests, count=1, name="main", **spec):
    requests = requests if isinstance(requests, dict) else {GPU: requests}
    requests = {key: str(value) for key, value in requests.items()}
    main = {"name": "main", "image": "app", "resources": {"requests": requests, "limits": requests}}
    return {"name": name, "count": count, "template": {"spec": {"containers": [main], **spec}}}


def workload(name, queue, *pod_sets, minute=0, owner=None, namespace="default", **spec):
    """A pod set may be given as its number of GPUs. `owner` is KIND/NAME."""
    pod_sets = [each if isinstance(each, dict) else pod_set(each) for each in pod_sets]
    made = kueue("Workload", name, namespace, queueName=queue, podSets=pod_sets, **spec)
    made["metadata"]["creationTimestamp"] = f"2026-01-05T10:{minute:02}:00Z"
    if owner:
        kind, owner_name = owner.split("/")
        reference = {"apiVersion": "v1", "kind": kind, "name": owner_name, "uid": "u"}
        made["metadata"]["ownerReferences"] = [reference | {"controller": True}]
    return made


def condition(kind, status="True", reason="Test", minute=0):
    time = f"2026-01-05T10:{minute:02}:00Z"
    return {
        "type": kind,
        "status": status,
        "reason": reason,
        "message": "",
        "lastTransitionTime": time,
    }


def holding(made, flavor, admitted=True, **status):
    """The Workload with quota of that flavor for its GPUs, in the queue that it names."""
    assignments = []
    for each in made["spec"]["podSets"]:
        gpus = int(each["template"]["spec"]["containers"][0]["resources"]["requests"][GPU])
        usage = {"flavors": {GPU: flavor}, "resourceUsage": {GPU: str(gpus * each["count"])}}
        assignments.append({"name": each["name"], "count": each["count"], **usage})
    admission = {"clusterQueue": made["spec"]["queueName"], "podSetAssignments": assignments}
    conditions = [condition("QuotaReserved"), *[condition("Admitted")] * admitted]
    return made | {"status": {"admission": admission, "conditions": conditions, **status}}
