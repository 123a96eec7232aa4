"""A command lists only the kinds that its question needs."""

from dataclasses import replace

import anyio
import pytest

from exporter.cli.source import Source
from exporter.core.inventory.inventory import Inventory
from exporter.core.model.records import Kind
from exporter.core.model.settings import Settings
from exporter.queries.parameters import parse
from exporter.queries.question import Context, only_simulated
from exporter.queries.registry import QUESTIONS
from exporter.queries.storage import STORAGE
from exporter.sources.kube.cluster import Cluster
from exporter.sources.store import InventoryStore
from tests.benchmark import objects, workloads
from tests.support.exporter import run
from tests.support.objects import node

ZONE = "topology.kubernetes.io/zone"


def test_jobs_are_listed_only_where_a_pod_may_be_replaced(cluster, proxy, proxied):
    cluster.api.create(node("a"))
    shown = run("show", "nodes", "-o", "json", "--log-level", "warning", *proxied)
    assert (shown.returncode, shown.stderr, proxy.count("jobs", "list")) == (0, "", 0)
    assert '"a"' in shown.stdout
    assert run("fit", "--request", "cpu=1", *proxied).returncode == 0
    assert proxy.count("jobs", "list") == 0
    assert run("fit", "--request", "cpu=1", "--without", "a", *proxied).returncode == 0
    assert proxy.count("jobs", "list") == 1


def test_a_skipped_kind_is_unread_and_not_empty(cluster):
    inventory, skips = Inventory(Settings()), frozenset({Kind.JOBS})
    anyio.run(Cluster(cluster.kubeconfig, None).read_once, InventoryStore(inventory), None, skips)
    report = inventory.report()
    assert report.unread == skips
    assert Kind.JOBS not in report.listed and Kind.DEPLOYMENTS in report.listed


def test_a_question_that_needs_a_skipped_kind_after_all_is_asked_again(cluster):
    cluster.api.create(objects.deployment(workloads.Workload("web", "default")))
    source = Source(cluster.kubeconfig, None, [], False, None)

    def ask(context, given):
        context.warn("once")
        return list(context.report().records[Kind.DEPLOYMENTS])

    question = replace(STORAGE, ask=ask)
    assert source.ask(question, parse(question.parameters, {})) == ["default/web"]
    assert source.warnings == ["once"]


def skipping():
    for question in QUESTIONS:
        if question.path == "fit":
            for more in ({}, {"priority": 10**6}, {"add-like": ["general-1=2"]}, {"within": ZONE}):
                for request in (["cpu=1"], ["nvidia.com/gpu=8"]):
                    yield question, {"request": request, **more}
        elif question.skips is only_simulated:
            yield question, {"vendor": "amd"} if question.path == "request" else {}


@pytest.fixture(scope="module")
def whole():
    return Source(None, None, [], True, None).sync().report


@pytest.mark.parametrize(("question", "flags"), list(skipping()))
def test_no_question_needs_what_it_skips_on_the_demo(whole, question, flags):
    given = parse(question.parameters, flags)
    skips = question.skips(given)
    assert Kind.JOBS in skips
    cut = replace(whole, records={**whole.records, **dict.fromkeys(skips)}, unread=skips)
    with_all, without = (
        question.ask(Context(whole.settings, lambda each=each: each, print), given)
        for each in (whole, cut)
    )
    assert with_all == without
