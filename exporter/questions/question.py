"""What a question is: the command line and the JSON API both ask it through this."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from msgspec import Struct

from exporter.core.inventory.report import Report
from exporter.core.model.notices import Notify
from exporter.core.model.settings import Settings
from exporter.queries.answer import Answer
from exporter.queries.losses import Losses
from exporter.queries.pending import Pending


class Parameters(
    Struct, frozen=True, rename="kebab", forbid_unknown_fields=True, omit_defaults=True
):
    """Each field is a command's flag, and the query parameter of the same name."""


P = TypeVar("P", bound=Parameters)
A = TypeVar("A", bound=Answer)


@dataclass(frozen=True)
class Context:
    settings: Settings
    report: Callable[[], Report]  # a command reads the cluster here, so check the input first
    warn: Notify
    manifests: Sequence[str] | bytes = ()  # the paths after -f, or a request's body
    checkpoint: Callable[[], None] = lambda: None  # long work calls it often; it may raise
    namespace: Callable[[], str] = lambda: "default"  # for what names none
    # A running exporter has these, which spare the work where it has been done already.
    pending: Callable[[], Pending] | None = None
    losses: Callable[[], Losses] | None = None


@dataclass(frozen=True)
class Question(Generic[P, A]):
    path: str  # under /api/v1/. `{name}` stands for the parameter of that name
    parameters: type[P]
    answer: type[A]
    ask: Callable[[Context, P], A]
    simulates: bool = False  # then the exporter limits its time, and how many run at once
    takes_manifests: bool = False

    @property
    def method(self) -> str:
        return "POST" if self.takes_manifests else "GET"

    def in_path(self, parameter: str) -> bool:
        return f"{{{parameter}}}" in self.path
