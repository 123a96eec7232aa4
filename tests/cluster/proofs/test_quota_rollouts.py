"""The real controllers roll a Deployment under a quota. The node has room for every pod."""

from itertools import product
from math import prod

from tests.cluster.proofs.product import ask
from tests.scheduling.asking import deployment, host, quota
from tests.support.kubelets import is_ready

# Replicas and cores of each, before and after; and the cores of the quota.
CASES = [
    *product([(3, 1)], [(3, 2)], (6, 7)),
    *product([(3, 2)], [(3, 1)], (6, 7)),
    *product([(3, 1)], [(1, 3)], (3, 4)),
]


def in_namespace(item, namespace):
    return item | {"metadata": item["metadata"] | {"namespace": namespace}}


def of_namespace(items, namespace):
    return [each for each in items if each["metadata"]["namespace"] == namespace]


def cores_of(pod):
    return int(pod["spec"]["containers"][0]["resources"]["requests"]["cpu"])


def test_a_rollout_ends_under_a_quota_if_and_only_if_the_verdict_is_yes(running_cluster):
    api, node = running_cluster.api, host("a", 64)
    cases = {f"team-{number}": case for number, case in enumerate(CASES)}
    api.create(node)
    for namespace, (*_, hard) in cases.items():
        api.create(in_namespace(quota({"requests.cpu": str(hard)}), namespace))
    running_cluster.settle()
    for namespace, (before, *_) in cases.items():
        api.create(in_namespace(deployment("web", *before), namespace))

    def are_counted():
        quotas = api.list("v1", "ResourceQuota")
        used = {each["metadata"]["namespace"]: each["status"]["used"] for each in quotas}
        return used == {name: {"requests.cpu": str(prod(case[0]))} for name, case in cases.items()}

    stored = running_cluster.settle(until=are_counted) + api.list("v1", "ResourceQuota")
    nodes = api.list("v1", "Node")
    answers = []
    for namespace, ((replicas, _), after, _) in cases.items():
        *pods, limit = of_namespace(stored, namespace)
        assert [is_ready(each) for each in pods] == [True] * replicas
        new = in_namespace(deployment("web", *after), namespace)
        assert {each["spec"]["nodeName"] for each in pods} <= {n["metadata"]["name"] for n in nodes}
        answers.append(ask([*nodes, limit, *pods], "check", manifests=[new]))
        api.replace(new)

    rolled, ended = running_cluster.settle(), []
    for namespace, (_, (replicas, cores), hard) in cases.items():
        pods = of_namespace(rolled, namespace)
        assert len(pods) == replicas and all(map(is_ready, pods))
        assert sum(map(cores_of, pods)) <= hard
        ended.append(all(cores_of(each) == cores for each in pods))
    found = [(each["verdict"], end) for each, end in zip(answers, ended, strict=True)]
    assert found == [("no", False), ("yes", True)] * 3, answers[1]
