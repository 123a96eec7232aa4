"""Whichever part of an object grows, what is kept of it and the work that it makes do not."""

import json
import os
from random import Random

import msgspec
import pytest
from msgspec import inspect

from exporter.core.model.records import Kind
from exporter.queries.pending import pending
from exporter.sources.kinds import KINDS
from exporter.sources.objects import wire
from exporter.sources.objects.truncation import MOST, truncate, truncated_paths
from tests.core.model import SOURCES, Model, parsed, settings_of
from tests.scheduling.asking import (
    HOST,
    REQUIRED,
    apart,
    ask_check,
    ask_fit,
    deployment,
    host,
    running,
    term,
)
from tests.support.costs import calls, kept_bytes
from tests.support.objects import GPU, container, listing, pod, sidecar

SEEDS = int(os.environ.get("TRUNCATION_SEEDS", "1"))
SETTINGS = settings_of({"countMemoryEmptyDirs": True})
POD = inspect.type_info(wire.Pod)
NODES = [host("a"), host("b")]
WORDS = {"operator": "NotIn", "topologyKey": HOST, "whenUnsatisfiable": "DoNotSchedule"}


def plain(shape):
    while isinstance(shape, inspect.UnionType | inspect.Metadata):
        shape = shape.types[0] if isinstance(shape, inspect.UnionType) else shape.type
    return shape


def places(shape, path=()):
    """The path to every list, map and string of a wire type. None steps into a list or a map."""
    match shape := plain(shape):
        case inspect.StructType():
            for field in shape.fields:
                yield from places(field.type, (*path, field.encode_name))
        case inspect.VarTupleType():
            yield path
            yield from places(shape.item_type, (*path, None))
        case inspect.DictType():
            yield path
            yield from places(shape.value_type, (*path, None))
        case inspect.StrType():
            yield path


def example(shape, number, name=""):
    """A small value, unlike that of any other number."""
    match shape := plain(shape):
        case inspect.StructType():
            fields = shape.fields[:4] if len(shape.fields) > 8 else shape.fields
            return {
                each.encode_name: example(each.type, number, each.encode_name) for each in fields
            }
        case inspect.VarTupleType():
            return [example(shape.item_type, number)]
        case inspect.DictType():
            return {f"example.com/k{number}": example(shape.value_type, number)}
        case inspect.StrType():
            return WORDS.get(name, str(number))
        case inspect.BoolType():
            return True
    return number


def grown(shape, path, size, old=None):
    shape = plain(shape)
    if not path:
        match shape:
            case inspect.VarTupleType():
                return [example(shape.item_type, n) for n in range(1, size)]
            case inspect.DictType():
                return {f"example.com/k{n}": example(shape.value_type, n) for n in range(size)}
        return "1" * 100 * size
    step, *rest = path
    match shape:
        case inspect.VarTupleType():
            return [grown(shape.item_type, rest, size, old[0] if old else None)]
        case inspect.DictType():
            return {"example.com/k": grown(shape.value_type, rest, size)}
    old = old or example(shape, 1)
    [inner] = [each.type for each in shape.fields if each.encode_name == step]
    return old | {step: grown(inner, rest, size, old.get(step))}


def pods_with(path, size):
    for node in ("a", None):
        item = pod(f"odd-{node}", {"cpu": 1}, node=node, status={"phase": "Pending"})
        yield grown(POD, path, size, item)


def cost(model, objects):
    """Bytes of the records, and the calls that it takes to convert them and to answer."""
    items = [parsed(each) for each in objects]

    def work():
        for each in items:
            model.store.put(*each)
        pending(model.inventory.report())

    done = calls(work)
    kept = kept_bytes(list(model.inventory.records(Kind.PODS).values()))
    for each in items:
        model.store.delete(*each)
    return kept, done


@pytest.mark.parametrize("seed", range(SEEDS))
def test_every_list_map_and_string_of_a_pod_grows_in_turn(seed):
    chance, model = Random(seed), Model(*NODES, running("web-0", "b"), settings=SETTINGS)
    paths = list(places(POD))
    assert ("spec", "affinity", "podAntiAffinity", REQUIRED, None, "namespaces") in paths
    _, ordinary = cost(model, [running("new-0", "a", 3), running("new-1", None, 3)])
    for path in paths:
        # Far past the bound, or on a later seed anywhere around it.
        size = chance.randrange(20, 3000) if seed else chance.randrange(1100, 1300)
        kept, work = cost(model, list(pods_with(path, size)))
        assert kept < (2 * 8 * MOST.bytes if seed else 64_000), path
        assert work < (100 if seed else 10) * ordinary, path
    assert not [each for each in model.logged("unreadable value") if "whole" in each["value"]]


def test_no_other_kind_that_a_tenant_writes_keeps_more():
    for source in KINDS.values():
        if source.is_bounded and source.shape is not wire.Pod:
            shape = inspect.type_info(source.shape)
            paths = [path for path in places(shape) if path[0] != "metadata"]
            for path in Random(0).sample(paths, min(len(paths), 8 * SEEDS)):
                text = msgspec.json.encode(grown(shape, path, 1100, {"metadata": {"name": "x"}}))
                assert len(msgspec.json.encode(source.parser.object(text))) < MOST.bytes, path


def random_containers(chance, prefix, count):
    for index in range(count):
        names = chance.sample(["cpu", "memory", GPU, "example.com/fpga"], 2)
        build = sidecar if prefix == "init" and chance.random() < 0.5 else container
        yield build(f"{prefix}{index}", {name: chance.randrange(1, 500) for name in names})


@pytest.mark.parametrize("seed", range(5))
def test_the_requests_of_many_containers_count_as_if_nothing_were_cut(seed):
    chance = Random(seed)
    containers = list(random_containers(chance, "app", chance.choice([1, 200])))
    resized = [{"name": "app0", "resources": {"requests": {"cpu": "700"}}}]
    item = pod(
        "p",
        node="a",
        containers=containers,
        initContainers=list(random_containers(chance, "init", 200)),
        overhead={"cpu": "250m"},
        volumes=[{"emptyDir": {"medium": "Memory", "sizeLimit": "1Mi"}}] * 300,
        status={"containerStatuses": resized},
    )
    source, cut = parsed(item)
    whole = msgspec.convert(item, wire.Pod)
    assert set(truncated_paths(cut)) == {"spec.containers", "spec.volumes"}
    expected = source.to_record(whole, SETTINGS).requests
    assert source.to_record(cut, SETTINGS).requests.amounts == expected.amounts


def test_a_name_that_was_lost_offers_no_room_on_that_node_alone():
    names = {f"a.example/r{index:04}": 1 for index in range(2000)}
    offered = {"a.example/r1999": 4, "b.example/fpga": 4, "c.example/nic": 4}
    model = Model(pod("p", names | {"b.example/fpga": 1}, node="a"))
    model.put(host("a", resources=offered), host("b", resources=offered))
    found = model.metrics()
    assert [found.value("node_available", node="a", resource=name) for name in offered] == [0, 3, 4]
    assert found.value("node_available", node="b", resource="a.example/r1999") == 4


def test_what_real_workloads_use_is_kept_whole():
    hosts = [f"ip-10-0-{n // 250}-{n % 250}.eu-west-1.compute.internal" for n in range(500)]
    terms = [{"matchExpressions": [{"key": HOST, "operator": "NotIn", "values": hosts}]}]
    mounts = [{"name": f"v{n}", "mountPath": f"/{n}"} for n in range(200)]
    item = pod(
        "p",
        annotations={"kubectl.kubernetes.io/last-applied-configuration": "{}," * 60_000},
        affinity={"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}},
        containers=[container(f"c{n}", {"cpu": 1}, volumeMounts=mounts) for n in range(20)],
        volumes=[{"name": f"v{n}", "configMap": {"name": "c"}} for n in range(200)],
    )
    assert parsed(item)[1].unreadable == ()
    users = [{"resource": "pods", "name": f"{'w' * 59}-{n}"} for n in range(256)]
    claim = {"kind": "ResourceClaim", "metadata": {"name": "c"}, "status": {"reservedFor": users}}
    assert parsed(claim)[1].unreadable == ()


def test_a_template_is_cut_wherever_it_lies():
    class Template(wire.Wire, frozen=True):
        spec: wire.PodSpec = wire.PodSpec()

    class Workload(wire.Object, frozen=True):
        template: Template = Template()

    spec = {"containers": [container(f"c{n}", {"cpu": 2}) for n in range(500)]}
    cut = truncate(msgspec.convert({"template": {"spec": spec}}, Workload))
    assert truncated_paths(cut) == ["template.spec.containers"]
    assert [each.resources.requests for each in cut.template.spec.containers] == [{"cpu": "1000"}]


def many_terms(**more):
    return {"affinity": apart(*(term(f"x{n % 3}", f"k{n}", **more) for n in range(200)))}


PORTS = [{"containerPort": n, "hostPort": n} for n in range(1, 300)]
CLAIMS = [{"name": f"v{n}", "persistentVolumeClaim": {"claimName": f"c{n}"}} for n in range(300)]
DISK = [{"name": "d", "gcePersistentDisk": {"pdName": "d"}}]
APART = {"affinity": apart(term("db", HOST))}


@pytest.mark.parametrize(
    ("namespace", "odd", "name", "own", "marked"),
    [
        ("default", many_terms(), "x1", {}, True),
        ("default", many_terms(), "web", {}, False),
        ("other", many_terms(), "x1", {}, False),
        ("other", many_terms(namespaces=["third"]), "x1", {}, False),
        ("other", many_terms(namespaces=["default"]), "x1", {}, True),
        ("other", many_terms(namespaceSelector={}), "x1", {}, True),
        ("other", many_terms(namespaceSelector={}), "web", {}, False),
        ("other", {"containers": [container("c", ports=PORTS)]}, "web", {"ports": [80]}, True),
        ("other", {"containers": [container("c", ports=PORTS)]}, "web", {}, False),
        ("other", {"volumes": CLAIMS}, "web", {"volumes": DISK}, True),
        ("other", {"volumes": CLAIMS}, "web", {}, False),
        ("default", {"labels": {f"k{n}": "" for n in range(2000)}}, "web", APART, True),
        ("other", {"labels": {f"k{n}": "" for n in range(2000)}}, "web", APART, False),
    ],
)
def test_only_answers_that_the_lost_part_could_change_are_marked(namespace, odd, name, own, marked):
    objects = [host("a"), pod("odd", node="a", namespace=namespace, **odd)]
    found = ask_check(objects, deployment(name, **own))
    assert found.verdict == ("maybe" if marked else "yes")
    causes = ask_fit(objects, deployment(name, **own)).unmodelled
    assert [cause.endswith(f"in namespace {namespace}") for cause in causes] == [True] * marked


def test_a_truncated_pod_is_no_yes_and_its_lost_rules_make_no_no():
    tainted = host("a", taints=[{"key": "k299", "effect": "NoSchedule"}])
    tolerations = [{"key": f"k{n}", "operator": "Exists"} for n in range(300)]
    terms = [{"matchExpressions": [{"key": HOST, "operator": "In", "values": ["a"]}]}] * 300
    rules = {
        "tolerations": tolerations,
        "affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}},
    }
    assert ask_check([tainted], deployment("web", **rules)).verdict == "maybe"
    assert ask_check([tainted], deployment("web", cpu=5, **rules)).verdict == "no"


def test_a_rule_of_one_tenant_does_not_part_the_pending_replicas_of_another():
    replicas = [pod(f"p{n}", {"cpu": 9}, labels={"index": str(n)}) for n in range(100)]
    by_index = {"matchExpressions": [{"key": "index", "operator": "Exists"}]}
    rule = apart({"labelSelector": by_index, "topologyKey": HOST})

    def work(*more):
        report = Model(*NODES, *replicas, *more).inventory.report()
        return calls(lambda: pending(report))

    assert work(pod("odd", node="a", namespace="tenant", affinity=rule)) < 1.5 * work()


def test_a_few_terms_that_reach_other_namespaces_use_up_the_bound():
    def is_cut(count):
        terms = (term(f"x{n}", HOST, namespaceSelector={}) for n in range(count))
        return bool(parsed(pod("p", affinity=apart(*terms)))[1].unreadable)

    assert (is_cut(7), is_cut(8)) == (False, True)  # 8 x 16, and the container


def test_a_snapshot_has_a_truncated_pod_as_it_was_kept():
    names = {f"a.example/r{n}": 1 for n in range(2000)}
    source, item = parsed(pod("p", names | {"cpu": 2}, node="a", volumes=CLAIMS, **many_terms()))
    line = msgspec.json.encode(source.in_snapshot(item))
    assert len(line) < MOST.bytes
    assert source.to_record(source.parser.object(line), SETTINGS) == source.to_record(
        item, SETTINGS
    )


def test_a_page_that_is_shrunk_as_it_arrives_has_the_same_pods():
    items = [pod(f"p{n}", {"cpu": n}, **(many_terms() if n % 2 else {})) for n in range(8)]
    page = {"metadata": {"resourceVersion": "5"}} | listing(items)
    text = json.dumps(page, separators=(",", ":")).encode()
    parser, body, start = SOURCES["Pod"].parser, bytearray(), 0
    for place in range(0, len(text), 997):
        body += text[place : place + 997]
        start = parser.shrink(body, start)
    assert len(body) < len(text) / 3
    assert parser.page(body) == parser.page(text)
