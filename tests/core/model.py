"""A cluster in this process: objects go through the real decoder, core and exposition."""

import json
import tempfile
from pathlib import Path

from exporter.core.inventory.inventory import Inventory
from exporter.core.model.health import Health, KindHealth
from exporter.sources.files.config import load_config
from exporter.sources.kinds import KINDS
from exporter.sources.store import InventoryStore
from exporter.views.metrics.exposition import Exposition
from tests.support.exporter import Metrics

SOURCES = {source.object_kind: source for source in KINDS.values()}


def settings_of(config):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "config.json")
        path.write_text(json.dumps(config))
        return load_config(path)


def parsed(item):
    source = SOURCES[item["kind"]]
    return source, source.parser.object(json.dumps(item).encode())


class Model:
    def __init__(self, *objects, settings=None, **config):
        self.notices = []
        self.inventory = Inventory(settings or settings_of(config), self.notices.append)
        self.store = InventoryStore(self.inventory)
        self.exposition = Exposition()
        self.health = Health(True, {kind: KindHealth(synced=True) for kind in KINDS})
        for kind in SOURCES:
            self.relist(kind, objects)
        self.inventory.start()

    def relist(self, kind, objects):
        listing = self.store.listing(SOURCES[kind])
        listing.add(parsed(item)[1] for item in objects if item["kind"] == kind)
        listing.commit()

    def forget(self, kind):
        self.store.forget(SOURCES[kind]).commit()

    def put(self, *objects):
        for item in objects:
            self.store.put(*parsed(item))

    def delete(self, *objects):
        for item in objects:
            self.store.delete(*parsed(item))

    def text(self):
        report = self.inventory.report() if self.health.ready else None
        return b"".join(self.exposition.render(report, self.health)).decode()

    def metrics(self):
        return Metrics(self.text())

    def logged(self, event):
        return [notice.fields for notice in self.notices if notice.event == event]


def figures(*objects, **config):
    return Model(*objects, **config).metrics()


def by(found, name, label, /, **labels):
    """The series' sums above zero, by one label."""
    sums = {}
    for pairs, value in found.series(name, **labels):
        if value:
            sums[pairs[label]] = sums.get(pairs[label], 0) + value
    return sums
