"""How well each kind is being followed. Sources write it and views read it."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from exporter.core.model.gaps import Gaps
from exporter.core.model.notices import Notice
from exporter.core.model.records import Kind


@dataclass
class KindHealth:
    synced: bool = False
    stale: bool = False
    last_success: float | None = None  # Unix time; None for files
    error: str = ""  # why the last attempt failed, until one succeeds
    events: Counter[str] = field(default_factory=Counter)  # by type
    restarts: Counter[str] = field(default_factory=Counter)  # by reason


@dataclass(frozen=True)
class Origin:
    """Where the objects come from."""

    kind: Literal["cluster", "files", "demo"] = "cluster"
    name: str = ""  # the context or server, or the paths
    written_at: float | None = None  # of the oldest file; None for a pipe
    taken: bool = False  # that time is a snapshot's own, and not its file's
    gaps: Gaps = field(default_factory=Gaps)
    paths: tuple[str, ...] = ()  # as they were given

    @property
    def has_pods(self) -> bool:
        return not self.gaps.no_pods


@dataclass
class Health:
    """`unread` and `forbidden` are replaced, never changed, so another thread may read them."""

    ready: bool = False  # from the first full sync on
    # Without the optional kinds that are not installed, or forbidden.
    kinds: dict[Kind, KindHealth] = field(default_factory=dict)
    # Optional kinds that may have objects which we cannot see, and why.
    unread: Mapping[Kind, str] = field(default_factory=dict)
    forbidden: frozenset[Kind] = frozenset()  # served, and refused to us
    warnings: list[Notice] = field(default_factory=list)  # what a dump lacks
    config_error: str | None = None  # why a changed config is not applied; None without a file
    dropped_log_lines: int | None = None  # None outside `serve`
    origin: Origin = field(default_factory=Origin)

    def set_unread(self, kind: Kind, why: str | None) -> None:
        changed = {**self.unread, kind: why}
        self.unread = {each: reason for each, reason in sorted(changed.items()) if reason}

    def set_forbidden(self, kind: Kind, forbidden: bool) -> None:
        self.forbidden = self.forbidden | {kind} if forbidden else self.forbidden - {kind}
