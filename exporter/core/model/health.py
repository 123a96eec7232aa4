"""How well each kind is being followed. Sources write it and views read it."""

from collections import Counter
from dataclasses import dataclass, field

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


@dataclass
class Health:
    ready: bool = False  # from the first full sync on
    kinds: dict[Kind, KindHealth] = field(default_factory=dict)  # without absent optional kinds
    warnings: list[Notice] = field(default_factory=list)  # what a dump lacks
    config_error: str | None = None  # why a changed config is not applied; None without a file
