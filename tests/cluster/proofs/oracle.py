"""A control plane that holds many trials, and says what its scheduler does with each pod."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from random import Random
from typing import TypeVar

from tests.cluster.proofs.trials import (
    HOST,
    REQUIRED,
    ZONE,
    Trial,
    key_of,
    manifest,
    merged,
    name_of,
    of_kind,
    pod_from,
    trial_of,
)
from tests.support.control_plane import ControlPlane, shared
from tests.support.objects import Object, pod, volume
from tests.support.processes import TIMEOUT, eventually
from tests.support.watch import Watch

T = TypeVar("T")
R = TypeVar("R")

CLAIM_CONTROLLERS = ("persistentvolume-binder", "ephemeral-volume", "resource-claim-controller")
# No class preempts, so that a trial's own pods stay.
PRIORITY_CLASSES = [
    manifest(
        "scheduling.k8s.io/v1",
        "PriorityClass",
        name,
        value=value,
        preemptionPolicy="Never",
        globalDefault=name == "standard",
    )
    for name, value in (("low", -10), ("high", 1000), ("standard", 10))
]
_MADE_BY_CONTROLLERS = [
    ("v1", "Pod"),
    ("v1", "PersistentVolumeClaim"),
    ("resource.k8s.io/v1", "ResourceClaim"),
    ("apps/v1", "ReplicaSet"),
]
# The defaults. No trial's pod has a preferred node affinity, and no node has images.
_SCORE_WEIGHTS = {
    "TaintToleration": 3,
    "PodTopologySpread": 2,
    "InterPodAffinity": 2,
    "NodeResourcesFit": 1,
    "NodeResourcesBalancedAllocation": 1,
}
# What the scheduler says of a claim that is on its way to its cache.
_NOT_FINAL = ("waiting for ephemeral volume controller", 'persistentvolumeclaim "data-')


def in_parallel(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    with ThreadPoolExecutor(len(items) or 1) as threads:
        return list(threads.map(work, items))


def in_batches(observe: Callable[[Sequence[T]], list[R]], items: Sequence[T], size: int) -> list[R]:
    """The scheduler tries every node for every pod, so a batch must not be too large."""
    return [each for at in range(0, len(items), size) for each in observe(items[at : at + size])]


def node_of(item: Object) -> str | None:
    return item["spec"].get("nodeName")


def refusal_of(item: Object) -> str | None:
    for condition in item["status"].get("conditions", []):
        if condition.get("reason") == "Unschedulable" and not node_of(item):
            return condition["message"]
    return None


class Followed:
    """The objects of one kind. Wakes those who wait on a namespace."""

    def __init__(
        self,
        plane: ControlPlane,
        kind: str,
        on_change: Callable[[Object], None] = lambda item: None,
    ) -> None:
        self._objects: dict[str, dict[str, Object]] = defaultdict(dict)
        self._changed: dict[str, threading.Condition] = {}
        self._on_change = on_change
        plane.on_reset.callback(Watch(plane.api, "v1", kind, self._on_event).close)

    def until(self, namespace: str, check: Callable[[dict[str, Object]], T]) -> T:
        """The first true value that `check` gives for the namespace's objects, by name."""
        objects = self._objects[namespace]
        with (changed := self._condition(namespace)):
            found = changed.wait_for(lambda: check(objects), TIMEOUT)
            assert found, {name: each.get("status") for name, each in objects.items()}
        return found

    def _condition(self, namespace: str) -> threading.Condition:
        return self._changed.setdefault(namespace, threading.Condition())

    def _on_event(self, change: str, item: Object) -> None:
        namespace = item["metadata"]["namespace"]
        with (changed := self._condition(namespace)):
            self._objects[namespace][name_of(item)] = item
            if change == "DELETED":
                del self._objects[namespace][name_of(item)]
            changed.notify_all()
        self._on_change(item)


class Oracle:
    def __init__(self, plane: ControlPlane, trials: Sequence[Trial]) -> None:
        self.plane, self.api = plane, plane.api
        self._zones = {
            name_of(each): each["metadata"]["labels"].get(ZONE)
            for trial in trials
            for each in trial.nodes
        }
        self._profile = _with_seeded_ties(trials)
        self._provisioned: set[str] = set()
        self.api.create(*PRIORITY_CLASSES)
        eventually(lambda: "priorityClassName" in self.api.dry_run(pod("a"))["spec"])
        self.pods = Followed(plane, "Pod")
        self.claims = Followed(plane, "PersistentVolumeClaim", self._provision)
        in_parallel(lambda trial: self.api.create(*trial.objects), trials)

    def restart_scheduler(self) -> None:
        """Its cache then holds all that was done before."""
        self.plane.stop_scheduler()
        self.plane.start_scheduler(profiles=[self._profile])

    def start_claim_controllers(self, *others: str) -> None:
        """Waits until each volume is available or bound, as is each claim that names one."""
        self.plane.start_controllers(*CLAIM_CONTROLLERS, *others)

        def done() -> bool:
            volumes = self.api.list("v1", "PersistentVolume")
            claims = self.api.list("v1", "PersistentVolumeClaim")
            return all(
                each["status"]["phase"] == ("Bound" if "claimRef" in each["spec"] else "Available")
                for each in volumes
            ) and all(
                each["status"]["phase"] == "Bound"
                for each in claims
                if "volumeName" in each["spec"]
            )

        eventually(done, interval=0.2)

    def stored(self) -> dict[str, list[Object]]:
        """Each trial's objects, as the API server now has them."""
        found = defaultdict(lambda: list(PRIORITY_CLASSES))
        for kind in dict.fromkeys([*self.api.created_kinds, *_MADE_BY_CONTROLLERS]):
            for item in self.api.list(*kind):
                item["metadata"].pop("managedFields", None)
                found[trial_of(item)].append(item)
        return found

    def decision(self, item: Object) -> Object:
        """The pod, once it is bound or refused."""
        metadata = item["metadata"]

        def decided(pods: dict[str, Object]) -> Object | None:
            found = pods.get(metadata["name"])
            if not found or found["metadata"]["uid"] != metadata["uid"]:
                return None
            refusal = refusal_of(found)
            final = refusal and not any(text in refusal for text in _NOT_FINAL)
            return found if final or node_of(found) else None

        return self.pods.until(metadata["namespace"], decided)

    def submit(self, item: Object) -> Object:
        """A refusal is final if nothing else is on its way in the trial."""
        return self.decision(self.api.create(item))

    def make_moves(self, moves: Sequence[Object], objects: Sequence[Object]) -> str | None:
        """Makes each pod again for its new node alone. Returns the first refusal.

        Unlike `nodeName`, node affinity leaves the pod to pass every filter.
        """
        pods = {key_of(each): each for each in of_kind(objects, "Pod")}
        for move in moves:
            old = pods[move["pod"]]
            metadata, spec = old["metadata"], dict(old["spec"])
            assert spec.pop("nodeName") == move["from"]
            assert "ownerReferences" in metadata, "nothing would make it again"
            assert "nodeAffinity" not in spec.get("affinity", {}), "a second term would free it"
            self.api.delete(old)
            field = {"key": "metadata.name", "operator": "In", "values": [move["to"]]}
            pin = {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [{"matchFields": [field]}]}}}
            new = {
                "metadata": {"labels": metadata.get("labels", {})},
                "spec": merged(spec, {"affinity": pin}),
            }
            made = pod_from(new, f"{metadata['name']}-moved", metadata["namespace"])
            if refusal := refusal_of(self.submit(made)):
                return f"{move}: {refusal}"
        return None

    def _provision(self, claim: Object) -> None:
        """Does a CSI driver's work: a disk in the zone of the node that the scheduler chose."""
        metadata, spec = claim["metadata"], claim["spec"]
        annotations = metadata.get("annotations", {})
        driver = annotations.get("volume.kubernetes.io/storage-provisioner")
        chosen = annotations.get("volume.kubernetes.io/selected-node")
        if not (driver and chosen) or metadata["uid"] in self._provisioned:
            return
        self._provisioned.add(metadata["uid"])
        name = f"{trial_of(claim)}-{metadata['uid']}"
        disk = volume(
            name,
            spec["storageClassName"],
            spec["resources"]["requests"]["storage"],
            accessModes=spec["accessModes"],
            csi={"driver": driver, "volumeHandle": name},
            claimRef={key: metadata[key] for key in ("namespace", "name", "uid")},
            **(reachable_from(ZONE, zone) if (zone := self._zones[chosen]) else {}),
        )
        self.api.create(disk | {"status": None})


def _with_seeded_ties(trials: Sequence[Trial]) -> Object:
    """The default profile, but that among equal nodes the trial's name decides, and not chance.

    Each node of a trial gets its own preference, worth less than one point of any other score.
    """
    ranked = defaultdict(list)
    for trial in trials:
        hosts = [each["metadata"]["labels"][HOST] for each in trial.nodes]
        for rank, host in enumerate(Random(trial.name).sample(hosts, len(hosts)), start=1):
            ranked[rank].append(host)
    preferred = [
        {
            "weight": rank,
            "preference": {"matchExpressions": [{"key": HOST, "operator": "In", "values": hosts}]},
        }
        for rank, hosts in ranked.items()
    ]
    added = {"addedAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": preferred}}
    weights = {name: weight * 101 for name, weight in _SCORE_WEIGHTS.items()} | {"NodeAffinity": 1}
    enabled = [{"name": name, "weight": weight} for name, weight in weights.items()]
    return {
        "plugins": {"score": {"enabled": enabled}},
        "pluginConfig": [{"name": "NodeAffinity", "args": added}],
    }


def reachable_from(key: str, *values: str) -> Object:
    """The part of a PersistentVolume's spec that holds it to some nodes."""
    term = {"matchExpressions": [{"key": key, "operator": "In", "values": list(values)}]}
    return {"nodeAffinity": {"required": {"nodeSelectorTerms": [term]}}}


@contextmanager
def oracle_for(trials: Sequence[Trial]) -> Iterator[Oracle]:
    """The trials' objects exist, and neither the scheduler nor a controller runs yet."""
    plane = shared()
    plane.reset()
    try:
        yield Oracle(plane, trials)
    finally:
        plane.reset()
