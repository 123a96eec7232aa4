"""The cluster's records, and the running sums and indexes that each change keeps current."""

from collections import Counter
from functools import partial
from typing import Any

from exporter.core.dra.classes import names_of
from exporter.core.dra.devices import Devices
from exporter.core.gpu.sharing import pending_share
from exporter.core.gpu.vendors import accelerator_of
from exporter.core.inventory.counted_requests import CountedRequests
from exporter.core.inventory.storage import Storage
from exporter.core.model.devices import DeviceClass, DeviceTaintRule, ResourceClaim, ResourceSlice
from exporter.core.model.node_info import NodeInfo
from exporter.core.model.notices import Notice, Notify
from exporter.core.model.records import (
    Amounts,
    BindRequest,
    Kind,
    Node,
    Pod,
    Record,
    StorageSegment,
    Volume,
)
from exporter.core.model.settings import Settings
from exporter.core.model.sums import Sign, adjust, count, keep, update_index
from exporter.core.model.version import Version

_PODS = Kind.PODS  # every event asks several times, and an enum is slow to look into


class Index:
    """A change takes back the stored record and adds the new one, so order cannot matter."""

    def __init__(self, settings: Settings, notify: Notify) -> None:
        self.settings = settings
        self._notify = notify
        self.requests = CountedRequests()
        self.records: dict[Kind, dict[str, Any]] = {kind: {} for kind in Kind}
        self.listed: set[Kind] = set()  # of any other kind, "none" is not known to be true
        self.unread: frozenset[Kind] = frozenset()
        self.invalid: Counter[Kind] = Counter()
        self.nodes: dict[str, NodeInfo] = {}
        self.namespaces: dict[str, Amounts] = {}
        self.pending: Amounts = {}
        self.pending_pods_by_resource: Counter[str] = Counter()
        self.devices = Devices()
        self.storage = Storage(settings.storage_classes)
        self._bind_requests_by_pod: dict[str, dict[str, BindRequest]] = {}

        self.changes = 0  # how many times a record was stored
        self.unbound_pods: dict[str, Pod] = {}
        self._copies: dict[Kind, dict[str, Record]] = {}

        # The inventory empties these.
        self.changed_nodes: set[str] = set()
        self.changed_storage: set[str] = set()

    @property
    def version(self) -> Version:
        return self.requests.version

    def as_given(self, kind: Kind, key: str) -> Record | None:
        """`records` has each pod as it is counted."""
        return (kind is _PODS and self.requests.as_given(key)) or self.records[kind].get(key)

    def replace(self, kind: Kind, key: str, record: Record | None) -> None:
        if kind is _PODS:
            record = self.requests.put(key, record if isinstance(record, Pod) else None) or record
        self._store(kind, key, record)

    def recount(self) -> None:
        """Applies what the last changes mean for other objects. Call it after them."""
        if not self.requests.changed:
            return
        version = self.version
        for key, pod in self.requests.recount().items():
            if pod != self.records[Kind.PODS][key]:
                self._store(Kind.PODS, key, pod)
        if version != self.version:
            self.changed_nodes.update(self.nodes)

    def _store(self, kind: Kind, key: str, record: Record | None) -> None:
        records = self.records[kind]
        self.changes += 1
        self._copies.pop(kind, None)
        old = records.get(key)
        if isinstance(old, Pod) and isinstance(record, Pod) and _counts_the_same(old, record):
            records[key] = self._changing(record.node).pods[key] = record
            self._touch_holdings(key)
            return
        if old is not None:
            self._add(kind, key, old, -1)
        for value in record.invalid if record else ():
            if old is None or value not in old.invalid:
                fields = {"kind": kind.value, "object": key, "value": value}
                self._notify(Notice("warning", "unreadable value", fields))
        if record is None:
            records.pop(key, None)
        else:
            records[key] = record
            self._add(kind, key, record, 1)
        if kind is not _PODS:
            self.changed_nodes |= self.devices.touched()

    def copies(self) -> dict[Kind, dict[str, Record]]:
        """Of the optional kinds' records. Each is made again only after a change to its kind."""
        for kind, records in self.records.items():
            if not kind.required and kind not in self._copies:
                self._copies[kind] = records.copy()
        return self._copies.copy()

    def _add(self, kind: Kind, key: str, record: Record, sign: Sign) -> None:
        """A type of record that is in no running sum needs no case here."""
        if record.invalid:
            self.invalid[kind] += sign
        if isinstance(record, Pod) and not record.node:
            keep(self.unbound_pods, key, record, sign)
        match record:
            case Pod(gates=()):
                self._add_pod(key, record, sign)
            case Node():
                is_accelerator = partial(accelerator_of, settings=self.settings)
                self._changing(key).set_node(record if sign > 0 else None, is_accelerator)
                self.requests.add_node(record, sign)
                self.storage.add_node(key, record, sign)
            case ResourceSlice() | ResourceClaim() | DeviceClass() | DeviceTaintRule():
                self.devices.add(key, record, sign)
                if isinstance(record, DeviceClass):
                    self.requests.add_real_names(names_of(key, record), sign)
                elif isinstance(record, ResourceClaim) and record.for_extended_resources:
                    pods = map(self.records[Kind.PODS].get, record.pods)
                    self.changed_nodes.update(pod.node for pod in pods if isinstance(pod, Pod))
            case BindRequest():
                keep(self._changing(record.node).bind_requests, key, record, sign)
                update_index(self._bind_requests_by_pod, record.pod, key, record, sign)
            case Volume() if record.storage_class:
                self.storage.add_volume(record, sign)
                self.changed_storage.add(record.storage_class)
            case StorageSegment() if record.free is not None:
                self.storage.add_segment(key, record, sign)
                self.changed_storage.add(record.storage_class)

    def _changing(self, node: str) -> NodeInfo:
        self.changed_nodes.add(node)
        if (info := self.nodes.get(node)) is None:
            info = self.nodes[node] = NodeInfo(node)
        return info

    def _add_pod(self, key: str, pod: Pod, sign: Sign) -> None:
        amounts = pod.requests.amounts
        if pod.node:
            self._changing(pod.node).add_pod(key, pod, sign)
            held = self.namespaces.setdefault(pod.namespace, {})
            adjust(held, amounts, sign)
            if not held:
                del self.namespaces[pod.namespace]
        else:
            if pod.kai and not pod.kai.reservation:
                amounts = pending_share(pod.kai) | amounts
            adjust(self.pending, {name: size for name, size in amounts.items() if size}, sign)
            for resource in amounts:
                count(self.pending_pods_by_resource, resource, sign)
            if pod.nominated:
                keep(self._changing(pod.nominated).nominated, key, pod, sign)
        self._touch_holdings(key)

    def _touch_holdings(self, key: str) -> None:
        """A pod's BindRequests and claims may be on other nodes than its own."""
        if requests := self._bind_requests_by_pod.get(key):
            self.changed_nodes.update(request.node for request in requests.values())
        if claims := self.devices.claims_by_pod.get(key):
            for claim in claims.values():
                self.changed_nodes |= self.devices.nodes_of(claim)


def _counts_the_same(old: Pod, new: Pod) -> bool:
    """Whether no running sum changes, as when a bound pod gets a label or begins to terminate."""
    return (
        old.requests is new.requests
        and old.node == new.node != ""
        and not (old.kai or old.hami or old.invalid or new.kai or new.hami or new.invalid)
    )
