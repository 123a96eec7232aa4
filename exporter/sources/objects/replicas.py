"""A list is in order of name, so most pods follow a replica whose record is nearly theirs.

Their bytes do not tell: each has its own name for the service account's volume.
"""

from sys import intern

from msgspec.structs import replace

from exporter.core.model.records import Pod
from exporter.core.model.settings import Settings
from exporter.sources.objects import wire
from exporter.sources.objects.pods import reads_annotation, to_pod
from exporter.sources.objects.values import Reader

_NO_ANNOTATIONS: dict[str, str] = {}


class Replicas:
    """Gives exactly the records of `to_pod`."""

    def __init__(self) -> None:
        self._last: tuple[object, Settings, Pod] | None = None

    def to_pod(self, item: wire.Pod, settings: Settings) -> Pod | None:
        metadata, node = item.metadata, item.spec.node_name
        if not node or settings.excludes(node) or any(map(reads_annotation, metadata.annotations)):
            return to_pod(item, settings)
        shared, last = _shared_part(item), self._last
        if last and last[1] is settings and last[0] == shared:
            reader = Reader()
            created = reader.timestamp(metadata.creation_timestamp, "")
            if not reader.invalid:
                return replace(last[2], node=intern(node), created=created)
        record = to_pod(item, settings)
        # The name of an ephemeral volume's claim comes from the pod's and the volume's.
        if record and not (record.invalid or any(each.ephemeral for each in item.spec.volumes)):
            self._last = shared, settings, record
        return record


def _shared_part(item: wire.Pod) -> wire.Pod:
    """It names what may differ, so a field that pods gain later is compared too."""
    spec = item.spec
    volumes = tuple([replace(each, name="") for each in spec.volumes])
    return replace(
        item,
        metadata=replace(
            item.metadata,
            name="",
            resource_version="",
            creation_timestamp=None,
            annotations=_NO_ANNOTATIONS,
        ),
        spec=replace(spec, node_name="", volumes=volumes),
    )
