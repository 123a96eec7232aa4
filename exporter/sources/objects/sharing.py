"""KAI's and HAMi's annotations, labels and BindRequests."""

import re
from collections.abc import Mapping
from decimal import Decimal

import msgspec

from exporter.core.model.quantity import MIB, ZERO
from exporter.core.model.records import BindRequest, HamiCard, HamiShare, KaiShare, Record
from exporter.core.model.settings import Settings
from exporter.sources.objects import wire
from exporter.sources.objects.values import Reader

_GROUP_LABEL = "runai-gpu-group"
_RESERVATION_NAMES = ("kai-resource-reservation", "runai-reservation")
_CONTAINER_MEMORY = re.compile(r"nvidia\.com/container\..+\.gpu-memory\.request")
_FRACTION, _MEMORY, _CARDS = "gpu-fraction", "gpu-memory", "gpu-fraction-num-devices"
_HAMI_CARDS = "hami.io/node-nvidia-register"
_HAMI_SHARES = "hami.io/vgpu-devices-allocated"
_NAMED_ANNOTATIONS = {_FRACTION, _MEMORY, _CARDS, _HAMI_CARDS, _HAMI_SHARES}
_DEFAULT_MODE = "time-slicing"


def is_kai_request(key: str) -> bool:
    return key in (_FRACTION, _MEMORY) or _CONTAINER_MEMORY.fullmatch(key) is not None


def is_used_annotation(key: str) -> bool:
    return key in _NAMED_ANNOTATIONS or _CONTAINER_MEMORY.fullmatch(key) is not None


def _is_group_label(key: str) -> bool:
    return key == _GROUP_LABEL or key.startswith(f"{_GROUP_LABEL}/")


def may_share(metadata: wire.Metadata) -> bool:
    """A quick test that spares most pods the readers below."""
    return _GROUP_LABEL in metadata.labels or any(map(is_used_annotation, metadata.annotations))


def read_kai_share(metadata: wire.Metadata, reader: Reader) -> KaiShare | None:
    labels, annotations = metadata.labels, metadata.annotations
    groups = tuple(sorted({labels[key] for key in labels if _is_group_label(key) and labels[key]}))
    if groups and {metadata.namespace, labels.get("app")}.intersection(_RESERVATION_NAMES):
        return KaiShare(groups, reservation=True)

    # All are read so that each unreadable one is counted; the first that is set wins.
    sizes = [
        reader.size(annotations[key] or None, f"annotation {key}")
        for key in sorted(annotations)
        if _CONTAINER_MEMORY.fullmatch(key)
    ]
    portion = reader.portion(annotations.get(_FRACTION), f"annotation {_FRACTION}")
    mebibytes = reader.whole(annotations.get(_MEMORY), f"annotation {_MEMORY}")
    reader.whole(annotations.get(_CARDS), f"annotation {_CARDS}")  # `groups` names the cards
    if size := next(filter(None, sizes), None):
        return KaiShare(groups, memory_bytes=size)
    if portion:
        return KaiShare(groups, portion=portion)
    if mebibytes:
        return KaiShare(groups, memory_bytes=Decimal(mebibytes * MIB))
    return None


def to_bind_request(item: wire.BindRequest, settings: Settings) -> Record | None:
    spec, status = item.spec, item.status
    # As in KAI, a failed attempt that will be retried still holds its place.
    failed = status.phase == "Failed" and status.failed_attempts >= (spec.backoff_limit or 0)
    if failed or settings.excludes(spec.selected_node):
        return None
    reader = Reader(item)
    modes = {
        group.id: group.compute_sharing_mode or _DEFAULT_MODE
        for group in spec.selected_fractional_gpu_groups
        if group.id
    } or dict.fromkeys(filter(None, spec.selected_gpu_groups), _DEFAULT_MODE)
    if not (modes and spec.selected_node):
        return reader.only_invalid()
    namespace = item.metadata.namespace or "default"
    return BindRequest(
        namespace=namespace,
        pod=f"{namespace}/{spec.pod_name or item.metadata.name}",
        node=spec.selected_node,
        modes=modes,
        portion=reader.portion(spec.received_gpu.portion, "spec.receivedGPU.portion") or ZERO,
        succeeded=status.phase == "Succeeded",
        invalid=reader.invalid,
    )


class _RegisteredCard(msgspec.Struct):
    id: str
    count: int
    devmem: int
    devcore: int = 0
    type: str = ""
    health: bool = False  # HAMi leaves false out


def _from_commas(entry: str) -> _RegisteredCard:
    uuid, slots, memory, cores, model, _numa, health, *_ = entry.split(",")
    return _RegisteredCard(uuid, int(slots), int(memory), int(cores), model, health == "true")


def read_hami_cards(annotations: Mapping[str, str], reader: Reader) -> tuple[HamiCard, ...]:
    text = annotations.get(_HAMI_CARDS, "").strip()
    try:
        if text.startswith("["):
            cards = msgspec.json.decode(text, type=list[_RegisteredCard])
        else:
            cards = [_from_commas(entry) for entry in text.split(":") if entry]
        if all(
            0 < card.devmem < 2**40 and 0 <= card.devcore < 2**40 and card.count >= 0
            for card in cards
        ):
            return tuple(
                HamiCard(card.id, card.type, card.count, card.devmem, card.devcore, card.health)
                for card in {card.id: card for card in cards}.values()
            )
    except (ValueError, RecursionError):
        pass
    reader.reject(f"annotation {_HAMI_CARDS}")
    return ()


def read_hami_shares(annotations: Mapping[str, str], reader: Reader) -> tuple[HamiShare, ...]:
    entries = filter(None, re.split("[:;]", annotations.get(_HAMI_SHARES, "").strip()))
    shares = []
    for entry in entries:
        if match := re.fullmatch(r"([^,]+),[^,]*,([0-9]{1,12}),([0-9]{1,12})(?:,.*)?", entry):
            shares.append(HamiShare(match[1], int(match[2]), int(match[3])))
        elif not entry.startswith(","):  # HAMi writes ",,0,0" for a container without a GPU
            reader.reject(f"annotation {_HAMI_SHARES}")
    return tuple(shares)
