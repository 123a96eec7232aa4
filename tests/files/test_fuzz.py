"""Seeded fuzzing: whatever a reader is given, it answers or raises its own one-line error."""

import gzip
import json
from copy import deepcopy
from fractions import Fraction
from pathlib import Path
from random import Random

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from exporter.core.inventory.inventory import Inventory
from exporter.core.model.errors import InputError
from exporter.core.model.quantity import QuantityError, parse_quantity
from exporter.core.model.settings import Settings
from exporter.sources.demo import read_demo
from exporter.sources.demo.cluster import standing_objects
from exporter.sources.files.config import load_config
from exporter.sources.files.dumps import read_files
from exporter.sources.files.manifests import read_release
from exporter.sources.store import InventoryStore
from tests.files.reading import read_manifest, save
from tests.files.test_workloads import SHAPES, manifest
from tests.support.objects import container, listing, pod, sidecar

ROUNDS = 400
FIXTURES = Path(__file__).parent / "fixtures"
FULL = load_config(FIXTURES / "config-full.yaml")
SECRET = "hunter2"

VALUES = [
    *(None, True, 0, -1, 0.5, 1e308, 10**30, -(10**400), [], {}, [None], [[]], [{}], {"": None}),
    *("", " ", "-1", "0", "1e39", "-1e39", "1e999999999", "1n", "NaN", "٣", "9" * 5000, "*", "["),
    *("\n", "\0", "\x1b[2J", "a/b", "List", "Node", "Pod", "Status", "0001-01-01T00:00:00+23:59"),
]
TOKENS = [
    *(each.encode() for each in "{}[]\"':,-?!%@|>#\\"),
    *(b"&a ", b"*a ", b"<<: ", b"!!x ", b"!%ff "),
    *(b"\n", b"\t", b"\r", b"\0", b"\xff", b"\xef\xbb\xbf", b"\\ud800", b"\\u0000", b"\n---\n"),
    *(b"null", b"1e999", b"9" * 5000, b"\n==== START logs for x ====\n"),
]


def places(tree):
    keys = tree if isinstance(tree, dict) else range(len(tree)) if isinstance(tree, list) else ()
    for key in keys:
        yield tree, key
        yield from places(tree[key])


def change_values(tree, chance):
    tree = json.loads(json.dumps(tree))
    for parent, key in chance.sample(list(places(tree)), chance.randint(1, 3)):
        if isinstance(parent, dict) and chance.random() < 0.2:
            parent[str(chance.choice(VALUES))] = parent.pop(key, None)
        else:
            parent[key] = deepcopy(chance.choice(VALUES))
    return tree


def change_bytes(data, chance):
    data = bytearray(data)
    for _ in range(chance.randint(1, 3)):
        at, other = (chance.randrange(len(data) + 1) for _ in range(2))
        insert = chance.choice([chance.choice(TOKENS), data[other : other + 30], b""])
        data[at : at + chance.choice([0, 1, 10])] = insert
    return bytes(data)


def mutant(tree, chance):
    damage_text = chance.random() < 0.5
    tree = tree if damage_text else change_values(tree, chance)
    text = json.dumps(tree) if chance.random() < 0.7 else yaml.dump(tree, Dumper=yaml.CSafeDumper)
    data = text.encode(chance.choice(["utf-8"] * 9 + ["utf-16"]))
    data = gzip.compress(data, mtime=0) if chance.random() < 0.05 else data
    return change_bytes(data, chance) if damage_text else data


def survives(reader, seeds, path):
    """Also checks that the mutants reach both outcomes, or they would prove little."""
    refused = 0
    for number in range(ROUNDS):
        chance = Random(number)
        try:
            reader(save(path, mutant(seeds(chance), chance)))
        except InputError as error:
            refused += 1
            message = str(error)
            assert message.isprintable() and len(message) < 700, (number, message)
            assert str(path) in message and SECRET not in message, (number, message)
    assert 0 < refused < ROUNDS


def read_to_figures(path):
    inventory = Inventory(FULL)
    read_files([str(path)], InventoryStore(inventory), lambda notice: None)
    report = inventory.report()
    assert all(value >= 0 for line in report.resources.values() for value in line)


WITH_SECRET = pod(
    "p",
    node="a",
    containers=[container("app", {"cpu": 1}, env=[{"name": "PASSWORD", "value": SECRET}])],
    initContainers=[sidecar("proxy", {"memory": "1Gi"}) | {"ports": [{"hostPort": 80}]}],
    resources={"limits": {"cpu": "2"}},
    tolerations=[{"key": "k", "operator": "Exists"}],
    volumes=[{"emptyDir": {"medium": "Memory", "sizeLimit": "1Gi"}}],
)


def test_snapshots(tmp_path):
    stored = json.loads((FIXTURES / "snapshot-1.json").read_text())
    stored["items"].append(WITH_SECRET)
    survives(read_to_figures, lambda chance: stored, tmp_path / "dump")


def test_dumps_of_every_kind(tmp_path):
    objects = list(standing_objects())
    starts = [index for index, each in enumerate(objects) if each["kind"] == "Node"]

    def around_one_node(chance):
        start = chance.choice(starts[-9:])
        return listing(objects[start : start + 8] + objects[-4:-2])

    survives(read_to_figures, around_one_node, tmp_path / "dump")


def test_configs(tmp_path):
    def apply_to_demo(path):
        inventory = Inventory(load_config(path))
        read_demo(InventoryStore(inventory))
        inventory.report()

    config = yaml.safe_load((FIXTURES / "config-full.yaml").read_text())
    survives(apply_to_demo, lambda chance: config, tmp_path / "config")


def test_manifests(tmp_path):
    template = {"metadata": {"annotations": {"a": "b"}}, "spec": WITH_SECRET["spec"]}
    job = {"apiVersion": "batch/v1", "kind": "Job", "spec": {"template": template}}
    survives(
        lambda path: read_manifest(str(path), Settings(count_memory_empty_dirs=True)),
        lambda chance: listing([job, {"kind": "Service"}]),
        tmp_path / "manifest",
    )


def test_every_kind_of_workload_and_its_admission(tmp_path):
    def admit_all(path):
        release = read_release([str(path)], "team", Settings())
        for workload in release.workloads:
            for each in workload.pod_sets:
                each.admit(lambda kind: release.records.get(kind, {}), (), ())

    limits = [{"type": "Container", "max": {"cpu": 4}, "maxLimitRequestRatio": {"cpu": 9}}]
    limit_range = manifest("LimitRange", version="v1", limits=limits)
    survives(admit_all, lambda chance: [chance.choice(SHAPES)[0], limit_range], tmp_path / "f")


@settings(max_examples=500)
@given(st.text("0123456789.+-eEinumkKMGTP _", max_size=80) | st.text(max_size=8))
def test_quantities(text):
    try:
        value = Fraction(parse_quantity(text))
    except QuantityError as error:
        assert str(error).isprintable()
    else:
        assert abs(value) < 10**40
        assert (value * 10**9).denominator == 1


@pytest.mark.parametrize("text", ["1e999999999", "-1e999999999", "9" * 10**6], ids=len)
def test_a_huge_quantity_is_refused(text):
    with pytest.raises(QuantityError):
        parse_quantity(text)
