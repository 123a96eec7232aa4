"""Every panel, recording rule and documented query, on a real Prometheus that scrapes the demo."""

import re
import subprocess

import pytest
import yaml

from deploy.render import ROOT
from exporter.sources.demo import CONFIG
from exporter.views.metrics.families import LIKE_MATCHED
from tests.deploy.boards import BOARDS, PANELS, filled, variables
from tests.support.control_plane import shared
from tests.support.exporter import Metrics, serve
from tests.support.programs import program
from tests.support.prometheus import scraping_texts

RULES = ROOT / "deploy" / "prometheus" / "rules.yaml"
RECORDED = [rule["record"] for rule in yaml.safe_load(RULES.read_text())["groups"][0]["rules"]]
PER_REPLICA = {"health: Healthy replicas", "health: Watched kinds", "health: Memory", "health: CPU"}
ABOUT_THE_EXPORTER = PER_REPLICA | {
    "health: Clamps begun in 15 minutes",
    "health: Watch events",
    "health: Watch restarts in an hour",
}
# The demo changes as it runs, so clusters are compared on one scrape of it, served again.
# Each replica is named by what it serves. One more is scraped with no cluster label.
FLEET = {
    "single": ["same"],
    "pair": ["same", "same"],
    "other": ["doubled"],
    "half-stale": ["same", "stale"],
    "stale": ["stale"],
}


def doubled(exposition):
    figures = r"^(kube_inventory_(?!synced|stale|\w+_info|\w+_timestamp)\w+(?:\{.*\})?) (\S+)$"
    return re.sub(figures, lambda m: f"{m[1]} {float(m[2]) * 2}", exposition, flags=re.MULTILINE)


def stale(exposition):
    """Stale, with figures both above and below the right ones, so that min and max both err."""
    text = re.sub(r"^(kube_inventory_stale\{.*\}) \S+$", r"\1 1", doubled(exposition), flags=re.M)
    room = r"^(kube_inventory_\w*(?:available|allocatable|capacity|replicas|gpus)\w*\{.*\}) \S+$"
    return re.sub(room, r"\1 0", text, flags=re.MULTILINE)


@pytest.fixture(scope="module")
def exposition():
    """The demo watches nothing, so the watch families come from an exporter that does."""

    def lines(server, of_watches):
        text = server.metrics().text.splitlines(keepends=True)
        return "".join(line for line in text if ("kube_inventory_watch_" in line) == of_watches)

    shared().reset()
    with (
        serve("--demo", "--config", CONFIG) as demo,
        serve("--kubeconfig", shared().kubeconfig) as live,
    ):
        demo.wait_until(lambda: demo.settled().series("loss_domains"))
        return lines(demo, of_watches=False) + lines(live, of_watches=True)


@pytest.fixture(scope="module")
def prometheus(exposition, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    texts = {"same": exposition, "doubled": doubled(exposition), "stale": stale(exposition)}
    fleet = {cluster: [texts[name] for name in replicas] for cluster, replicas in FLEET.items()}
    with scraping_texts(folder, fleet | {"": [exposition]}, [RULES]) as prometheus:
        yield prometheus


def is_empty_in_the_demo(target):
    """Its pods that wait for GPUs have the other reasons."""
    no_gpus = r'pending_gpus\{[^}]*reason="(constraint|no_node|fits|gang)"'
    return re.search(no_gpus, target["expr"]) is not None


def answer(prometheus, expression, cluster):
    """The values by their labels, all of which must be of that cluster."""
    values = {}
    for series in prometheus.get("query", query=expression)["result"]:
        assert series["metric"].pop("cluster") == cluster
        values[frozenset(series["metric"].items())] = float(series["value"][1])
    return values


def test_promtool_finds_no_fault_in_the_metrics(exposition):
    done = subprocess.run(
        [program("promtool"), "check", "metrics"], input=exposition, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


def test_rules_and_panels_name_only_what_is_exported(exposition, every_rule):
    text = every_rule.read_text() + str(BOARDS)
    exported = {name for name, _ in Metrics(exposition).samples}
    exported.add(LIKE_MATCHED.name)  # no profile of the demo has a `like`
    assert set(re.findall(r"(?<!:)kube_inventory_(\w+)", text)) - exported == set()


def test_every_rule_evaluates(prometheus):
    assert {rule["health"] for rule in prometheus.rules} == {"ok"}


@pytest.mark.parametrize("title", PANELS)
def test_a_panel_has_data_and_the_labels_that_it_shows(prometheus, title):
    panel = PANELS[title]
    found = set()
    for target in panel["targets"]:
        cluster = "single" if "kube_inventory_watch_" in target["expr"] else ""
        results = prometheus.query(filled(target["expr"], cluster=cluster))
        assert bool(results) != is_empty_in_the_demo(target), target["expr"]
        found |= {label for labels, _ in results for label in labels}
        assert set(re.findall(r"\{\{(\w+)\}\}", target.get("legendFormat", ""))) <= found
    if panel["type"] == "table":
        columns = panel["transformations"][-1]["options"]["renameByName"]
        assert found - {"cluster"} == {name for name in columns if not name.startswith("Value")}


@pytest.mark.parametrize("title", [title for title in PANELS if title not in PER_REPLICA])
def test_a_panel_counts_each_cluster_once(prometheus, title):
    for target in PANELS[title]["targets"]:
        answers = {c: answer(prometheus, filled(target["expr"], cluster=c), c) for c in FLEET}
        if "topk" in target["expr"]:  # which of several equal nodes is shown is left open
            answers = {cluster: sorted(values.values()) for cluster, values in answers.items()}
        assert answers["single"] or is_empty_in_the_demo(target)
        assert answers["pair"] == answers["single"] == answers["half-stale"]
        if title not in ABOUT_THE_EXPORTER and not title.endswith(": Figures"):
            assert not answers["stale"]


def test_panels_show_the_chosen_clusters_own_figures(prometheus, exposition):
    def shown(title, **chosen):
        return prometheus.value(filled(PANELS[title]["targets"][0]["expr"], **chosen))

    in_use = Metrics(exposition).value("gpus", kind="card", state="in_use")
    assert shown("gpus: In use", cluster="pair") == in_use > 0
    assert shown("gpus: In use", cluster="other") == 2 * in_use
    assert [shown("health: Healthy replicas", cluster=c) for c in FLEET] == [1, 2, 1, 1, 0]
    texts = PANELS["gpus: Figures"]["fieldConfig"]["defaults"]["mappings"][0]["options"]
    states = [texts[f"{shown('gpus: Figures', cluster=c):.0f}"]["text"] for c in FLEET]
    assert states == ["Fresh", "Fresh", "Fresh", "Fresh", "Stale"]


@pytest.mark.parametrize("variable", ["pool", "node"])
def test_a_variable_narrows_the_node_table(prometheus, exposition, variable):
    nodes = [labels for labels, _ in Metrics(exposition).series("node_info")]
    value = next(labels[variable] for labels in nodes if labels[variable])
    expected = {labels["node"] for labels in nodes if labels[variable] == value}
    for target in PANELS["nodes: Room on each node"]["targets"]:
        rows = prometheus.query(filled(target["expr"], cluster="pair", **{variable: value}))
        assert {labels["node"] for labels, _ in rows} == expected


@pytest.mark.parametrize("name", BOARDS)
def test_each_variable_has_choices(prometheus, name):
    for label, variable in variables(BOARDS[name]).items():
        if variable["type"] == "query":
            selector = re.fullmatch(rf"label_values\((.*), {label}\)", variable["query"])[1]
            assert prometheus.get(f"label/{label}/values", **{"match[]": filled(selector)})


@pytest.mark.parametrize("record", RECORDED)
def test_a_recording_rule_counts_each_cluster_once(prometheus, record):
    answers = {c: answer(prometheus, f'{record}{{cluster="{c}"}}', c) for c in FLEET}
    assert any(answers["single"].values())
    assert answers["pair"] == answers["single"] == answers["half-stale"]
    factor = 1 if record.endswith("_fresh:group") else 2
    assert answers["other"] == {key: factor * value for key, value in answers["single"].items()}
    assert not answers["stale"]
    assert prometheus.query(f'{record}{{cluster=""}}')


def test_the_documented_queries_return_data(prometheus):
    queries = re.findall(
        r"`([^`\n]*kube_inventory_\w[^`\n]*)`", (ROOT / "docs/queries.md").read_text()
    )
    assert len(queries) > len(RECORDED)
    assert [query for query in queries if not prometheus.query(query)] == []
