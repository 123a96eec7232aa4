"""Every place where a figure is held at a bound, and the record of when that starts and ends."""

from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from enum import StrEnum
from typing import NamedTuple

from exporter.core.model.notices import Notice, Notify
from exporter.core.model.quantity import ZERO, plain


class ClampReason(StrEnum):
    OVERCOMMITTED = "overcommitted"
    NEGATIVE_CAPACITY = "negative_capacity"
    NEGATIVE_ALLOCATABLE = "negative_allocatable"
    NEGATIVE_REQUEST = "negative_request"
    ALLOCATABLE_ABOVE_CAPACITY = "allocatable_above_capacity"
    GROUP_OVERSUBSCRIBED = "group_oversubscribed"
    STORAGE_OVERSOLD = "storage_oversold"
    POOL_OVER_LIMIT = "pool_over_limit"
    QUOTA_OVERDRAWN = "quota_overdrawn"


_SUBJECT_KINDS = {
    ClampReason.GROUP_OVERSUBSCRIBED: "group",
    ClampReason.STORAGE_OVERSOLD: "storage_class",
}


class Clamp(NamedTuple):
    reason: ClampReason
    subject: str  # a resource, a GPU group or a storage class
    amount: Decimal  # what the clamp removed
    node: str = ""
    pool: str = ""
    queue: str = ""
    flavor: str = ""

    @property
    def subject_kind(self) -> str:
        return _SUBJECT_KINDS.get(self.reason, "resource")


Scope = tuple[str, str]  # ("node", name), ("pool", name), ("storage", class) or ("queues", "")


class ClampLog:
    """Kept current on every event, so a clamp that passes between two scrapes is still counted."""

    def __init__(self, notify: Notify) -> None:
        self._notify = notify
        self._active: dict[Scope, Sequence[Clamp]] = {}
        self.entered: Counter[ClampReason] = Counter()

    def update(self, scope: Scope, clamps: Sequence[Clamp]) -> None:
        previous = self._active.pop(scope, ())
        if clamps:
            self._active[scope] = clamps
        elif not previous:
            return
        before = {clamp._replace(amount=ZERO): clamp for clamp in previous}
        for clamp in clamps:
            if before.pop(clamp._replace(amount=ZERO), None) is None:
                self.entered[clamp.reason] += 1
                fields = _fields(clamp) | {"removed": plain(clamp.amount)}
                self._notify(Notice("warning", "value clamped", fields))
        for clamp in before.values():
            self._notify(Notice("info", "clamp ended", _fields(clamp)))

    def active(self) -> list[Clamp]:
        return [clamp for scope in sorted(self._active) for clamp in sorted(self._active[scope])]


def _fields(clamp: Clamp) -> dict[str, str]:
    place = {
        key: name for key in ("node", "pool", "queue", "flavor") if (name := getattr(clamp, key))
    }
    return {"reason": clamp.reason.value, **place, clamp.subject_kind: clamp.subject}
