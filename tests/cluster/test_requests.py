"""Our effective request of a pod equals the real scheduler's."""

import json
import math
from collections import Counter, defaultdict
from decimal import Decimal
from itertools import compress, product
from random import Random

import pytest

from tests.cluster.random_pods import RULES, random_spec, resizing_status
from tests.cluster.scheduling import fresh_scheduler, install_classes, probe, submit
from tests.support.control_plane import ControlPlane
from tests.support.exporter import Metrics, metrics, run
from tests.support.objects import GPU, container, listing, node, pod

Requests = dict[str, dict[str, Decimal]]


def our_requests(*args: object, stdin: str | None = None) -> Requests:
    done = run("explain", "big", *args, "-o", "json", stdin=stdin)
    assert done.returncode == 0, done.stderr
    return {
        entry["name"]: {
            resource: Decimal(amount)
            for resource, amount in entry["requests"].items()
            if resource != "pods" and Decimal(amount)
        }
        for entry in json.loads(done.stdout)["pods"]
    }


def scheduler_requests(cluster: ControlPlane) -> Requests:
    """The endpoint gives floats, before the scheduler rounds all but CPU up to whole units."""
    with fresh_scheduler(cluster):
        reported = Metrics(cluster.scheduler.request("GET", "/metrics/resources"))
    requests: Requests = defaultdict(dict)
    for labels, value in reported.series("kube_pod_resource_request"):
        amount = round(Decimal(value), 3)
        resource = labels["resource"]
        requests[labels["pod"]][resource] = amount if resource == "cpu" else math.ceil(amount)
    return requests


@pytest.mark.parametrize("source", ["api server", "manifests"])
def test_every_combination_of_request_rules(cluster, source):
    """Manifests lack the API server's defaults, so reading them proves ours too."""
    rng = Random(0)
    objects = [node("big", {"cpu": 9000, "memory": "9Ti", "pods": 999, GPU: 999})] + [
        pod(f"pod-{index}", node="big", **random_spec(rng, list(compress(RULES, chosen))))
        for index, chosen in enumerate(product([False, True], repeat=len(RULES)))
    ]
    install_classes(cluster.api)
    cluster.api.create(*objects)
    expected = scheduler_requests(cluster)

    if source == "manifests":
        ours = our_requests("--from", "-", stdin=json.dumps(listing(objects)))
    else:
        ours = our_requests("--kubeconfig", cluster.kubeconfig)

    assert len(ours) == 256
    for item in objects[1:]:
        name = item["metadata"]["name"]
        assert ours[name] == expected[name], item["spec"]


def test_room_beside_a_resizing_pod_is_exact_to_the_millicore_and_the_byte(cluster):
    """The scheduler's endpoint ignores resizes, so each pod gets a node, and probes measure it."""
    rng = Random(0)
    names = [f"node-{index}" for index in range(48)]
    install_classes(cluster.api)
    for name in names:
        spec = random_spec(
            rng, [rule for rule in RULES if rng.random() < (0.1 if "pod-" in rule else 0.5)]
        )
        cluster.api.create(
            node(name, {"cpu": 16}, labels={"name": name}),
            pod(name, node=name, status=resizing_status(rng, spec), **spec),
        )
    exported = metrics("--kubeconfig", cluster.kubeconfig)

    def probes(extra_millicores: int, extra_bytes: int):
        for name in names:
            cpu = exported.value("node_available", node=name, resource="cpu")
            memory = exported.value("node_available", node=name, resource="memory")
            requests = {
                "cpu": f"{round(cpu * 1000) + extra_millicores}m",
                "memory": int(memory) + extra_bytes,
            }
            spec = {"containers": [container("app", requests)], "nodeSelector": {"name": name}}
            yield probe(f"{name}-{extra_millicores}-{extra_bytes}", spec)

    with fresh_scheduler(cluster):
        assert submit(cluster.api, [*probes(1, 0), *probes(0, 1)]) == Counter()
        assert submit(cluster.api, [*probes(0, 0)]) == Counter(names)
