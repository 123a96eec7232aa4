"""What `serve` works out beside its scrapes: when it starts, what it serves, and its pace."""

import itertools
import json
import threading
from contextlib import asynccontextmanager
from types import SimpleNamespace

import aiohttp
import anyio
import pytest
from structlog.testing import capture_logs

from exporter.queries.losses import losses
from exporter.server import background, pacing
from exporter.server.routes import Routes, listen, serving
from exporter.server.simulations import Simulations
from exporter.sources.kube.tasks import task_group
from exporter.sources.store import InventoryStore
from exporter.views.metrics.exposition import render_once
from tests.core.model import Model, by, figures, parsed, settings_of
from tests.scheduling.asking import HOST, ZONE, host, running
from tests.support.exporter import Metrics
from tests.support.objects import GPU, listing, node, pod
from tests.views.in_process import command, live_inventory

DOMAINS = {"failureDomains": [ZONE, HOST]}
# Zone a runs 3 + 3 + 1 cores and zone b has 3 + 2 free; zone b runs 1 + 2 and zone a has 1 + 0.
CLUSTER = [
    *(host(name, zone=name[0]) for name in ("a1", "a2", "b1", "b2")),
    running("large-0", "a1", 3),
    running("large-1", "a2", 3),
    running("small-0", "a2", 1),
    running("small-1", "b1", 1),
    running("medium-0", "b2", 2),
]


def waiting(name, requests, created="2025-01-01T00:00:00Z", **more):
    made = pod(name, requests, **more)
    made["metadata"]["creationTimestamp"] = created
    return made


def once(*objects, **config):
    model = Model(*objects, **config)
    return Metrics(render_once(model.inventory.report(), model.health).decode())


def test_pending_series_count_by_namespace_and_reason():
    gate = [{"name": "queue"}]
    found = once(
        node("a", {GPU: 4}),
        pod("holder", {GPU: 3}, node="a"),
        waiting("young", {GPU: 2}, "1970-01-01T00:02:00Z", namespace="ml"),
        waiting("old", {GPU: 3}, "1970-01-01T00:01:00Z", namespace="ml"),
        waiting("other", {GPU: 2}, namespace="web"),
        waiting("queued", {GPU: 1}, namespace="ml", schedulingGates=gate),
        waiting("huge", {"cpu": 9}, namespace="web"),
    )
    assert by(found, "pending_pods", "reason", namespace="ml") == {"exhausted": 2, "gated": 1}
    assert by(found, "pending_pods", "reason", namespace="web") == {"exhausted": 1, "too_large": 1}
    assert found.value("pending_oldest_timestamp_seconds", namespace="ml", reason="exhausted") == 60
    assert by(found, "pending_gpus", "reason") == {"exhausted": 7, "gated": 1}
    assert found.series("loss_domains") == []


@pytest.mark.parametrize(
    ("spec", "gpus"),
    [
        ({"ready": False}, 4),
        ({"taints": [{"key": "node.kubernetes.io/unreachable", "effect": "NoExecute"}]}, 4),
        ({}, None),
        ({"unschedulable": True}, None),
        ({"ready": False, "unschedulable": True}, None),
        (
            {"ready": False, "taints": [{"key": "karpenter.sh/disrupted", "effect": "NoSchedule"}]},
            None,
        ),
        ({"taints": [{"key": "node.kubernetes.io/out-of-service", "effect": "NoExecute"}]}, None),
    ],
)
def test_gpus_count_as_not_ready_only_while_nobody_has_taken_their_node_out(spec, gpus):
    objects = node("a", {GPU: 4}, **spec), pod("p", {GPU: 1}, node="a"), node("b", ready=False)
    assert figures(*objects, nodeSeries="none").value("node_not_ready_gpus") == gpus


class Exporter:
    def __init__(self, live, client):
        self.live, self.client = live, client

    def put(self, *objects):
        for item in objects:
            InventoryStore(self.live._inventory).put(*parsed(item))

    async def scrape(self, until=lambda found: True):
        with anyio.fail_after(60):
            while True:
                async with self.client.get("/metrics") as reply:
                    if until(found := Metrics(await reply.text())):
                        return found
                await anyio.sleep(0.03)

    async def settled(self):
        """A scrape whose results are true of a moment after this call."""
        now = background.time.time()
        stamps = (
            ("pending_checked_timestamp_seconds", {}),
            (CHECKED, {"label": ZONE}),
            ("drain_checked_timestamp_seconds", {}),
        )
        return await self.scrape(
            lambda found: all((found.value(name, **labels) or 0) > now for name, labels in stamps)
        )

    async def ask(self, path):
        async with self.client.get(f"/api/v1/{path}") as reply:
            return reply.status, await reply.json(), reply.headers.get("Warning", "")


CHECKED = "loss_checked_timestamp_seconds"


@asynccontextmanager
async def exporter_of(objects):
    live = live_inventory(objects, settings_of(DOMAINS))
    routes = Routes(live, Simulations(2, 60))
    with listen("127.0.0.1:0") as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        async with (
            serving(routes, listener, None),
            aiohttp.ClientSession(url) as client,
            task_group() as tasks,
        ):
            tasks.start_soon(routes.background.run)
            yield Exporter(live, client)
            tasks.cancel_scope.cancel()


@pytest.fixture
def passes(monkeypatch):
    """Counts the passes over the losses. Each goes on while `hold` is set, and then may fail."""
    state = SimpleNamespace(begun=0, hold=False, fail=False, ended=threading.Event())

    def held(report, labels, checkpoint):
        state.begun += 1
        state.ended.clear()
        try:
            while state.hold:
                checkpoint()
                state.ended.wait(0.01)
            if state.fail:
                raise KeyError("a bug")
            return losses(report, labels, checkpoint)
        finally:
            state.ended.set()

    monkeypatch.setattr(background, "losses", held)
    return state


async def test_the_loss_series_equal_check_without_value_by_value(tmp_path):
    cluster = [*CLUSTER, host("c1", 1, zone="c")]
    async with exporter_of(cluster) as exporter:
        found = await exporter.settled()
    assert found.inventory() == once(*cluster, **DOMAINS).inventory()

    dump = tmp_path / "cluster.json"
    dump.write_text(json.dumps(listing(cluster)))
    seen = set()
    for label, values in ((ZONE, "abc"), (HOST, ("a1", "a2", "b1", "b2", "c1"))):
        verdicts = dict.fromkeys(("yes", "no", "maybe"), 0)
        for value in values:
            done = command("check", "--from", dump, "--without", f"{label}={value}", "-o", "json")
            answer = json.loads(done.stdout)
            verdicts[answer["verdict"]] += 1
            seen.add(answer["verdict"])
            unplaced = found.value("loss_unplaced_pods", label=label, value=value)
            assert unplaced == (answer["unplaced"] or None)
        served = found.series("loss_domains", label=label)
        assert {labels["verdict"]: domains for labels, domains in served} == verdicts
    assert seen == {"yes", "no", "maybe"}


async def test_a_long_pass_holds_up_nothing_and_its_series_are_absent_until_it_ends(passes):
    passes.hold = True
    async with exporter_of(CLUSTER) as exporter:
        exporter.put(waiting("huge", {"cpu": 5}))
        found = await exporter.scrape(lambda found: found.value("pending_pods") and passes.begun)
        assert [name for name, _ in found.samples if name.startswith("loss_")] == []
        passes.hold = False
        first = await exporter.settled()

        passes.hold = True
        exporter.put(host("c1", 64, zone="c"))
        during = await exporter.scrape(lambda found: found.value("pending_pods", reason="fits"))
        assert during.series("loss_domains") == first.series("loss_domains")
        passes.hold = False
        after = await exporter.settled()
    assert first.value("loss_domains", label=ZONE, verdict="no") == 2
    assert after.value("loss_domains", label=ZONE, verdict="yes") == 3


async def test_no_pass_is_spent_on_a_state_in_the_middle_of_a_burst(passes, monkeypatch):
    monkeypatch.setattr(background, "_LONGEST_BURST", 600)
    async with exporter_of(CLUSTER) as exporter:
        await exporter.settled()
        before, until = passes.begun, anyio.current_time() + 5 * background._POLL
        for number in itertools.count():
            exporter.put(host("c1", 1 + number % 2, zone="c"))
            await anyio.lowlevel.checkpoint()
            if anyio.current_time() > until:
                break
        await exporter.settled()
    assert passes.begun == before + 1


async def test_a_pass_starts_only_after_a_change_that_bears_on_it(passes):
    async with exporter_of(CLUSTER) as exporter:
        await exporter.settled()
        exporter.put(*CLUSTER)
        await exporter.settled()
        await exporter.ask("losses")
        assert passes.begun == 1
        exporter.put(running("new", "b1"))
        await exporter.settled()
        assert passes.begun == 2


async def test_a_pending_pod_that_may_take_the_room_changes_the_losses():
    """Each of two nodes has room for the other's pod, or for the pending one."""
    cluster = [each for n in "ab" for each in (host(n, zone=n), running(f"on-{n}", n, 2))]
    async with exporter_of(cluster) as exporter:
        assert (await exporter.settled()).value("loss_domains", label=HOST, verdict="yes") == 2
        exporter.put(waiting("new", {"cpu": 2}))
        assert (await exporter.settled()).value("loss_domains", label=HOST, verdict="yes") == 0


async def test_a_new_config_and_the_exit_each_end_a_pass(passes):
    passes.hold = True
    async with exporter_of(CLUSTER) as exporter:
        await exporter.scrape(lambda _: passes.begun == 1)
        await exporter.live.reconfigure(settings_of({"failureDomains": [ZONE]}))
        await exporter.scrape(lambda _: passes.begun == 2)
    assert passes.ended.wait(60)


async def test_losses_go_with_their_config_and_come_back_with_it():
    async with exporter_of(CLUSTER) as exporter:
        before = await exporter.settled()
        await exporter.live.reconfigure(settings_of({}))
        await exporter.scrape(lambda found: not found.series(CHECKED))
        await exporter.live.reconfigure(settings_of(DOMAINS))
        assert (await exporter.settled()).inventory() == before.inventory()


async def test_a_pass_that_fails_is_counted_and_leaves_no_old_result(passes):
    async with exporter_of(CLUSTER) as exporter:
        await exporter.settled()
        passes.fail = True
        with capture_logs() as logs:
            exporter.put(running("new", "b1"))
            found = await exporter.scrape(lambda found: found.value("family_errors_total"))
        assert found.series("loss_domains") == []
        assert logs[0]["of"] == "losses"
        passes.fail = False
        exporter.put(running("newer", "b1"))
        assert (await exporter.settled()).value("loss_domains", label=HOST) == 4


async def test_the_api_gives_an_older_result_only_where_a_new_one_is_slow(passes, monkeypatch):
    async with exporter_of(CLUSTER) as exporter:
        await exporter.settled()
        exporter.put(host("c1", 64, zone="c"), waiting("new", {"cpu": 5}))
        assert (await exporter.ask("pending"))[1]["reasons"] == {"fits": 1}
        _, current, warning = await exporter.ask("losses")
        assert (current["verdicts"][ZONE]["yes"], warning) == (3, "")

        await exporter.settled()
        monkeypatch.setattr(background, "QUICK_CPU_SECONDS", 0)
        assert await exporter.ask("losses") == (200, current, "")
        passes.hold = True
        exporter.put(host("d1", zone="d"))
        status, older, warning = await exporter.ask("losses")
        assert (status, older) == (200, current)
        assert "s ago" in warning

    async with exporter_of(CLUSTER) as exporter:
        status, answer, _ = await exporter.ask("losses")
        assert (status, answer) == (503, {"error": "the first result is still being worked out"})


class Clock:
    def __init__(self):
        self.wall = self.cpu = 0.0

    def work(self, seconds):
        self.wall += seconds
        self.cpu += seconds

    def sleep(self, seconds):
        self.wall += seconds

    def monotonic(self):
        return self.wall

    def thread_time(self):
        return self.cpu


@pytest.mark.parametrize("step", [0.0001, 0.003, 0.2])
def test_work_keeps_to_its_share_of_a_core(step, monkeypatch):
    monkeypatch.setattr(pacing, "time", clock := Clock())
    pacer = pacing.Pacer(0.25, pacing.Pause())
    for _ in range(1000):
        clock.work(step)
        pacer.checkpoint()
        assert clock.cpu <= clock.wall / 4 + 0.005
    clock.sleep(pacer.end_turn())
    assert (pacer.cpu_seconds, clock.wall) == pytest.approx((1000 * step, 4000 * step))


def test_work_waits_for_a_scrape_but_gets_a_turn_among_endless_ones(monkeypatch):
    monkeypatch.setattr(pacing, "time", clock := Clock())
    pause, waits = pacing.Pause(), []
    monkeypatch.setattr(pause.over, "wait", lambda seconds: waits.append(seconds))
    pacer = pacing.Pacer(0.25, pause)
    pacer.checkpoint()
    assert waits == []
    with pause.held():
        with pause.held():
            pacer.checkpoint()
        pacer.checkpoint()
        assert waits == [1]
        clock.work(0.01)
        pacer.checkpoint()
        assert waits == [1, 1]
        assert not pause.over.is_set()
    assert pause.over.is_set()
