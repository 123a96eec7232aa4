"""Input past a limit is refused before it is expanded, and input far above real use is read."""

import gzip
import json
import subprocess
import sys
import tracemalloc
from functools import cache

import pytest

from exporter.core.model.records import Kind
from exporter.core.model.settings import Settings
from exporter.sources.files.config import load_config
from exporter.sources.formats.reading import read_text
from exporter.sources.formats.yaml_documents import Loader, load_document
from tests.files.reading import read, read_manifest, refusal, save
from tests.support.exporter import ROOT
from tests.support.objects import listing, node, pod

MIB = 2**20
READERS = {
    "dump": read,
    "config": load_config,
    "manifest": lambda path: read_manifest(str(path), Settings()),
}


def laughs(template):
    """Twenty levels, each of ten aliases of the one before."""
    levels = (
        f"l{n + 1}: &l{n + 1} " + template.format(", ".join([f"*l{n}"] * 10)) for n in range(20)
    )
    return "l0: &l0 {a: b}\n" + "\n".join(levels)


@cache
def gzip_bomb():
    return gzip.compress(b" " * (16 * MIB)) * 64


BOMBS = {
    "aliases": (lambda: laughs("[{}]"), "aliases expand past the limit"),
    "merges": (lambda: laughs("{{<<: [{}]}}"), "aliases expand past the limit"),
    "one long value": (
        lambda: f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 10_000}]",
        "aliases expand past the limit",
    ),
    "json depth": (lambda: '{"a":' * 1_000_000, "nested deeper"),
    "flow depth": (lambda: "[" * 1_000_000, "nesting depth"),
    "block depth": (lambda: "- " * 500_000, "nested deeper"),
    "depth by aliases": (
        lambda: "- &n0 []\n" + "".join(f"- &n{n + 1} [*n{n}]\n" for n in range(2000)),
        "nested deeper",
    ),
    "gzip": (gzip_bomb, "limit for gzip"),
}


def peak_memory(action):
    tracemalloc.start()
    try:
        return action(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("bomb", BOMBS)
def test_a_bomb_is_refused_in_little_memory(tmp_path, bomb, reader):
    build, expected = BOMBS[bomb]
    path = save(tmp_path / "bomb", build())
    message, peak = peak_memory(lambda: refusal(READERS[reader], path))
    assert expected in message
    assert peak < 32 * MIB


@pytest.mark.parametrize(("reader", "mib"), [("dump", 8192), ("config", 16), ("manifest", 16)])
def test_a_file_past_the_size_limit_is_refused_unread(tmp_path, reader, mib):
    with (tmp_path / "sparse").open("wb") as file:
        file.truncate(mib * MIB + 1)
    assert f"limit of {mib} MiB" in refusal(READERS[reader], tmp_path / "sparse")


def test_the_size_limit_holds_after_unpacking(tmp_path):
    path = save(tmp_path / "f.gz", gzip.compress(b"a" * (MIB + 1)))
    assert "limit of 1 MiB" in refusal(read_text, path, MIB)


def test_the_depth_limit_is_exact(tmp_path):
    assert load_document(save(tmp_path / "f", "[" * 200 + "]" * 200)).value
    assert "200 levels" in refusal(load_document, save(tmp_path / "f", "[" * 201 + "]" * 201))


def test_a_manifest_of_very_many_values_is_refused(tmp_path):
    path = save(tmp_path / "f", "kind: ConfigMap\ndata: [" + "a," * (8 * MIB - 20) + "]")
    assert "more than 250000 values" in refusal(READERS["manifest"], path)


def test_the_limit_on_values_is_for_each_document(tmp_path, monkeypatch):
    monkeypatch.setattr(Loader, "max_values", 20)
    text = "kind: Secret\n---\n" * 20 + "kind: Pod\nspec: {containers: [{}]}"
    assert READERS["manifest"](save(tmp_path / "f", text)).name == "Pod/unnamed"


def test_an_input_has_a_limit_on_its_pod_templates(tmp_path, monkeypatch):
    monkeypatch.setattr("exporter.sources.files.manifests.MAX_POD_SETS", 3)
    path = save(tmp_path / "f", [pod(f"p{n}") for n in range(4)])
    assert "[3]: the input has more pod templates than" in refusal(READERS["manifest"], path)


def test_running_out_of_memory_is_one_line_and_exit_2(tmp_path):
    program = (
        # The limit comes once the libraries are loaded: it is the input that is to exceed it.
        "import resource, pydantic_core, exporter.cli.commands\n"
        "size = int(open('/proc/self/statm').read().split()[0]) * resource.getpagesize()\n"
        "resource.setrlimit(resource.RLIMIT_AS, (size + 30 * 2**20,) * 2)\n"
        "exporter.cli.main()"
    )
    path = save(tmp_path / "f", "kind: ConfigMap\ndata: [" + "a," * 200_000 + "]")
    command = [sys.executable, "-c", program, "fit", "--demo", "-f", path]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, check=False)
    assert done.returncode == 2
    assert done.stderr.startswith("kube-inventory: out of memory"), done.stderr
    assert done.stderr.count("\n") == 1


def test_lists_within_lists_have_a_limit(tmp_path):
    path = save(tmp_path / "f", "[" * 500 + json.dumps(node("a")) + "]" * 500)
    assert "limit of 8" in refusal(read, path)


@pytest.mark.parametrize("quantity", ["1e999999999", "9" * 100_000])
def test_a_huge_quantity_is_refused_in_a_short_line(tmp_path, quantity):
    path = save(tmp_path / "f", f"storageClasses: {{a: {quantity}}}")
    message = refusal(load_config, path).removeprefix(str(path))
    assert "storageClasses.a" in message
    assert len(message) < 200


def test_a_dump_of_identical_pods_is_no_gzip_bomb(tmp_path):
    env = [{"name": f"SETTING_{n}", "value": "the same in every pod"} for n in range(60)]
    one = json.dumps(pod("NAME", containers=[{"env": env}]), indent=4)
    text = json.dumps(node("a")) + "".join(one.replace("NAME", f"p{n}") for n in range(2500))
    assert len(text) > 16 * MIB
    found = read(save(tmp_path / "f.gz", gzip.compress(text.encode())))
    assert len(found.kinds[Kind.PODS]) == 2500


@pytest.mark.parametrize(
    ("prefix", "count", "times"), [("", 6000, 0.3), ("---\n", 200, 4)], ids=["json", "yaml"]
)
def test_a_large_list_never_becomes_one_tree(tmp_path, prefix, count, times):
    env = [{"name": f"SETTING_{n}", "value": "value"} for n in range(200)]
    pods = [pod(f"p{n}", containers=[{"env": env}]) for n in range(count)]
    path = save(tmp_path / "f", prefix + json.dumps(listing([node("a"), *pods])))
    found, peak = peak_memory(lambda: read(path))
    assert len(found.kinds[Kind.PODS]) == count
    # As a tree, this text takes about eight times its size.
    assert peak < times * path.stat().st_size + 2 * MIB
