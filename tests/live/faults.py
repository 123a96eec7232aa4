"""Each kind of fault. A function returns once its fault has provably struck, and is over."""

import signal
import socket
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from random import Random

from tests.live import backups
from tests.live.churn import ANCHORS, Churn, assert_whole
from tests.live.numbered import DEFINED, KINDS, definition_of, resource
from tests.live.proxy import Answer, Exchange, Proxy, error_event, reply, say, unchanged
from tests.live.reading import sync
from tests.support.control_plane import RBAC, ControlPlane
from tests.support.exporter import Server, eventually
from tests.support.objects import Object, container, pod

READER = "soak"  # the ServiceAccount, and its ClusterRole
HALF_AN_EVENT = b'{"type":"DELETED","object":{"metadata":{"name":"a-first","resourceVersion":"9'


@dataclass
class Scene:
    cluster: ControlPlane
    proxy: Proxy
    server: Server
    churn: Churn
    token_file: Path
    random: Random

    @property
    def kind(self) -> str:
        """The one that the next fault strikes, and that changes most meanwhile."""
        return self.churn.favoured

    @kind.setter
    def kind(self, kind: str) -> None:
        self.churn.favoured = kind

    def until(self, check: Callable[[], bool]) -> None:
        eventually(check, interval=0.03)

    def value(self, name: str, /, **labels: str) -> float | None:
        return self.server.metrics().value(name, **labels)

    @contextmanager
    def restarting_for(self, *reasons: str) -> Iterator[None]:
        """Waits at the end of the block until the exporter has counted one of these reasons."""

        def counted() -> float:
            scrape = self.server.metrics()
            return sum(
                scrape.value("watch_restarts_total", kind=self.kind, reason=r) or 0 for r in reasons
            )

        before = counted()
        yield
        self.until(lambda: counted() > before)

    def break_watch(self, answer: Answer, reason: str) -> None:
        with self.restarting_for(reason):
            self.proxy.interrupt(self.kind, answer)

    def fail_requests(self, answer: Answer, verb: str, times: int = 1) -> list[Exchange]:
        """Provokes requests of this verb, and gives so many of them this answer."""
        with self.proxy.answering(answer, self.kind, (verb,), times) as rule:
            self.proxy.interrupt(
                self.kind, error_event(410) if verb in ("list", "page") else Exchange.reset
            )
            self.until(lambda: len(rule.hits) == times)
        return rule.hits

    def any_verb(self) -> str:
        paged = ["page"] if self.kind == "pods" else []
        return self.random.choice(["list", "probe", "watch", *paged])


FAULTS: dict[Callable[[Scene], None], int] = {}


def fault(weight: int = 10):
    """The slow faults have less weight in a long soak."""

    def register(function):
        FAULTS[function] = weight
        return function

    return register


@fault()
def watch_reset(scene):
    scene.break_watch(Exchange.reset, "disconnected")


@fault()
def request_reset(scene):
    scene.fail_requests(Exchange.reset, scene.any_verb(), times=2)


@fault()
def cut_mid_line(scene):
    ending = scene.random.choice([Exchange.reset, Exchange.close])
    scene.break_watch(say(HALF_AN_EVENT, then=ending), "disconnected")


@fault()
def cut_mid_page(scene):
    scene.kind = "pods"
    scene.fail_requests(Exchange.cut_page, scene.random.choice(["list", "page"]))


@fault(weight=4)
def silent_watch(scene):
    scene.break_watch(Exchange.hang, "silent")


@fault(weight=1)
def silent_mid_page(scene):
    scene.kind = "pods"
    with scene.restarting_for("silent"):
        scene.fail_requests(Exchange.stall_page, "page")


@fault()
def gone_as_status(scene):
    with scene.restarting_for("expired"):
        scene.fail_requests(reply(410), "watch")


@fault()
def gone_as_event(scene):
    scene.break_watch(error_event(410), "expired")


@fault(weight=2)
def every_kind_misses_events(scene):
    """Only its next list can tell a kind that one object is gone, or is not what it was."""
    with (
        scene.churn.paused(),
        scene.proxy.answering(reply(410), verbs=("watch",)),  # when each is renewed
        scene.proxy.answering(reply(503), verbs=("list",)) as lists,
    ):
        scene.until(lambda: {hit.kind for hit in lists.hits} >= KINDS.keys())
        scene.churn.delete_one_of_each()
        if scene.random.random() < 0.5:
            scene.churn.create_one_of_each()


@fault(weight=2)
def definition_removed(scene):
    """An operator is uninstalled, which deletes its objects, and is installed again."""
    scene.kind = scene.random.choice(DEFINED)
    with scene.churn.paused():
        scene.cluster.api.delete(definition_of(scene.kind))
        scene.until(lambda: scene.value("synced", kind=scene.kind) is None)
        scene.cluster.api.create(definition_of(scene.kind))


@fault()
def expired_continue_token(scene):
    scene.kind = "pods"
    scene.fail_requests(reply(410), "page")


@fault(weight=5)
def throttled(scene):
    answer = reply(429, "Too many requests, please try again later.", "text/plain", Retry_After=1)
    (hit,) = scene.fail_requests(answer, scene.any_verb())

    def later() -> list[float]:
        return [at for at, kind, _ in scene.proxy.log[-200:] if kind == scene.kind and at > hit.at]

    scene.until(lambda: bool(later()))
    assert later()[0] - hit.at >= 1


@fault()
def internal_error(scene):
    if scene.random.random() < 0.3:
        scene.break_watch(error_event(500), "server_error")
    else:
        scene.fail_requests(reply(500), scene.any_verb())


@fault()
def unavailable(scene):
    scene.fail_requests(reply(503), scene.any_verb(), times=2)


@fault()
def html_page(scene):
    code = scene.random.choice([200, 403, 404, 502])
    scene.fail_requests(reply(code, "<html><h1>Gateway</h1></html>", "text/html"), scene.any_verb())


@fault()
def garbled_event(scene):
    scene.break_watch(say(HALF_AN_EVENT + b"\n", then=Exchange.hang), "malformed")


@fault()
def token_rotated(scene):
    with scene.restarting_for("unauthorized"):  # when the watch is renewed
        scene.proxy.revoked.add(scene.token_file.read_text().strip())
    renewed = scene.token_file.with_suffix(".new")
    renewed.write_text(scene.cluster.service_account_token(READER) + "\n")
    renewed.replace(scene.token_file)


@contextmanager
def forbidding(scene: Scene) -> Iterator[None]:
    api = scene.cluster.api
    role = api.get(
        {"apiVersion": f"{RBAC}/v1", "kind": "ClusterRole", "metadata": {"name": READER}}
    )
    plural, _, group = (resource(scene.kind) if scene.kind in KINDS else scene.kind).partition(".")
    struck = [group], [plural]
    others = [rule for rule in role["rules"] if (rule["apiGroups"], rule["resources"]) != struck]
    api.patch(role, {"rules": others})  # it strikes when the watch is renewed
    scene.until(lambda: scene.value("forbidden", kind=scene.kind) == 1)
    yield
    api.patch(role, {"rules": role["rules"]})
    scene.until(lambda: scene.value("forbidden", kind=scene.kind) == 0)


@fault()
def rbac_revoked(scene):
    with scene.restarting_for("forbidden"), forbidding(scene):
        pass


@fault(weight=3)
def claims_stay_forbidden(scene):
    """Any card may then be claimed, so none is promised."""
    scene.kind = "resourceclaims"
    with forbidding(scene):
        scene.until(lambda: scene.value("synced", kind=scene.kind) is None)
        assert not scene.value("node_gpus", node=ANCHORS[0], state="usable")


@fault(weight=2)
def optional_kind_down(scene):
    """A command answers meanwhile, and names the kind."""
    scene.kind = scene.random.choice(list(KINDS))
    answer, reason = scene.random.choice([(reply(500), "server_error"), (Exchange.hang, "silent")])
    admin = scene.cluster.write_kubeconfig({"token": scene.cluster.admin_token}, scene.proxy.url)
    with scene.proxy.answering(answer, scene.kind), scene.restarting_for(reason):
        report, _ = sync(admin)
    assert report.unread == {scene.kind}
    assert report.nodes[ANCHORS[0]].lines["cpu"].available == 5


@fault(weight=1)
def api_server_restart(scene):
    with scene.restarting_for("server_error"):
        scene.cluster.stop_api_server()
    scene.cluster.compact()
    scene.cluster.start_api_server()


@fault(weight=1)
def etcd_restart(scene):
    scene.cluster.stop_etcd()
    # A probe that was under way times out, and then the exporter lists and probes no more.
    with scene.proxy.answering(Exchange.forward, scene.kind, ("probe", "list")) as requests:
        scene.until(lambda: bool(requests.hits))
    scene.cluster.start_etcd()


@fault(weight=1)
def etcd_restored(scene):
    backup = backups.back_up(scene.cluster)
    scene.churn.let_pass(40)
    # An API server that is starting may answer 403, or not in time, which calls for a list as well.
    # After a short outage, a kind whose last change precedes the backup finds its version expired.
    reasons = "rewound", "interrupted", "forbidden", "silent", "expired"
    with scene.churn.paused(), scene.restarting_for(*reasons):
        scene.cluster.stop_api_server()
        backups.restore(scene.cluster, backup)
        scene.cluster.start_api_server()


@fault(weight=5)
def lagging_replica(scene):
    """Events come late, and then an old revision makes the exporter list ahead of them."""
    scene.proxy.lag = 0.4
    scene.churn.let_pass(10)
    with scene.restarting_for("rewound"):
        scene.fail_requests(reply(200, '{"metadata": {"resourceVersion": "1"}}'), "probe")
    scene.churn.let_pass(10)
    scene.proxy.lag = 0


@fault(weight=5)
def huge_object(scene):
    app = container("app", {"cpu": 7}, env=[{"name": "BLOB", "value": "x" * 1_500_000}])
    huge = pod("huge", node="nowhere", namespace="huge", containers=[app])
    scene.cluster.api.create(huge)
    requested = {"namespace": "huge", "resource": "cpu"}
    scene.until(lambda: scene.value("namespace_requested", **requested) == 7)
    scene.cluster.api.delete(huge)


@fault()
def undecodable_object(scene):
    """No API server sends a list as a container's name, so the proxy puts one there."""
    odd = pod("odd", node="nowhere", containers=[container("undecodable", {"cpu": 1})])
    scene.proxy.rewrite = lambda data: data.replace(b'"name":"undecodable"', b'"name":[7]')
    scene.cluster.api.create(odd)
    scene.until(lambda: scene.value("invalid_objects", kind="pods") == 1)
    scene.cluster.api.delete(odd)
    scene.until(lambda: scene.value("invalid_objects", kind="pods") == 0)
    scene.proxy.rewrite = unchanged


def _while_a_pod_is_invalid(scene: Scene, item: Object, cores: int) -> None:
    scene.cluster.api.create(item)
    scene.until(lambda: scene.value("invalid_objects", kind="pods") == 1)
    scrape = scene.server.metrics()
    assert scrape.value("namespace_requested", namespace="tenant", resource="cpu") == cores
    assert len(scrape.series("namespace_requested", namespace="tenant")) < 50
    scene.cluster.api.delete(item)
    scene.until(lambda: scene.value("invalid_objects", kind="pods") == 0)


@fault(weight=5)
def control_character_in_an_annotation(scene):
    place = {"node": "nowhere", "namespace": "tenant"}
    item = pod("control", {"cpu": 2}, annotations={"gpu-memory": "\x1c5"}, **place)
    _while_a_pod_is_invalid(scene, item, cores=2)


@fault(weight=2)
def made_up_resources(scene):
    requests = {f"example.com/{index}": 1 for index in range(2000)} | {"cpu": 3}
    item = pod("made-up", requests, node="nowhere", namespace="tenant")
    _while_a_pod_is_invalid(scene, item, cores=3)


@fault(weight=5)
def closes_at_once(scene):
    with scene.restarting_for("closed"):
        first, *_, last = scene.fail_requests(say(b""), "watch", times=3)
    assert last.at - first.at >= 0.3  # half of the first two waits, 0.2 s and 0.4 s


@fault()
def slow_and_concurrent_scrapers(scene):
    with ExitStack() as stack, ThreadPoolExecutor(6) as threads:
        for hangs_up in (True, False, False):
            scraper = stack.enter_context(socket.socket())
            scraper.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
            scraper.connect(("127.0.0.1", scene.server.port))
            scraper.sendall(b"GET /metrics HTTP/1.1\r\nHost: exporter\r\n\r\n" * 20)
            if hangs_up:
                scraper.close()
        scrapes = [threads.submit(scene.server.metrics) for _ in range(6)]
        scene.break_watch(error_event(410), "expired")
        for scrape in scrapes:
            assert_whole(scrape.result())


@fault(weight=3)
def process_paused(scene):
    with scene.restarting_for("interrupted", "silent"):
        scene.server.popen.send_signal(signal.SIGSTOP)
        time.sleep(3.5)
        scene.server.popen.send_signal(signal.SIGCONT)
