"""Steady, seeded changes to nodes, pods, claims and volumes, around a few that never change."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from random import Random

import urllib3

from tests.support.api import Api, ApiError
from tests.support.exporter import Metrics, eventually
from tests.support.gpu_objects import claim, devices, resource_slice
from tests.support.objects import GPU, node, pod, segment, volume

NODES, PODS, CARDS = 12, 40, 4
# Few enough that the cache of requests is soon full, so that growth after that is a leak.
CPUS = [f"{1 + 200 * step}m" for step in range(20)]
# They sort before and after all the rest, so any half of a list lacks one of them.
ANCHORS = ("a-first", "z-last")
FAILURE_DOMAINS = ZONE, HOST = "topology.kubernetes.io/zone", "kubernetes.io/hostname"


def create_anchors(api: Api) -> None:
    for name in ANCHORS:
        api.create(node(name), pod(name, {"cpu": 3}, node=name))
    api.create(
        resource_slice("cards", ANCHORS[0], devices(CARDS)), segment("all", "fast", "1Ti", {})
    )


def assert_whole(scrape: Metrics) -> None:
    """The inventory is there, none of it is missing, and nothing is negative."""
    for name in ANCHORS:
        assert scrape.value("node_available", node=name, resource="cpu") == 5
    for figure in ("capacity", "requested"):
        by_node = scrape.value(f"node_{figure}", resource="memory")
        assert scrape.value(f"cluster_{figure}", resource="memory") == by_node
    assert min(scrape.samples.values()) >= 0


class Churn:
    def __init__(self, api: Api, seed: int) -> None:
        self.changes = 0
        self._api = api
        self._random = Random(seed)
        self._gate = threading.Lock()
        self._over = threading.Event()

    def fill(self) -> None:
        self._api.create(*map(self._node, range(NODES)), *map(self._pod, range(PODS)))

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

    def _change(self) -> None:
        api, random = self._api, self._random
        dice = random.random()
        if dice < 0.2:
            item, edits = self._claim_or_volume(random.randrange(CARDS)), []
        elif dice < 0.5:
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
        try:
            api.create(item)
        except ApiError as error:
            if error.status != 409:
                raise
            random.choice([*edits, *2 * [lambda: api.delete(item)]])()

    def _claim_or_volume(self, number: int):
        if self._random.random() < 0.5:
            return claim(f"claim-{number}", ANCHORS[0], f"gpu-{number}")
        return volume(f"volume-{number}", "fast", f"{1 + number}Gi")

    def _node(self, number: int):
        resources = {"cpu": self._random.randint(2, 64), GPU: self._random.choice([0, 4, 8])}
        name = f"node-{number}"
        labels = {ZONE: f"zone-{number % 3}", HOST: name}
        return node(name, resources, labels=labels, ready=self._random.random() < 0.9)

    def _pod(self, number: int):
        random = self._random
        requests = {"cpu": random.choice(CPUS), "memory": f"{random.randint(1, 2)}Gi"}
        where = f"node-{random.randrange(NODES)}" if random.random() < 0.9 else None
        made = pod(f"pod-{number}", requests | {GPU: random.randrange(3)}, node=where)
        owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "app", "uid": "app"}
        made["metadata"]["ownerReferences"] = [owner | {"controller": True}]  # so a loss moves it
        return made
