"""What can each GPU class still deliver?"""

from msgspec import field

from exporter.core.inventory.report import Report
from exporter.queries.answer import Answer, used_share
from exporter.queries.node_selection import OfNodes, of_nodes
from exporter.queries.question import Question, only_simulated


class ClassRow(Answer, frozen=True):
    """One GPU class. It is not active while another class holds its resource."""

    name: str = field(name="class")
    resource: str
    vendor: str
    model: str
    mode: str
    active: bool
    allocatable: int
    available: int
    largest_available: int

    @property
    def used(self) -> float:
        return used_share(self.available, self.allocatable)


class Classes(Answer, frozen=True):
    """Every GPU class, and what it can still deliver."""

    classes: list[ClassRow]


def classes(report: Report) -> Classes:
    rows = []
    for name, ((spec, active), allocatable, available, largest) in report.classes.items():
        units = int(allocatable), int(available), int(largest)
        rows.append(
            ClassRow(name, spec.resource, spec.vendor, spec.model, spec.mode, active, *units)
        )
    return Classes(rows)


CLASSES = Question("classes", OfNodes, Classes, of_nodes(classes), skips=only_simulated)
