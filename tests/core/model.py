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
from tests.support.objects import GPU, node

SOURCES = {source.object_kind: source for source in KINDS.values()}
H100 = "NVIDIA-H100-80GB-HBM3"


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
        self.exposition = Exposition(self.inventory)
        self.health = Health(True, {kind: KindHealth(synced=True) for kind in KINDS})
        for kind in SOURCES:
            self.relist(kind, objects)
        self.inventory.start()

    def relist(self, kind, objects):
        listing = self.store.listing(SOURCES[kind])
        listing.add(parsed(item)[1] for item in objects if item["kind"] == kind)
        list(listing.commit())

    def forget(self, kind):
        list(self.store.forget(SOURCES[kind]))

    def put(self, *objects):
        for item in objects:
            self.store.put(*parsed(item))

    def delete(self, *objects):
        for item in objects:
            self.store.delete(*parsed(item))

    def text(self):
        return self.exposition.render(self.health).decode()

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


def gfd(product=H100, count=8, memory=81559, **more):
    """Labels as NVIDIA's feature discovery writes them."""
    values = {"product": product, "count": count, "memory": memory} | more
    return {
        f"{GPU}.{key.replace('_', '-')}": str(value)
        for key, value in values.items()
        if value is not None
    }


def gpu_node(name, count=8, product=H100, memory=81559, **more):
    return node(name, {GPU: count}, labels=gfd(product, count, memory), **more)


def deleted(item):
    return item | {"metadata": item["metadata"] | {"deletionTimestamp": "2026-01-01T00:00:00Z"}}


def bind_request(pod, node_name, groups, portion="0.5", phase="Pending", **spec):
    typed = [{"id": name, "computeSharingMode": mode} for name, mode in groups.items()]
    return {
        "kind": "BindRequest",
        "metadata": {"name": pod, "namespace": "default"},
        "spec": {
            "podName": pod,
            "selectedNode": node_name,
            "receivedGPU": {"count": len(groups), "portion": portion},
            "selectedFractionalGpuGroups": typed,
        }
        | spec,
        "status": {"phase": phase},
    }


def device(name, product="NVIDIA H100 80GB HBM3", memory="81559Mi", fields=None, **attributes):
    values = {"type": "gpu", "productName": product} | attributes
    return {
        "name": name,
        "attributes": {key: {"string": value} for key, value in values.items()},
        "capacity": {"memory": {"value": memory}},
    } | (fields or {})


def resource_slice(name, node_name, devices, generation=1, driver="gpu.nvidia.com", **spec):
    pool = {"name": node_name, "generation": generation, "resourceSliceCount": 1}
    return {
        "kind": "ResourceSlice",
        "metadata": {"name": name},
        "spec": {"driver": driver, "nodeName": node_name, "pool": pool, "devices": devices} | spec,
    }


def claim(name, pool, *devices, namespace="default", pods=(), **result):
    results = [
        {"driver": "gpu.nvidia.com", "pool": pool, "device": each} | result for each in devices
    ]
    return {
        "kind": "ResourceClaim",
        "metadata": {"name": name, "namespace": namespace},
        "status": {
            "allocation": {"devices": {"results": results}},
            "reservedFor": [{"resource": "pods", "name": each} for each in pods],
        },
    }


def gpu_class(name, resource, created="2026-01-01T00:00:00Z", **spec):
    return {
        "kind": "GPUClass",
        "metadata": {"name": name, "creationTimestamp": created},
        "spec": {"source": {"devicePlugin": {"resourceName": resource}}} | spec,
    }


def volume(name, storage_class, size, phase="Bound"):
    return {
        "kind": "PersistentVolume",
        "metadata": {"name": name},
        "spec": {"storageClassName": storage_class, "capacity": {"storage": size}},
        "status": {"phase": phase},
    }


def segment(name, storage_class, free, topology):
    return {
        "kind": "CSIStorageCapacity",
        "metadata": {"name": name, "namespace": "csi"},
        "storageClassName": storage_class,
        "capacity": free,
        "nodeTopology": None if topology is None else {"matchLabels": topology},
    }
