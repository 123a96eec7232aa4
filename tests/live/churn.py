"""Steady, seeded changes to objects of every kind, around a few that never change."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from random import Random

import urllib3

from tests.live.numbered import (
    CARDS,
    DEFINED,
    FIRST,
    HAS_CARDS,
    KINDS,
    NAMES,
    NODE_GROUP,
    definition_of,
    numbered,
)
from tests.support import pools
from tests.support.api import Api, ApiError
from tests.support.exporter import Metrics, eventually
from tests.support.gpu_objects import devices, resource_slice
from tests.support.objects import GPU, Object, node, pod, segment

NODES, PODS = 12, 40
# Few enough that the cache of requests is soon full, so that growth after that is a leak.
CPUS = [f"{1 + 200 * step}m" for step in range(20)]
# They sort before and after all the rest, so any half of a list lacks one of them.
ANCHORS = (HAS_CARDS, "z-last")
FAILURE_DOMAINS = ZONE, HOST = "topology.kubernetes.io/zone", "kubernetes.io/hostname"
CONFIG = {
    "failureDomains": FAILURE_DOMAINS,
    "profiles": [{"name": "next", "requests": {"cpu": 1, GPU: 1}}],
}
POOLS = [{pools.POOL: FIRST}, {pools.NODE_GROUP: NODE_GROUP}, {}, {}]  # the nodes take turns


def create_anchors(api: Api) -> None:
    api.create(*map(definition_of, DEFINED))
    for name in ANCHORS:
        api.create(node(name), pod(name, {"cpu": 3}, node=name))
    api.create(
        resource_slice("cards", HAS_CARDS, devices(CARDS)), segment("all", "fast", "1Ti", {})
    )


def assert_whole(scrape: Metrics) -> None:
    """The inventory is there, none of it is missing, and nothing is negative."""
    for name in ANCHORS:
        assert scrape.value("node_available", node=name, resource="cpu") == 5
    for figure in ("capacity", "requested"):
        by_node = scrape.value(f"node_{figure}", resource="memory")
        assert scrape.value(f"cluster_{figure}", resource="memory") == by_node
    assert min(scrape.samples.values()) >= 0


@contextmanager
def _unless(status: int) -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        if error.status != status:
            raise


class Churn:
    def __init__(self, api: Api, seed: int) -> None:
        self.changes = 0
        self.favoured = "pods"  # a kind that gets more than its share of the changes
        self._api = api
        self._random = Random(seed)
        self._gate = threading.RLock()
        self._over = threading.Event()

    def fill(self) -> None:
        self._api.create(*self.nodes_and_pods())
        for kind in KINDS:
            self._api.create(self._numbered(kind, NAMES[-1]))
        self.delete_one_of_each()  # the autoscaler's status has only one name

    def nodes_and_pods(self) -> list[Object]:
        return [*map(self._node, range(NODES)), *map(self._pod, range(PODS))]

    def run(self) -> None:
        while not self._over.wait(0.02):
            with self._gate, suppress(ApiError, urllib3.exceptions.HTTPError):  # in an outage
                self._change()
                self.changes += 1

    def stop(self) -> None:
        self._over.set()

    def let_pass(self, changes: int) -> None:
        goal = self.changes + changes
        eventually(lambda: self.changes >= goal, interval=0.01)

    @contextmanager
    def paused(self) -> Iterator[None]:
        with self._gate:
            yield

    def delete_one_of_each(self) -> None:
        for kind in KINDS:
            with _unless(404):
                self._delete(self._numbered(kind, FIRST))

    def create_one_of_each(self) -> None:
        """Follows `delete_one_of_each`."""
        self._api.create(*(numbered(kind, FIRST, row.numbers[0]) for kind, row in KINDS.items()))

    def change_one_of_each(self) -> None:
        """Follows `create_one_of_each`."""
        for kind, row in KINDS.items():
            self._edit(kind, numbered(kind, FIRST, row.numbers[1]))

    def _change(self) -> None:
        api, random = self._api, self._random
        choices = [self.favoured, "nodes", "pods", random.choice(list(KINDS))]
        kind, delete = random.choices(choices, [3, 1, 2, 4])[0], api.delete
        if kind in KINDS:
            item, delete = self._numbered(kind, random.choice(NAMES)), self._delete
            edits = 3 * [lambda: self._edit(kind, item)]
        elif kind == "nodes":
            item = self._node(random.randrange(NODES))
            edits = [
                lambda: api.set_status(item, item["status"]),
                lambda: api.patch(item, {"spec": {"unschedulable": random.random() < 0.5}}),
            ]
        else:
            item = self._pod(random.randrange(PODS))
            edits = [
                lambda: api.set_status(item, {"phase": "Succeeded"}),
                lambda: api.delete(item, grace=30),
                lambda: api.resize(item, "app", {"cpu": random.choice(CPUS)}),
            ]
        with _unless(409):
            api.create(item)
            return
        random.choice([*edits, *2 * [lambda: delete(item)]])()

    def _numbered(self, kind: str, name: str) -> Object:
        return numbered(kind, name, self._random.choice(KINDS[kind].numbers))

    def _edit(self, kind: str, item: Object) -> None:
        label = {"metadata": {"labels": {"changes": str(self.changes % 3)}}}
        self._api.patch(item, item if KINDS[kind].mutable else label)

    def _delete(self, item: Object) -> None:
        """At once, as no controller runs that would finish it."""
        api = self._api
        if item["kind"].startswith("PersistentVolume"):
            api.patch(item, {"metadata": {"finalizers": None}})
        api.delete(item, propagation="Background")
        if item["kind"] == "Namespace":
            path = f"/api/v1/namespaces/{item['metadata']['name']}/finalize"
            api.request("PUT", path, api.get(item) | {"spec": {}})

    def _node(self, number: int):
        resources = {"cpu": self._random.randint(2, 64), GPU: self._random.choice([0, 4, 8])}
        name = f"node-{number}"
        labels = {ZONE: f"zone-{number % 3}", HOST: name} | POOLS[number % len(POOLS)]
        return node(name, resources, labels=labels, ready=self._random.random() < 0.9)

    def _pod(self, number: int):
        random = self._random
        requests = {"cpu": random.choice(CPUS), "memory": f"{random.randint(1, 2)}Gi"}
        where = f"node-{random.randrange(NODES)}" if random.random() < 0.9 else None
        app = NAMES[number % len(NAMES)]  # a Deployment and a budget of that name come and go
        labels = {"app": app, "pod-template-hash": "1"}
        made = pod(
            f"pod-{number}", requests | {GPU: random.randrange(3)}, node=where, labels=labels
        )
        owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": f"{app}-1", "uid": app}
        made["metadata"]["ownerReferences"] = [owner | {"controller": True}]  # so a loss moves it
        return made
