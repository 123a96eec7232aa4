"""The few kinds of panel that all dashboards share, so that they look and behave alike."""

from collections.abc import Mapping, Sequence
from string import ascii_uppercase
from typing import NamedTuple, TypeVar

from grafana_foundation_sdk.builders import bargauge, prometheus, stat, table, timeseries
from grafana_foundation_sdk.builders import common as options
from grafana_foundation_sdk.builders.dashboard import FieldColor, ThresholdsConfig
from grafana_foundation_sdk.models import common
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

from dashboards.source.queries import aggregate, fresh, series

Panel = stat.Panel | table.Panel | timeseries.Panel | bargauge.Panel
AnyPanel = TypeVar("AnyPanel", stat.Panel, table.Panel, timeseries.Panel, bargauge.Panel)
# A base colour, and the colour from each value upwards.
Colours = tuple[str, Mapping[float, str]]

DATASOURCE = common.DataSourceRef(type_val="prometheus", uid="${datasource}")

COUNT, BYTES, SHARE = "locale", "bytes", "percentunit"
NEUTRAL: Colours = ("text", {})
BAD_AT_ZERO: Colours = ("text", {0: "red", 0.001: "green"})
BAD_ABOVE_ZERO: Colours = ("text", {0: "green", 0.001: "red"})
WASTE_ABOVE_ZERO: Colours = ("text", {0.001: "orange"})
FULLNESS: Colours = ("blue", {0.9: "orange"})  # where the storage alert fires

SERIES_COLOURS = {
    "allocatable": "text",
    "requested": "blue",
    "available": "green",
    "pending": "yellow",
    "usable": "green",
    "in_use": "blue",
    "terminating": "light-blue",
    "stranded": "orange",
    "unschedulable": "yellow",
    "unhealthy": "red",
    "unadvertised": "dark-red",
}

_NODE_LINK = {
    "title": "Show this node",
    "url": "/d/kube-inventory-nodes?${datasource:queryparam}&${cluster:queryparam}"
    "&${job:queryparam}&var-node=${__value.raw}&${__url_time_range}",
}


class Column(NamedTuple):
    title: str
    query: str
    unit: str = COUNT
    colours: Colours | None = None


def title_of(label: str) -> str:
    return label.replace("_", " ").capitalize()


def figure(
    title: str,
    description: str,
    query: str,
    *,
    unit: str = COUNT,
    legend: str = "",
    colours: Colours = NEUTRAL,
    width: int = 4,
    empty: str = "No data",
) -> stat.Panel:
    """The present value, or one for each series where `legend` names them."""
    text = common.BigValueTextMode.VALUE_AND_NAME if legend else common.BigValueTextMode.VALUE
    return (
        _panel(stat.Panel(), title, description, unit, width, height=5)
        .with_target(_instant(query).legend_format(legend or title))
        .reduce_options(options.ReduceDataOptions().calcs(["lastNotNull"]))
        .graph_mode(common.BigValueGraphMode.NONE)
        .color_mode(common.BigValueColorMode.VALUE)
        .text_mode(text)
        .thresholds(_thresholds(colours))
        .no_value(empty)
    )


def freshness() -> stat.Panel:
    """On every dashboard, so that empty panels are never taken for an empty cluster."""
    synced = series("synced")
    query = (
        f"{aggregate('group', '', fresh(synced, '.+'))} * 2"
        f" or {aggregate('group', '', series('stale') + ' == 1 and ' + synced + ' == 1')}"
        f" or {aggregate('group', '', synced)} * 0"
    )
    states = {"2": ("Fresh", "green"), "1": ("Stale", "red"), "0": ("Syncing", "orange")}
    texts = {value: model.ValueMappingResult(*state) for value, state in states.items()}
    return figure(
        "Figures",
        "Fresh while a replica is in touch with the API server. Stale figures are never shown.",
        query,
        unit="none",
        colours=("red", {}),
        width=3,
        empty="Down",
    ).mappings([model.ValueMap(texts)])


def bars(title: str, description: str, query: str, legend: str, *, width: int) -> bargauge.Panel:
    return (
        _panel(bargauge.Panel(), title, description, SHARE, width, height=5)
        .with_target(_instant(query).legend_format(legend))
        .reduce_options(options.ReduceDataOptions().calcs(["lastNotNull"]))
        .orientation(common.VizOrientation.HORIZONTAL)
        .display_mode(common.BarGaugeDisplayMode.BASIC)
        .thresholds(_thresholds(FULLNESS))
        .min(0)
        .max(1)
    )


def graph(
    title: str,
    description: str,
    queries: Mapping[str, str],
    *,
    unit: str = COUNT,
    width: int = 12,
    stacked: bool = False,
) -> timeseries.Panel:
    """`queries` maps a legend to its query. Series named in SERIES_COLOURS keep their colour."""
    panel = (
        _panel(timeseries.Panel(), title, description, unit, width, height=8)
        .line_interpolation(common.LineInterpolation.STEP_AFTER)
        .show_points(common.VisibilityMode.NEVER)
        .color_scheme(FieldColor().mode(model.FieldColorModeId.PALETTE_CLASSIC))
        .legend(
            options.VizLegendOptions()
            .show_legend(True)
            .display_mode(common.LegendDisplayMode.LIST)
            .placement(common.LegendPlacement.BOTTOM)
        )
        .tooltip(options.VizTooltipOptions().mode(common.TooltipDisplayMode.MULTI))
        .min(0)
    )
    if stacked:
        panel.stacking(options.StackingConfig().mode(common.StackingMode.NORMAL)).fill_opacity(70)
    for ref_id, (legend, query) in zip(ascii_uppercase, queries.items(), strict=False):
        panel.with_target(_query(query).ref_id(ref_id).range().legend_format(legend))
        if colour := SERIES_COLOURS.get(legend):
            panel.override_by_name(
                legend, _properties(color={"mode": "fixed", "fixedColor": colour})
            )
    return panel


def listing(
    title: str,
    description: str,
    labels: Sequence[str],
    columns: Sequence[Column],
    *,
    width: int = 12,
    height: int = 8,
    empty: str = "None",
) -> table.Panel:
    """A row for each value of `labels`, sorted by the first column, highest first."""
    panel = _panel(table.Panel(), title, description, "none", width, height).filterable(True)
    names = {label: title_of(label) for label in labels}
    for ref_id, column in zip(ascii_uppercase, columns, strict=False):
        panel.with_target(_instant(column.query).ref_id(ref_id).format(PromQueryFormat.TABLE))
        # Grafana adds the query's letter only where there are several.
        names[f"Value #{ref_id}" if len(columns) > 1 else "Value"] = column.title
        properties = _properties(unit=column.unit, noValue="-")
        if column.colours:
            properties += _properties(thresholds=_thresholds(column.colours).build())
            properties.append(
                model.DynamicConfigValue("custom.cellOptions", {"type": "color-text"})
            )
        panel.override_by_name(column.title, properties)
    for label in labels:  # else a label without a value would read as the text of an empty table
        links = {"links": [_NODE_LINK]} if label == "node" else {}
        panel.override_by_name(names[label], _properties(noValue="-", **links))
    arrangement = {
        "excludeByName": {"Time": True, "cluster": True},
        "indexByName": {name: index for index, name in enumerate(names)},
        "renameByName": names,
    }
    return (
        panel.with_transformation(model.DataTransformerConfig("merge", options={}))
        .with_transformation(model.DataTransformerConfig("organize", options=arrangement))
        .sort_by([options.TableSortByFieldState().display_name(columns[0].title).desc(True)])
        .no_value(empty)
    )


def _panel(
    panel: AnyPanel, title: str, description: str, unit: str, width: int, height: int
) -> AnyPanel:
    panel = panel.title(title).description(description).datasource(DATASOURCE).unit(unit)
    return panel.span(width).height(height)


def _query(expression: str) -> prometheus.Dataquery:
    return prometheus.Dataquery().datasource(DATASOURCE).expr(expression).ref_id("A")


def _instant(expression: str) -> prometheus.Dataquery:
    return _query(expression).instant()


def _thresholds(colours: Colours) -> ThresholdsConfig:
    base, upwards = colours
    steps = [model.Threshold(None, base), *(model.Threshold(*step) for step in upwards.items())]
    return ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(steps)


def _properties(**values: object) -> list[model.DynamicConfigValue]:
    return [model.DynamicConfigValue(name, value) for name, value in values.items()]
