"""Under steady churn, the exporter is right again after every fault, and never half right.

Scrapes, simulations, API calls and the passes over the losses run beside the faults.
"""

import json
import re
import signal
import sys
import threading
import time
from bisect import bisect
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import cycle
from pathlib import Path
from random import Random
from typing import NamedTuple

import psutil

from tests.live import numbered
from tests.live.churn import CONFIG, Churn, assert_whole, create_anchors
from tests.live.faults import FAULTS, READER, Scene
from tests.live.proxy import Proxy
from tests.live.reading import read
from tests.support.api import ApiError
from tests.support.control_plane import ControlPlane
from tests.support.exporter import THIS_TREE, Metrics, Server, eventually, metrics
from tests.support.objects import GPU, pod
from tests.support.processes import loopback

REQUIRED = ["nodes", "pods"]
WATCHED = sorted([*REQUIRED, *numbered.KINDS])
# With this --stale-after, no routine list comes in time to cover up a lost event.
TIMING = ("--watch-timeout", 2, "--stale-after", 600)


class Footprint(NamedTuple):
    tasks: int
    objects: int
    sockets: int  # but for the pooled ones
    pooled: int  # idle connections to the API server, kept for the next request
    memory: int


class Outcome(NamedTuple):
    recoveries: list[float]  # seconds, for each fault
    changes: int
    scrapes: int
    rounds_of_questions: int
    most_requests: int  # for one kind in 5 s
    first: Footprint
    last: Footprint


def footprint(server: Server) -> Footprint:
    """The least of a few readings, which leaves out the requests that happen to be under way."""

    def censuses() -> list[tuple[str, ...]]:
        return re.findall(r"census (\d+) (\d+) (\d+) (\d+)\n", server.logs)

    process, readings = psutil.Process(server.pid), []
    for _ in range(3):
        loopback.clear()  # the connections that scrapers keep open
        taken = len(censuses())
        server.popen.send_signal(signal.SIGUSR1)
        eventually(lambda taken=taken: len(censuses()) > taken)
        readings.append((*map(int, censuses()[-1]), process.memory_info().rss))
    return Footprint(*map(min, zip(*readings, strict=True)))


def busiest_five_seconds(proxy: Proxy) -> int:
    busiest = 0
    for kind in {kind for _, kind, _ in proxy.log}:
        times = [at for at, other, verb in proxy.log if other == kind and verb != "page"]
        busiest = max(busiest, *(bisect(times, at + 5) - index for index, at in enumerate(times)))
    return busiest


def scrape_until(over: threading.Event, server: Server) -> int:
    scrapes = 0
    while not over.wait(0.1):
        assert_whole(server.metrics())
        scrapes += 1
    return scrapes


def ask_each_question(server: Server) -> None:
    manifest = json.dumps(pod("next", {"cpu": 1, GPU: 1}))
    for path in ("fit", "check", "check?without=node-1"):
        reply = loopback.request("POST", f"{server.url}/api/v1/{path}", body=manifest)
        assert reply.status == 200 or b"no node has" in reply.data, reply.data  # it comes and goes
    for path in ("nodes", "gpus", "namespaces", "pending", "losses", "pools", "queues", "drains"):
        reply = server.get(f"/api/v1/{path}")
        assert reply.status == 200, reply.data


def ask_until(over: threading.Event, server: Server) -> int:
    rounds = 0
    while not over.wait(1):
        ask_each_question(server)
        rounds += 1
    return rounds


def numbers_kept(server: Server, path: Path) -> dict[str, dict[str, int]]:
    path.unlink(missing_ok=True)
    server.popen.send_signal(signal.SIGUSR2)
    eventually(path.exists, interval=0.005)
    return json.loads(path.read_text())


def assert_series_follow(scrape: Metrics, stored: dict[str, dict[str, int]]) -> None:
    def by(label: str, family: str, resource: str) -> dict[str, float]:
        return {labels[label]: n for labels, n in scrape.series(family, resource=resource)}

    groups = dict(zip([numbered.NODE_GROUP], stored["configmaps"].values(), strict=False))
    assert by("pool", "pool_limit", "nodes") == stored["nodepools"] | groups
    assert by("queue", "queue_quota", GPU) == stored["clusterqueues"]
    volumes = scrape.value("storage_requested_bytes", storage_class="fast")
    assert volumes == sum(stored["persistentvolumes"].values()) * 2**30
    assert (scrape.value("queued_workloads") or 0) == len(stored["workloads.kueue.x-k8s.io"])


def await_one_watch_each(proxy: Proxy) -> None:
    """Each is renewed every two seconds, so on a busy machine they are never all open at once."""
    unseen = set(WATCHED)

    def look() -> None:
        kinds = proxy.open_watches.copy()
        assert len(kinds) == len(set(kinds)), sorted(kinds)
        unseen.difference_update(kinds)
        assert not unseen, unseen

    eventually(look, interval=0.02)


def assert_converged(scene: Scene, folder: Path) -> None:
    """To what the API server holds, and to the figures of a fresh read."""
    try:
        stored = numbered.stored(scene.cluster.api)
    except ApiError as error:  # a definition is served a moment after a start
        raise AssertionError(error) from error
    kept = numbers_kept(scene.server, folder / "numbers.json")
    wrong = {kind: (kept[kind], each) for kind, each in stored.items() if kept[kind] != each}
    assert not wrong, f"kept, and stored: {wrong}"
    fresh = read(scene.cluster.kubeconfig, config=folder / "config.json")
    assert fresh.value("loss_domains")

    def served() -> None:
        scrape = scene.server.metrics()
        assert_series_follow(scrape, stored)
        assert scrape.inventory() == fresh.inventory()

    eventually(served, timeout=3)  # the work of the background takes a moment


def settle(scene: Scene, folder: Path) -> float:
    """Pauses the churn, and returns the seconds until all is right."""
    with scene.churn.paused():
        start = time.monotonic()
        await_one_watch_each(scene.proxy)
        eventually(lambda: assert_converged(scene, folder))
        return time.monotonic() - start


def targets(random: Random) -> Iterator[str]:
    """Every third fault is for nodes or pods, and the other kinds take turns."""
    optional = cycle(random.sample(list(numbered.KINDS), len(numbered.KINDS)))
    while True:
        yield from (next(optional), random.choice(REQUIRED), next(optional))


def without_leaks(server: Server, first: Footprint) -> Footprint:
    """A request that is under way ends, and a task or socket that has leaked does not."""
    last = footprint(server)
    assert last.tasks <= first.tasks + 2
    # Not against the first reading: on a busy machine many kinds are between two watches.
    assert last.sockets <= len(WATCHED) + 4
    # The pool grows when the kinds happen to ask at once, as after a restart.
    assert last.pooled <= len(WATCHED)
    return last


def soak(folder: Path, faults: int = 0, seed: int = 1) -> Outcome:
    """Each kind of fault strikes once, and then random ones until there have been `faults`."""
    random = Random(seed)
    plan = list(FAULTS)
    random.shuffle(plan)
    plan += random.choices(list(FAULTS), list(FAULTS.values()), k=max(0, faults - len(plan)))

    with ExitStack() as stack:
        threads = stack.enter_context(ThreadPoolExecutor())
        cluster = stack.enter_context(ControlPlane(folder, numbered.API_SERVER_FLAGS))
        proxy = stack.enter_context(Proxy(cluster).running())
        proxy.stand_ins = numbered.STAND_INS
        token_file = folder / "token"
        resources = *REQUIRED, *map(numbered.resource, numbered.KINDS)
        token_file.write_text(cluster.reader_token(*resources, name=READER))
        kubeconfig = cluster.write_kubeconfig({"tokenFile": str(token_file)}, proxy.url)
        create_anchors(cluster.api)
        churn = Churn(cluster.api, seed)
        churn.fill()

        config = folder / "config.json"
        config.write_text(json.dumps(CONFIG))
        command = [sys.executable, "-m", "tests.live.counted", "serve", "--kubeconfig", kubeconfig]
        env = THIS_TREE | {"NUMBERS": str(folder / "numbers.json")}
        server = Server([*command, "--config", config, *TIMING], env)
        stack.callback(lambda: (folder / "exporter.log").write_text(server.logs))
        stack.callback(server.kill)
        server.wait_until(lambda: server.get("/readyz").status == 200)

        scene = Scene(cluster, proxy, server, churn, token_file, random)
        # No list follows these, so each type of event must work for each kind.
        for step in (churn.create_one_of_each, churn.change_one_of_each, churn.delete_one_of_each):
            step()
            settle(scene, folder)

        over = threading.Event()
        stack.callback(over.set)
        stack.callback(churn.stop)
        churning = threads.submit(churn.run)
        scraping = threads.submit(scrape_until, over, server)
        ask_each_question(server)  # what it imports and caches belongs to the first footprint
        asking = threads.submit(ask_until, over, server)

        first = footprint(server)
        start, recoveries = time.monotonic(), []
        for number, (fault, scene.kind) in enumerate(zip(plan, targets(random), strict=False), 1):
            print(
                f"{time.monotonic() - start:7.1f} s  {number:3}  {fault.__name__}, {scene.kind}",
                file=sys.stderr,
            )
            fault(scene)
            churn.let_pass(2)
            recoveries.append(settle(scene, folder))
            for thread in (churning, scraping, asking):
                assert not thread.done(), thread.result()

        churn.stop()
        over.set()
        for thread in (churning, scraping, asking):
            thread.result()
        last = eventually(lambda: without_leaks(server, first))
        fresh = metrics("--kubeconfig", cluster.kubeconfig, "--config", config).inventory()
        eventually(lambda: server.metrics().inventory() == fresh)
        assert "Traceback" not in server.logs
        assert not any(token in server.logs for token in proxy.revoked)
        counts = churn.changes, scraping.result(), asking.result(), busiest_five_seconds(proxy)
        return Outcome(recoveries, *counts, first, last)
