"""A small, made-up cluster with every way of handing out a GPU."""

from collections.abc import Callable
from pathlib import Path
from random import Random

import msgspec

from exporter.core.model.health import Health, KindHealth, Origin
from exporter.core.model.records import Kind
from exporter.sources.demo.build import Object
from exporter.sources.demo.cluster import passing_pods, standing_objects
from exporter.sources.demo.workloads import workloads_of
from exporter.sources.kinds import KINDS, SourceKind, source_of
from exporter.sources.objects import wire
from exporter.sources.store import InventoryStore, Store

CONFIG = Path(__file__).with_name("config.yaml")

_CHANGES_PER_CALL = 4


def read_demo(store: Store) -> Health:
    objects = [*standing_objects(), *(each for each, running in passing_pods() if running)]
    objects += list(workloads_of(objects))
    for source in KINDS.values():
        listing = store.listing(source)
        own = (
            each for each in objects if source_of(each.get("apiVersion"), each["kind"]) is source
        )
        listing.add(_parse(source, each) for each in own)
        listing.commit()
    kinds = {kind: KindHealth(synced=True) for kind in KINDS}
    return Health(ready=True, kinds=kinds, origin=Origin("demo"))


def churn(store: InventoryStore) -> Callable[[], None]:
    """Each call of the result starts or ends a few pods, in a store that holds the demo."""
    source = KINDS[Kind.PODS]
    pods = [_parse(source, each) for each, _ in passing_pods()]
    running = [at_first for _, at_first in passing_pods()]
    chance = Random(0)

    def step() -> None:
        for index in chance.sample(range(len(pods)), _CHANGES_PER_CALL):
            running[index] = not running[index]
            (store.put if running[index] else store.delete)(source, pods[index])

    return step


def _parse(source: SourceKind, built: Object) -> wire.Object:
    return source.parser.object(msgspec.json.encode(built))
