"""Disks that attach to one node at a time. The scheduler does not know of that rule."""

from collections.abc import Iterator, Set

from exporter.core.model.records import Kind, Pod, Volume
from exporter.core.model.volumes import DRIVER_OF_PROVISIONER, CsiDriver, VolumeClaim
from exporter.core.simulation.cluster.fork import Fork, SimulatedNode
from exporter.core.simulation.cluster.storage_classes import class_name, storage_class

Claim = tuple[str, str]  # its namespace and name


def single_node_claims(fork: Fork, pod: Pod) -> set[Claim]:
    """Those of its claims that have, or will have, such a disk."""
    claims = ((pod.namespace, name) for name in pod.volume_claims)
    return {each for each in claims if _attaches_once(fork, "/".join(each))}


def users_of(fork: Fork, claims: Set[Claim], but_on: str = "") -> Iterator[tuple[Claim, str, Pod]]:
    """The bound pods that mount one of them, with their keys."""
    if not claims:
        return
    mounted = fork.per_node("claims by namespace and name", _mounted)
    if all(mounted.counts[each] == (each in mounted.by_node.get(but_on, ())) for each in claims):
        return
    for node, there in mounted.by_node.items():
        if node != but_on and not there.isdisjoint(claims):
            for key, pod in fork.node(node).pods.items():
                own = ((pod.namespace, name) for name in pod.volume_claims)
                yield from ((each, key, pod) for each in own if each in claims)


def _mounted(node: SimulatedNode) -> frozenset[Claim] | None:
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
