"""The claims that a pod mounts."""

from typing import NamedTuple

from exporter.core.model.constraints import VolumeRequest
from exporter.core.model.records import Kind, Pod
from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.volumes import VolumeClaim
from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.storage_classes import class_name
from exporter.core.simulation.scheduler.filters.interface import PodRefusedError, Refusal


class Claim(NamedTuple):
    key: str  # empty for one that is made for each copy of the pod
    record: VolumeClaim
    class_name: str
    ephemeral: bool = False

    @property
    def request(self) -> VolumeRequest:
        return self.record.request


def refusal(message: str, detail: str = "") -> Refusal:
    return Refusal("volume", message, detail)


def claim_keys(pod: Pod | PodTemplate) -> list[str]:
    return [f"{pod.namespace or 'default'}/{name}" for name in pod.volume_claims]


def is_unknown(fork: Fork, kind: Kind) -> bool:
    """Whether an object of this kind that we do not find may exist all the same."""
    return kind in fork.unread or kind in fork.report.absent


def unread_cause(kind: Kind) -> str:
    return Unmodelled.UNREAD_KIND.of(kind)


def claims_of(fork: Fork, pod: PodTemplate) -> list[Claim]:
    """Those that exist, and those that would be made for a copy."""
    records = fork.records(Kind.VOLUME_CLAIMS)
    found = [
        Claim(key, record, class_name(fork, record), _is_ephemeral(pod, key))
        for key in claim_keys(pod)
        if isinstance(record := records.get(key), VolumeClaim)
    ]
    made = (VolumeClaim(pod.namespace, request, stored=False) for request in pod.new_volumes)
    return found + [Claim("", record, class_name(fork, record)) for record in made]


def refuse_missing(fork: Fork, pod: PodTemplate) -> None:
    if is_unknown(fork, Kind.VOLUME_CLAIMS):
        return
    missing = [key for key in claim_keys(pod) if key not in fork.records(Kind.VOLUME_CLAIMS)]
    for key in sorted(missing, key=lambda key: _is_ephemeral(pod, key)):
        claim = f'persistentvolumeclaim "{key.partition("/")[2]}"'
        if _is_ephemeral(pod, key):
            message = f"waiting for ephemeral volume controller to create the {claim}"
            raise PodRefusedError(refusal(message))
        raise PodRefusedError(refusal(f"{claim} not found"))


def _is_ephemeral(pod: PodTemplate, key: str) -> bool:
    return any(key.endswith(f"-{volume}") for volume, _ in pod.constraints.ephemeral_volumes)
