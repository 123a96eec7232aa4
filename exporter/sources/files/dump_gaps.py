"""Tells from what a dump has that it lacks something."""

from collections.abc import Collection, Iterator, Sequence

from exporter.core.model.gaps import Gaps
from exporter.core.model.notices import Notice
from exporter.core.model.records import Kind
from exporter.sources.objects import wire

_NO_PODS = "pods are not in the input: with no pods everything looks free, and at most this much is"
_NO_CLAIMS = (
    "claims are not in the input: with no ResourceClaims every device looks free,"
    " and at most this many are"
)


class GapFinder:
    def __init__(self) -> None:
        self.empty_file = False
        self._namespaces: set[str] = set()  # of pods
        self._claims_are_held = False
        self._kinds_by_document: list[set[Kind]] = []
        self._paged_documents: list[set[Kind]] = []  # a List's items tell which kinds it cuts short
        self._paged_kinds: set[Kind] = set()

    def start_document(self) -> None:
        self._kinds_by_document.append(set())

    def add(self, kind: Kind, item: wire.Object) -> None:
        self._kinds_by_document[-1].add(kind)
        if isinstance(item, wire.Pod):
            self._namespaces.add(item.metadata.namespace or "default")
            self._claims_are_held |= bool(item.spec.resource_claims and item.spec.node_name)

    def add_continue_token(self, kind: Kind | None) -> None:
        if kind:
            self._paged_kinds.add(kind)
        else:
            self._paged_documents.append(self._kinds_by_document[-1])

    def gaps(self, absent: Collection[Kind], snapshots: Sequence[Gaps]) -> Gaps:
        """A snapshot of a live cluster has every pod, be they none or all in one namespace."""
        every_pod = any(not (each.no_pods or each.only_namespace) for each in snapshots)
        has_slices = any(Kind.RESOURCE_SLICES in each for each in self._kinds_by_document)
        no_claims = has_slices and Kind.RESOURCE_CLAIMS in absent
        partial = {kind for each in snapshots for kind in each.partial}
        partial.update(self._paged_kinds, *self._paged_documents)
        if no_claims and self._claims_are_held:
            partial.add(Kind.RESOURCE_CLAIMS)
        return Gaps(
            no_pods=not (every_pod or self._namespaces),
            no_claims=no_claims,
            partial=tuple(sorted(map(str, partial))),
            empty_file=self.empty_file or any(each.empty_file for each in snapshots),
            only_namespace="" if every_pod or len(self._namespaces) != 1 else min(self._namespaces),
        )


def gap_warnings(gaps: Gaps) -> Iterator[Notice]:
    if gaps.no_pods:
        yield Notice("warning", _NO_PODS, {"try": "kubectl get nodes,pods -A -o json"})
    if gaps.no_claims:
        yield Notice("warning", _NO_CLAIMS, {"try": "kubectl get resourceclaims -A -o json"})
