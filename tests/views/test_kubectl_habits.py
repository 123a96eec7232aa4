"""What a kubectl user expects of the command line."""

import csv
import io
import json
import os
import re
import subprocess
import sys
import tomllib

import pytest
import yaml

from tests.support.exporter import COMMAND, ROOT, THIS_TREE, eventually
from tests.support.gpu_objects import gpu_node
from tests.support.objects import GPU, node, pod
from tests.support.processes import Process
from tests.support.programs import program
from tests.views.hostile import OBJECTS, SHOWN, TEXT
from tests.views.in_process import command, on

PLACE = {"karpenter.sh/nodepool": "web", "topology.kubernetes.io/zone": "z1", "x.io/rack": "r7"}
CLUSTER = [
    node("a", labels=PLACE),
    gpu_node("b"),
    pod("p", {"cpu": 8}, node="a"),
    pod("one", {GPU: 1}, node="b", namespace="ml"),
    pod("two", {GPU: 2}, node="b", namespace="lab"),
    pod("waits", {"cpu": 3}),
]


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_flags_may_come_before_the_command():
    after = command("show", "nodes", "--demo", "-o", "csv", "-l", "show!=fit")
    before = command("--demo", "-l", "show!=fit", "--output=csv", "show", "nodes")
    assert (before.returncode, before.stdout) == (0, after.stdout)
    assert "Missing command" in command("--context", "show").stderr


def test_pool_zone_and_labels_can_be_columns():
    assert "POOL" not in on(CLUSTER, "show nodes")
    header, first, _ = on(CLUSTER, "show nodes -o wide -L x.io/rack,absent").splitlines()
    assert header.split()[-6:] == ["POOL", "ZONE", "TYPE", "GPU", "RACK", "ABSENT"]
    assert first.split()[-6:] == ["web", "z1", "-", "-", "r7", "-"]
    found = json.loads(on(CLUSTER, "show nodes -o json -L x.io/rack"))["nodes"]
    assert [row["labels"] for row in found] == [{"x.io/rack": "r7"}, {"x.io/rack": None}]
    assert "does not apply to gpus" in command("show", "gpus", "-L", "a", "--demo").stderr


def test_a_namespace_picks_its_rows_and_is_ignored_for_nodes():
    def holders(flags):
        found = json.loads(on(CLUSTER, f"show gpus -o json {flags}"))["namespaces"]
        return {row["namespace"]: row["gpus"] for row in found}

    assert holders("-n ml") == {"ml": "1"}
    assert holders("-n ml -A") == {"ml": "1", "lab": "2"}
    assert on(CLUSTER, "show nodes -n ml") == on(CLUSTER, "show nodes")


def test_pending_pods_can_be_picked_by_reason():
    assert [row["name"] for row in rows(on(CLUSTER, "show pending -o csv --reason fits"))] == [
        "waits"
    ]
    assert rows(on(CLUSTER, "show pending -o csv --reason gated")) == []


def test_a_filter_that_matches_nothing_does_not_read_as_an_empty_cluster():
    for flags in "-n ml", "--reason gated":
        said = on(CLUSTER, f"show pending {flags}")
        assert said.startswith("No pending pod matches, of 1 in the cluster.\n")
    assert on(CLUSTER, "show namespaces -n nosuch").startswith("No namespace matches, of 3 ")
    assert on([node("a")], "show pending -n ml").startswith("No pod is pending.\n")


@pytest.mark.parametrize(("column", "order"), [("age", "bca"), ("pod", "abc"), ("cpu", "cba")])
def test_pending_pods_sort_by_their_columns(column, order):
    pods = [pod(name, {"cpu": cpu}) for cpu, name in enumerate("abc", 1)]
    pods[1]["metadata"]["creationTimestamp"] = "2025-01-01T00:00:00Z"
    pods[2]["metadata"]["creationTimestamp"] = "2025-01-02T00:00:00Z"
    found = rows(on([node("a"), *pods], f"show pending -o csv --sort {column}"))
    assert "".join(row["name"] for row in found) == order


def test_bars_under_free_show_what_is_free():
    assert re.search(r"^a +ready +0 ░{5} +32Gi █{5}", on(CLUSTER, "show nodes"), re.MULTILINE)


def test_pending_demand_under_a_selector_is_labelled():
    assert "whole cluster" not in on(CLUSTER, "show")
    assert re.search(r"PENDING\*.*\* in the whole cluster", on(CLUSTER, "show -l x.io/rack"), re.S)


@pytest.mark.parametrize(
    "line",
    [
        "show",
        "show gpus",
        "shape",
        "explain a100-kai-1",
        "fit --profile finetune",
        "request --vendor amd",
    ],
)
def test_yaml_equals_json_and_csv_is_a_table(line):
    as_json, as_yaml, as_csv = (
        command(*line.split(), "--demo", "-o", each).stdout for each in ("json", "yaml", "csv")
    )
    assert yaml.safe_load(as_yaml) == json.loads(as_json)
    header, *body = csv.reader(io.StringIO(as_csv))
    assert {len(each) for each in body} == {len(header)}


def test_csv_has_exact_figures_under_dotted_names():
    a, b = rows(on(CLUSTER, "show nodes -o csv"))
    assert (a["node"], a["zone"], a["resources.memory.available"]) == ("a", "z1", str(32 << 30))
    assert (a["gpus.0.in_use"], b["gpus.0.in_use"]) == ("", "3")
    assert on(CLUSTER, "show storage -o csv").startswith("storage_class,allocatable,")


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+1", "@SUM(A1)", " =1", "\t=1", "a;=1", '"=1'])
def test_cluster_text_is_no_formula_in_a_spreadsheet(text):
    out = on(
        [node("a", {text: 1}), pod(text, {text: 1}, node="a", priority=-5)], "explain a -o csv"
    )
    for delimiter in ",;":
        cells = [
            cell for line in csv.reader(io.StringIO(out), delimiter=delimiter) for cell in line
        ]
        assert [cell for cell in cells if re.match(r'[\s"]*[=+@-]', cell)] in ([], ["-5"])
    assert rows(out)[0]["priority"] == "-5"
    assert rows(out)[0]["name"].replace("'", "") == text.replace("\t", "\\t")


def test_hostile_names_stay_text_in_yaml_and_csv():
    as_yaml, as_csv = (on(OBJECTS, "show nodes -o", each) for each in ("yaml", "csv"))
    assert yaml.safe_load(as_yaml)["nodes"][0]["node"] == TEXT
    assert rows(as_csv)[0]["node"] == SHOWN
    assert all(line.isprintable() for line in (as_yaml + as_csv).split("\n"))
    assert 'node: "1e3"' in on([node("1e3")], "show nodes -o yaml")  # Go would read a number


def test_watch_prints_again_when_the_cluster_changes(cluster):
    cluster.api.create(node("first"))
    line = [*COMMAND, "show", "nodes", "-w", "-o", "csv", "--kubeconfig", cluster.kubeconfig]
    watching = Process(line, THIS_TREE)
    try:
        eventually(lambda: "first," in watching.logs)
        cluster.api.create(node("second"))
        eventually(lambda: "second," in watching.logs)
        assert watching.logs.count("first,") == 2
    finally:
        watching.kill()
    assert "does not change" in command("show", "-w", "--from", "dump.json").stderr


@pytest.fixture
def installed(tmp_path):
    """An environment whose PATH has the scripts of pyproject.toml."""
    scripts = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["scripts"]
    for name, entry in scripts.items():
        module, function = entry.split(":")
        (tmp_path / name).write_text(f"#!{sys.executable}\nfrom {module} import *\n{function}()\n")
        (tmp_path / name).chmod(0o755)
    return os.environ | THIS_TREE | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}


def output(environment, *line):
    return subprocess.run(line, env=environment, capture_output=True, text=True, check=True).stdout


def test_bash_completes_by_the_printed_script(installed):
    script = """
        source <(kube-inventory completion bash)
        COMP_WORDS=(kube-inventory --demo show st) COMP_CWORD=3
        $(complete -p kube-inventory | grep -o '_kube[a-z_]*') kube-inventory
        echo "${COMPREPLY[@]}"
    """
    assert output(installed, "bash", "-c", script) == "storage\n"


def test_kubectl_runs_it_and_completes_it_as_a_plugin(installed):
    def kubectl(*words):
        return output(installed, program("kubectl"), *words)

    assert "kubectl inventory show" in kubectl("inventory", "--demo", "show", "--help")
    assert kubectl("__complete", "inventory", "show", "-o", "y") == "yaml\n:4\n"
    assert kubectl("__complete", "inventory", "fit", "-f", "") == ":0\n"
