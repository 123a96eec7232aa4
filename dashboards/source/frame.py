"""What surrounds the panels: variables, links and rows."""

from collections.abc import Mapping, Sequence
from itertools import count

from grafana_foundation_sdk.builders.dashboard import (
    Dashboard,
    DashboardLink,
    DatasourceVariable,
    QueryVariable,
    Row,
)
from grafana_foundation_sdk.models import dashboard as model

from dashboards.source.panels import DATASOURCE, Panel

TAG = "kube-inventory"


def one_of(label: str, selector: str) -> QueryVariable:
    return (
        QueryVariable(label)
        .label(label.capitalize())
        .datasource(DATASOURCE)
        .query(f"label_values({selector}, {label})")
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(model.VariableSort.ALPHABETICAL_ASC)
    )


def any_of(label: str, selector: str) -> QueryVariable:
    """All also matches series without the label, such as nodes in no pool."""
    everything = model.VariableOption(selected=True, text="All", value="$__all")
    return one_of(label, selector).multi(True).include_all(True).all_value(".*").current(everything)


def dashboard(
    name: str,
    title: str,
    question: str,
    glance: Sequence[Panel],
    rows: Mapping[str, Sequence[Panel]],
    variables: Sequence[QueryVariable] = (),
) -> Dashboard:
    """`glance` is the first row, which answers `question`."""
    siblings = DashboardLink(TAG).type(model.DashboardLinkType.DASHBOARDS).tags([TAG])
    siblings.placement(None)  # type: ignore[arg-type]  # the SDK's default hides links in a menu
    board = (
        Dashboard(f"kube-inventory / {title}")
        .uid(f"kube-inventory-{name}")
        .description(question)
        .tags([TAG])
        .readonly()
        .refresh("1m")
        .time("now-6h", "now")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .link(siblings.include_vars(True).keep_time(True))
        .with_variable(DatasourceVariable("datasource").label("Data source").type("prometheus"))
        .with_variable(one_of("cluster", "kube_inventory_build_info"))
        .with_variable(any_of("job", 'kube_inventory_build_info{cluster="$cluster"}'))
    )
    for variable in variables:
        board.with_variable(variable)
    ids = count(1)
    for heading, panels in {question: glance, **rows}.items():
        board.with_row(Row(heading).id(next(ids)))
        for panel in panels:
            board.with_panel(panel.id(next(ids)))
    return board
