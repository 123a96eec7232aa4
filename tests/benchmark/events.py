"""What one watch event costs, from its line of JSON to an updated inventory."""

import asyncio
import json
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from random import Random
from statistics import median

import msgspec

from exporter.config import load_config
from exporter.core.inventory import Inventory
from exporter.core.records import Kind
from exporter.sources.kinds import KINDS
from exporter.sources.sink import InventorySink
from tests.benchmark import objects, plain_client
from tests.benchmark.report import Figure
from tests.support.objects import Object

CHANGED_PODS = 2000


def events(nodes: int, rounds: int) -> Iterator[Figure]:
    pods = nodes * objects.PODS_PER_NODE
    with tempfile.NamedTemporaryFile("w") as config:
        json.dump(objects.CONFIG, config)
        config.flush()
        sink = InventorySink(Inventory(load_config(Path(config.name))))
    _fill(sink, Kind.NODES, map(objects.node, range(nodes)))
    _fill(sink, Kind.PODS, (objects.pod(index, nodes) for index in range(pods)))

    chosen = Random(0).sample(range(pods), min(pods, CHANGED_PODS))
    lives = [_life(objects.pod(index, nodes)) for index in chosen]
    lines = [line for stage in zip(*lives, strict=True) for line in stage]
    ours = median(_cpu_per_event(sink, lines) for _ in range(rounds))
    plain = median(asyncio.run(plain_client.cpu_per_event(lines)) for _ in range(rounds))
    yield Figure("plain client's CPU for one watch event", plain * 1e6, "µs")
    yield Figure("one watch event, decode included", ours * 1e6, "µs", growth_goal="1.2 x")
    yield Figure("one watch event, against the plain client", ours / plain, "share", "1/25")


def _fill(sink: InventorySink, kind: Kind, items: Iterable[Object]) -> None:
    source = KINDS[kind]
    listing = sink.listing(source)
    listing.add(source.parser.object(msgspec.json.encode(item)) for item in items)
    for _ in listing.commit():
        pass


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


def _cpu_per_event(sink: InventorySink, lines: list[bytes]) -> float:
    source = KINDS[Kind.PODS]
    start = time.process_time()
    for line in lines:
        event = source.parser.event(line)
        apply = sink.delete if event.type == "DELETED" else sink.put
        apply(source, event.object)
    return (time.process_time() - start) / len(lines)
