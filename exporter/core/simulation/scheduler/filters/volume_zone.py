"""VolumeZone: the labels that tied a volume to a zone before there was node affinity."""

from exporter.core.model.records import Kind, Volume
from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.cluster.fork import Fork, SimulatedNode
from exporter.core.simulation.scheduler.filters.interface import Filter, PodRefusedError, Room
from exporter.core.simulation.scheduler.filters.volumes.claims import claims_of, is_unknown, refusal

_ZONE, _REGION = "topology.kubernetes.io/zone", "topology.kubernetes.io/region"
# By a volume's label: the one to read where a node lacks it.
_LABELS = {
    _ZONE: _ZONE,
    _REGION: _REGION,
    "failure-domain.beta.kubernetes.io/zone": _ZONE,
    "failure-domain.beta.kubernetes.io/region": _REGION,
}
_OUTSIDE = Room(0, (refusal("node(s) had no available volume zone"),))


class VolumeZone(Filter):
    kinds = (Kind.VOLUME_CLAIMS, Kind.PERSISTENT_VOLUMES)

    def __init__(self, zones: list[tuple[str, set[str]]]) -> None:
        self._zones = zones

    def room(self, fork: Fork, node: SimulatedNode) -> Room | None:
        labels = node.node.labels
        if labels.keys().isdisjoint(_LABELS):
            return None
        inside = all(labels.get(key, labels.get(_LABELS[key])) in each for key, each in self._zones)
        return None if inside else _OUTSIDE


def prepare(fork: Fork, pod: PodTemplate) -> Filter | None:
    zones = []
    for claim in claims_of(fork, pod) if pod.volume_claims else ():
        if not (name := claim.record.volume) or claim.ephemeral:
            continue
        volume = fork.records(Kind.PERSISTENT_VOLUMES).get(name)
        if isinstance(volume, Volume):
            for key in _LABELS.keys() & volume.labels.keys():
                values = {each.strip() for each in volume.labels[key].split("__")}
                if all(values):  # the scheduler passes over a list with a gap
                    zones.append((key, values))
        elif not (volume or is_unknown(fork, Kind.PERSISTENT_VOLUMES)):
            raise PodRefusedError(refusal(f'persistentvolume "{name}" not found'))
    return VolumeZone(zones) if zones else None
