"""What every section is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tests.benchmark.checkouts import Checkout
from tests.support.control_plane import ControlPlane


@dataclass(frozen=True)
class Run:
    checkouts: list[Checkout]  # this one, and then the baseline if there is one
    rounds: int
    scratch: Path
    dump_megabytes: float
    nodes: int = 0
    cluster: ControlPlane | None = None

    @property
    def this(self) -> Checkout:
        return self.checkouts[0]

    def by_turns(
        self, measure: Callable[[Any], Any], subjects: Sequence[Any] = (), times: int = 1
    ) -> list[tuple]:
        """Each checkout's results, or each subject's. They alternate, as the machine drifts."""
        subjects = subjects or self.checkouts
        rounds = [[*map(measure, subjects)] for _ in range(self.rounds * times)]
        return [*zip(*rounds, strict=True)]

    def fields_by_turns(self, measure: Callable[[Checkout], tuple]) -> list[tuple]:
        """The same for each field of the result."""
        fields = [zip(*results, strict=True) for results in self.by_turns(measure)]
        return [*zip(*fields, strict=True)]
