"""Disks that attach to one node at a time. The scheduler does not know of that rule."""

from collections.abc import Iterator

from exporter.core.model.records import Kind, Pod, Volume
from exporter.core.model.volumes import DRIVER_OF_PROVISIONER, CsiDriver, VolumeClaim
from exporter.core.simulation.cluster.fork import Fork, SimulatedNode
from exporter.core.simulation.cluster.storage_classes import class_name, storage_class


def single_node_claims(fork: Fork, pod: Pod) -> list[str]:
    """The names of its claims that have, or will have, such a disk."""
    return [name for name in pod.volume_claims if _attaches_once(fork, f"{pod.namespace}/{name}")]


def users_of(fork: Fork, namespace: str, claim: str) -> Iterator[tuple[str, Pod]]:
    """The bound pods that mount it."""
    mounted, key = fork.per_node("mounted claims", _mounted), (namespace, claim)
    for node, claims in mounted.by_node.items() if mounted.counts[key] else ():
        for name, pod in fork.node(node).pods.items() if key in claims else ():
            if pod.namespace == namespace and claim in pod.volume_claims:
                yield name, pod


def _mounted(node: SimulatedNode) -> frozenset[tuple[str, str]] | None:
    pods = node.pods.values()
    return frozenset((pod.namespace, name) for pod in pods for name in pod.volume_claims) or None


def _attaches_once(fork: Fork, key: str) -> bool:
    claim = fork.records(Kind.VOLUME_CLAIMS).get(key)
    if not isinstance(claim, VolumeClaim):
        return False
    volume = fork.records(Kind.PERSISTENT_VOLUMES).get(claim.volume)
    if isinstance(volume, Volume):
        driver, modes = volume.driver, volume.access_modes
    else:
        found = storage_class(fork, class_name(fork, claim))
        driver = DRIVER_OF_PROVISIONER.get(found.provisioner, found.provisioner) if found else ""
        modes = claim.request.access_modes
    if not driver or "/" in driver:  # no CSI driver has such a name
        return False
    record = fork.records(Kind.CSI_DRIVERS).get(driver)
    attaches = record.attaches if isinstance(record, CsiDriver) else True
    return (
        attaches
        and "ReadWriteOnce" in modes
        and modes.isdisjoint(("ReadWriteMany", "ReadOnlyMany"))
    )
