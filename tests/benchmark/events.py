"""What one watch event costs, from its line of JSON to an updated inventory."""

import asyncio
import json
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from random import Random
from statistics import median

import msgspec

from exporter.core.inventory.inventory import Inventory
from exporter.core.model.records import Kind
from exporter.sources.files.config import load_config
from exporter.sources.kinds import KINDS
from exporter.sources.store import InventoryStore
from tests.benchmark import objects, plain_client
from tests.benchmark.report import Figure
from tests.support.objects import Object

CHANGED_PODS = 2000


def events(sizes: Sequence[int], rounds: int) -> dict[int, list[Figure]]:
    """All sizes take turns, since the machine's speed drifts by more than they differ."""
    scenes = {nodes: _scene(nodes) for nodes in sizes}
    ours, plain = defaultdict(list), defaultdict(list)
    for _ in range(rounds * 3):
        for nodes, (store, lines) in scenes.items():
            ours[nodes].append(_cpu_per_event(store, lines))
            plain[nodes].append(asyncio.run(plain_client.cpu_per_event(lines)))
    return {nodes: _figures(median(ours[nodes]), median(plain[nodes])) for nodes in sizes}


def _figures(ours: float, plain: float) -> list[Figure]:
    return [
        Figure("plain client's CPU for one watch event", plain * 1e6, "µs"),
        Figure("one watch event, decode included", ours * 1e6, "µs", growth_goal="1.2 x"),
        Figure("one watch event, against the plain client", ours / plain, "share", "1/25"),
    ]


def _scene(nodes: int) -> tuple[InventoryStore, list[bytes]]:
    pods = nodes * objects.PODS_PER_NODE
    with tempfile.NamedTemporaryFile("w") as config:
        json.dump(objects.CONFIG, config)
        config.flush()
        store = InventoryStore(Inventory(load_config(Path(config.name))))
    _fill(store, Kind.NODES, map(objects.node, range(nodes)))
    _fill(store, Kind.PODS, (objects.pod(index, nodes) for index in range(pods)))
    store.inventory.start()

    chosen = Random(0).sample(range(pods), min(pods, CHANGED_PODS))
    lives = [_life(objects.pod(index, nodes)) for index in chosen]
    return store, [line for stage in zip(*lives, strict=True) for line in stage]


def _fill(store: InventoryStore, kind: Kind, items: Iterable[Object]) -> None:
    source = KINDS[kind]
    listing = store.listing(source)
    listing.add(source.parser.object(msgspec.json.encode(item)) for item in items)
    listing.commit()


def _life(pod: Object) -> list[bytes]:
    """Events that end in the state they start from. Only the last changes nothing we use."""

    def changed(part: str, **fields: object) -> Object:
        return pod | {part: pod[part] | fields}

    terminating = changed("metadata", deletionTimestamp=objects.CREATED)
    stages = [
        ("MODIFIED", terminating),
        ("DELETED", terminating),
        ("ADDED", changed("spec", nodeName="") | {"status": {"phase": "Pending"}}),
        ("MODIFIED", changed("status", phase="Pending", containerStatuses=[])),
        ("MODIFIED", pod),
    ]
    versioned = {"resourceVersion": "1"}
    return [
        msgspec.json.encode(
            {"type": kind, "object": item | {"metadata": item["metadata"] | versioned}}
        )
        for kind, item in stages
    ]


def _cpu_per_event(store: InventoryStore, lines: list[bytes]) -> float:
    source = KINDS[Kind.PODS]
    start = time.process_time()
    for line in lines:
        event = source.parser.event(line)
        apply = store.delete if event.type == "DELETED" else store.put
        apply(source, event.object)
    return (time.process_time() - start) / len(lines)
