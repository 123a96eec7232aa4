"""A list of pods gives the same as protobuf as it does as JSON. The real API server writes both."""

from itertools import count
from random import Random
from types import UnionType
from typing import Union, get_args, get_origin

import msgspec
import pytest
import urllib3

from exporter.sources.kube.client import JSON
from exporter.sources.kube.pages import PROTOBUF, reader_of
from exporter.sources.kube.protobuf import numbers
from exporter.sources.kube.protobuf.messages import TooManyEntriesError
from exporter.sources.kube.protobuf.pod_page import PodPage
from exporter.sources.objects import wire
from exporter.sources.objects.parsing import MalformedError, Parser
from tests.benchmark import objects, workloads
from tests.benchmark.loading import remove, store
from tests.core.model import SOURCES
from tests.core.test_replicas import ANNOTATIONS, SETTINGS, VOLUMES, replica
from tests.live.proxy import Exchange
from tests.support.costs import calls
from tests.support.exporter import run, serve
from tests.support.objects import node, pod

PODS = SOURCES["Pod"]
OURS = {"unreadable", "failed_checks"}  # no API server sends them
# Kubernetes 1.34 drops these.
NEWER = {
    "bindMountOptions",
    "workloadRef",
    "schedulingGroup",
    "nodeAllocatableResourceClaimStatuses",
}


@pytest.fixture
def listed(cluster):
    """Stores pods in etcd, which validates nothing, and gives their list in each format."""
    stored = []

    def lists(items):
        stored.extend(items)
        store(cluster, items)
        with urllib3.PoolManager(ca_certs=str(cluster.ca_file)) as pool:
            token = {"Authorization": f"Bearer {cluster.admin_token}"}
            url = f"{cluster.url}/api/v1/pods"
            return {
                each: pool.request("GET", url, headers=token | {"Accept": each}).data
                for each in (JSON, PROTOBUF)
            }

    yield lists
    remove(cluster, stored)


def read(content_type, body, size=2**18):
    reader = reader_of(PODS, content_type)
    for start in range(0, len(body), size):
        reader.feed(body[start : start + size])
    return reader.end()


def filled(annotation, serial, name=""):
    """JSON that has every field of the type, and no value twice."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        return filled(arguments[0], serial, name)
    if origin is tuple:
        return [filled(arguments[0], serial)]
    if origin is dict:
        return {f"key{next(serial)}": filled(arguments[1], serial)}
    if annotation == wire.Quantity:
        return f"{next(serial)}1m"
    if name.endswith("_timestamp"):
        return f"{2000 + next(serial)}-01-02T03:04:05Z"
    if annotation in (str, int, bool):
        return {str: f"text{next(serial)}", int: -next(serial), bool: True}[annotation]
    return {
        each.encode_name: filled(each.type, serial, each.name)
        for each in msgspec.structs.fields(annotation)
        if each.name not in OURS
    }


def names_in(value):
    if isinstance(value, dict):
        return {*value}.union(*(names_in(value[key]) for key in value if key not in NEWER))
    return set().union(*map(names_in, value)) if isinstance(value, list | tuple) else set()


def numbered(found):
    inner = (each[1] for each in found.values() if isinstance(each, tuple))
    return {*found}.union(*map(numbered, inner))


def attributes(annotation):
    if isinstance(annotation, type) and issubclass(annotation, msgspec.Struct):
        fields = msgspec.structs.fields(annotation)
        return {each.name for each in fields}.union(*(attributes(each.type) for each in fields))
    return set().union(*map(attributes, get_args(annotation)))


def test_every_field_has_a_number_even_if_this_api_server_lacks_it():
    assert numbered(numbers.POD) - {numbers.INLINE} == attributes(wire.Pod) - OURS


def test_every_field_is_read_as_from_json(listed):
    given = {"apiVersion": "v1", "kind": "Pod"} | filled(wire.Pod, count(1))
    del given["metadata"]["resourceVersion"]
    lists = listed([given])
    [from_json] = Parser(wire.Pod).page(lists[JSON]).items
    page = PodPage(truncate=lambda item: item)
    page.feed(lists[PROTOBUF])
    assert page.end().items == [from_json]
    del given["status"]["resources"], given["status"]["allocatedResources"]  # newer too
    assert names_in(given) - names_in(msgspec.to_builtins(from_json)) == NEWER


def pinned_to(name):
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [name]}]}
    return {"nodeAffinity": {wire.REQUIRED: {"nodeSelectorTerms": [term]}}}


def untidy(number, chance):
    """Replicas, of which some differ in just what the others' shared part leaves out."""
    volumes = chance.choice([(), (), (), [chance.choice(VOLUMES)]])
    annotations = dict(chance.sample(sorted(ANNOTATIONS.items()), chance.choice([0, 0, 0, 1])))
    if "gpu-fraction" in annotations:
        annotations["gpu-fraction"] = f"0.{number + 1}"
    made = replica(number, volumes, annotations)
    metadata, spec = made["metadata"], made["spec"]
    del metadata["resourceVersion"]
    metadata["ownerReferences"][0]["kind"] = chance.choice(["ReplicaSet", "DaemonSet"])
    spec["volumes"][-1]["name"] += str(number)
    if chance.random() < 0.5:
        spec["affinity"] = pinned_to(spec["nodeName"])
    if chance.random() < 0.2:
        del spec["nodeName"]
    if chance.random() < 0.2:  # around the bound on entries
        spec["tolerations"] = [{"key": f"k{n}"} for n in range(chance.randrange(115, 130))]
    if chance.random() < 0.1:  # around the bound on bytes, which the pod's name can pass
        metadata["name"] += "x" * 200
        spec["nodeSelector"] = {"long": "x" * chance.randrange(31_500, 32_200)}
    return made


@pytest.mark.parametrize("without_a_time", [False, True])
def test_replicas_make_the_same_records_and_snapshots(listed, without_a_time):
    chance = Random(0)
    items = [untidy(number, chance) for number in range(300)]
    if without_a_time:
        del items[7]["metadata"]["creationTimestamp"]
    lists = listed(items)
    expected = read(JSON, lists[JSON])
    assert 0 < sum(bool(each.unreadable) for each in expected.items) < 100
    for size in (997, 2**18):
        page = read(PROTOBUF, lists[PROTOBUF], size)
        assert page.metadata.resource_version
        for got, wanted in zip(page.items, expected.items, strict=True):
            assert PODS.in_snapshot(got).metadata == PODS.in_snapshot(wanted).metadata
            for settings in SETTINGS:
                record = PODS.to_record(wanted, settings)
                assert PODS.to_record(got, settings) == record
                assert PODS.to_record(PODS.in_snapshot(got), settings) == record


def test_the_replicas_of_a_daemon_set_are_converted_once(listed):
    daemons = workloads.Workload("logs", "default", "DaemonSet")
    body = listed([objects.pod(daemons, n, workloads.machine(n)) for n in range(200)])[PROTOBUF]
    assert calls(lambda: read(PROTOBUF, body)) < 200 * 15


def test_a_list_that_is_cut_or_damaged_is_malformed_or_still_read(listed):
    body = listed([pod(name, {"cpu": 1}, node="a") for name in "ab"])[PROTOBUF]
    assert [each.metadata.name for each in read(PROTOBUF, body, 1).items] == ["a", "b"]
    for size in range(len(body) - 4):  # the last four bytes are two empty fields
        with pytest.raises(MalformedError):
            read(PROTOBUF, body[:size])
    refused = 0
    for place in range(len(body)):
        try:
            read(PROTOBUF, body[:place] + b"\xff" + body[place + 1 :])
        except MalformedError:
            refused += 1
    assert refused > 20


def test_an_annotation_that_is_no_text_stops_nothing(listed):
    item = pod("a", node="a")
    item["metadata"]["annotations"] = {"gpu-fraction": "half", "note": "half"}
    [found] = read(PROTOBUF, listed([item])[PROTOBUF].replace(b"half", b"h\xffl\xfe")).items
    assert found.metadata.annotations["gpu-fraction"] == "h\ufffdl\ufffd"


@pytest.mark.parametrize("cut", [Exchange.cut_page, Exchange.end_page_early])
def test_a_command_asks_for_protobuf_and_reads_a_broken_page_again(cluster, proxy, proxied, cut):
    pods = (pod(f"p{n}", {"cpu": "100m"}, node="a") for n in range(25))
    cluster.api.create(node("a"), *pods)
    with proxy.answering(cut, "pods", ("page",), times=1) as rule:
        done = run("fit", "--request", "cpu=500m", "-o", "json", *proxied)
    assert rule.hits[0].response.content_type == PROTOBUF
    assert msgspec.json.decode(done.stdout)["replicas"] == (8000 - 25 * 100) // 500


def tolerating(name, keys):
    tolerations = [{"key": f"{name}-{n}"} for n in range(keys)]
    return pod(name, {"cpu": 1}, node="a", tolerations=tolerations)


def test_a_huge_pod_is_not_converted_entry_by_entry(listed):
    body = listed([tolerating("huge", 50_000)])[PROTOBUF]

    def refused():
        with pytest.raises(TooManyEntriesError):
            read(PROTOBUF, body)

    assert calls(refused) < 5000


def test_a_page_with_too_many_entries_is_read_again_as_json(cluster, proxy, proxied, listed):
    """No pod of the second page has too many by itself."""
    cluster.api.create(node("a", {"cpu": 64}))
    listed([tolerating(f"p{n:02}", 15_000 if n in (11, 12, 13) else 1) for n in range(25)])
    with proxy.answering(Exchange.forward, "pods", ("list", "page")) as rule:
        done = run("fit", "--request", "cpu=1", "-o", "json", *proxied)
    assert msgspec.json.decode(done.stdout)["replicas"] == 64 - 25
    as_json = [each.request.headers["Accept"] == JSON for each in rule.hits]
    assert sorted(as_json) == [False, False, False, True]


def test_a_refusal_keeps_the_words_of_the_api_server(cluster):
    with serve("--kubeconfig", cluster.reader_kubeconfig("nodes"), wait_for=None) as server:
        server.await_log("not allowed to list pods (403 Forbidden): pods is forbidden: User")
