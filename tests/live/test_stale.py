"""When figures are called stale."""

import time
from contextlib import ExitStack

import pytest

from tests.live.proxy import Exchange, reply
from tests.support.exporter import eventually, serve
from tests.support.objects import node, pod

STALE_AFTER = 5  # far below the default watch timeout


def test_never_while_kinds_are_idle_beside_one_that_changes(cluster, proxy, proxied):
    with serve(*proxied, "--stale-after", STALE_AFTER) as server:
        until = time.monotonic() + STALE_AFTER + 2
        while time.monotonic() < until:
            cluster.api.delete(cluster.api.create(pod("passing")))
            assert server.metrics().value("stale") == 0
            time.sleep(0.1)


OUTAGES = {
    "unavailable": [(reply(503), ("list", "probe", "watch"))],
    "forbidden": [(reply(403), ("list", "probe", "watch"))],
    "silent": [(Exchange.hang, ("list", "probe", "watch"))],
    "stuck replica": [(Exchange.stay_behind, ("watch",)), (reply(503), ("list",))],
}


@pytest.mark.parametrize("outage", OUTAGES)
def test_on_time_in_an_outage_and_the_figures_stand(cluster, proxy, proxied, outage):
    cluster.api.create(node("a"))
    with serve(*proxied, "--stale-after", STALE_AFTER) as server:
        before = server.metrics().inventory()
        eventually(lambda: "nodes" in proxy.streams)
        with ExitStack() as stack:
            for answer, verbs in OUTAGES[outage]:
                stack.enter_context(proxy.answering(answer, "nodes", verbs))
            proxy.interrupt("nodes", Exchange.reset)
            eventually(lambda: "nodes" not in proxy.streams)
            cluster.api.create(node("unseen"))
            missed_at = time.time()

            while True:
                asked_at = time.time()
                scrape = server.metrics()
                if scrape.value("stale", kind="nodes"):
                    break
                assert asked_at < missed_at + STALE_AFTER + 1
                time.sleep(0.1)
            confirmed_at = scrape.value("watch_last_success_timestamp_seconds", kind="nodes")
            assert time.time() >= confirmed_at + STALE_AFTER
            assert scrape.inventory() == before
            assert scrape.value("synced", kind="gpuclasses") is None
            assert server.get("/readyz").status == 200

        if outage == "unavailable":
            eventually(lambda: server.metrics().value("stale") == 0)
            eventually(lambda: "watch recovered" in server.logs)
            assert server.logs.count("watch failed, retrying") == 2  # the reset, and the 503s
