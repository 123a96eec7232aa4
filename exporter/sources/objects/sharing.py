"""KAI's annotations and labels, and gpushare's annotation."""

import re
from decimal import Decimal
from functools import lru_cache

from exporter.core.model.quantity import MIB
from exporter.core.model.records import KaiShare
from exporter.sources.objects import hami, wire
from exporter.sources.objects.values import Reader

_GROUP_LABEL = "runai-gpu-group"
_RESERVATION_NAMES = ("kai-resource-reservation", "runai-reservation")
_CONTAINER_MEMORY = re.compile(r"nvidia\.com/container\..+\.gpu-memory\.request")
_FRACTION, _MEMORY, _CARDS = "gpu-fraction", "gpu-memory", "gpu-fraction-num-devices"
_GPUSHARE_CARD = "ALIYUN_COM_GPU_MEM_IDX"
_NAMED_ANNOTATIONS = {_FRACTION, _MEMORY, _CARDS, _GPUSHARE_CARD}
_MOST_GROUPS = 64  # of one pod; each is a card, and becomes series


def is_kai_request(key: str) -> bool:
    return key in (_FRACTION, _MEMORY) or _CONTAINER_MEMORY.fullmatch(key) is not None


@lru_cache(maxsize=1024)
def is_used_annotation(key: str) -> bool:
    return key in _NAMED_ANNOTATIONS or hami.is_read(key) or bool(_CONTAINER_MEMORY.fullmatch(key))


def _is_group_label(key: str) -> bool:
    return key == _GROUP_LABEL or key.startswith(f"{_GROUP_LABEL}/")


def may_share(metadata: wire.Metadata) -> bool:
    """A quick test that spares most pods the readers below."""
    return _GROUP_LABEL in metadata.labels or any(map(is_used_annotation, metadata.annotations))


def read_kai_share(metadata: wire.Metadata, reader: Reader) -> KaiShare | None:
    labels, annotations = metadata.labels, metadata.annotations
    groups = tuple(sorted({labels[key] for key in labels if _is_group_label(key) and labels[key]}))
    if len(groups) > _MOST_GROUPS:
        reader.reject(f"labels for more than {_MOST_GROUPS} groups")
        groups = groups[:_MOST_GROUPS]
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
    cards = reader.whole(annotations.get(_CARDS), f"annotation {_CARDS}") or 1
    if size := next(filter(None, sizes), None):
        return KaiShare(groups, memory_bytes=size)
    if portion:
        return KaiShare(groups, portion=portion, cards=cards)
    if mebibytes:
        return KaiShare(groups, memory_bytes=Decimal(mebibytes * MIB))
    return None


def read_gpushare_card(metadata: wire.Metadata, reader: Reader) -> int | None:
    return reader.whole(metadata.annotations.get(_GPUSHARE_CARD), f"annotation {_GPUSHARE_CARD}")
