"""HAMi's annotations: a node's lists of cards, and a pod's shares of them."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping

import msgspec

from exporter.core.gpu.vendors import VENDORS
from exporter.core.model.records import HamiCard, HamiShare
from exporter.sources.objects import wire
from exporter.sources.objects.values import Reader

_CARDS = re.compile(r"hami\.io/node-(?:nvidia-register|register-Ascend.+)")
_SHARES = re.compile(r"hami\.io/(?:vgpu|Ascend.+)-devices-allocated")
_CORDON = "hami.io/device-cordon"
_SHARE = re.compile(r"([^,]+),[^,]*,([0-9]{1,12}),([0-9]{1,12})(?:,.*)?")


def is_read(key: str) -> bool:
    return key.startswith("hami.io/") and bool(
        key == _CORDON or _CARDS.fullmatch(key) or _SHARES.fullmatch(key)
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


def _registered_cards(text: str) -> list[_RegisteredCard] | None:
    try:
        if text.startswith("["):
            cards = msgspec.json.decode(text, type=list[_RegisteredCard])
        else:
            cards = [_from_commas(entry) for entry in text.split(":") if entry]
    except (ValueError, RecursionError):
        return None
    sizes = (size for card in cards for size in (card.count, card.devmem - 1, card.devcore))
    return cards if all(0 <= size < 2**40 for size in sizes) else None


def read_hami_cards(annotations: Mapping[str, str], reader: Reader) -> Iterator[list[HamiCard]]:
    """Each list, with its cards under the resource name that HAMi uses by default."""
    cordoned = {uuid.strip() for uuid in annotations.get(_CORDON, "").split(",")}
    for key in sorted(filter(_CARDS.fullmatch, annotations)):
        cards = _registered_cards(annotations[key].strip())
        if cards is None:
            reader.reject(f"annotation {key}")
            continue
        ascend = key.partition("node-register-")[2]
        resource = f"huawei.com/{ascend}" if ascend else VENDORS["nvidia"].resource
        yield [
            HamiCard(
                card.id,
                card.type,
                card.count,
                card.devmem,
                card.devcore,
                card.health and card.id not in cordoned,
                resource,
            )
            for card in {card.id: card for card in cards}.values()
        ]


def read_hami_shares(item: wire.Pod, reader: Reader) -> tuple[HamiShare, ...]:
    """On each card, the larger of the largest init container and the sum of the others."""
    spec, annotations = item.spec, item.metadata.annotations
    plain_init = [each.restart_policy != "Always" for each in spec.init_containers]
    initializing = not _has_initialized(item)
    held: dict[str, HamiShare] = {}
    for key in sorted(filter(_SHARES.fullmatch, annotations)):
        entries = annotations[key].strip().removesuffix(";").split(";")
        # Before 2.9, HAMi wrote no entries for init containers.
        has_init = len(entries) >= len(spec.init_containers) + len(spec.containers)
        others: list[HamiShare] = []
        alone: list[HamiShare] = []
        for place, entry in enumerate(entries):
            shares = list(_shares_of_a_container(entry, key, reader))
            if not (has_init and place < len(plain_init) and plain_init[place]):
                others += shares
            elif initializing:
                alone += shares
        held |= _by_card([*_by_card(others, sum).values(), *alone], max)
    return tuple(held.values())


def _has_initialized(item: wire.Pod) -> bool:
    succeeded = {
        status.name
        for status in item.status.init_container_statuses
        if status.state.terminated and status.state.terminated.exit_code == 0
    }
    containers = item.spec.init_containers
    return all(each.name in succeeded or each.restart_policy == "Always" for each in containers)


def _shares_of_a_container(entry: str, key: str, reader: Reader) -> Iterator[HamiShare]:
    for device in filter(None, entry.split(":")):
        if match := _SHARE.fullmatch(device):
            yield HamiShare(match[1], int(match[2]), int(match[3]), 1)
        elif not device.startswith(","):  # HAMi writes ",,0,0" for a container without a GPU
            reader.reject(f"annotation {key}")


def _by_card(
    shares: Iterable[HamiShare], combine: Callable[[tuple[int, int]], int]
) -> dict[str, HamiShare]:
    combined: dict[str, HamiShare] = {}
    for share in shares:
        before = combined.get(share.uuid) or HamiShare(share.uuid, 0, 0, 0)
        combined[share.uuid] = HamiShare(
            share.uuid,
            combine((before.memory_mib, share.memory_mib)),
            combine((before.cores, share.cores)),
            combine((before.slots, share.slots)),
        )
    return combined
