"""VolumeRestrictions: disks that one pod of a node may use, and claims for one pod in all."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from exporter.core.model.constraints import Disk
from exporter.core.model.records import Kind, PodField
from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.cluster.fork import Fork, SimulatedNode
from exporter.core.simulation.scheduler.filters.contention import Contended
from exporter.core.simulation.scheduler.filters.interface import (
    UNLIMITED,
    DomainLimit,
    Filter,
    Room,
)
from exporter.core.simulation.scheduler.filters.volumes.claims import claim_keys, claims_of, refusal

# The sources that the rule covers, and whether pods that only read may share a disk.
_READERS_SHARE = {
    "gcePersistentDisk": True,
    "awsElasticBlockStore": False,
    "iscsi": True,
    "rbd": True,
}
_NO_DISK = (refusal("node(s) had no available disk"),)
_IN_USE = refusal(
    "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode"
    " already in-use by another pod"
)
_CLUSTER = "cluster"


class VolumeRestrictions(Contended):
    kinds = (Kind.VOLUME_CLAIMS,)
    pod_fields = (PodField.DETAILS,)

    def __init__(self, disks: list[Disk], claims: list[str]) -> None:
        self._disks = disks
        self._claims = claims
        self._room_for_one = Room(1, _NO_DISK) if any(map(self._conflicts_with, disks)) else None

    def room(self, fork: Fork, node: SimulatedNode) -> Room | None:
        if not self._disks:
            return None
        in_use = (disk for pod in node.pods.values() for disk in pod.constraints.disks)
        return Room(0, _NO_DISK) if any(map(self._conflicts_with, in_use)) else self._room_for_one

    def limits(self, fork: Fork) -> Sequence[DomainLimit]:
        if not self._claims:
            return ()
        users = claim_users(fork)
        everywhere = fork.per_node_object("whole cluster", lambda _: _CLUSTER).by_node
        return [
            DomainLimit(
                _IN_USE, everywhere, {_CLUSTER: users[key]}, 1, partial(_mounts, key), mutual=True
            )
            for key in self._claims
        ]

    def taken_by(self, fork: Fork, other: PodTemplate) -> int:
        return UNLIMITED if any(map(self._conflicts_with, other.constraints.disks)) else 0

    def _conflicts_with(self, in_use: Disk) -> bool:
        return any(
            (disk.source, disk.name) == (in_use.source, in_use.name)
            and not (_READERS_SHARE[disk.source] and disk.read_only and in_use.read_only)
            for disk in self._disks
        )


def claim_users(fork: Fork) -> Counter[str]:
    """By the claim's key: on how many nodes a pod mounts it."""
    return fork.per_node("mounted claims", _mounted_claims).counts


def _mounted_claims(node: SimulatedNode) -> frozenset[str] | None:
    pods = (pod for pod in node.pods.values() if pod.volume_claims)
    return frozenset(key for pod in pods for key in claim_keys(pod)) or None


def _mounts(key: str, pod: PodTemplate) -> bool:
    return key in claim_keys(pod)


def prepare(fork: Fork, pod: PodTemplate) -> Filter | None:
    if not (pod.constraints.disks or pod.volume_claims):
        return None
    disks = [disk for disk in pod.constraints.disks if disk.source in _READERS_SHARE]
    claims = [
        claim.key
        for claim in claims_of(fork, pod)
        if claim.key and "ReadWriteOncePod" in claim.request.access_modes
    ]
    return VolumeRestrictions(disks, claims) if disks or claims else None
