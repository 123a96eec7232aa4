"""Sorts a pod's claims into bound and unbound ones, or refuses the pod for one that is neither."""

from exporter.core.model.records import Kind, Record, Volume
from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.storage_classes import storage_class
from exporter.core.simulation.scheduler.filters.interface import PodRefusedError
from exporter.core.simulation.scheduler.filters.volumes.claims import (
    Claim,
    claim_keys,
    claims_of,
    is_unknown,
    refusal,
    refuse_missing,
    unread_cause,
)
from exporter.core.simulation.scheduler.filters.volumes.provisioning import (
    Provisioner,
    can_provision,
)
from exporter.core.simulation.scheduler.filters.volumes.static import static_volumes
from exporter.core.simulation.scheduler.filters.volumes.unbound import UnboundClaim

_IMMEDIATE = "pod has unbound immediate PersistentVolumeClaims"


class PodVolumeClaims:
    def __init__(self, fork: Fork, pod: PodTemplate) -> None:
        self.volumes: list[Volume | None] = []  # of the bound claims; None where it is gone
        self.unbound: list[UnboundClaim] = []
        self.unmodelled: list[str] = []
        self._fork = fork
        refuse_missing(fork, pod)
        for key in claim_keys(pod):
            self._find(Kind.VOLUME_CLAIMS, key)
        claims = claims_of(fork, pod)
        for claim in claims:
            _refuse_unusable(claim)
        for claim in claims:
            if claim.record.bound or (claim.record.volume and not claim.record.stored):
                self._add_bound(claim)
            else:
                self._add_unbound(claim)

    def _find(self, kind: Kind, key: str) -> Record | None:
        """Adds to `unmodelled` if it is unread or damaged."""
        record = self._fork.records(kind).get(key)
        if kind in self._fork.unread or (record is None and is_unknown(self._fork, kind)):
            self.unmodelled.append(unread_cause(kind))
        if record and record.invalid:
            self.unmodelled.append(Unmodelled.UNREADABLE_VOLUME.of(key))
        return record

    def _add_bound(self, claim: Claim) -> None:
        record = claim.record
        volume = self._find(Kind.PERSISTENT_VOLUMES, record.volume)
        if not isinstance(volume, Volume):
            if not (volume or is_unknown(self._fork, Kind.PERSISTENT_VOLUMES)):
                self.volumes.append(None)
        elif record.bound or (
            volume.claim in ("", claim.key) and volume.size >= claim.request.size
        ):
            self.volumes.append(volume)
        else:
            detail = f'persistentvolume "{record.volume}" is taken or too small'
            raise PodRefusedError(refusal(_IMMEDIATE, detail))

    def _add_unbound(self, claim: Claim) -> None:
        fork, record, name = self._fork, claim.record, claim.class_name
        found = storage_class(fork, name)
        if name or (claim.request.storage_class is None and not record.stored):
            damaged = self._find(Kind.STORAGE_CLASSES, name) and not found
            if damaged or (not found and is_unknown(fork, Kind.STORAGE_CLASSES)):
                return
        static = static_volumes(fork, name)
        matching_volumes = frozenset() if record.selected_node else static.matching_volumes(claim)
        volumes_unread = Kind.PERSISTENT_VOLUMES in fork.unread
        if found and found.waits_for_consumer and not record.volume:
            provisioner = Provisioner(fork, name, found)
            self.unmodelled += provisioner.unmodelled
            if record.selected_node:
                self.unmodelled.append(Unmodelled.PROVISIONING)
            if volumes_unread and not provisioner.unrestricted:
                self.unmodelled.append(unread_cause(Kind.PERSISTENT_VOLUMES))
            else:
                self.unbound.append(UnboundClaim(claim, static, matching_volumes, provisioner))
        elif not record.stored and (
            matching_volumes or volumes_unread or (found and can_provision(found))
        ):
            self.unmodelled.append(Unmodelled.IMMEDIATE_VOLUME)
        else:
            raise PodRefusedError(refusal(_IMMEDIATE, _why_unbound(claim, found is not None)))


def _refuse_unusable(claim: Claim) -> None:
    named = f'persistentvolumeclaim "{claim.key.partition("/")[2]}"'
    if claim.record.lost:
        message = f'{named} bound to non-existent persistentvolume "{claim.record.volume}"'
        raise PodRefusedError(refusal(message))
    if claim.record.terminating:
        raise PodRefusedError(refusal(f"{named} is being deleted"))


def _why_unbound(claim: Claim, class_exists: bool) -> str:
    named = f"claim {claim.key}" if claim.key else "its claim template"
    if class_exists or claim.record.volume:
        return f"{named} has no volume yet"
    if claim.class_name:
        return f'storageclass "{claim.class_name}" of {named} not found'
    return f"{named} has no storage class, and no volume"
