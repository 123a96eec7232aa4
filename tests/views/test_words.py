"""What a newcomer reads in the terminal: causes, mistakes and figures in plain words."""

import json
import re
import time
from decimal import Decimal

import pytest

from exporter.views.formatting import at_least, at_most
from exporter.views.scheduling_text import refusal
from tests.support.gpu_objects import gpu_node
from tests.support.objects import GPU, container, listing, node, pod
from tests.views.in_process import command, on
from tests.views.page_cluster import DEPLOYMENT, ZONE

HOST = "kubernetes.io/hostname"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
CACHE = {"labelSelector": {"matchLabels": {"app": "cache"}}, "topologyKey": HOST}
WEB = {"labelSelector": {"matchLabels": {"app": "web"}}, "topologyKey": ZONE}
PORT = container("app", ports=[{"containerPort": 80, "hostPort": 80}])
CLUSTER = [
    node("a", labels={HOST: "a", ZONE: "north", "disk": "ssd"}),
    node("full", labels={HOST: "full", ZONE: "south"}),
    node("closed", labels={"disk": "tape"}, unschedulable=True),
    node("kept", labels={"disk": "nvme"}, taints=[{"key": "team", "effect": "NoSchedule"}]),
    pod("web", node="a", labels={"app": "web"}, containers=[PORT]),
    pod("hog", {"cpu": 8}, node="full"),
]
DISKS = {"matchExpressions": [{"key": "disk", "operator": "In", "values": ["hdd", "nfs"]}]}
SPREAD = WEB | {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}


def checked(tmp_path, *flags, manifest=DEPLOYMENT):
    (dump := tmp_path / "dump.json").write_text(json.dumps(listing(CLUSTER)))
    return command("check", "-f", "-", *flags, "--from", dump, stdin=manifest)


@pytest.mark.parametrize(
    ("spec", "cause", "step"),
    [
        ({"schedulingGates": [{"name": "x.io/data"}]}, "schedulingGates has x.io/data", "lift it"),
        ({"nodeSelector": {"disk": "hdd"}}, "nodeSelector (disk=hdd)", "set to nvme, ssd, tape"),
        ({"nodeSelector": {"disks": "ssd"}}, "nodeSelector (disks=ssd)", "did you mean disk?"),
        ({"nodeSelector": {"disk": "tape"}}, "not ready: closed", "Bring one of them back"),
        ({"nodeSelector": {"disk": "nvme"}}, "its tolerations lack: team", "Add a toleration"),
        (
            {"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [DISKS]}}}},
            "No node matches its nodeAffinity (disk in (hdd,nfs))",
            "Add a node",
        ),
        (
            {"affinity": {"podAffinity": {REQUIRED: [CACHE]}}},
            f"pods with app=cache in the same {HOST}, and none runs",
            "Start such a pod",
        ),
        (
            {"affinity": {"podAntiAffinity": {REQUIRED: [CACHE, WEB]}}},
            f"podAntiAffinity forbids pods with app=web in the same {ZONE}",
            "make the rule preferred",
        ),
        ({"topologySpreadConstraints": [SPREAD]}, f"app=web a skew of 1 over {ZONE}", "fewest"),
        (
            {"containers": [PORT | container("app", {"cpu": 1})]},
            "hostPort 80/TCP is taken",
            "another",
        ),
        ({"containers": [container("app", {"x.io/tpu": 1})]}, "No node has x.io/tpu", "plugin"),
        ({"containers": [container("app", {"cpu": 9})]}, "has enough cpu free", "Lower"),
        ({}, "No rule of its spec", "Wait"),
    ],
)
def test_a_pending_pod_has_one_cause_in_its_own_terms_and_a_way_on(spec, cause, step):
    objects = [*CLUSTER, pod("p", {"cpu": 1}, labels={"app": "web"}, **spec)]
    answer = json.loads(on(objects, "explain pod/default/p -o json"))
    [found] = answer["causes"]
    assert cause in found
    assert step in answer["next_step"]


def test_each_of_the_demos_pending_pods_is_recent_and_has_a_cause_and_a_way_on():
    pods = json.loads(command("show", "pending", "--demo", "-o", "json").stdout)["pods"]
    assert all(0 < time.time() - each["created"] < 86400 for each in pods)
    assert not re.search(r"\b\d{3}d\b", command("show", "holders", "--demo").stdout)
    said = ""
    for each in {(each["reason"], each["namespace"]): each for each in pods}.values():
        text = command("explain", f"pod/{each['namespace']}/{each['name']}", "--demo").stdout
        assert re.search(r"asks for: .*\n\w.*\nNext step: ", text), text
        said += text
    for own_term in ("example.com/dataset", "karpenter.sh/nodepool=graviton", "app=cache"):
        assert own_term in said


@pytest.mark.parametrize(
    ("old", "new", "mistake"),
    [
        ("apps/v1", "app/v1", "apiVersion: 'app/v1' has no Deployment; did you mean apps/v1?"),
        ("apps/v1", "v1", "'v1' has no Deployment; did you mean apps/v1?"),
        ("Deployment", "pod", "kind: no kind 'pod'; did you mean Pod?"),
        ("Deployment", "Deploymnet", "did you mean Deployment?"),
        ("Deployment", "ResourceQuota", "has no ResourceQuota; did you mean v1?"),
        ("{name: chat}", "{name: chat, namespace: A B}", "namespace: 'A B' is no namespace's"),
    ],
)
def test_a_mistake_in_a_manifest_is_named(tmp_path, old, new, mistake):
    done = checked(tmp_path, manifest=DEPLOYMENT.replace(old, new))
    assert done.returncode == 2
    assert mistake in done.stderr


def test_another_groups_namesake_is_no_mistake_and_no_count_of_zero(tmp_path):
    done = checked(tmp_path, manifest=DEPLOYMENT.replace("apps/v1", "example.com/v1"))
    assert done.stdout.startswith("Maybe: it is not known whether any pod needs a node")
    assert "unknown kind Deployment of example.com/v1" in done.stdout


@pytest.mark.parametrize(
    ("flag", "value", "said"),
    [
        ("--outage", "a, full", "outage of 2 nodes (a, full)"),
        ("--without", "a ful", "'ful'; did you mean full?"),
        ("--roll", "zone=north", f"did you mean {ZONE}=north?"),
        ("--without", f"{ZONE}=nroth", "nodes have north, south"),
        ("--add-like", "a=1, full=2", "given 1 more node like a and 2 more nodes like full\n"),
        ("--tolerate", "team", "given a toleration of team\n"),
    ],
)
def test_nodes_are_understood_or_the_error_helps(tmp_path, flag, value, said):
    done = checked(tmp_path, flag, value)
    assert said in done.stdout + done.stderr


def test_one_pod_is_not_plural(tmp_path):
    manifest = json.dumps(pod("p", {"cpu": 1}, schedulerName="another"))
    assert "Maybe: 1 pod is not sure to be placed" in checked(tmp_path, manifest=manifest).stdout
    assert refusal("node(s) were unschedulable", 1) == "was unschedulable"
    assert refusal("node(s) exceed max volume count", 2) == "exceed max volume count"


def test_what_lacks_is_rounded_up_and_what_would_fit_down():
    awkward = Decimal(4067798 << 10)  # 3.8793Gi, or 3972.46Mi
    assert (at_least(awkward, "memory"), at_most(awkward, "memory")) == ("3.88Gi", "3972Mi")
    assert at_least(Decimal(5 << 28), "memory") == "1.25Gi"
    text = on(
        [node("a", {"memory": "2046Gi"}), pod("p", {"memory": "2Ti"})], "explain pod/default/p"
    )
    assert "asks for: memory 2048Gi" in text
    assert "no more than memory 2046Gi" in text


def test_every_bar_is_filled_as_far_as_is_free_and_has_its_figure():
    objects = [gpu_node("a"), pod("p", {GPU: 6, "cpu": 6}, node="a")]
    assert re.search(r"^cpu +6 +8 +2 ██░{6} ", on(objects, "show"), re.MULTILINE)
    assert re.search(r" 8 +6 +2 ██░{6}", on(objects, "show gpus"))
    assert re.search(r"ready +2 █░{4} +32Gi █{5} +2 █░{4}", on(objects, "show nodes"))


def test_a_missing_node_and_what_strands_gpus_reach_the_terminal():
    objects = [
        gpu_node("a"),
        pod("hog", {"cpu": 7}, node="a"),
        pod("lost", {GPU: 8}, node="gone", namespace="ml"),
    ]
    assert "! gone: there is no such node, but it has 1 pod (ml/lost)" in on(objects, "show")
    assert "ml/lost is on gone" in on(objects, "explain pod/ml/lost")
    assert "as 1 of cpu is free and each needs 0.5" in on(objects, "explain a")
    assert on(objects, "show namespaces --sort gpu").splitlines()[1].startswith("ml ")
    assert re.search(r"budget +8 +the most to use", on(objects, "shape"))


@pytest.mark.parametrize("words", ["", "check", "serve"])
def test_help_has_no_python_types(words):
    text = command(*words.split(), "--help").stdout
    assert "--help" in text
    assert not re.findall(r"<[a-z][^>]*>", text)
