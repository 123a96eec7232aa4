"""When figures are called stale."""

import json
import time
from contextlib import ExitStack

import pytest

from tests.live.proxy import Exchange, reply
from tests.support.exporter import eventually, run, serve
from tests.support.objects import node, pod

STALE_AFTER = 5  # far below the default watch timeout
CONFIRMED = "watch_last_success_timestamp_seconds"


def test_never_while_kinds_are_idle_beside_one_that_changes(cluster, proxy, proxied):
    def all_confirmed_since(moment: float) -> None:
        cluster.api.delete(cluster.api.create(pod("passing")))
        scrape = server.metrics()
        assert min(at for _, at in scrape.series(CONFIRMED)) > moment
        assert scrape.value("stale") == 0

    with (
        proxy.answering(Exchange.forward, verbs=("watch",)) as watches,
        serve(*proxied, "--stale-after", STALE_AFTER) as server,
    ):
        later = time.time() + STALE_AFTER
        eventually(lambda: all_confirmed_since(later), interval=0.1)
    # Two whole watches fit into the period, and each one that ends confirms its kind.
    assert max(int(watch.query["timeoutSeconds"]) for watch in watches.hits) < STALE_AFTER / 2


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
        before = server.settled().inventory()
        eventually(lambda: "nodes" in proxy.streams)
        with ExitStack() as stack:
            for answer, verbs in OUTAGES[outage]:
                stack.enter_context(proxy.answering(answer, "nodes", verbs))
            proxy.interrupt("nodes", Exchange.reset)
            eventually(lambda: "nodes" not in proxy.streams)
            cluster.api.create(node("unseen"))
            asked_before = len(proxy.log)

            while True:
                asked_at = time.time()
                scrape = server.metrics()
                confirmed_at = scrape.value(CONFIRMED, kind="nodes")
                if scrape.value("stale", kind="nodes"):
                    break
                assert asked_at <= confirmed_at + STALE_AFTER
                asked = [entry for entry in proxy.log[asked_before:] if entry[1] == "nodes"]
                if outage == "stuck replica":  # found out within two watches of 2 s
                    assert [verb for *_, verb in asked].count("watch") <= 2
                time.sleep(0.1)
            # Nothing that it asked after the unseen change has passed for a confirmation.
            for at, kind, _ in proxy.log[asked_before:]:
                assert kind != "nodes" or confirmed_at <= at + time.time() - time.monotonic()
            assert time.time() >= confirmed_at + STALE_AFTER
            assert scrape.inventory() == before
            assert scrape.value("synced", kind="gpuclasses") is None
            assert server.get("/readyz").status == 200

        if outage == "unavailable":
            eventually(lambda: server.metrics().value("stale") == 0)
            server.await_log("watch recovered")
            assert server.logs.count("watch failed, retrying") == 2  # the reset, and the 503s


def test_no_gate_passes_and_no_result_gets_newer_while_a_watch_is_down(
    cluster, proxy, proxied, tmp_path
):
    def checked():
        scrape = server.metrics()
        return [scrape.value(f"{each}_checked_timestamp_seconds") for each in ("pending", "loss")]

    def gates():
        asked = ("check", "--without", "a"), ("fit", "--request", "cpu=1", "--replicas", 1)
        done = [run(*each, "--exporter", server.url, "-o", "json") for each in asked]
        answers = [json.loads(each.stdout) for each in done]
        return [
            (each.returncode, answer["stale"], answer["unmodelled"])
            for each, answer in zip(done, answers, strict=True)
        ]

    def losses():
        verdicts = json.loads(server.get("/api/v1/losses").data)["verdicts"]["rack"]
        return [verdict for verdict, racks in verdicts.items() if racks]

    cluster.api.create(*(node(name, labels={"rack": name}) for name in "ab"))
    config = tmp_path / "config.yaml"
    config.write_text("failureDomains: [rack]")
    with serve(*proxied, "--stale-after", STALE_AFTER, "--config", config) as server:
        eventually(lambda: all(checked()) and "pods" in proxy.streams)
        assert (gates(), losses()) == ([(0, False, [])] * 2, ["yes"])

        with proxy.answering(reply(503), "pods", ("list", "probe", "watch")):
            proxy.interrupt("pods", Exchange.reset)
            eventually(lambda: server.metrics().value("stale", kind="pods") == 1)
            confirmed_at = server.metrics().value(CONFIRMED, kind="pods")
            assert checked() == [confirmed_at] * 2
            cluster.api.create(node("c", labels={"rack": "c"}))  # work anew is no newer either
            eventually(lambda: server.metrics().value("loss_domains") == 3)
            assert (gates(), losses()) == ([(3, True, ["stale pods"])] * 2, ["maybe"])
            assert "Not known: stale pods" in server.get("/losses").data.decode()
            assert checked() == [confirmed_at] * 2

        eventually(lambda: min(checked()) > confirmed_at + STALE_AFTER)
        assert losses() == ["yes"]
