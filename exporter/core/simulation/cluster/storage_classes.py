"""The StorageClass that a claim is of."""

from collections.abc import Mapping

from exporter.core.model.records import Kind, Record
from exporter.core.model.volumes import StorageClass, VolumeClaim
from exporter.core.simulation.cluster.fork import Fork


def class_name(fork: Fork, claim: VolumeClaim) -> str:
    if claim.request.storage_class is None and not claim.stored:
        return default_class(fork)
    return claim.request.storage_class or ""


def default_class(fork: Fork) -> str:
    return fork.index(_newest_default, Kind.STORAGE_CLASSES)


def storage_class(fork: Fork, name: str) -> StorageClass | None:
    record = fork.records(Kind.STORAGE_CLASSES).get(name)
    return record if isinstance(record, StorageClass) else None


def _newest_default(classes: Mapping[str, Record]) -> str:
    """Of several, admission takes the newest, which a manifest's would be."""
    defaults = [
        (-(each.created or float("inf")), name)
        for name, each in classes.items()
        if isinstance(each, StorageClass) and each.default
    ]
    return min(defaults)[1] if defaults else ""
