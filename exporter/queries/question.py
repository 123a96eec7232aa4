"""What a question is. The command line, the JSON API and the page's form ask it through this."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from exporter.core.inventory.report import Report
from exporter.core.model.notices import Notify
from exporter.core.model.owners import AUTOSCALERS, WATCHED_WORKLOADS
from exporter.core.model.records import Kind
from exporter.core.model.settings import Settings
from exporter.queries.answer import Answer
from exporter.queries.parameters import P
from exporter.sources.api_server import ApiServer

A = TypeVar("A", bound=Answer)

API_ROOT = "/api/v1/"


def only_simulated(_: object) -> frozenset[Kind]:
    return frozenset({*WATCHED_WORKLOADS.values(), *AUTOSCALERS, Kind.DISRUPTION_BUDGETS})


@dataclass(frozen=True)
class Context:
    settings: Settings
    report: Callable[[], Report]  # a command reads the cluster here, so check the input first
    warn: Notify
    manifests: Sequence[str] | bytes = ()  # the paths after -f, or a request's body
    checkpoint: Callable[[], None] = lambda: None  # long work calls it often; it may raise
    namespace: Callable[[], str] = lambda: "default"  # for objects that name none
    background: Mapping[type[Answer], Callable[[], Any]] = field(default_factory=dict)
    api_server: ApiServer | None = None  # only for a command, with the caller's own credentials
    dry_run: bool = False  # whether to ask it about the manifests' pods

    def latest(self, answer: type[A], compute: Callable[[], A]) -> A:
        """What a running exporter has worked out in the background; else `compute()`."""
        found: A = self.background.get(answer, compute)()
        return found


@dataclass(frozen=True)
class Question(Generic[P, A]):
    path: str  # under API_ROOT. `{name}` stands for the parameter of that name
    parameters: type[P]
    answer: type[A]
    ask: Callable[[Context, P], A]
    simulates: bool = False  # then the exporter limits its time, and how many run at once
    takes_manifests: bool = False
    # The kinds that a command does not list for these parameters. If the question looks at one
    # after all, the command lists everything and asks again.
    skips: Callable[[P], frozenset[Kind]] = lambda given: frozenset()

    @property
    def method(self) -> str:
        return "POST" if self.takes_manifests else "GET"

    def in_path(self, parameter: str) -> bool:
        return f"{{{parameter}}}" in self.path
