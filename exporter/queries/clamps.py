"""Which figures are held at a bound?"""

from collections.abc import Iterable
from decimal import Decimal

from msgspec import UNSET, UnsetType

from exporter.core.model.clamps import Clamp, ClampReason
from exporter.queries.answer import Answer


class ClampRow(Answer, frozen=True, kw_only=True):
    """What a clamp removed from one resource, shared card (group) or storage class."""

    reason: ClampReason
    node: str | None
    resource: str | UnsetType = UNSET
    group: str | UnsetType = UNSET
    storage_class: str | UnsetType = UNSET
    pool: str | UnsetType = UNSET
    queue: str | UnsetType = UNSET
    flavor: str | UnsetType = UNSET
    removed: Decimal


def clamp_rows(clamps: Iterable[Clamp]) -> list[ClampRow]:
    return [
        ClampRow(
            reason=clamp.reason,
            node=clamp.node or None,
            pool=clamp.pool or UNSET,
            queue=clamp.queue or UNSET,
            flavor=clamp.flavor or UNSET,
            removed=clamp.amount,
            **{clamp.subject_kind: clamp.subject},
        )
        for clamp in clamps
    ]
