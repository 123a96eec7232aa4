"""What takes the place of a list that was cut, where an empty one would mislead."""

from collections.abc import Callable
from typing import Any

from exporter.core.model.constraints import UNKNOWN_TOPOLOGY
from exporter.core.model.placement import Toleration
from exporter.core.model.quantity import ZERO, plain
from exporter.core.model.requests import total
from exporter.sources.objects import wire
from exporter.sources.objects.requests import UNREADABLE
from exporter.sources.objects.values import Reader

_MOST_TERMS = 4
_MOST_VALUES = 16
_MOST_TEXT = 1500
_EVERY = wire.LabelSelector()


def of(names: tuple[str, ...]) -> Callable[[Any], object] | None:
    if names[-2:] == ("pod_anti_affinity", "required"):
        return _wider_terms
    if names[-2:] == ("spec", "tolerations"):
        return lambda _: (Toleration(operator="Exists"),)  # so that a `no` still holds
    if names[-2:] == ("spec", "volumes"):
        return _memory_empty_dir
    return None


def _wider_terms(terms: tuple[wire.AffinityTerm, ...]) -> tuple[wire.AffinityTerm, ...]:
    """A few that select every pod that these do. They close no node, but mark those pods."""
    terms = tuple(term for term in terms if term.label_selector)
    if any(term.namespace_selector for term in terms):
        scope = wire.AffinityTerm(namespace_selector=_EVERY)
    else:  # "" stands for the pod's own namespace
        named = tuple(sorted({name for term in terms for name in term.namespaces or ("",)}))
        if named == ("",):
            scope = wire.AffinityTerm()
        elif _are_few(named) and "" not in named:
            scope = wire.AffinityTerm(namespaces=named)
        else:
            scope = wire.AffinityTerm(namespace_selector=_EVERY)
    return tuple(
        wire.AffinityTerm(scope.namespaces, scope.namespace_selector, selector, UNKNOWN_TOPOLOGY)
        for selector in _wider_selectors([term.label_selector or _EVERY for term in terms])
    )


def _wider_selectors(selectors: list[wire.LabelSelector]) -> list[wire.LabelSelector]:
    """By one label that each of them needs."""
    needed: dict[str, list[wire.Expression]] = {}
    for selector in selectors:
        labels = (wire.Expression(k, "In", (v,)) for k, v in sorted(selector.match_labels.items()))
        present = (e for e in selector.match_expressions if e.operator in ("In", "Exists"))
        if (first := next(labels, None) or next(present, None)) is None:
            return [_EVERY]
        needed.setdefault(first.key, []).append(first)
    if len(needed) > _MOST_TERMS or not _are_few(tuple(needed)):
        return [_EVERY]
    wider = []
    for key, expressions in needed.items():
        values = tuple(sorted({value for each in expressions for value in each.values}))
        exact = _are_few(values) and all(each.values for each in expressions)
        either = wire.Expression(key, "In", values) if exact else wire.Expression(key, "Exists")
        wider.append(wire.LabelSelector(match_expressions=(either,)))
    return wider


def _are_few(texts: tuple[str, ...]) -> bool:
    return len(texts) <= _MOST_VALUES and sum(map(len, texts)) <= _MOST_TEXT


def _memory_empty_dir(volumes: tuple[wire.PodVolume, ...]) -> tuple[wire.PodVolume, ...]:
    """The config may count these as requests."""
    reader = Reader()
    dirs = (each.empty_dir for each in volumes if each.empty_dir)
    sizes = [reader.size(each.size_limit, "") for each in dirs if each.medium == "Memory"]
    if not sizes:
        return ()
    size = plain(total(*({"memory": each or ZERO} for each in sizes))["memory"])
    empty_dir = wire.EmptyDir("Memory", UNREADABLE if reader.invalid else size)
    return (wire.PodVolume(empty_dir=empty_dir),)
