"""What the API server does to a pod before the scheduler sees it, or instead."""

from random import Random

from tests.cluster.proofs.rule import POOL_TAINT, Rule
from tests.cluster.proofs.trials import Trial, manifest, name_of, of_kind
from tests.cluster.random_clusters import AWAITS_A_MISSING_POD
from tests.support.objects import GPU, Object, container


def limit_range(rng: Random, trial: Trial) -> Rule:
    limit = rng.choice(
        [
            {"defaultRequest": {"memory": rng.choice(["5Gi", "7Gi"])}},
            {"default": {"memory": rng.choice(["5Gi", "7Gi"])}},
            {"max": {"memory": "8Gi"}},
            {
                "default": {"cpu": "3", "memory": "12Gi"},
                "defaultRequest": {"cpu": "1", "memory": "6Gi"},
            },
            {"default": {"cpu": "2"}},  # below some requests, which makes those pods invalid
            {"min": {"cpu": "2"}},
        ]
    )
    spec = {"limits": [{"type": "Container"} | limit]}
    made = trial.add(manifest("v1", "LimitRange", "limits", trial.namespace, spec=spec))
    bare = rng.choice([{}, {}, {"initContainers": [container("prepare")]}])
    return Rule(bare, causes=[made])


def runtime_class(rng: Random, trial: Trial) -> Rule:
    name = trial.own("sandbox")
    parts = [
        {"overhead": {"podFixed": {"cpu": rng.choice(["750m", "1500m"]), "memory": "160Mi"}}},
        {
            "scheduling": rng.choice(
                [
                    {"nodeSelector": {"disk": rng.choice(["ssd", "hdd"])}},
                    {"tolerations": [{"key": POOL_TAINT["key"], "operator": "Exists"}]},
                ]
            )
        },
    ]
    fields = rng.choice([parts[0], parts[0], parts[1], parts[0] | parts[1]])
    trial.add(manifest("node.k8s.io/v1", "RuntimeClass", name, handler="sandbox", **fields))
    return Rule({"runtimeClassName": name})


def priority(rng: Random, trial: Trial) -> Rule:
    """The scheduler keeps a nominated pod's room from all who do not outrank it."""
    own = rng.choice(["high", "high", "low"])
    for node in rng.sample(trial.nodes, 3):
        trial.add_pod(
            None,
            {"cpu": rng.choice([2, 3, 5])},
            namespace=trial.own("other"),
            status={"nominatedNodeName": name_of(node)},
            priorityClassName=rng.choice(["high", *["standard" if own == "high" else "low"] * 3]),
            affinity=AWAITS_A_MISSING_POD,
        )
    return Rule({"priorityClassName": own})


def quota(rng: Random, trial: Trial) -> Rule:
    def by_class(operator: str, *values: str) -> Object:
        expression = {"scopeName": "PriorityClass", "operator": operator, "values": list(values)}
        return {"scopeSelector": {"matchExpressions": [expression]}}

    scopes = [
        {"scopes": ["NotBestEffort"]},
        {"scopes": ["Terminating"]},
        {"scopes": ["NotTerminating"]},
        by_class("In", "standard", "low"),
        by_class("NotIn", "standard"),
    ]
    scoped = [
        {"pods": rng.randint(4, 9)},
        {"requests.cpu": rng.randint(6, 14)},
        {"cpu": rng.randint(6, 14), "pods": 10},
    ]
    unscoped = [
        {"count/pods": rng.randint(4, 10)},
        {f"requests.{GPU}": 3, GPU: 1},
        {"requests.memory": "20Gi"},  # refuses a container that names no memory
    ]
    for each in of_kind(trial.objects, "StorageClass"):
        of_class = f"{name_of(each)}.storageclass.storage.k8s.io/persistentvolumeclaims"
        unscoped += [{"requests.storage": "25Gi"}, {of_class: 2}] * 2
    for each in of_kind(trial.objects, "DeviceClass"):
        unscoped += [
            {f"{name_of(each)}.deviceclass.resource.k8s.io/devices": rng.randint(2, 5)}
        ] * 4
    quotas = []
    for number in range(rng.choice([1, 1, 2])):
        hard = rng.choice(scoped * 2 + unscoped)
        spec = {"hard": {key: str(value) for key, value in hard.items()}}
        spec |= rng.choice([{}, {}, *scopes]) if hard in scoped else {}
        quotas.append(manifest("v1", "ResourceQuota", f"quota{number}", trial.namespace, spec=spec))
    trial.objects += quotas
    return Rule(rng.choice([{}, {}, {"activeDeadlineSeconds": 3600}]), causes=quotas)
