"""The weekly capacity review. Unlike the others, it reads the recording rules."""

from grafana_foundation_sdk.builders.dashboard import Dashboard

from dashboards.source.frame import dashboard
from dashboards.source.panels import (
    SHARE,
    WASTE_ABOVE_ZERO,
    Colours,
    Column,
    Panel,
    figure,
    freshness,
    graph,
    listing,
)
from dashboards.source.queries import aggregate, recorded

STEP_MINUTES = 5
WHOLE = 'kind=~"card|dra"'
UNUSABLE = 'state=~"stranded|unhealthy|unschedulable|unadvertised"'
NO_PRICES = "Nothing priced"
UNKNOWN = "Unknown"
SOON: Colours = ("orange", {14: "text"})  # where the alert fires

HELD = "namespace:kube_inventory_held_gpus:max"
HELD_COST = "namespace:kube_inventory_hourly_cost:max"
LEDGER = "cluster:kube_inventory_gpus:sum"
LEDGER_COST = "cluster:kube_inventory_hourly_cost:sum"
DAYS = "sku:kube_inventory_days_until_full:ratio"
IDLE = "device:kube_inventory_gpu_idle:bool"


def _now(by: str, name: str, where: str = "") -> str:
    return aggregate("sum", by, recorded(name, where))


def _hours(by: str, name: str, where: str = "") -> str:
    """The sum over the chosen range of a figure for each hour. A gap adds nothing."""
    steps = f"sum_over_time({recorded(name, where)}[$__range:{STEP_MINUTES}m])"
    return f"{aggregate('sum', by, steps)} / {60 // STEP_MINUTES}"


def build() -> Dashboard:
    held, judged = _now("", HELD, WHOLE), aggregate("count", "", recorded(IDLE, 'kind="card"'))
    glance = [
        freshness(),
        figure(
            "Range covered",
            "The share of the range that has fresh figures. Hours and costs count only that.",
            f"{_hours('', 'cluster:kube_inventory_gpus_fresh:group')} * 3600 / $__range_s",
            unit=SHARE,
            colours=("orange", {0.99: "text"}),
            width=3,
            empty="No recording rules",
        ),
        figure(
            "Cost of what was held",
            "Over the range, of the types in gpuPrices. Slots of shared cards have no price.",
            _hours("", HELD_COST),
            empty=NO_PRICES,
        ),
        figure(
            "Cost of what nobody could use",
            "Over the range: stranded, unhealthy, unschedulable or unadvertised.",
            _hours("", LEDGER_COST, UNUSABLE),
            colours=WASTE_ABOVE_ZERO,
            empty=NO_PRICES,
        ),
        figure(
            "Days until a type is full",
            "The soonest. There is none while use is flat or falling, or without two weeks of it.",
            aggregate("min", "", recorded(DAYS)),
            colours=SOON,
            empty="No forecast",
        ),
        figure(
            "Idle cards",
            "Held, and without work for the last hour, by dcgm-exporter's or AMD's series.",
            _now("", IDLE, 'kind="card"'),
            colours=WASTE_ABOVE_ZERO,
            width=3,
            empty=UNKNOWN,
        ),
        figure(
            "Cards of unknown use",
            "Held, but shared, without usage series, or quiet for less than an hour of them.",
            f"clamp_min({held} - ({judged} or 0 * {held}), 0)",
            width=3,
        ),
    ]
    rows = {"Who held them": _holders(), "Waste and room": _room(), "Held but idle": _idle()}
    board = dashboard("review", "Review", "How were the GPUs used?", glance, rows)
    return board.time("now-7d", "now").refresh("15m")


def _holders() -> list[Panel]:
    def table(title: str, holder: str, description: str) -> Panel:
        labels = [holder, "sku", "kind"]
        by = ", ".join(labels)
        columns = [Column("GPU-hours", _hours(by, HELD)), Column("Cost", _hours(by, HELD_COST))]
        return listing(title, description, labels, columns)

    return [
        table("By team", "team", "A team is the first of a namespace's namespaceLabels."),
        table("By namespace", "namespace", "Each kind is in its own unit: do not add them up."),
        graph(
            "Cards held, by team",
            "`kube-inventory show holders` names the pods.",
            {"{{team}}": _now("team", HELD, WHOLE)},
            width=24,
            stacked=True,
        ),
    ]


def _room() -> list[Panel]:
    by = "sku, kind, state"
    hours = f"{_hours(by, LEDGER, UNUSABLE)} > 0"
    return [
        listing(
            "What nobody could use",
            "Over the range. Unschedulable GPUs are on cordoned, draining or not ready nodes.",
            ["sku", "kind", "state"],
            [
                Column("GPU-hours", hours),
                Column("Cost", f"{_hours(by, LEDGER_COST, UNUSABLE)} and {hours}"),
            ],
        ),
        listing(
            "When each type is full",
            "Room is what is usable, and what pools may add; it is missing if that is unbounded or"
            " unknown. Growth compares the last week with the one before.",
            ["sku"],
            [
                Column("Held", _now("sku", "sku:kube_inventory_held_gpus:sum")),
                Column("Room", _now("sku", "sku:kube_inventory_room_gpus:sum")),
                Column("Growth a day", _now("sku", "sku:kube_inventory_held_gpus:growth_per_day")),
                Column("Days until full", _now("sku", DAYS), colours=SOON),
            ],
        ),
    ]


def _idle() -> list[Panel]:
    return [
        listing(
            "Idle, by team",
            "A GPU counts as idle from its first whole hour without work. A team is missing if"
            " nothing is known of its GPUs.",
            ["team", "kind"],
            [
                Column("Idle GPU-hours", _hours("team, kind", IDLE)),
                Column("Idle now", _now("team, kind", IDLE), colours=WASTE_ABOVE_ZERO),
                Column("Known now", aggregate("count", "team, kind", recorded(IDLE))),
            ],
            empty=UNKNOWN,
        ),
        listing(
            "Idle, by pod",
            "Pods with GPUs that have done no work for the last hour.",
            ["team", "namespace", "pod", "node", "kind"],
            [Column("Idle GPUs", f"{_now('team, namespace, pod, node, kind', IDLE)} > 0")],
            empty="None known",
        ),
    ]
