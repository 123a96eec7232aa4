from dataclasses import replace
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from structlog.testing import capture_logs

from exporter.core.simulation.scenarios.fit import ProfileCounter
from exporter.views.metrics import families
from tests.core import strategies
from tests.core.model import Model, settings_of
from tests.support.objects import node
from tests.views import metrics_doc

SETTINGS = settings_of(strategies.CONFIG)


def by_prometheus_client(model):
    """The same families, every sample built and written by the library."""
    report = model.inventory.report()
    nodes = [report.nodes[name] for name in sorted(report.nodes)]
    per_node = families.node_families(SETTINGS) + families.EVERY_NODE_FAMILIES
    built = []
    for members, sources in [
        (per_node, nodes),
        (families.CLUSTER_FAMILIES, [report]),
        (families.FIT_FAMILIES, [ProfileCounter().count(report)]),
        (families.HEALTH_FAMILIES, [(model.health, report)]),
        ([families.FAMILY_ERRORS], [0]),
    ]:
        for family in members:
            kind = CounterMetricFamily if family.type == "counter" else GaugeMetricFamily
            metric = kind(families.PREFIX + family.name, family.help, labels=family.labels.split())
            for source in sources:
                for labels, value in family.samples(source):
                    if value is not None:
                        metric.add_metric(labels, float(value))
            built += [metric] if metric.samples else []
    return generate_latest(SimpleNamespace(collect=lambda: built)).decode()


@settings(max_examples=40)
@given(st.lists(st.tuples(strategies.objects, st.integers(0, 4)), min_size=5, max_size=20))
def test_kept_text_equals_the_library_output_after_every_change(changes):
    model = Model(settings=SETTINGS)
    for item, chance in changes:
        (model.put if chance else model.delete)(item)
        assert model.text().partition("# HELP process_")[0] == by_prometheus_client(model)


def test_the_metrics_page_is_current():
    assert metrics_doc.PATH.read_text() == metrics_doc.document(), metrics_doc.__doc__


@pytest.mark.parametrize("label", [None, "\ud800"], ids=["not text", "not UTF-8"])
@pytest.mark.parametrize("group", ["EVERY_NODE_FAMILIES", "CLUSTER_FAMILIES"])
def test_a_family_that_fails_is_logged_counted_and_left_out(monkeypatch, group, label):
    labels = {"a": "a", "b": label}

    def samples(source):
        names = [source.name] if group == "EVERY_NODE_FAMILIES" else source.nodes
        return [((labels[name],), 1) for name in names]

    members = getattr(families, group)
    faulty = replace(members[0], name="faulty", labels="node", samples=samples)
    monkeypatch.setattr(families, group, [faulty, *members])
    model = Model(node("a"), node("b"))
    for scrapes in (1, 2):
        with capture_logs() as logs:
            found = model.metrics()
        assert [entry["family"] for entry in logs] == ["faulty"]
        assert (found.value("faulty"), found.value("family_errors_total")) == (None, scrapes)
        assert found.value("node_info") == 2
        assert found.value("cluster_available", resource="cpu") == 16
    labels["b"] = "b"
    assert [model.metrics().value(name) for name in ("faulty", "family_errors_total")] == [2, 2]
