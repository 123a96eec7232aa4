"""A large cluster is first listed from the watch cache, which must then prove to be current."""

import itertools
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from tests.live.proxy import Exchange, error_event, reply
from tests.live.reading import nodes_shown, read, restarts
from tests.support.exporter import eventually, serve
from tests.support.objects import node, pod

NAMES = {f"n{number:02}" for number in range(35)}


@pytest.fixture(autouse=True)
def large_cluster(cluster, proxy):
    cluster.api.create(*map(node, sorted(NAMES)))
    count = b'"remainingItemCount":'
    proxy.rewrite = lambda data: data.replace(count, count + b"99")


def cache_at(version: int):
    content = {"metadata": {"resourceVersion": str(version)}, "items": [node("ghost")]}
    return reply(200, json.dumps(content))


def test_only_the_first_list_comes_from_the_cache(proxy, proxied):
    with proxy.answering(Exchange.forward, "nodes", ("list",)) as lists, serve(*proxied) as server:
        assert nodes_shown(server) == NAMES
        assert proxy.count("nodes", "page") == 3
        proxy.interrupt("nodes", error_event(410))
        eventually(lambda: len(lists.hits) == 2)
    assert ["resourceVersion" in each.query for each in lists.hits] == [True, False]


def test_a_cache_that_is_stuck_is_found_out_by_the_first_watch(proxy, proxied):
    with (
        proxy.answering(cache_at(1), "nodes", ("list",), times=1),
        proxy.answering(Exchange.stay_behind, "nodes", ("watch",)),
        serve(*proxied, "--watch-timeout", 1, "--stale-after", 600) as server,
    ):
        eventually(lambda: nodes_shown(server) == NAMES)
        assert restarts(server, "behind") == 1


@pytest.mark.parametrize(
    ("answer", "verb", "reason"),
    [(cache_at(10**12), "list", "rewound"), (reply(410), "page", "expired")],
    ids=["ahead of etcd", "too old to page"],
)
def test_a_cache_that_cannot_serve_gives_way_to_etcd(proxy, proxied, answer, verb, reason):
    with proxy.answering(answer, "nodes", (verb,), times=1), serve(*proxied) as server:
        assert nodes_shown(server) == NAMES
        assert restarts(server, reason) == 1


@pytest.mark.parametrize("cut", [Exchange.cut_page, Exchange.end_page_early])
def test_a_page_that_breaks_after_naming_the_next_is_the_only_one_repeated(proxy, proxied, cut):
    with proxy.answering(cut, "nodes", ("page",), times=1), serve(*proxied) as server:
        assert nodes_shown(server) == NAMES
    assert (proxy.count("nodes", "list"), proxy.count("nodes", "page")) == (1, 3 + 1)


def test_a_page_that_ends_elsewhere_on_its_second_try_leaves_no_gap(proxy, proxied):
    short = {"metadata": {"resourceVersion": "1", "continue": "earlier"}, "items": [node("n10")]}

    async def second_try(exchange):
        retried = len(cut.hits) == 1 and exchange.query == cut.hits[0].query and not tries
        if retried:
            tries.append(exchange)
        return await (reply(200, json.dumps(short)) if retried else Exchange.forward)(exchange)

    tries = []
    with (
        proxy.answering(Exchange.cut_page, "nodes", ("page",), times=1) as cut,
        proxy.answering(second_try, "nodes", ("page",)),
        serve(*proxied) as server,
    ):
        assert nodes_shown(server) == NAMES
        assert restarts(server, "malformed") == 1


def test_a_busy_api_server_does_not_cost_the_cached_list(cluster, proxy, proxied):
    cluster.api.create(pod("moves-etcd-past-the-cache-of-nodes"))
    with (
        proxy.answering(Exchange.forward, "nodes", ("probe",), times=1),
        proxy.answering(reply(429), "nodes", ("probe",), times=1),
        proxy.answering(reply(429), "nodes", ("watch",), times=1),
        serve(*proxied),
    ):
        eventually(lambda: "nodes" in proxy.streams)
    assert proxy.count("nodes", "list") == 1


def names_read(kubeconfig) -> set[str]:
    return {labels["node"] for labels, _ in read(kubeconfig).series("node_info")}


def test_a_command_lists_from_a_cache_that_has_reached_etcd(cluster, proxy, proxied, monkeypatch):
    monkeypatch.setattr("exporter.sources.kube.lists._CACHE_WAIT", 30)
    with proxy.answering(Exchange.forward, "nodes", ("list",)) as lists, changing(cluster):
        written = cluster.api.create(node("last"))["metadata"]["resourceVersion"]
        assert names_read(proxied[1]) == NAMES | {"last"}
    (asked,) = lists.hits
    assert asked.query["resourceVersionMatch"] == "NotOlderThan"
    assert int(asked.query["resourceVersion"]) >= int(written)


@contextmanager
def changing(cluster):
    """This etcd tells a cache of its revision only along with a change to that kind."""

    def change() -> None:
        while not over.wait(0.05):
            cluster.api.patch(node("n00"), {"metadata": {"labels": {"n": str(next(numbers))}}})

    over, numbers = threading.Event(), itertools.count()
    with ThreadPoolExecutor() as threads:
        threads.submit(change)
        try:
            yield
        finally:
            over.set()


def test_a_command_asks_etcd_when_the_cache_cannot_show_that_it_is_current(cluster, proxy, proxied):
    cluster.api.create(pod("moves-etcd-past-the-cache-of-nodes"))
    with proxy.answering(Exchange.forward, "nodes", ("list",)) as lists:
        assert names_read(proxied[1]) == NAMES
    assert ["resourceVersion" in each.query for each in lists.hits] == [False]


def test_a_command_asks_etcd_when_the_cache_is_ahead_of_it(cluster, proxy, proxied, monkeypatch):
    monkeypatch.setattr("exporter.sources.kube.lists._CACHE_WAIT", 30)
    with proxy.answering(cache_at(10**12), "nodes", ("list",), times=1), changing(cluster):
        assert names_read(proxied[1]) == NAMES
