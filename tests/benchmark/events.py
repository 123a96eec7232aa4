"""What one watch event costs a running `serve`, from its TLS record to an updated inventory.

The API server sends events more slowly than they are read, so most of the cost of each would be
waking up for it. A relay therefore holds a burst back, and hands it over whole.
"""

import contextlib
import socket
import socketserver
import time
from collections.abc import Iterator
from contextlib import ExitStack
from queue import SimpleQueue
from random import Random
from threading import Event, Thread

from tests.benchmark import objects, workloads
from tests.benchmark.checkouts import Exporter, value
from tests.benchmark.loading import remove, store
from tests.benchmark.report import Figure, medians
from tests.benchmark.run import Run
from tests.support.objects import Object

CHANGED_PODS = 1000
EVENTS_PER_POD = 5


class Relay(socketserver.ThreadingTCPServer):
    """Passes TCP on to a loopback port. Replies wait in memory while `flowing` is clear."""

    daemon_threads = True

    def __init__(self, port: int) -> None:
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self._port = port
        self.url = f"https://127.0.0.1:{self.server_address[1]}"
        self.received = 0
        self.flowing = Event()
        self.flowing.set()
        Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.flowing.set()
        self.shutdown()
        self.server_close()

    def finish_request(self, client: socket.socket, _: object) -> None:
        replies = SimpleQueue()

        def ask() -> None:
            with contextlib.suppress(OSError):
                while data := client.recv(2**16):
                    server.sendall(data)
                server.shutdown(socket.SHUT_RDWR)

        def collect() -> None:
            with contextlib.suppress(OSError):
                while data := server.recv(2**20):
                    self.received += len(data)
                    replies.put(data)
            replies.put(b"")

        with (
            contextlib.suppress(OSError),
            socket.create_connection(("127.0.0.1", self._port)) as server,
        ):
            for work in (ask, collect):
                Thread(target=work, daemon=True).start()
            for data in iter(replies.get, b""):
                self.flowing.wait()
                client.sendall(data)


def events(run: Run) -> Iterator[Figure]:
    cluster = run.cluster
    placements = workloads.placements(run.nodes)
    pods = [objects.pod(*each) for each in Random(0).sample(placements, CHANGED_PODS)]
    cpu: dict[Exporter, list[float]] = {}
    with ExitStack() as stack:
        relays = [stack.enter_context(Relay(cluster.port)) for _ in run.checkouts]
        for checkout, relay in zip(run.checkouts, relays, strict=True):
            kubeconfig = cluster.write_kubeconfig({"token": cluster.admin_token}, relay.url)
            # No watch is to be renewed, or given up, while its events are held back.
            flags = "--watch-timeout=3600", "--stale-after=7200", "--kubeconfig", kubeconfig
            exporter = stack.enter_context(checkout.serve(*flags, "--config", checkout.config()))
            exporter.scrape()
            cpu[exporter] = []

        for turn in range(run.rounds):
            for relay in relays:
                relay.flowing.clear()
            _live_again(run, pods)
            marker = workloads.Workload("last", f"{workloads.SCRATCH}-last-{turn}")
            store(cluster, [objects.pod(marker, 0, workloads.machine(1))])
            _wait_until_quiet(relays)
            for exporter, relay in zip(cpu, relays, strict=True):
                exporter.wait_until_idle()
                before = exporter.cpu()
                relay.flowing.set()
                exporter.wait_until_idle()
                cpu[exporter].append((exporter.cpu() - before) / (len(pods) * EVENTS_PER_POD))
                text = exporter.scrape()
                assert value(text, "namespace_requested", namespace=marker.namespace), "too early"
                assert (
                    value(text, "cluster_requested", resource="pods") == len(placements) + turn + 1
                )

    goals = {"goal": "ratio 1.5", "growth_goal": "1.2 x"}
    yield medians("CPU for one watch event", "µs", [*cpu.values()], **goals)


def _live_again(run: Run, pods: list[Object]) -> None:
    """Events that end in the state they start from. Only the last changes nothing we use."""

    def changed(part: str, **fields: object) -> list[Object]:
        return [pod | {part: pod[part] | fields} for pod in pods]

    store(run.cluster, changed("metadata", deletionTimestamp=objects.CREATED))
    remove(run.cluster, pods)
    store(
        run.cluster,
        (pod | {"status": {"phase": "Pending"}} for pod in changed("spec", nodeName="")),
    )
    store(run.cluster, changed("status", phase="Pending", containerStatuses=[]))
    store(run.cluster, pods)


def _wait_until_quiet(relays: list[Relay]) -> None:
    seen = None
    while seen != (seen := [relay.received for relay in relays]):
        time.sleep(1.5)
