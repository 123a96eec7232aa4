"""Names in the config that only the cluster can confirm: GPU types with a price, and pools."""

import json

import pytest

from exporter.core.model.errors import InputError
from exporter.core.simulation.scenarios.changes import Changes
from exporter.queries.check import check
from exporter.queries.health import misspelt_pools, misspelt_prices
from tests.core.model import by, figures, settings_of
from tests.scheduling.asking import deployment, release_of, report_of
from tests.support.exporter import serve
from tests.support.gpu_objects import gfd, gpu_node
from tests.support.objects import GPU, listing, node, pod
from tests.support.pools import NODE_GROUP, POOL, node_group, node_pool, status_map
from tests.views.in_process import command

HELD = [gpu_node("a"), pod("p", {GPU: 2}, node="a")]
SIZE = {"cpu": 64, "memory": "1Ti", GPU: 8}
FOUR_NODES = {"maxNodes": 4, "node": {"allocatable": SIZE, "labels": gfd()}}
OF_GROUP = node("a", SIZE, labels={NODE_GROUP: "h100-pool"} | gfd())
OF_KARPENTER = node("a", SIZE, labels={POOL: "h100-pool"} | gfd())


@pytest.fixture
def given(tmp_path):
    def arguments(objects, **config):
        (tmp_path / "dump.json").write_text(json.dumps(listing(objects)))
        (tmp_path / "config.json").write_text(json.dumps(config))
        return "--from", tmp_path / "dump.json", "--config", tmp_path / "config.json"

    return arguments


@pytest.mark.parametrize("key", ["h100_sxm", "H100_SXM", "H100-SXM", "h100 sxm "])
def test_a_price_holds_in_any_case(given, key):
    done = command("show", "holders", "-o", "json", *given(HELD, gpuPrices={key: 3.5}))
    assert (json.loads(done.stdout)["holders"][0]["hourly_price"], done.stderr) == ("7", "")
    assert by(figures(*HELD, gpuPrices={key: 3.5}), "gpu_hourly_price", "sku") == {"h100_sxm": 3.5}


def test_a_price_has_the_label_of_a_type_that_is_named_after_its_resource():
    resource = "example.com/Big-NPU"
    config = {"gpuResources": {resource: "example"}, "gpuPrices": {resource.lower(): 2}}
    found = figures(node("a", {resource: 1}), **config)
    assert by(found, "gpu_hourly_price", "sku").keys() == by(found, "gpus", "sku").keys()


def test_two_spellings_of_one_type_are_refused():
    with pytest.raises(InputError, match="'L4' and 'l4' are the same type"):
        settings_of({"gpuPrices": {"l4": 1, "L4": 2}})


def test_a_price_of_a_known_model_or_of_a_pool_at_zero_needs_no_node():
    size = {"allocatable": SIZE, "labels": gfd("NVIDIA-A10G")}
    config = {"gpuPrices": {"l4": 1, "a10g": 2}, "pools": {"p": {"node": size}}}
    assert misspelt_prices(report_of([node_pool("p")], **config)) == []
    assert [each.fields["sku"] for each in misspelt_prices(report_of([], **config))] == ["a10g"]


@pytest.mark.parametrize("line", ["show holders", "show spare", "metrics"])
def test_a_price_that_names_no_type_is_warned_of(given, line):
    done = command(*line.split(), *given(HELD, gpuPrices={"H100": 3.5}))
    [warning] = done.stderr.splitlines()
    assert done.returncode == 0
    assert all(word in warning for word in ("gpuPrices", "H100", "h100_sxm"))


@pytest.mark.parametrize(
    ("objects", "name", "entry"),
    [
        ([OF_GROUP, status_map(node_group("h100-pool", 1, 1))], "h10-pool", FOUR_NODES),
        ([OF_GROUP, status_map()], "h10-pool", FOUR_NODES | {"group": "asg"}),
        ([node_pool("h100-pool", limits={"cpu": "0"})], "h10-pool", FOUR_NODES),
        ([OF_KARPENTER], "h10-pool", FOUR_NODES),
        ([OF_GROUP], "H100_pool", FOUR_NODES),
        ([OF_GROUP], "h10-pool", {"node": FOUR_NODES["node"]}),
    ],
)
def test_a_pool_that_the_cluster_speaks_against_is_in_no_figure(objects, name, entry):
    config = {"pools": {name: entry}}
    assert figures(*objects, **config).inventory() == figures(*objects).inventory()
    [warning] = misspelt_pools(report_of(objects, **config))
    assert warning.fields == {"pool": name, "nearest": "h100-pool"}
    assert warning.event.endswith("it adds no nodes")


def test_karpenters_nodes_make_no_group_where_their_node_pool_is_not_read():
    report = report_of([OF_KARPENTER], pools={"h100-pool": FOUR_NODES})
    assert (report.pools, misspelt_pools(report)) == ({}, [])


def test_nodes_vouch_for_a_pool_whose_autoscaler_is_out_of_sight():
    config = {"pools": {"h100-pool": FOUR_NODES}}
    found = figures(OF_GROUP, **config)
    assert by(found, "pool_info", "state") == {"can_grow": 1}
    assert found.value("shape_scalable_gpus") == 3 * 8
    assert misspelt_pools(report_of([OF_GROUP], **config)) == []


@pytest.mark.parametrize(
    ("objects", "more"),
    [([OF_GROUP], {}), ([node_pool("h100-pool", limits={"cpu": "0"})], {"group": "asg"})],
)
def test_a_pool_at_zero_that_only_the_config_has_counts_and_is_marked(objects, more):
    config = {"pools": {"h200-pool": FOUR_NODES | more}}
    found, report = figures(*objects, **config), report_of(objects, **config)
    assert found.value("pool_info", pool="h200-pool", state="unknown") == 1
    assert found.value("pool_available", pool="h200-pool", resource="nodes") == 4
    answer = check(report, release_of(report, [deployment("big", 2, cpu=60)]), Changes())
    assert answer.verdict == "maybe"
    assert "these pools, whose state is not known, can grow: h200-pool" in answer.assumes
    assert misspelt_pools(report)[0].event.endswith("it is taken to be at zero")


def test_the_warnings_reach_the_terminal_the_log_the_api_and_the_page(given):
    arguments = given([OF_GROUP], pools={"h10-pool": FOUR_NODES}, gpuPrices={"h1oo": 1})
    assert "h10-pool" in command("show", "shapes", *arguments).stderr
    with serve(*arguments) as server:
        assert server.await_log("no node or autoscaler")[0]["nearest"] == "h100-pool"
        assert server.await_log("gpuPrices")[0]["sku"] == "h1oo"
        for route, name in (("shapes", "h10-pool"), ("holders", "h1oo")):
            assert name in server.get(f"/api/v1/{route}").headers["Warning"]
        for path, name in (("/", "h10-pool"), ("/holders", "h1oo")):
            assert f"<code>{name}</code>" in server.get(path).data.decode()
