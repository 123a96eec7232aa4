"""A changed config, taken up by a running exporter."""

import json
import signal

import pytest

from exporter.core.model.errors import InputError
from exporter.sources.demo.cluster import standing_objects
from exporter.views.metrics.exposition import Exposition
from tests.core.model import settings_of
from tests.support.exporter import Metrics, eventually, serve
from tests.support.objects import GPU, node, pod
from tests.views.in_process import command, live_inventory

CHANGES = {
    "hardware": {"totalGpus": 3},
    "profiles": [{"name": "small", "requests": {"cpu": 1}}],
    "gpuClasses": [{"name": "any", "resourceName": GPU}],
    "storageClasses": {"ceph": "1Gi", "unused": "1Ti"},
    "strandedBelow": {"cpu": 1000},
    "countMemoryEmptyDirs": True,
    "excludeNodes": ["h100-*"],
    "ignoredResources": ["memory"],
    "nodeSeries": "gpu",
    "nodeLabels": ["topology.kubernetes.io/zone"],
    "poolLabels": ["topology.kubernetes.io/zone"],
    "gpuResources": {"example.com/npu": "example"},
}
SCRATCH = [{"name": "scratch", "emptyDir": {"medium": "Memory", "sizeLimit": "1Gi"}}]
OBJECTS = [
    *standing_objects(),
    node("npu", {"example.com/npu": 4}, capacity={"example.com/npu": 2}),
    pod("scratch", node="npu", volumes=SCRATCH),
]


@pytest.mark.parametrize("key", CHANGES)
async def test_a_change_and_its_undoing_give_what_a_fresh_start_gives(key):
    async def figures(live, exposition):
        text = b"".join(exposition.render(await live.report(), live.health())).decode()
        return sorted(
            line
            for line in text.splitlines()
            if "process_" not in line and "clamps_total" not in line
        )

    plain, changed = settings_of({}), settings_of({key: CHANGES[key]})
    live, exposition = live_inventory(OBJECTS, plain), Exposition()
    before = await figures(live, exposition)
    await live.reconfigure(changed)
    fresh = await figures(live_inventory(OBJECTS, changed), Exposition())
    assert await figures(live, exposition) == fresh != before
    await live.reconfigure(plain)
    assert await figures(live, exposition) == before


async def test_a_change_that_needs_a_piped_dump_again_is_not_applied():
    live = live_inventory([node("a")], rereadable=False)
    with pytest.raises(InputError, match="read only once"):
        await live.reconfigure(settings_of({"excludeNodes": ["a"]}))
    assert list((await live.report()).nodes) == ["a"]


def test_on_a_live_cluster(cluster, tmp_path):
    def mount(name, config):
        """As the kubelet does: a new folder, and a link that is swapped to it."""
        (tmp_path / name).mkdir()
        (tmp_path / name / "config.yaml").write_text(json.dumps(config))
        (tmp_path / "next").symlink_to(name)
        (tmp_path / "next").replace(tmp_path / "..data")

    def profile(**requests):
        return {"profiles": [{"name": "web", "requests": requests}], "excludeNodes": ["b"]}

    cluster.api.create(node("a"), node("b"), pod("p", {"cpu": 6}, node="b"))
    mount("1", profile(cpu=4))
    config = tmp_path / "config.yaml"
    config.symlink_to("..data/config.yaml")
    with serve("--kubeconfig", cluster.kubeconfig, "--config", config) as server:
        assert server.metrics().value("fit_replicas") == 2

        mount("2", profile(cpu=2))
        eventually(lambda: server.metrics().value("fit_replicas") == 4)

        mount("3", {"profils": []})
        server.popen.send_signal(signal.SIGHUP)
        eventually(lambda: server.metrics().value("config_last_reload_successful") == 0)
        assert server.metrics().value("fit_replicas") == 4
        assert "did you mean profiles?" in server.await_log("not reloaded")[0]["cause"]
        assert "not applied" in server.get("/api/v1/nodes").headers["Warning"]

        mount("4", profile(**{"example.com/pods": 1}))
        server.popen.send_signal(signal.SIGHUP)
        assert server.await_log("no node has")[0]["resource"] == "example.com/pods"
        assert server.metrics().value("config_last_reload_successful") == 1
        assert len(server.await_log('"event": "ready"')) == 1  # so nothing was listed again

        mount("5", {})
        server.popen.send_signal(signal.SIGHUP)
        seen = set()

        def relisted():
            seen.add(
                Metrics(server.get("/metrics").data.decode()).value(
                    "cluster_available", resource="cpu"
                )
            )
            return 8 + 2 in seen

        eventually(relisted)
        assert seen <= {8, 8 + 2}  # never absent, and never node b without its pod
        cluster.api.create(pod("q", {"cpu": 1}, node="a"))
        eventually(lambda: server.metrics().value("cluster_available", resource="cpu") == 9)


def test_a_changed_manifest_of_a_profile_is_taken_up(tmp_path):
    def write(cpu):
        manifest = json.dumps(pod("web", {"cpu": cpu}))
        (tmp_path / "web.json").write_text(manifest)

    write(4)
    (tmp_path / "config.yaml").write_text("profiles: [{name: web, manifest: web.json}]")
    (tmp_path / "dump.json").write_text(json.dumps(node("a")))
    with serve("--from", tmp_path / "dump.json", "--config", tmp_path / "config.yaml") as server:
        assert server.metrics().value("fit_replicas") == 2
        write(2)
        eventually(lambda: server.metrics().value("fit_replicas") == 4)


def test_a_misspelt_resource_is_logged_with_the_nearest_name(tmp_path):
    config = tmp_path / "config.yaml"
    config.write_text("profiles: [{name: llm, requests: {nvidia.com/gpus: 1, cpu: 1}}]")
    with serve("--demo", "--config", config) as server:
        (found,) = server.await_log("no node has")
    assert (found["profile"], found["resource"], found["nearest"]) == ("llm", f"{GPU}s", GPU)


def test_a_failure_domain_that_no_node_has_is_warned_of(tmp_path):
    config = tmp_path / "config.yaml"
    config.write_text("failureDomains: [topology.kubernetes.io/zone, zone]")
    with serve("--demo", "--config", config) as server:
        (found,) = server.await_log("no node has")
    assert (found["label"], found["nearest"]) == ("zone", "topology.kubernetes.io/zone")
    done = command("show", "losses", "--demo", "--config", config)
    assert (done.returncode, done.stderr.count("a label that no node has")) == (0, 1)
