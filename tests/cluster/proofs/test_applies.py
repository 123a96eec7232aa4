"""Releases are checked in each of three ways, and then applied to untidy clusters for real."""

import base64
import json
import sys
import time
from collections import Counter
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

import pytest

from tests.cluster.proofs import untidy
from tests.cluster.proofs.applies import (
    OTHER_INJECTION,
    PLACEHOLDER,
    WELL_KNOWN_INJECTION,
    App,
    Apply,
    random_apply,
)
from tests.cluster.proofs.trials import FULL, by_trial, manifest, name_of
from tests.support import injector
from tests.support.certificates import Authority
from tests.support.exporter import run, serve
from tests.support.kubelets import is_ready
from tests.support.objects import Object, listing, pod
from tests.support.processes import Process, eventually, free_port

SEEDS = range(300) if FULL else range(11, 19)  # those few have nearly every trouble
BATCH = 20
WAYS = ("kubeconfig", "exporter", "snapshot")


class Outcome(NamedTuple):
    apply: Apply
    answers: dict[str, Object]  # by way
    ended: bool


@pytest.fixture
def webhook(running_cluster, tmp_path):
    """Its configuration. Like the autoscalers' controller, it is among what `settle` waits for."""
    plane, port, authority = running_cluster.plane, free_port(), Authority("webhook")
    files = authority.issue(tmp_path / "webhook")
    server = Process([sys.executable, "-I", injector.__file__, port, *files])
    plane.processes["webhook"] = server
    period = "--horizontal-pod-autoscaler-sync-period=1s"
    plane.start_controllers("horizontalpodautoscaling", process="autoscalers", flags=[period])
    server.wait_until(lambda: "listening" in server.logs)
    bundle = base64.b64encode(authority.pem.encode()).decode()
    rule = {"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"]}
    hooks = [
        {
            "name": f"mesh{number}.example.com",
            "clientConfig": {"url": f"https://127.0.0.1:{port}", "caBundle": bundle},
            "rules": [rule | {"resources": ["pods"]}],
            "namespaceSelector": {"matchLabels": labels},
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "timeoutSeconds": 30,
        }
        for number, labels in enumerate((WELL_KNOWN_INJECTION, OTHER_INJECTION))
    ]
    kind = "admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration"
    yield manifest(*kind, "mesh", webhooks=hooks)
    running_cluster.wipe()
    for name in ("webhook", "autoscalers"):
        plane.processes.pop(name).kill()


def role_of(item: Object) -> str:
    return item["metadata"].get("labels", {}).get("role", "")


def settle(cluster) -> list[Object]:
    """Also waits for the autoscalers, and until quotas no longer count a pod past its grace."""
    api = cluster.api

    def are_scaled() -> bool:
        for each in api.list("autoscaling/v2", "HorizontalPodAutoscaler"):
            spec = each["spec"]
            target = api.get(spec["scaleTargetRef"] | {"metadata": each["metadata"]})
            if not spec["minReplicas"] <= target["spec"]["replicas"] <= spec["maxReplicas"]:
                return False
        return True

    while True:
        eventually(are_scaled, interval=0.2)
        began, pods = time.time(), cluster.settle()
        ends = [
            datetime.fromisoformat(each["metadata"]["deletionTimestamp"]).timestamp() + grace
            for each in pods
            if (grace := each["metadata"].get("deletionGracePeriodSeconds")) == untidy.GRACE_SECONDS
        ]
        if max(ends, default=0) < began:
            return pods
        time.sleep(max(0, max(ends) - time.time()))


def build(cluster, applies: list[Apply], webhook: Object) -> None:
    """All runs well at first. Then nodes fail, pods are held back, and policies come late."""
    api, kubelets = cluster.api, cluster.kubelets
    api.create(webhook, manifest("scheduling.k8s.io/v1", "PriorityClass", PLACEHOLDER, value=-10))
    api.create_namespace("probe", OTHER_INJECTION)
    eventually(lambda: len(api.dry_run(pod("probe", namespace="probe"))["spec"]["containers"]) > 1)
    for each in applies:
        api.create(*(item for item in each.trial.objects if role_of(item) != "late"))
    cluster.settle()
    for each in applies:
        for item in (*(app.manifest(each.trial) for app in each.running), *each.autoscalers):
            api.apply(item)
    settle(cluster)
    for each in applies:
        for item in each.trial.objects:
            if role_of(item) == "late":
                api.create(item)
        for app in each.stuck:
            api.apply(app.manifest(each.trial))
    pods = settle(cluster)

    untidy.kill(cluster, [name for each in applies for name in each.node("dead")], pods)
    for name in (name for each in applies for name in each.node("cordoned")):
        untidy.cordon(cluster, name)
    cluster.settle()
    held, unready, own = set(), set(), by_trial(pods)
    kubelets.keep_terminating = lambda pod: pod["metadata"]["uid"] in held
    kubelets.keep_unready = lambda pod: pod["metadata"]["uid"] in unready
    for each in applies:
        ready = sorted(filter(is_ready, own.get(each.trial.name, [])), key=name_of)
        owned = [pod for pod in ready if untidy.owner_kind(pod)]
        if "unready" in each.troubles and owned:
            unready.add(each.random.choice(owned)["metadata"]["uid"])
        if "terminating" in each.troubles:
            leaving = [pod for pod in ready if role_of(pod) == "leaving"]
            for item in leaving + each.random.sample(owned, min(1, len(owned))):
                held.add(item["metadata"]["uid"])
                api.delete(item, each.random.choice([untidy.GRACE_SECONDS, 3600]))
    long_dead = [each for each in applies if "not yet evicted" not in each.troubles]
    untidy.evict_from_dead(cluster, [name for a in long_dead for name in a.node("dead")], pods)

    own = by_trial(cluster.settle())
    for each in applies:
        api.patch(each.trial.objects[0], {"metadata": {"labels": each.late_labels}})
        if "quota" in each.troubles:
            api.create(late_quota(each, own.get(each.trial.name, [])))
    settle(cluster)


def late_quota(apply: Apply, pods: list[Object]) -> Object:
    """Near what the namespace uses, and at times below it."""
    namespace, random = apply.trial.namespace, apply.random
    pods = [each for each in pods if each["metadata"]["namespace"] == namespace]
    if random.random() < 0.3:
        hard = {"pods": str(max(1, len(pods) + random.choice([-1, 0, 1, 2, 6])))}
    else:
        asked = (c["resources"]["requests"]["cpu"] for p in pods for c in p["spec"]["containers"])
        cores = sum(Decimal(each.replace("m", "e-3")) for each in asked)
        hard = {"requests.cpu": str(max(1, cores + random.choice([-1, 0, 1, 2, 4, 8, 16])))}
    return manifest("v1", "ResourceQuota", "late", namespace, spec={"hard": hard})


def ask(cluster, applies: list[Apply], folder) -> list[dict[str, Object]]:
    live, snapshot = ("--kubeconfig", cluster.plane.kubeconfig), folder / "snapshot.json"
    snapshot.write_text(run("snapshot", *live).stdout)

    def answer(apply: Apply, *source: object) -> Object:
        manifests = json.dumps(listing(apply.manifests()))
        done = run("check", *source, "-f", "-", "-o", "json", stdin=manifests)
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    with serve(*live) as server:
        sources = {
            "kubeconfig": live,
            "exporter": ("--exporter", server.url),
            "snapshot": ("--from", snapshot),
        }
        return [{way: answer(each, *sources[way]) for way in WAYS} for each in applies]


def carry_out(cluster, applies: list[Apply]) -> list[bool]:
    """What is under way ends just before or after the release arrives. Dead nodes stay dead."""
    api, kubelets = cluster.api, cluster.kubelets
    sooner = [each for each in applies if each.random.random() < 0.5]
    own, names = by_trial(cluster.pods()), {each.trial.name for each in sooner}
    dead, held = kubelets.dead, kubelets.keep_terminating
    kubelets.keep_unready = lambda pod: False
    kubelets.keep_terminating = lambda pod: held(pod) and by_trial([pod]).keys().isdisjoint(names)
    for each in applies:
        if each in sooner:
            untidy.evict_from_dead(cluster, dead, pods := own.get(each.trial.name, []))
            kubelets.sync(pods)
        for item in each.manifests():
            api.apply(item)
    pods = settle(cluster)
    kubelets.keep_terminating = lambda pod: False
    untidy.evict_from_dead(cluster, dead, pods)
    own = by_trial(settle(cluster))
    return [
        all(has_ended(api, each, app, own.get(each.trial.name, [])) for app in each.release)
        for each in applies
    ]


def has_ended(api, apply: Apply, app: App, pods: list[Object]) -> bool:
    """Whether it runs at its count, on its new template."""
    stored = api.get(app.manifest(apply.trial))["spec"]
    ready = {
        name_of(each): each["spec"]["containers"][0]["image"] == app.image
        for each in pods
        if each["metadata"].get("labels", {}).get("app") == app.name
        and is_ready(each)
        and not untidy.is_terminating(each)
    }
    if app.kind == "Deployment":
        return sum(ready.values()) == stored["replicas"]
    if app.kind == "DaemonSet":
        return sum(ready.values()) == len(apply.trial.nodes) - len(apply.node("dead"))
    partition = stored["updateStrategy"]["rollingUpdate"]["partition"]
    return all(
        (name := f"{app.name}-{ordinal}") in ready and (ready[name] or ordinal < partition)
        for ordinal in range(stored["replicas"])
    )


def judgement(answer: Object) -> str:
    if answer["verdict"] != "maybe":
        return answer["verdict"]
    replays = answer["replays"]
    agreed = {replays["run"]: "likely", 0: "unlikely"} if replays else {}
    return agreed.get(replays and replays["placed"], "undecided")


def observe(cluster, applies: list[Apply], webhook: Object, folder) -> list[Outcome]:
    cluster.wipe()
    build(cluster, applies, webhook)
    answers = ask(cluster, applies, folder)
    return list(map(Outcome, applies, answers, carry_out(cluster, applies)))


def test_no_real_apply_contradicts_the_verdict(running_cluster, webhook, tmp_path):
    applies, outcomes = [random_apply(seed) for seed in SEEDS], []
    for first in range(0, len(applies), BATCH):
        outcomes += observe(running_cluster, applies[first : first + BATCH], webhook, tmp_path)
    print(Counter(trouble for each in applies for trouble in each.troubles))
    for way in WAYS:
        tally = Counter((judgement(each.answers[way]), each.ended) for each in outcomes)
        print(way, "by whether it ended:", sorted(tally.items()))
    contradicted = [
        (each.apply.trial.name, way, answer["verdict"])
        for each in outcomes
        for way, answer in each.answers.items()
        if answer["verdict"] == ("no" if each.ended else "yes")
    ]
    assert not contradicted
    live = Counter(judgement(each.answers["kubeconfig"]) for each in outcomes)
    assert live["yes"] and live["no"]
    assert not FULL or live["undecided"] <= 0.1 * len(outcomes)
