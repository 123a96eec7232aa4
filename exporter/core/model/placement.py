"""Which nodes a pod may go to: the scheduler's taint and node affinity filters."""

import re
from collections.abc import Iterable, Mapping

from msgspec import Struct
from msgspec.structs import replace


class Taint(Struct, frozen=True, gc=False, omit_defaults=True):
    key: str = ""
    value: str = ""
    effect: str = ""


class Toleration(Struct, frozen=True, gc=False, omit_defaults=True, rename="camel"):
    key: str = ""
    operator: str = ""
    value: str = ""
    effect: str = ""
    toleration_seconds: int | None = None

    def tolerates(self, taint: Taint) -> bool:
        if self.effect not in ("", taint.effect) or self.key not in ("", taint.key):
            return False
        if self.operator in ("", "Equal"):
            return self.value == taint.value
        if self.operator in ("Gt", "Lt"):
            found, bound = plain_integer(taint.value), plain_integer(self.value)
            if found is None or bound is None:
                return False
            return found > bound if self.operator == "Gt" else found < bound
        return self.operator == "Exists"


def tolerated(taints: Iterable[Taint], tolerations: tuple[Toleration, ...]) -> bool:
    return all(
        any(toleration.tolerates(taint) for toleration in tolerations)
        for taint in taints
        if taint.effect in ("NoSchedule", "NoExecute")
    )


def untolerated(taints: Iterable[Taint], tolerations: tuple[Toleration, ...]) -> set[str]:
    return {taint.key for taint in taints if not tolerated([taint], tolerations)}


def _int64(text: str | None) -> int | None:
    if text is None or not re.fullmatch(r"[+-]?[0-9]{1,63}", text):
        return None
    return int(text) if -(2**63) <= int(text) < 2**63 else None


def plain_integer(text: str) -> int | None:
    """As a toleration compares it: unlike in node affinity, with no plus and no leading zero."""
    number = _int64(text)
    return number if str(number) == text else None


class Requirement(Struct, frozen=True):
    """One of a term's matchExpressions or matchFields. A malformed one matches nothing."""

    key: str
    operator: str
    values: tuple[str, ...] = ()

    def matches(self, found: str | None) -> bool:
        match self.operator, self.values:
            case "In", [_, *_]:
                return found in self.values
            case "NotIn", [_, *_]:
                return found not in self.values
            case "Exists", []:
                return found is not None
            case "DoesNotExist", []:
                return found is None
            case "Gt" | "Lt", [operand] if operand.isdigit():
                number, bound = _int64(found), _int64(operand)
                if number is not None and bound is not None:
                    return number > bound if self.operator == "Gt" else number < bound
        return False


PodSelector = tuple[Requirement, ...]  # all must match; an empty one selects every pod


class Term(Struct, frozen=True):
    expressions: tuple[Requirement, ...] = ()
    fields: tuple[Requirement, ...] = ()

    def matches(self, name: str, labels: Mapping[str, str]) -> bool:
        return (
            bool(self.expressions or self.fields)
            and all(each.matches(labels.get(each.key)) for each in self.expressions)
            and all(
                each.key == "metadata.name"
                and each.operator in ("In", "NotIn")
                and len(each.values) == 1
                and each.matches(name)
                for each in self.fields
            )
        )


class Placement(Struct, frozen=True):
    node_selector: dict[str, str] = {}
    terms: tuple[Term, ...] | None = None  # required node affinity; None matches every node
    tolerations: tuple[Toleration, ...] = ()

    def tolerating(self, more: Iterable[Toleration]) -> "Placement":
        return replace(self, tolerations=(*self.tolerations, *more))

    def selecting(self, more: dict[str, str]) -> "Placement":
        return replace(self, node_selector=self.node_selector | more)

    def selects(self, name: str, labels: Mapping[str, str]) -> bool:
        if any(labels.get(key) != value for key, value in self.node_selector.items()):
            return False
        return self.terms is None or any(term.matches(name, labels) for term in self.terms)
