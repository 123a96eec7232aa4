"""How much of each storage class is left?"""

from decimal import Decimal

from exporter.core.inventory.report import Report
from exporter.queries.answer import Answer, used_share
from exporter.queries.question import Context, Question, only_simulated
from exporter.queries.sorting import Sorted, sorted_answer


class StorageRow(Answer, frozen=True):
    """One storage class, in bytes. Null means that its size is unknown."""

    storage_class: str
    allocatable: Decimal | None
    requested: Decimal
    available: Decimal | None
    clamped: Decimal

    @property
    def used(self) -> float:
        return used_share(self.available, self.allocatable)


class Storage(Answer, frozen=True):
    """Every storage class, and what is left of it."""

    storage: list[StorageRow]


def storage(report: Report) -> Storage:
    return Storage([StorageRow(name, *line) for name, line in report.storage.items()])


def _ask(context: Context, given: Sorted) -> Storage:
    return sorted_answer(storage(context.report()), given)


STORAGE = Question("storage", Sorted, Storage, _ask, skips=only_simulated)
