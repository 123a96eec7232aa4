"""Our total for each pod and node is the one in kube-scheduler's log."""

import re
from collections import Counter, defaultdict

import pytest

from exporter.core.model.placement import Requirement
from exporter.core.model.settings import Settings
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.scheduler.scores.framework import Scorer
from exporter.sources.objects.pods import to_pod, to_template
from tests.cluster.proofs.scored_clusters import (
    PACKING,
    REPLICAS,
    SANDBOX,
    scored_cluster,
    totals_of,
)
from tests.cluster.proofs.trials import name_of, seeds
from tests.core.model import Model, parsed
from tests.support.processes import eventually

PLUGINS = {
    "TaintToleration",
    "NodeAffinity",
    "PodTopologySpread",
    "InterPodAffinity",
    "NodeResourcesFit",
    "NodeResourcesBalancedAllocation",
}
MOST_ALLOCATED = {
    "name": "NodeResourcesFit",
    "args": {"scoringStrategy": {"type": "MostAllocated"}},
}
PROFILES = [
    {"schedulerName": "default-scheduler"},
    {"schedulerName": PACKING, "pluginConfig": [MOST_ALLOCATED]},
]


def selector_of(template):
    labels = template["metadata"]["labels"]
    return {key: labels[key] for key in ("app", "hash")} if "hash" in labels else {}


def replica_set(template):
    metadata = template["metadata"]
    return {
        "apiVersion": "apps/v1",
        "kind": "ReplicaSet",
        "metadata": {"name": metadata["name"], "namespace": metadata["namespace"]},
        "spec": {
            "selector": {"matchLabels": selector_of(template)},
            "template": {"metadata": {"labels": metadata["labels"]}, "spec": template["spec"]},
        },
    }


def replica(template, number, owner):
    metadata = template["metadata"] | {"name": f"{name_of(template)}-{number}"}
    if owner:
        reference = {"name": name_of(owner), "uid": owner["metadata"]["uid"], "controller": True}
        metadata["ownerReferences"] = [{"apiVersion": "apps/v1", "kind": "ReplicaSet"} | reference]
    return template | {"metadata": metadata}


def logged_scores(log):
    """By pod, in the order of scheduling, then by plugin or `total`, then by node."""
    scores = defaultdict(lambda: defaultdict(dict))
    for line in log.splitlines():
        if "Plugin scored node for pod" in line or "Calculated node's final score" in line:
            fields = dict(re.findall(r'(\w+)="?([^" ]+)', line))
            by_node = scores[fields["pod"].partition("/")[2]][fields.get("plugin", "total")]
            by_node[fields["node"]] = int(fields["score"])
    return scores


def schedule(cluster, made):
    """The objects before any replica, the replicas as they were bound, and their scores."""
    api = cluster.api
    api.create(SANDBOX, *made.nodes, *made.bound)
    for each in made.terminating:
        api.delete(each, grace=3600)
    owners = {
        name_of(each): api.create(replica_set(each)) for each in made.templates if selector_of(each)
    }
    before = api.list("v1", "Node") + api.list("v1", "Pod")
    cluster.scheduler_flags = ["--vmodule=schedule_one=10"]  # -v=10, for the file that logs scores
    cluster.start_scheduler(profiles=PROFILES)
    for number in range(REPLICAS):
        api.create(*(replica(each, number, owners.get(name_of(each))) for each in made.templates))
    eventually(lambda: not api.list("v1", "Pod", fieldSelector="spec.nodeName="))
    pods = {name_of(each): each for each in api.list("v1", "Pod")}
    return before, pods, logged_scores(cluster.processes["kube-scheduler"].logs)


@pytest.mark.parametrize("seed", seeds(quick=1, full=8))
def test_totals_equal_the_schedulers(cluster, seed):
    made = scored_cluster(seed)
    before, pods, logged = schedule(cluster, made)
    assert len(logged) == len(made.templates) * REPLICAS
    model = Model(*before)
    fork = Fork(model.inventory.report())

    def scorer(on, template):
        selector = tuple(Requirement(k, "In", (v,)) for k, v in selector_of(template).items())
        return Scorer(on, to_template(parsed(template)[1], Settings()), selector or None)

    templates = {name_of(each): each for each in made.templates}
    scorers = {name: scorer(fork, each) for name, each in templates.items()}
    pairs, varied = Counter(), defaultdict(set)
    for name, scores in logged.items():
        workload, spec = name.rpartition("-")[0], pods[name]["spec"]
        nodes, totals = list(scores["total"]), list(scores["total"].values())
        fresh = Fork(model.inventory.report())
        assert totals_of(scorer(fresh, templates[workload]), fresh, nodes) == totals, (
            name,
            dict(scores),
        )
        assert totals_of(scorers[workload], fork, nodes) == totals, (name, dict(scores))
        pairs[spec["schedulerName"]] += len(nodes)
        varied[spec["schedulerName"]] |= {
            plugin for plugin, by_node in scores.items() if len(set(by_node.values())) > 1
        }

        model.put(pods[name])
        bound = to_pod(parsed(pods[name])[1], Settings())
        fork.put(fork.node(bound.node).with_copies([name], bound))
        for each in scorers.values():
            each.add_pod(bound.node, bound, 1)
    assert varied == {each["schedulerName"]: PLUGINS | {"total"} for each in PROFILES}
    print(f"seed {seed}: pairs of pod and node: {dict(pairs)}")
