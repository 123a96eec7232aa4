"""Seeded clusters and pods that give each score plugin something to tell nodes apart by."""

from dataclasses import dataclass
from random import Random

from tests.cluster.proofs.trials import HOST, REQUIRED, ZONE
from tests.support.objects import Object, container, node, pod, sidecar

PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
PACKING = "gke.io/optimize-utilization-scheduler"
RACK = "example.com/rack"
NAMESPACES = ("scored-a", "scored-b")
APPS = ("web", "db", "cache", "batch")
NODES, BOUND_PODS, WORKLOADS, REPLICAS = 14, 45, 20, 3
OVERHEAD = {"cpu": "50m"}
SANDBOX = {
    "apiVersion": "node.k8s.io/v1",
    "kind": "RuntimeClass",
    "metadata": {"name": "sandbox"},
    "handler": "sandbox",
    "overhead": {"podFixed": OVERHEAD},
}


@dataclass
class ScoredCluster:
    nodes: list[Object]
    bound: list[Object]
    terminating: list[Object]  # of the bound ones
    templates: list[Object]  # pods; a ReplicaSet owns those with the label `hash`


def scored_cluster(seed: int) -> ScoredCluster:
    rng = Random(seed)
    bound = [_bound_pod(rng, number) for number in range(BOUND_PODS)]
    return ScoredCluster(
        [_node(rng, number) for number in range(NODES)],
        bound,
        rng.sample(bound, BOUND_PODS // 5),
        [_template(rng, number) for number in range(WORKLOADS)],
    )


def _node(rng: Random, number: int) -> Object:
    """The first two are overcommitted, or have no memory. Some have no zone, rack or hostname."""
    name = f"node-{number}"
    labels = {"pool": "ab"[number % 2]}
    labels |= {HOST: name} if number != 5 else {}
    labels |= {ZONE: rng.choice("xyz")} if number % 5 != 4 else {}
    labels |= {RACK: str(rng.randrange(5))} if rng.random() < 0.8 else {}
    sizes = {"cpu": f"{rng.randrange(12000, 40000)}m", "memory": f"{rng.randrange(20, 90)}Gi"}
    sizes |= {0: {"cpu": "300m", "memory": "500Mi"}, 1: {"memory": 0}}.get(number, {})
    taints = [
        {"key": key, "effect": "PreferNoSchedule"} for key in "pqr" if rng.random() < 0.25
    ] + [{"key": "reserved", "effect": "NoSchedule"}] * (number % 6 == 3)
    return node(name, sizes, labels=labels, taints=taints)


def _requests(rng: Random) -> dict[str, str]:
    """Each may be missing, which scoring gives a default, or 0, which it does not."""
    cpu = rng.choice([None, "0", f"{rng.randrange(1, 900)}m", f"{rng.randrange(1, 900)}m"])
    memory = rng.choice([None, "0", f"{rng.randrange(1, 1500)}Mi", f"{rng.randrange(1, 1500)}M"])
    return {name: size for name, size in (("cpu", cpu), ("memory", memory)) if size}


def _resources(rng: Random) -> Object:
    if rng.random() < 0.1:
        return {}
    spec: Object = {
        "containers": [container(f"app-{at}", _requests(rng)) for at in range(rng.randint(1, 2))],
        "initContainers": [
            rng.choice([container, sidecar])(f"init-{at}", _requests(rng))
            for at in range(rng.choice([0, 0, 1, 2]))
        ],
    }
    if rng.random() < 0.3:
        sizes = [("cpu", "3600m"), ("memory", "6Gi")]
        sides = rng.choice([["requests"], ["limits"], ["requests", "limits"]])
        named = rng.sample(sizes, rng.randint(1, 2))
        spec["resources"] = {side: dict(named) for side in sides}
    if rng.random() < 0.15:
        spec |= {"runtimeClassName": "sandbox", "overhead": OVERHEAD}
    return spec


def _selector(rng: Random) -> Object:
    def expression(operator: str, *values: str) -> Object:
        return {"matchExpressions": [{"key": "app", "operator": operator, "values": list(values)}]}

    app = {"matchLabels": {"app": rng.choice(APPS)}}
    others = [expression("In", *rng.sample(APPS, 2)), expression("NotIn", "web"), {}]
    return rng.choice([app, app, app, *others])


def _term(rng: Random) -> Object:
    named = {"matchLabels": {"kubernetes.io/metadata.name": NAMESPACES[0]}}
    wider = [
        {"namespaces": [NAMESPACES[1]]},
        {"namespaceSelector": {}},
        {"namespaceSelector": named},
    ]
    keys = rng.choice([{}, {}, {"matchLabelKeys": ["tier"]}, {"mismatchLabelKeys": ["tier"]}])
    term = {"labelSelector": _selector(rng), "topologyKey": rng.choice([HOST, ZONE, RACK])}
    return term | keys | rng.choice([{}, {}, {}, *wider])


def _pod_affinity(rng: Random, chance: float) -> Object:
    return {
        key: {
            PREFERRED: [
                {"weight": rng.choice([1, 2, 30, 100]), "podAffinityTerm": _term(rng)}
                for _ in range(rng.randint(1, 2))
            ]
        }
        for key in ("podAffinity", "podAntiAffinity")
        if rng.random() < chance
    }


def _pod(rng: Random, name: str, **spec: object) -> Object:
    labels = {"app": rng.choice(APPS), "tier": rng.choice("12")}
    namespace = NAMESPACES[rng.random() < 0.25]
    return pod(name, namespace=namespace, labels=labels, **_resources(rng), **spec)


def _bound_pod(rng: Random, number: int) -> Object:
    affinity = _pod_affinity(rng, 0.08)
    if rng.random() < 0.25:
        affinity["podAffinity"] = affinity.get("podAffinity", {}) | {REQUIRED: [_term(rng)]}
    on = 0 if number < 3 else rng.randrange(NODES)
    made = _pod(rng, f"bound-{number}", node=f"node-{on}", affinity=affinity)
    made["metadata"]["labels"]["hash"] = "current"
    return made


def _spread(rng: Random, key: str) -> Object:
    return {
        "labelSelector": _selector(rng),
        "topologyKey": key,
        "maxSkew": rng.randint(1, 4),
        "whenUnsatisfiable": "ScheduleAnyway",
        "nodeAffinityPolicy": rng.choice(["Honor", "Ignore"]),
        "nodeTaintsPolicy": rng.choice(["Honor", "Ignore"]),
    } | rng.choice([{}, {"matchLabelKeys": ["tier"]}])


def _template(rng: Random, number: int) -> Object:
    """Its hard rules always leave it several nodes."""
    preferences = [
        {"matchExpressions": [{"key": ZONE, "operator": "In", "values": rng.sample("xyz", 2)}]},
        {"matchExpressions": [{"key": RACK, "operator": "Gt", "values": ["1"]}]},
        {"matchExpressions": [{"key": ZONE, "operator": "DoesNotExist"}]},
        {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["node-2"]}]},
        {},
    ]
    preferred = [
        {"weight": rng.randint(1, 100), "preference": each}
        for each in rng.sample(preferences, rng.choice([0, 1, 3]))
    ]
    spread = []
    if number % 5 in (0, 1):
        spread = [_spread(rng, key) for key in rng.sample([HOST, ZONE, RACK], rng.randint(1, 3))]
    if number % 10 in (0, 2):
        spread.append(_spread(rng, "pool") | {"maxSkew": 500, "whenUnsatisfiable": "DoNotSchedule"})
    made = _pod(
        rng,
        f"new-{number}",
        schedulerName=PACKING if number % 2 else "default-scheduler",
        nodeSelector=rng.choice([{}, {}, {"pool": "a"}]),
        tolerations=[
            {
                "key": key,
                "operator": "Exists",
                "effect": rng.choice(["", "PreferNoSchedule", "NoSchedule"]),
            }
            for key in rng.sample(["p", "q", "r", "reserved"], rng.randint(0, 2))
        ],
        affinity=_pod_affinity(rng, 0.3) | {"nodeAffinity": {PREFERRED: preferred}},
        topologySpreadConstraints=spread,
    )
    if number % 10 != 9:
        made["metadata"]["labels"]["hash"] = "current"
    return made


def totals_of(scorer, fork, names):
    """Each node's score among these. The scorer's own choice must be those with the highest."""
    only, nodes = fork.numbering.only, fork.numbering.set_of(names)
    parts = [each for part in scorer.scores(nodes) for each in part.items()]
    totals = {name: sum(score for score, some in parts if some & only(name)) for name in names}
    best = {name for name in names if totals[name] == max(totals.values())}
    assert set(fork.numbering.names_in(scorer.best(nodes))) == best
    return list(totals.values())
