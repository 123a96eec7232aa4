"""The Review dashboard on two weeks of made-up history, and its two alerts under promtool."""

import json
import re

import pytest

from deploy.render import helm_template
from tests.deploy.boards import REVIEW_PANELS, filled
from tests.deploy.history import STEP, with_history
from tests.deploy.promtool import check, held, replica, series
from tests.deploy.test_alerts import ALERTS

HOUR, WEEK = 3600, 168
START = 1458 * HOUR * 338  # where a block of the longest kind begins
END = START + 2 * WEEK * HOUR - STEP
NOW = END + 60
GAP = 200, 206  # neither replica is scraped in these hours of the second week
FROM_FEED = re.compile(r"pool:kube_inventory_gpus:|cluster:kube_inventory_gpus[:_]")


def over(*spans):
    """Each span is (from hour, to hour, value)."""
    return [
        (START + at, value)
        for begin, end, value in spans
        for at in range(round(begin * HOUR), round(end * HOUR), STEP)
    ]


def weeks(first, second):
    return [(0, WEEK, first), (WEEK, 2 * WEEK, second)]


def last(hours, value):
    return [(2 * WEEK - hours, 2 * WEEK, value)]


def ours(name, **labels):
    return name, tuple(labels.items())


def ledger(sku, state, kind="card"):
    return ours("gpus", sku=sku, kind=kind, state=state)


def holds(namespace, sku, kind="card"):
    return ours("namespace_gpus", namespace=namespace, sku=sku, kind=kind)


def on_node(node, namespace, kind="card"):
    return ours("node_held_gpus", node=node, namespace=namespace, kind=kind)


FIGURES = {
    ours("clamped_values"): last(WEEK, 0),
    ours("namespace_info", namespace="train", label_team="vision"): last(WEEK, 1),
    ours("namespace_info", namespace="serve", label_team="vision"): last(WEEK, 1),
    ours("gpu_hourly_price", sku="h100"): [(WEEK, 288, 4), *last(48, 5)],
    ours("gpu_hourly_price", sku="slice"): last(WEEK, 0.5),
    ours("gpu_hourly_price", sku="t4"): last(WEEK, 1),
    holds("train", "h100"): last(WEEK, 16),
    holds("serve", "h100"): last(WEEK, 8),
    holds("serve", "slice", "mig"): last(24, 2),
    holds("lab", "mi300"): last(10, 3),
    holds("lab", "t4", "shared"): last(10, 3),
    ledger("h100", "in_use"): weeks(10, 24),
    ledger("h100", "usable"): last(WEEK, 6),
    ledger("h100", "stranded"): last(10, 2),
    ledger("h100", "unhealthy"): [(170, 173, 1)],
    ledger("mi300", "unschedulable"): last(4, 8),
    ours("pool_info", pool="a"): last(1, 1),
    ours("sku_scalable_gpus", sku="h100"): last(1, 16),
    **{ours("sku_scalable_gpus", sku=sku): last(1, 0) for sku in ("mi300", "flat", "slice")},
    ledger("mi300", "in_use"): weeks(10, 3),  # falling
    ledger("flat", "in_use"): [(0, 24, 0), (24, 168, 7), (168, 192, 0), (192, 336, 7)],
    ledger("slice", "in_use", "mig"): [(100, WEEK, 0), *last(WEEK, 2)],  # too short to tell
    ledger("unbounded", "in_use"): weeks(0, 7),
    **{ledger(sku, "usable"): last(1, 5) for sku in ("mi300", "flat", "unbounded")},
    ledger("slice", "usable", "mig"): last(1, 5),
    on_node("a", "train"): last(4, 8),
    on_node("b", "serve"): last(4, 8),
    on_node("m", "serve", "mig"): last(4, 2),
    on_node("amd", "lab"): last(4, 3),
    on_node("t4", "lab", "shared"): last(4, 3),
}
ENGINE, UTIL = "DCGM_FI_PROF_GR_ENGINE_ACTIVE", "DCGM_FI_DEV_GPU_UTIL"
QUIET, BUSY = last(3, 0), last(3, 0.9)


def pushed_aside(name, node, uuid, holder="", **more):
    """honorLabels is off, so `pod` is the exporter."""
    namespace, _, pod = holder.partition("/")
    named = {"exported_namespace": namespace, "exported_pod": pod} if holder else {}
    own = {"namespace": "train", "pod": "nvidia-dcgm-exporter-x"}
    return series(name, Hostname=node, UUID=uuid, **own, **named, **more)


def honoured(name, node, holder, **more):
    namespace, pod = holder.split("/")
    return series(name, hostname=node, namespace=namespace, pod=pod, **more)


USAGE = {
    # Idle: one card that two jobs scrape, and that has both series.
    pushed_aside(ENGINE, "a", "0", "train/stuck", job="one"): QUIET,
    pushed_aside(ENGINE, "a", "0", "train/stuck", job="two"): QUIET,
    pushed_aside(UTIL, "a", "0", "train/stuck", job="one"): QUIET,
    honoured(UTIL, "b", "serve/old", UUID="8"): QUIET,
    series(UTIL, Hostname="b", UUID="9", pod_namespace="serve", pod_name="old"): QUIET,
    pushed_aside(ENGINE, "m", "m", "serve/rank", GPU_I_ID="1"): QUIET,
    honoured("amd_gpu_gfx_activity", "amd", "lab/book", gpu_id="0"): QUIET,
    honoured("gpu_gfx_activity", "amd", "lab/book", gpu_id="1"): QUIET,
    # Busy: the slice has the UUID of the idle one, and MIG's GPU_UTIL is always 0.
    pushed_aside(ENGINE, "a", "1", "train/llm"): BUSY,
    pushed_aside(UTIL, "a", "2", "train/llm"): [(333, 335.5, 3), (335.5, 336, 0)],
    pushed_aside(ENGINE, "m", "m", "serve/rank", GPU_I_ID="2"): BUSY,
    pushed_aside(UTIL, "m", "m", "serve/rank", GPU_I_ID="2"): QUIET,
    # Unknown.
    pushed_aside(ENGINE, "a", "3"): QUIET,
    pushed_aside(ENGINE, "a", "4", "train/loading"): last(0.5, 0),
    pushed_aside(ENGINE, "a", "5", "train/patchy"): [(334.5, 335.25, 0), (335.5, 336, 0)],
    pushed_aside(ENGINE, "a", "6", "serve/not-on-this-node"): QUIET,
    pushed_aside(UTIL, "m", "m", "serve/no-profiling", GPU_I_ID="3"): QUIET,
    pushed_aside(UTIL, "t4", "t", "lab/one-of-three"): QUIET,
    honoured(
        "gpu_gfx_activity", "amd", "lab/p", gpu_id="2", gpu_compute_partition_type="cpx"
    ): QUIET,
}


def history():
    """The second replica is there for two days, and is stale with wrong figures for one hour."""
    samples = {name: over(*spans) for name, spans in USAGE.items()}
    gap, stale = (range(START + a * HOUR, START + b * HOUR) for a, b in (GAP, (300, 301)))
    for (name, labels), spans in FIGURES.items():
        first, second = (
            series(f"kube_inventory_{name}", job="kube-inventory", instance=each, **dict(labels))
            for each in ("first", "second")
        )
        samples[first] = [(at, value) for at, value in over(*spans) if at not in gap]
        samples[second] = [
            (at, value * 9 if at in stale else value)
            for at, value in samples[first]
            if at >= START + 288 * HOUR
        ]
    target = {"job": "kube-inventory", "kind": "pods"}
    samples[series("kube_inventory_stale", instance="second", **target)] = over((300, 301, 1))
    samples[series("kube_inventory_synced", instance="first", **target)] = over(*last(1, 1))
    return samples


# The week has 162 hours outside the gap: 114 at a price of 4, and 48 at 5.
H100 = 114 * 4 + 48 * 5
# The gap fell in hours at 7, so that type's second week has 138 of 162 such hours, not 144 of 168.
FLAT = (7 * 138 / 162 - 7 * 144 / 168) / 7
EXPECTED = {
    "Figures": [{"": 2}],
    "Range covered": [{"": 162 / 168}],
    "Cost of what was held": [{"": 24 * H100 + 48 * 0.5}],
    "Cost of what nobody could use": [{"": 20 * 5 + 3 * 4}],
    "Days until a type is full": [{"": (6 + 16) / 2}],
    "Idle cards": [{"": 5}],
    "Cards of unknown use": [{"": 16 + 8 + 3 - 5 - 2}],
    "By team": [
        {
            "vision h100 card": 24 * 162,
            "vision slice mig": 48,
            "(none) mi300 card": 30,
            "(none) t4 shared": 30,
        },
        {"vision h100 card": 24 * H100, "vision slice mig": 24},
    ],
    "By namespace": [
        {
            "train h100 card": 16 * 162,
            "serve h100 card": 8 * 162,
            "serve slice mig": 48,
            "lab mi300 card": 30,
            "lab t4 shared": 30,
        },
        {"train h100 card": 16 * H100, "serve h100 card": 8 * H100, "serve slice mig": 24},
    ],
    "Cards held, by team": [{"vision": 24, "(none)": 3}],
    "What nobody could use": [
        {"h100 card stranded": 20, "h100 card unhealthy": 3, "mi300 card unschedulable": 32},
        {"h100 card stranded": 100, "h100 card unhealthy": 12},
    ],
    "When each type is full": [
        {"h100": 24, "mi300": 3, "flat": 7, "slice": 2, "unbounded": 7},
        {"h100": 22, "mi300": 5, "flat": 5, "slice": 5},
        {"h100": 2, "mi300": -1, "flat": FLAT, "unbounded": 1},
        {"h100": 11},
    ],
    # Each was quiet for three hours, and so idle for two.
    "Idle, by team": [
        {"vision card": 3 * 2, "vision mig": 2, "(none) card": 2 * 2},
        {"vision card": 3, "vision mig": 1, "(none) card": 2},
        {"vision card": 5, "vision mig": 2, "(none) card": 2},
    ],
    "Idle, by pod": [
        {
            "vision train stuck a card": 1,
            "vision serve old b card": 2,
            "vision serve rank m mig": 1,
            "(none) lab book amd card": 2,
        }
    ],
}


@pytest.fixture(scope="module")
def groups(render_rules):
    enabled = {name: {"enabled": name in REVIEW_ALERTS} for name in ALERTS}
    found = json.loads(render_rules(alerts=enabled).read_text())["groups"]
    return {group["name"].removeprefix("kube-inventory."): group["rules"] for group in found}


@pytest.fixture(scope="module")
def rules(groups):
    return [rule for rule in groups["rules"] if FROM_FEED.match(rule["record"])] + groups["review"]


def test_each_panel_has_the_value_worked_out_by_hand(rules, tmp_path):
    def shown(panel, target):
        if panel["type"] == "table":
            columns = panel["transformations"][-1]["options"]["renameByName"]
            labels = [name for name in columns if not name.startswith("Value")]
        else:
            labels = re.findall(r"\{\{(\w+)\}\}", target["legendFormat"])
        query = filled(target["expr"], __range=f"{WEEK * HOUR}s", __range_s=WEEK * HOUR)
        found = prometheus.get("query", query=query, time=str(NOW))["result"]
        assert all(each["metric"].keys() == set(labels) for each in found), query
        return {" ".join(map(e["metric"].get, labels)): float(e["value"][1]) for e in found}

    with with_history(tmp_path, history(), rules, START, END) as prometheus:
        found = {
            title: [shown(panel, target) for target in panel["targets"]]
            for title, panel in REVIEW_PANELS.items()
        }
        earlier = {"query": "sku:kube_inventory_room_gpus:sum", "time": str(NOW - 2 * HOUR)}
        [without_pools] = prometheus.get("query", **earlier)["result"]
    assert without_pools["value"][1] == "6"
    assert found == {title: list(map(pytest.approx, each)) for title, each in EXPECTED.items()}


FILLING, IDLE = REVIEW_ALERTS = ("KubeInventoryGpuTypeFillingUp", "KubeInventoryGpusHeldIdle")


def raised(name, minute, *alerts):
    """Each alert is its labels and its summary."""
    expected = [
        {
            "exp_labels": labels | {"severity": "info"},
            "exp_annotations": {"summary": summary, "runbook": f"docs/alerts.md#{name.lower()}"},
        }
        for labels, summary in alerts
    ]
    return {"alertname": name, "eval_time": f"{minute}m", "exp_alerts": expected}


def test_the_alerts_fire_after_their_hours_and_not_on_a_near_miss(groups, tmp_path):
    def days(sku, values):
        name = series("sku:kube_inventory_days_until_full:ratio", sku=sku)
        return {"series": name, "values": values}

    def usage(holder, uuid, *spans):
        return {"series": pushed_aside(ENGINE, "a", uuid, holder), "values": held(*spans)}

    namespaces = ("stuck", "burst", "young", "patchy")
    figures = {series("namespace_gpus", namespace=each): 2 for each in namespaces}
    figures |= {
        series("node_held_gpus", node="a", namespace=each, kind="card"): 2 for each in namespaces
    }
    inputs = [
        *replica(figures, 380),
        *replica(figures, 380, instance="second"),
        days("h100", held((380, 11.4))),
        days("later", held((380, 14))),
        days("briefly", held((300, 3), (80, None))),
        usage("stuck/p", "0", (380, 0)),
        usage("stuck/q", "1", (380, 0)),
        usage("burst/p", "2", (100, 0), (1, 0.5), (279, 0)),
        usage("young/p", "3", (60, None), (320, 0)),
        usage("patchy/p", "4", (100, 0), (30, None), (250, 0)),
    ]
    filling = {"sku": "h100"}, "At last week's growth, h100 will be full in 11 day(s)."
    idle = (
        {"namespace": "stuck", "kind": "card"},
        "Namespace stuck holds 2 GPU(s) of kind card that have done no work for hours.",
    )
    expected = [
        raised(FILLING, 359),
        raised(FILLING, 360, filling),
        raised(IDLE, 374),
        raised(IDLE, 375, idle),
    ]
    needed = [rule for rule in groups["review"] if re.search("^device:|_team:", rule["record"])]
    path = tmp_path / "rules.yaml"
    path.write_text(json.dumps({"groups": [{"name": "all", "rules": needed + groups["alerts"]}]}))
    check(path, tmp_path, {"input_series": inputs, "alert_rule_test": expected})


def test_the_team_is_the_first_of_namespace_labels(render_rules):
    text = render_rules(config={"namespaceLabels": ["example.com/owner", "team"]}).read_text()
    assert set(re.findall(r"label_(?!replace|join)\w+", text)) == {"label_example_com_owner"}


def test_an_alert_that_could_never_fire_is_refused():
    rule = {"enabled": True, "recordingRules": False}
    with pytest.raises(ValueError, match=f"{IDLE} needs prometheusRule.recordingRules"):
        helm_template({"prometheusRule": rule, "alerts": {IDLE: {"enabled": True}}})
