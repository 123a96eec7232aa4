"""What the core wants logged. It does no I/O, so it hands these to its caller."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Notice:
    level: Literal["info", "warning"]
    event: str
    fields: dict[str, str] = field(default_factory=dict)


Notify = Callable[[Notice], None]
