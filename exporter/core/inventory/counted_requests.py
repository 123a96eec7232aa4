"""Which of a pod's requests count, where that depends on the rest of the cluster.

The formula of a resize depends on the version. And any tenant can request resource names that no
node lists, each of which would become series, so only so many of these made-up names count.
"""

import heapq
from collections import Counter
from collections.abc import Iterable

from msgspec.structs import replace

from exporter.core.gpu.vendors import VENDORS
from exporter.core.model.records import EVERY_RESOURCE, EffectiveRequests, Node, Pod
from exporter.core.model.sums import Sign, count, update_index
from exporter.core.model.version import ASSUMED_VERSION, Version

MADE_UP_NAMES_PER_POD = 32
MADE_UP_NAMES = 200

_NEVER_MADE_UP = frozenset(
    {"cpu", "memory", "pods", "ephemeral-storage", EVERY_RESOURCE}
    | {vendor.resource for vendor in VENDORS.values()}
)


class CountedRequests:
    """Names are taken in alphabetical order, so that the order of events cannot matter."""

    def __init__(self) -> None:
        self.version = ASSUMED_VERSION
        self._server_version: Version | None = None
        self._kubelet_versions: Counter[Version] = Counter()
        self._listed: Counter[str] = Counter()  # by how many objects
        self._real_names: frozenset[str] = _NEVER_MADE_UP
        self._last_made_up: str | None = None  # None while all count
        self._pods: dict[str, Pod] = {}  # as they came, if they may be counted otherwise
        self._pods_by_made_up_name: dict[str, dict[str, None]] = {}
        self._cluster_changed = self._names_changed = False

    def set_server_version(self, version: Version | None) -> None:
        self._server_version = version
        self._cluster_changed = True

    def add_node(self, node: Node, sign: Sign) -> None:
        if node.kubelet_version:
            count(self._kubelet_versions, node.kubelet_version, sign)
        self.add_real_names(node.capacity | node.allocatable, sign)

    def add_real_names(self, names: Iterable[str], sign: Sign) -> None:
        for name in names:
            count(self._listed, name, sign)
        self._cluster_changed = True

    @property
    def changed(self) -> bool:
        return self._cluster_changed or self._names_changed

    def as_given(self, key: str) -> Pod | None:
        return self._pods.get(key)

    def put(self, key: str, pod: Pod | None) -> Pod | None:
        """The pod as it counts now."""
        if old := self._pods.pop(key, None):
            self._index_names(key, old, -1)
        if pod is None or _is_ordinary(pod.requests):
            return pod
        self._pods[key] = pod
        self._index_names(key, pod, 1)
        return self._counted(pod)

    def recount(self) -> dict[str, Pod]:
        """The pods that may count otherwise after the changes since the last call."""
        keys: set[str] = set()
        if self._cluster_changed:
            self._cluster_changed = False
            keys |= self._update_version() | self._update_real_names()
        if self._names_changed:
            self._names_changed = False
            keys |= self._update_last_made_up()
        return {key: self._counted(self._pods[key]) for key in sorted(keys)}

    def _update_version(self) -> set[str]:
        # No kubelet may be newer than the control plane.
        newest = max(self._kubelet_versions, default=ASSUMED_VERSION)
        before, self.version = self.version, self._server_version or newest
        if before == self.version:
            return set()
        return {key for key, pod in self._pods.items() if pod.requests.since_1_37}

    def _update_real_names(self) -> set[str]:
        real_names = _NEVER_MADE_UP.union(self._listed)
        changed = real_names ^ self._real_names
        if not changed:
            return set()
        pods = {key: pod for key, pod in self._pods.items() if changed & _names(pod.requests)}
        for key, pod in pods.items():
            self._index_names(key, pod, -1)
        self._real_names = real_names
        for key, pod in pods.items():
            self._index_names(key, pod, 1)
        return set(pods)

    def _update_last_made_up(self) -> set[str]:
        names = self._pods_by_made_up_name
        before, self._last_made_up = self._last_made_up, None
        if len(names) > MADE_UP_NAMES:
            self._last_made_up = heapq.nsmallest(MADE_UP_NAMES, names)[-1]
        if before == self._last_made_up:
            return set()
        return {
            key
            for name, pods in names.items()
            if _is_within(name, before) != _is_within(name, self._last_made_up)
            for key in pods
        }

    def _first_made_up(self, pod: Pod) -> list[str]:
        return heapq.nsmallest(MADE_UP_NAMES_PER_POD, _names(pod.requests) - self._real_names)

    def _index_names(self, key: str, pod: Pod, sign: Sign) -> None:
        for name in self._first_made_up(pod):
            update_index(self._pods_by_made_up_name, name, key, None, sign)
            self._names_changed = True

    def _counted(self, pod: Pod) -> Pod:
        requests = pod.requests
        if requests.since_1_37 and self.version >= (1, 37):
            requests = requests.since_1_37
        excess = _names(requests) - self._real_names
        excess -= {
            name for name in self._first_made_up(pod) if _is_within(name, self._last_made_up)
        }
        if not excess:
            return pod if requests is pod.requests else replace(pod, requests=requests)
        counted = EffectiveRequests(
            {name: amount for name, amount in requests.amounts.items() if name not in excess},
            {name: amount for name, amount in requests.negative.items() if name not in excess},
            requests.unreadable - excess,
            requests.rules,
            uncounted=len(excess),
        )
        note = f"requests for {len(excess)} made-up resources past the limit"
        return replace(pod, requests=counted, invalid=(*pod.invalid, note))


def _is_ordinary(requests: EffectiveRequests) -> bool:
    return _NEVER_MADE_UP.issuperset(requests.amounts) and not (
        requests.since_1_37 or requests.negative or requests.unreadable
    )


def _names(requests: EffectiveRequests) -> set[str]:
    newer = requests.since_1_37.amounts if requests.since_1_37 else ()
    return {*requests.amounts, *requests.negative, *requests.unreadable, *newer}


def _is_within(name: str, last: str | None) -> bool:
    return last is None or name <= last
