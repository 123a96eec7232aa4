"""The cluster's records, and the running sums and indexes that each change keeps current."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from exporter.core.gpu.devices import Pools
from exporter.core.inventory.storage import Storage
from exporter.core.model.account import Account
from exporter.core.model.records import (
    Amounts,
    BindRequest,
    GpuClass,
    Kind,
    Node,
    Pod,
    Record,
    ResourceClaim,
    ResourceSlice,
    StorageSegment,
    Volume,
)
from exporter.core.model.settings import Settings
from exporter.core.model.sums import Sign, adjust, count, file_under


class Books:
    """A change takes back the stored record and enters the new one, so order cannot matter."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.records: dict[Kind, dict[str, Any]] = {kind: {} for kind in Kind}
        self.invalid: Counter[Kind] = Counter()
        self.accounts: dict[str, Account] = {}
        self.namespaces: dict[str, Amounts] = {}
        self.pending: Amounts = {}
        self.pending_pods: Counter[str] = Counter()  # by resource asked for
        self.pools = Pools()
        self.storage = Storage(settings.storage_classes)
        self._bind_requests_by_pod: dict[str, dict[str, BindRequest]] = {}

        # What changes have touched. The inventory empties these.
        self.touched_nodes: set[str] = set()
        self.touched_storage: set[str] = set()
        self.touched_classes = False

        self._enter: dict[type[Record], Callable[[str, Any, Sign], None]] = {
            Record: lambda key, record, sign: None,
            Node: self._node,
            Pod: self._pod,
            ResourceSlice: self._slice,
            ResourceClaim: self._claim,
            BindRequest: self._bind_request,
            GpuClass: self._gpu_class,
            Volume: self._volume,
            StorageSegment: self._segment,
        }

    def replace(self, kind: Kind, key: str, record: Record | None) -> None:
        records = self.records[kind]
        if (old := records.get(key)) is not None:
            self._enter[type(old)](key, old, -1)
            self.invalid[kind] -= bool(old.invalid)
        if record is None:
            records.pop(key, None)
        else:
            records[key] = record
            self._enter[type(record)](key, record, 1)
            self.invalid[kind] += bool(record.invalid)

    def _account(self, name: str) -> Account:
        self.touched_nodes.add(name)
        if (account := self.accounts.get(name)) is None:
            account = self.accounts[name] = Account(name)
        return account

    def _node(self, key: str, node: Node, sign: Sign) -> None:
        self._account(key).set_node(node if sign > 0 else None, self._settings.accelerators)

    def _pod(self, key: str, pod: Pod, sign: Sign) -> None:
        amounts = pod.demand.amounts
        if pod.node:
            self._account(pod.node).charge(key, pod, sign)
            held = self.namespaces.setdefault(pod.namespace, {})
            adjust(held, amounts, sign)
            if not held:
                del self.namespaces[pod.namespace]
        else:
            adjust(self.pending, amounts, sign)
            for resource in amounts:
                count(self.pending_pods, resource, sign)
            if pod.nominated:
                _keep(self._account(pod.nominated).nominated, key, pod, sign)
        if requests := self._bind_requests_by_pod.get(key):
            self.touched_nodes.update(request.node for request in requests.values())
        if claims := self.pools.claims_by_pod.get(key):
            for claim in claims.values():
                self.touched_nodes |= self.pools.nodes_of(claim.devices)

    def _slice(self, key: str, piece: ResourceSlice, sign: Sign) -> None:
        self.touched_nodes |= self.pools.add_slice(key, piece, sign)

    def _claim(self, key: str, claim: ResourceClaim, sign: Sign) -> None:
        self.touched_nodes |= self.pools.add_claim(key, claim, sign)

    def _bind_request(self, key: str, request: BindRequest, sign: Sign) -> None:
        _keep(self._account(request.node).bind_requests, key, request, sign)
        file_under(self._bind_requests_by_pod, request.pod, key, request, sign)

    def _gpu_class(self, key: str, gpu_class: GpuClass, sign: Sign) -> None:
        self.touched_classes = True

    def _volume(self, key: str, volume: Volume, sign: Sign) -> None:
        self.storage.add_volume(volume, sign)
        self.touched_storage.add(volume.storage_class)

    def _segment(self, key: str, segment: StorageSegment, sign: Sign) -> None:
        self.storage.add_segment(key, segment, sign)
        self.touched_storage.add(segment.storage_class)


def _keep(records: dict[str, Any], key: str, record: Record, sign: Sign) -> None:
    if sign > 0:
        records[key] = record
    else:
        del records[key]
