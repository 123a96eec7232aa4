"""Where do the figures come from, and how far can they be trusted?"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from exporter.core.model.health import Health, Origin
from exporter.core.model.notices import Notice
from exporter.core.model.records import Kind
from exporter.queries.health import unread_warnings

State = Literal["failing", "syncing", "stale", "incomplete", "saved", "demo", "synced"]


class KindStatus(NamedTuple):
    kind: Kind
    state: Literal[
        "forbidden", "stale", "failing", "waiting", "synced", "not in the input", "partly read"
    ]
    confirmed_at: float | None
    error: str


@dataclass(frozen=True)
class Status:
    state: State
    ready: bool
    origin: Origin
    kinds: list[KindStatus]  # nodes and pods first
    failures: list[str]  # the distinct errors of kinds that are still counted
    stale: bool
    confirmed_at: float | None  # of nodes or pods, whichever is older
    forbidden: list[Kind]
    unread: list[Kind]  # for another cause
    warnings: list[Notice]  # what a dump lacks
    config_error: str | None

    @property
    def untrusted(self) -> bool:
        """Whether what looks free may not be."""
        return self.state in ("failing", "stale") or self.origin.gaps.hide_requests


def status(health: Health) -> Status:
    known = {*health.kinds, *health.unread}
    kinds = [_kind_status(health, k) for k in Kind if k in known or health.origin.kind == "files"]
    counted = [row for row in kinds if row.kind not in health.unread]
    failures = list(dict.fromkeys(row.error for row in counted if row.error))
    stale = health.ready and any(each.stale for each in health.kinds.values())
    states: dict[State, object] = {
        "failing": failures,
        "syncing": not health.ready,
        "stale": stale,
        "incomplete": health.unread or health.warnings,
        "saved": health.origin.kind == "files",
        "demo": health.origin.kind == "demo",
    }
    confirmed = [row.confirmed_at for row in kinds if row.kind.required and row.confirmed_at]
    return Status(
        state=next((state for state, applies in states.items() if applies), "synced"),
        ready=health.ready,
        origin=health.origin,
        kinds=kinds,
        failures=failures,
        stale=stale,
        confirmed_at=min(confirmed, default=None),
        forbidden=[kind for kind in health.unread if kind in health.forbidden],
        unread=[kind for kind in health.unread if kind not in health.forbidden],
        warnings=[each for each in health.warnings if each not in unread_warnings(health)],
        config_error=health.config_error,
    )


def _kind_status(health: Health, kind: Kind) -> KindStatus:
    each = health.kinds.get(kind)
    error = (each and each.error) or health.unread.get(kind, "")
    confirmed_at = each.last_success if each else None
    if kind in health.forbidden:
        return KindStatus(kind, "forbidden", confirmed_at, error)
    if each and each.synced and each.stale:
        return KindStatus(kind, "stale", confirmed_at, error)
    if error:
        return KindStatus(kind, "failing", confirmed_at, error)
    if each is None or (kind is Kind.PODS and health.origin.gaps.no_pods):
        return KindStatus(kind, "not in the input", None, "")
    if health.origin.gaps.lack_some(kind):
        return KindStatus(kind, "partly read", None, "")
    return KindStatus(kind, "synced" if each.synced else "waiting", confirmed_at, "")
