"""What a person would read in each panel: Prometheus's replies, put through Grafana's library.

The expected figures are worked out from the demo's objects.
"""

import time

import pytest

from exporter.core.inventory.inventory import Inventory
from exporter.sources.demo import CONFIG, read_demo
from exporter.sources.files.config import load_config
from exporter.sources.store import InventoryStore
from exporter.views.metrics.exposition import render_once
from tests.deploy.boards import PANELS, filled
from tests.deploy.grafana import Grafana
from tests.support.browser import chromium
from tests.support.prometheus import scraping_texts

SHAPE = "Vendor | Sku | Gpus per node | Vram mib"
TOTALS = "Resource | Allocatable | Requested | Available | Most on one node | Unschedulable"
COLUMNS = {
    "capacity: Profiles": "Profile | Fit now | Certain | Quota admits | After preemption | Wanted",
    "capacity: What stops the next replica": "Profile | Reason | Nodes",
    "capacity: Counted resources": TOTALS,
    "capacity: Resources in bytes": TOTALS,
    "capacity: Requested by namespace": "Namespace | Cores | Memory | GPU cards",
    "capacity: Storage classes": "Storage class | Full | Size | Claimed | Available",
    "gpus: Requests that no node serves": "Resource | Pods",
    "gpus: Every kind, by type and pool": "Sku | Resource | Kind | Pool | Usable | In use | "
    "Terminating | Stranded | Unschedulable | Unhealthy | Unadvertised",
    "gpus: Shapes": f"{SHAPE} | Capacity | Available | Nodes | Free nodes",
    "gpus: Selected shape": f"{SHAPE} | Budget | Inventory | Capacity | Available",
    "gpus: Who holds GPUs": "Namespace | Sku | Kind | GPUs",
    "gpus: GPU classes": "Class | Available | Most on one node | Allocatable",
    "gpus: Shared cards": "Node | Group | Mode | Requested | Available | Available memory | "
    "Oversubscribed",
    "health: Clamped on nodes": "Node | Resource | Reason | Unit | Removed",
    "health: GPU contradictions": "Node | Problem | Present",
    "health: Watched kinds": "Instance | Kind | Stale | Synced | Last heard | Invalid objects",
    "losses: Failure domains": "Label | Cannot be lost | In doubt | Can be lost | "
    "Age of the result",
    "losses: Workloads that would be down": "Label | Value | Workloads",
    "losses: Budgets that refuse evictions": "Namespace | Cause | Budgets",
    "losses: Pods that would stop a drain": "Node | Cause | Pods",
    "losses: Pods by fate": "Label | Value | No room | Pinned | Lost | Refused | Awaits fencing | "
    "Without a node",
    "nodes: Room on each node": "Node | State | Pool | Zone | Instance type | CPU requested | "
    "Memory requested | Available cores | Available memory | Pod slots | Age",
    "nodes: GPUs and other extended resources": "Node | Resource | Available | Requested | "
    "Allocatable | Capacity",
    "nodes: GPUs that do no work and take none": "Node | Resource | State | GPUs",
    "pending: Free GPUs, and those that pods wait for": "Resource | Usable | Stranded | "
    "Exhausted | Fragmented | Constraint | Too large | No node | Fits | Gated | Gang | Arriving | "
    "Scalable | Pool limit",
    "pools: Pools": "Pool | Autoscaler | State | Nodes | Arriving",
    "pools: Limits": "Pool | Resource | Used | Limit | Left | Over",
    "pools: Pods that wait for room": "Pool | Resource | Reason | The oldest has waited",
    "queues: Each queue's quota": "Queue | Flavor | Quota | Reserved | Available | Overdrawn",
    "queues: Each flavor beside its nodes": "Flavor | Quota | Allocatable | Free | Without nodes",
    "queues: What waits": "Queue | Reason | Workloads | Longest wait",
    "pending: Who waits": "Namespace | Reason | Pods | Age of the oldest",
}
ZONE = "topology.kubernetes.io/zone"


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    inventory = Inventory(load_config(CONFIG))
    health = read_demo(InventoryStore(inventory))
    for kind in health.kinds.values():  # the demo watches nothing
        kind.last_success, kind.events["ADDED"], kind.restarts["timeout"] = time.time(), 1, 1
    text = render_once(inventory.report(), health).decode()
    stale = text.replace('stale{kind="pods"} 0', 'stale{kind="pods"} 1')
    fleet = {"demo": [text, text], "stale": [stale]}
    with scraping_texts(tmp_path_factory.mktemp("prometheus"), fleet) as prometheus:
        yield prometheus


@pytest.fixture(scope="module")
def show(prometheus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("grafana")

    def show(title, cluster="demo"):
        now, replies = prometheus.frozen_at, []
        for target in PANELS[title]["targets"]:
            query = filled(target["expr"], cluster=cluster)
            if target["range"]:
                span = {"start": str(now - 60), "end": str(now), "step": "15"}
                replies.append(prometheus.get("query_range", query=query, **span)["result"])
            else:
                replies.append(prometheus.get("query", query=query)["result"])
        return grafana.show(PANELS[title], replies)

    with chromium(folder) as browser:
        grafana = Grafana(browser, folder)
        yield show


@pytest.mark.parametrize("title", [t for t, panel in PANELS.items() if panel["type"] == "table"])
def test_a_table_has_its_columns_and_one_row_for_each_subject(show, title):
    table = show(title)
    assert " | ".join(table.columns) == COLUMNS[title]
    assert table.links == [name for name in table.columns if name == "Node"]
    labels = len(table.columns) - len(PANELS[title]["targets"])
    subjects = [tuple(row[:labels]) for row in table.texts()]
    assert len(set(subjects)) == len(subjects) > 0
    assert all(row[0] not in ("", "-") for row in subjects)
    # The text for an empty table must not turn up in a cell.
    empty = PANELS[title]["fieldConfig"]["defaults"]["noValue"]
    assert {text for row in table.texts() for text in row} & {empty, "NaN"} <= {"-"}


@pytest.mark.parametrize("title", [t for t, panel in PANELS.items() if panel["type"] != "table"])
def test_any_other_panel_shows_named_figures(show, title):
    for name, cell in show(title).items():
        assert name.strip() and "{" not in name and name not in ("Value", "No data")
        assert cell.text == "Fresh" or cell.text[0].isdigit()


def test_only_a_fresh_cluster_has_figures(show):
    assert show("pending: Figures") == {"Figures": ("Fresh", "green")}
    assert show("pending: Figures", "stale") == {"Figures": ("Stale", "red")}
    assert [cell.text for cell in show("pending: Figures", "gone").values()] == ["Down"]
    assert [cell.text for cell in show("pending: Exhausted", "stale").values()] == ["No data"]
    assert show("losses: Failure domains", "stale").rows == []


def test_demand_stands_beside_room(show):
    assert show("pending: Exhausted") == {"Exhausted": ("2", "orange")}
    assert show("pending: Gated") == {"Gated": ("2", "text")}
    table = show("pending: Free GPUs, and those that pods wait for")
    row = table.row("nvidia.com/gpu")
    assert [cell.text for cell in row.values()][3:10] == ["4", "3", "-", "8", "-", "-", "16"]
    assert table.row("habana.ai/gaudi")["Usable"].text == "-"
    lines = show("pending: Waiting and free GPUs")
    assert lines["usable"] == (row["Usable"].text, "green")
    assert lines["stranded"] == row["Stranded"]
    assert {name: cell.text for name, cell in lines.items() if name.startswith("waiting")} == {
        "waiting: exhausted": "4",
        "waiting: fragmented": "3",
        "waiting: too_large": "8",
        "waiting: gated": "16",
        "waiting: pool_limit": "8",
    }


def test_pools_stand_against_their_limits(show):
    # Two nodes and a claim, of eight GPUs each.
    assert show("pools: Limits").texts()[0] == ["mi300x", "amd.com/gpu", "60%", "40", "16", "0"]
    assert show("pools: Failing") == {"Failing": ("1", "red")}


def test_the_losses_name_the_zone_and_the_fates(show):
    # Two zones have a pod without a controller, and the third has a StatefulSet's.
    assert show("losses: Cannot be lost") == {ZONE: ("2", "red")}
    row = show("losses: Failure domains").row(ZONE)
    assert list(row.values())[1:4] == [("2", "red"), ("1", "orange"), ("0", None)]
    _, value, no_room, pinned, _, refused, *_ = show("losses: Pods by fate").texts()[0]
    # The three embed pods have no other node, and a quota refuses the three desktops.
    assert (value, int(no_room) >= 3, pinned, refused) == ("north-1a", True, "1", "3")
    assert [row[1] for row in show("losses: Workloads that would be down").texts()] == ["north-1a"]
    assert ["shop", "full_health", "1"] in show("losses: Budgets that refuse evictions").texts()


def test_units_and_colours_reach_their_columns(show):
    # 12Ti + 8Ti + 6Ti of 40Ti.
    ceph = show("capacity: Storage classes").row("ceph")
    assert [cell.text for cell in ceph.values()] == ["ceph", "65%", "40 TiB", "26 TiB", "14 TiB"]
    assert ceph["Full"].colour == "blue"
    assert show("health: GPU contradictions").row("l4-2")["Present"] == ("Yes", "red")
    # 2044Gi and two DaemonSet pods, of 2046Gi.
    fullest = show("nodes: Room on each node").row("h100-3")
    assert fullest["Memory requested"] == ("99.9%", "orange")
    assert fullest["Available memory"].text == "1.75 GiB"


def test_a_table_leads_with_its_highest_row(show):
    assert show("capacity: Requested by namespace").texts()[0][:2] == ["training", "320"]


def test_a_query_without_data_leaves_the_other_columns_whole(show):
    """No pod in the demo waits for GPUs with the reason `fits`, so that query has no labels."""
    table = show("pending: Free GPUs, and those that pods wait for")
    assert {row["Fits"].text for row in table.rows} == {"-"}
    assert table.row("amd.com/gpu")["Usable"].text == "6"  # of 16, pods hold 8 and 2
