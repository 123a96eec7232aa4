"""The one-shot commands, run as a user runs them."""

import json
import re

import pytest
import yaml

from exporter import __version__
from tests.support.exporter import run, run_process
from tests.support.gpu_objects import device, gpu_class, gpu_node, resource_slice
from tests.support.objects import GPU, listing, node, pod, segment, sidecar
from tests.views import in_process

TAINT = {"key": "team", "effect": "NoSchedule"}
CLUSTER = [
    gpu_node("big"),
    gpu_node("small", 4, taints=[TAINT]),
    node("cpu", {"cpu": "7800m"}, capacity={"cpu": 8}, labels={"pool": "web"}),
    pod("web", {"cpu": "7", "memory": "1"}, node="cpu", initContainers=[sidecar("s", {"cpu": 1})]),
    pod("train", {GPU: 3}, node="big"),
]


def on(objects, *args, **options):
    start = run if options else in_process.command  # an environment needs a process
    return start(*args, "--from", "-", stdin=json.dumps(listing(objects)).encode(), **options)


def answer(objects, *args):
    done = on(objects, *args, "-o", "json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_version():
    assert run_process("--version").stdout == f"kube-inventory {__version__}\n"


@pytest.mark.parametrize(
    "command",
    [
        *("show", "show nodes", "show gpus", "show shapes", "show classes", "show storage"),
        "show namespaces",
        *("shape", "fit --profile finetune", "explain a100-kai-1"),
    ],
)
def test_tables_fit_80_columns_and_have_no_colour_in_a_pipe(command):
    done = in_process.command(*command.split(), "--demo", columns="80")
    assert (done.returncode, done.stderr) == (0, "")
    assert 30 < max(map(len, done.stdout.splitlines())) <= 80
    assert "\x1b" not in done.stdout
    assert "…" not in done.stdout


def test_a_terminal_gets_colour_unless_no_color_is_set():
    colour = re.compile(r"\x1b\[3[1-7]m")
    forced = {"FORCE_COLOR": "1", "TERM": "xterm"}
    assert colour.search(on(CLUSTER, "show", env=forced).stdout)
    assert not colour.search(on(CLUSTER, "show", env=forced | {"NO_COLOR": "1"}).stdout)


def test_tables_print_where_only_ascii_can():
    assert "###" in on(CLUSTER, "show", env={"PYTHONIOENCODING": "ascii"}).stdout


def test_json_has_exact_quantities_as_strings():
    (found,) = answer(CLUSTER, "show", "nodes", "--selector", "pool in (web, db),!absent")["nodes"]
    assert found["resources"]["cpu"]["allocatable"] == "7.8"
    assert found["resources"]["memory"]["available"] == str(32 * 2**30 - 1)


def test_human_units_round_down():
    assert re.search(r"cpu +ready! +0 \S+ +31\.9Gi", on(CLUSTER, "show", "nodes").stdout)


def test_a_selector_narrows_the_totals():
    (row,) = answer(CLUSTER, "show", "gpus", "-l", f"{GPU}.count>4")["gpus"]
    assert (row["total"], row["in_use"], row["usable"]) == (8, 3, 5)


@pytest.mark.parametrize(
    ("flags", "order"),
    [
        ("", "big cpu small"),
        ("--sort cpu", "cpu big small"),
        ("--sort gpu", "big small cpu"),
        ("--sort name --reverse", "small cpu big"),
    ],
)
def test_sorting(flags, order):
    rows = answer(CLUSTER, "show", "nodes", *flags.split())["nodes"]
    assert [row["node"] for row in rows] == order.split()


def test_shape_flags_override_the_choice():
    found = answer(CLUSTER, "shape", "--gpus-per-node", "4", "--total-gpus", "2")
    assert [found[f"{each}_gpus"] for each in ("inventory", "capacity", "budget")] == [12, 4, 2]


def test_fit_says_how_many_where_and_what_stops_the_next():
    flags = "fit", "--request", f"{GPU}=2", "--request", "cpu=1"
    found = answer(CLUSTER, *flags)
    assert (found["replicas"], found["upper_bound"]) == (2, False)
    assert found["nodes"] == [{"node": "big", "replicas": 2, "limited_by": [GPU]}]
    assert f"2 nodes: {GPU}, 1: cpu, 1: taint" in on(CLUSTER, *flags).stdout
    assert [on(CLUSTER, *flags, "--replicas", wanted).returncode for wanted in (2, 3)] == [0, 1]
    assert answer(CLUSTER, *flags, "--priority", 1)["replicas_after_preemption"] == 4
    assert found["blocking_taints"] == {"team": 1}
    assert "1 node: team" in on(CLUSTER, *flags).stdout
    assert answer(CLUSTER, "fit", "--request", f"{GPU}=5")["blocking_taints"] == {}
    assert answer(CLUSTER, *flags, "--tolerate", "team")["replicas"] == 2 + 2
    assert answer(CLUSTER, *flags, "--tolerate", "other")["replicas"] == 2


def test_fit_names_the_nearest_resource():
    done = on(CLUSTER, "fit", "--request", "nvidia.com/gpus=1")
    assert done.stdout.startswith("0 more fit")
    assert f"No node has nvidia.com/gpus; did you mean {GPU}?" in done.stdout


def test_a_constraint_that_is_not_modelled_makes_an_upper_bound(tmp_path):
    manifest = tmp_path / "pod.json"
    manifest.write_text(json.dumps(pod("db", {"cpu": 4}, schedulerName="volcano")))
    found = answer(CLUSTER, "fit", "-f", manifest)
    assert (found["replicas"], found["replicas_at_least"], found["upper_bound"]) == (2, None, True)
    assert found["unmodelled"] == ["another scheduler"]
    assert on(CLUSTER, "fit", "-f", manifest).stdout.startswith("At most 2 more fit")


def test_explain_goes_from_capacity_to_available():
    text = on(CLUSTER, "explain", "cpu").stdout
    cpu_column = re.findall(r"^([-+= ])  (\S+).*? +([0-9.]+)(?: |$)", text, re.MULTILINE)
    assert cpu_column == [
        (" ", "capacity", "8"),
        ("-", "reserved", "0.2"),
        ("=", "allocatable", "7.8"),
        ("-", "default/web", "8"),
        ("+", "clamped", "0.2"),
        ("=", "available", "0"),
    ]
    assert "default/web: sidecars added (cpu)" in text
    assert "pods hold 0.2 more cpu than is allocatable" in text


AMD = node("amd", {"amd.com/gpu": 2})
A10 = "nvidia.com/GA102GL_A10"
MIG = node("mig", {GPU: 0, "nvidia.com/mig-1g.5gb": 2})


@pytest.mark.parametrize(
    ("objects", "flags", "wanted"),
    [
        (CLUSTER, "", {GPU: 1}),
        ([AMD], "--count 2", {"amd.com/gpu": 2}),
        ([AMD, *CLUSTER], "--vendor amd", {"amd.com/gpu": 1}),
        ([MIG], "", {"nvidia.com/mig-1g.5gb": 1}),
        ([MIG, *CLUSTER], "--resource nvidia.com/mig-1g.5gb", {"nvidia.com/mig-1g.5gb": 1}),
        ([node("a", {A10: 2}), gpu_class("a10", A10)], "--class a10", {A10: 1}),
        ([node("a")], "", None),
    ],
)
def test_request(objects, flags, wanted):
    block = yaml.safe_load(on(objects, "request", *flags.split()).stdout)
    assert block == {"resources": {"requests": wanted, "limits": wanted} if wanted else {}}


@pytest.mark.parametrize(
    ("objects", "command", "code", "cause"),
    [
        ([AMD, *CLUSTER], "request", 2, "amd, nvidia: which one?"),
        ([MIG, node("b", {A10: 1})], "request", 2, "Pass --resource"),
        (CLUSTER, "request --vendor amd", 1, "no amd GPU; it has nvidia"),
        (CLUSTER, "request --vendor nvida", 2, "did you mean nvidia?"),
        ([node("a"), resource_slice("s", "a", [device("d")])], "request", 1, "ResourceClaim"),
        (CLUSTER, "shape --gpus-per-node 4", 2, "that shape has 4 GPUs"),
        (CLUSTER, "explain smal", 2, "did you mean small?"),
        (CLUSTER, "fit", 2, "exactly one of"),
        (CLUSTER, "fit --request cpu", 2, "NAME=QTY"),
        (CLUSTER, "fit --request memory=1GB", 2, "'1GB' is not a quantity"),
        (CLUSTER, "fit --request cpu=1 --tolerate a=b:NoSchedule", 2, "key alone"),
        (CLUSTER, f"fit --request {GPU}=0.5", 2, "not a whole number"),
        (CLUSTER, "fit --request cpu=-1", 2, "negative"),
        (CLUSTER, "fit --request memory=Gi", 2, "'Gi' has no number"),
        (CLUSTER, "shape --gpu-sku h100", 2, "did you mean h100_sxm?"),
        (CLUSTER, "snapshot --config absent.yaml", 2, "absent.yaml"),
        (CLUSTER, "fit --profile none", 2, "no profile 'none'"),
        (CLUSTER, "show nodes --selector a~b", 2, "'a~b'"),
        (CLUSTER, "show nodes --sort memroy", 2, "did you mean memory?"),
        (CLUSTER, "show pods", 2, "nodes"),
        (CLUSTER, "metrics --demo", 2, "choose one cluster"),
        (CLUSTER, "metrics --frm x", 2, "--from"),
        (CLUSTER, "serve --stale-after nan", 2, "--stale-after"),
    ],
)
def test_an_error_is_one_line_that_names_the_cause(objects, command, code, cause):
    done = on(objects, *command.split())
    assert (done.returncode, done.stdout) == (code, "")
    (line,) = done.stderr.splitlines()
    assert cause in line


def test_flags_are_read_from_the_environment_and_typed_ones_win():
    variables = {"KUBE_INVENTORY_DEMO": "1", "KUBE_INVENTORY_OUTPUT": "json"}
    assert len(json.loads(run("show", "nodes", env=variables).stdout)["nodes"]) >= 20
    assert len(json.loads(on(CLUSTER, "show", "nodes", env=variables).stdout)["nodes"]) == 3
    done = on(CLUSTER, "fit", "--request", "gpu=1", env={"KUBE_INVENTORY_PROFILE": "other"})
    assert f"No node has gpu; did you mean {GPU}?" in done.stdout


def test_fit_heeds_a_manifests_labels_and_preemption_policy(tmp_path):
    def fit(**fields):
        manifest = tmp_path / "pod.json"
        manifest.write_text(json.dumps(pod("new", {"cpu": 2}, priority=10, **fields)))
        return answer(cluster, "fit", "-f", manifest)

    term = {"labelSelector": {"matchLabels": {"app": "web"}}, "topologyKey": "zone"}
    rule = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    cluster = [node("a", labels={"zone": "x"}), pod("old", {"cpu": 6}, node="a", affinity=rule)]
    plain = fit(labels={"app": "db"})
    assert (plain["replicas_after_preemption"], plain["upper_bound"]) == (4, False)
    assert fit(labels={"app": "db"}, preemptionPolicy="Never")["replicas_after_preemption"] == 1
    other = fit(labels={"app": "web"})
    assert (other["replicas"], other["replicas_after_preemption"]) == (0, 4)
    assert other["limited_nodes"] == {"pod_anti_affinity": 1}


def test_request_names_the_taint_that_keeps_a_pod_from_every_gpu():
    assert "tainted" not in on(CLUSTER, "request").stderr
    assert '"taints": "team"' in on([gpu_node("a", taints=[TAINT]), pod("p")], "request").stderr


def test_storage_classes_without_volumes_get_a_warning(tmp_path):
    config = tmp_path / "config.yaml"
    config.write_text("storageClasses: {ceph: 40Ti}")
    assert "no PersistentVolumes" in on(CLUSTER, "show", "storage", "--config", config).stderr


def test_a_snapshot_of_a_dump_keeps_the_warnings_about_what_the_dump_lacks():
    dump = [*CLUSTER, resource_slice("s", "cpu", [device("d")]), segment("c", "fast", "1Ti", {})]
    again = run("show", "--from", "-", stdin=on(dump, "snapshot").stdout)
    assert "no ResourceClaims" in again.stderr
    assert "no PersistentVolumes" in again.stderr


@pytest.mark.parametrize(
    ("command", "hint"),
    [
        ("shape --gpu-sku h100_smx --total-gpus 8", "did you mean h100_sxm?"),
        ("show nodes --selector no=such", "no node matches"),
        ("fit --request gpu=1", "did you mean nvidia.com/gpu?"),  # the more common of two
        ("request --vendor nvidia --count 9", '"most_on_one_node": "8"'),  # not HAMi's 17 slots
    ],
)
def test_an_empty_answer_comes_with_a_hint(command, hint):
    done = in_process.command(*command.split(), "--demo")
    assert hint in done.stdout + done.stderr


@pytest.mark.parametrize("seed", range(4))
def test_a_hint_does_not_depend_on_hash_order(seed):
    done = run("explain", "ra", "--demo", env={"PYTHONHASHSEED": str(seed)})
    assert "did you mean general-1?" in done.stderr  # the first by name that holds "ra"


def test_explain_keeps_its_row_names_beside_many_long_resources():
    slices = {f"nvidia.com/mig-{size}g.{size}0gb": 2 for size in range(1, 6)}
    cluster = [node("a", slices), pod("p", slices, node="a")]
    shown = on(cluster, "explain", "a", columns=80).stdout
    assert all(name in shown for name in slices)
    assert len(re.findall(r"^- +default/p +2 *2?$", shown, re.MULTILINE)) >= 2
