"""A command lists only the kinds that its question needs."""

from dataclasses import replace

import anyio
import pytest

from exporter.cli.source import Source
from exporter.core.inventory.inventory import Inventory
from exporter.core.model.records import Kind
from exporter.core.model.settings import Settings
from exporter.queries.parameters import parse
from exporter.queries.question import Context
from exporter.queries.registry import QUESTIONS
from exporter.sources.kube.cluster import Cluster
from exporter.sources.store import InventoryStore
from tests.support.exporter import run
from tests.support.objects import node


def test_show_nodes_lists_no_jobs_and_fit_does(cluster, proxy, proxied):
    cluster.api.create(node("a"))
    shown = run("show", "nodes", "-o", "json", *proxied)
    assert (shown.returncode, shown.stderr, proxy.count("jobs", "list")) == (0, "", 0)
    assert '"a"' in shown.stdout
    assert run("fit", "--request", "cpu=1", *proxied).returncode == 0
    assert proxy.count("jobs", "list") == 1


def test_a_skipped_kind_is_unread_and_not_empty(cluster):
    inventory, skips = Inventory(Settings()), frozenset({Kind.JOBS})
    anyio.run(Cluster(cluster.kubeconfig, None).read_once, InventoryStore(inventory), None, skips)
    report = inventory.report()
    assert report.unread == skips
    assert Kind.JOBS not in report.listed and Kind.DEPLOYMENTS in report.listed


@pytest.mark.parametrize("question", [q for q in QUESTIONS if q.skips], ids=lambda q: q.path)
def test_no_question_looks_at_what_it_skips(question):
    whole = Source(None, None, [], True, None).sync().report
    unusable = {**whole.records, **dict.fromkeys(question.skips)}
    cut = replace(whole, records=unusable, unread=question.skips)
    given = parse(question.parameters, {"vendor": "amd"} if question.path == "request" else {})
    with_all, without = (
        question.ask(Context(whole.settings, lambda each=each: each, print), given)
        for each in (whole, cut)
    )
    assert with_all == without
