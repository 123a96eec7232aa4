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
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from random import Random
from typing import NamedTuple

import psutil

from tests.live.churn import FAILURE_DOMAINS, Churn, assert_whole, create_anchors
from tests.live.faults import FAULTS, READER, Scene
from tests.live.proxy import Proxy
from tests.live.reading import read
from tests.support.control_plane import ControlPlane
from tests.support.exporter import THIS_TREE, Server, eventually, metrics
from tests.support.kinds import BUILT_IN, CUSTOM, GATED
from tests.support.objects import GPU, pod
from tests.support.processes import loopback

READ = [
    "csistoragecapacities.storage.k8s.io",
    "deviceclasses.resource.k8s.io",
    "nodes",
    "persistentvolumes",
    "poddisruptionbudgets.policy",
    "pods",
    "resourceclaims.resource.k8s.io",
    "resourcequotas",
    "resourceslices.resource.k8s.io",
]
WATCHED = [name.partition(".")[0] for name in READ]
TARGETS = ["nodes", "pods", "pods", "persistentvolumes", "resourceclaims"]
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
    for path in ("nodes", "gpus", "namespaces", "pending", "losses"):
        reply = server.get(f"/api/v1/{path}")
        assert reply.status == 200, reply.data


def ask_until(over: threading.Event, server: Server) -> int:
    rounds = 0
    while not over.wait(1):
        ask_each_question(server)
        rounds += 1
    return rounds


def settle(scene: Scene, config: Path) -> float:
    """Pauses the churn; returns the seconds until the figures are right, with one watch a kind."""

    def converged() -> None:
        assert sorted(scene.proxy.open_watches) == WATCHED
        fresh = read(scene.cluster.kubeconfig, config=config)
        assert fresh.value("loss_domains")
        assert scene.server.metrics().inventory() == fresh.inventory()

    scene.churn.let_pass(2)
    with scene.churn.paused():
        start = time.monotonic()
        eventually(converged)
        return time.monotonic() - start


def without_leaks(server: Server, first: Footprint) -> Footprint:
    """A request that is under way ends, and a task or socket that has leaked does not."""
    last = footprint(server)
    assert last.tasks <= first.tasks + 2
    assert last.sockets <= first.sockets + 2
    # The pool grows when the kinds happen to ask at once, as after a restart.
    assert last.pooled <= len(BUILT_IN + GATED + CUSTOM)
    return last


def soak(folder: Path, faults: int = 0, seed: int = 1) -> Outcome:
    """Each kind of fault strikes once, and then random ones until there have been `faults`."""
    random = Random(seed)
    plan = list(FAULTS)
    random.shuffle(plan)
    plan += random.choices(list(FAULTS), list(FAULTS.values()), k=max(0, faults - len(plan)))

    with ExitStack() as stack:
        threads = stack.enter_context(ThreadPoolExecutor())
        cluster = stack.enter_context(ControlPlane(folder))
        proxy = stack.enter_context(Proxy(cluster).running())
        token_file = folder / "token"
        token_file.write_text(cluster.reader_token(*READ, name=READER))
        kubeconfig = cluster.write_kubeconfig({"tokenFile": str(token_file)}, proxy.url)
        create_anchors(cluster.api)
        churn = Churn(cluster.api, seed)
        churn.fill()

        config = folder / "config.json"
        config.write_text(json.dumps({"failureDomains": FAILURE_DOMAINS}))
        command = [sys.executable, "-m", "tests.live.counted", "serve", "--kubeconfig", kubeconfig]
        server = Server([*command, "--config", config, *TIMING], THIS_TREE)
        stack.callback(lambda: (folder / "exporter.log").write_text(server.logs))
        stack.callback(server.kill)
        server.wait_until(lambda: server.get("/readyz").status == 200)

        over = threading.Event()
        stack.callback(over.set)
        stack.callback(churn.stop)
        churning = threads.submit(churn.run)
        scraping = threads.submit(scrape_until, over, server)
        ask_each_question(server)  # what it imports and caches belongs to the first footprint
        asking = threads.submit(ask_until, over, server)

        scene = Scene(cluster, proxy, server, churn, token_file, random)
        first = footprint(server)
        start, recoveries = time.monotonic(), []
        for number, fault in enumerate(plan, start=1):
            scene.kind = random.choice(TARGETS)
            print(
                f"{time.monotonic() - start:7.1f} s  {number:3}  {fault.__name__}, {scene.kind}",
                file=sys.stderr,
            )
            fault(scene)
            recoveries.append(settle(scene, config))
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
