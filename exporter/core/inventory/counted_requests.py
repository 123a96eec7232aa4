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

MADE_UP_NAMES = 32  # in each namespace, so that none can use up another's
ANY_NAME = "**"  # like `example.com/*`, it stands for names that a truncated pod has lost

NEVER_MADE_UP = frozenset(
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
        self._real_names: frozenset[str] = NEVER_MADE_UP
        self._last_made_up: dict[str, str] = {}  # of the namespaces in which not all count
        self._pods: dict[str, Pod] = {}  # as they came, if they may be counted otherwise
        self._made_up: dict[str, dict[str, dict[str, None]]] = {}  # pods, by namespace and name
        self._changed_namespaces: set[str] = set()
        self._cluster_changed = False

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
        return self._cluster_changed or bool(self._changed_namespaces)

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
        while self._changed_namespaces:
            keys |= self._update_last_made_up(self._changed_namespaces.pop())
        return {key: self._counted(self._pods[key]) for key in sorted(keys)}

    def _update_version(self) -> set[str]:
        # No kubelet may be newer than the control plane.
        newest = max(self._kubelet_versions, default=ASSUMED_VERSION)
        before, self.version = self.version, self._server_version or newest
        if before == self.version:
            return set()
        return {key for key, pod in self._pods.items() if pod.requests.since_1_37}

    def _update_real_names(self) -> set[str]:
        real_names = NEVER_MADE_UP.union(self._listed)
        changed = real_names ^ self._real_names
        if not changed:
            return set()
        pods = {
            key: pod
            for key, pod in self._pods.items()
            if pod.requests.unreadable or changed & _names(pod.requests)
        }
        for key, pod in pods.items():
            self._index_names(key, pod, -1)
        self._real_names = real_names
        for key, pod in pods.items():
            self._index_names(key, pod, 1)
        return set(pods)

    def _update_last_made_up(self, namespace: str) -> set[str]:
        names = self._made_up.get(namespace, {})
        before, last = self._last_made_up.pop(namespace, None), None
        if len(names) > MADE_UP_NAMES:
            last = self._last_made_up[namespace] = heapq.nsmallest(MADE_UP_NAMES, names)[-1]
        if before == last:
            return set()
        return {
            key
            for name, pods in names.items()
            if _is_within(name, before) != _is_within(name, last)
            for key in pods
        }

    def _first_made_up(self, pod: Pod) -> list[str]:
        return heapq.nsmallest(MADE_UP_NAMES, _names(pod.requests) - self._real_names)

    def _index_names(self, key: str, pod: Pod, sign: Sign) -> None:
        names = self._made_up.setdefault(pod.namespace, {})
        for name in self._first_made_up(pod):
            update_index(names, name, key, None, sign)
            self._changed_namespaces.add(pod.namespace)
        if not names:
            del self._made_up[pod.namespace]

    def _counted(self, pod: Pod) -> Pod:
        requests = pod.requests
        if requests.since_1_37 and self.version >= (1, 37):
            requests = requests.since_1_37
        if patterns := _patterns(requests):
            prefixes = tuple(each.rstrip("*") for each in patterns)
            lost = {name for name in self._real_names if name.startswith(prefixes)}
            lost -= NEVER_MADE_UP | requests.amounts.keys()
            requests = replace(requests, unreadable=requests.unreadable - patterns | lost)
        last = self._last_made_up.get(pod.namespace)
        excess = _names(requests) - self._real_names
        excess -= {name for name in self._first_made_up(pod) if _is_within(name, last)}
        if not excess:
            return pod if requests is pod.requests else replace(pod, requests=requests)
        counted = replace(
            requests,
            amounts={name: n for name, n in requests.amounts.items() if name not in excess},
            negative={name: n for name, n in requests.negative.items() if name not in excess},
            unreadable=requests.unreadable - excess,
            since_1_37=None,
            uncounted=len(excess),
        )
        note = "requests for made-up resources past the namespace's limit"
        return replace(pod, requests=counted, invalid=(*pod.invalid, note))


def _patterns(requests: EffectiveRequests) -> set[str]:
    return {name for name in requests.unreadable if name.endswith("*") and name != EVERY_RESOURCE}


def _is_ordinary(requests: EffectiveRequests) -> bool:
    return NEVER_MADE_UP.issuperset(requests.amounts) and not (
        requests.since_1_37 or requests.negative or requests.unreadable
    )


def _names(requests: EffectiveRequests) -> set[str]:
    newer = requests.since_1_37.amounts if requests.since_1_37 else ()
    return {*requests.amounts, *requests.negative, *requests.unreadable, *newer} - _patterns(
        requests
    )


def _is_within(name: str, last: str | None) -> bool:
    return last is None or name <= last
