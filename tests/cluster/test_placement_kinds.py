"""The kinds that placement reads, as a real API server serves them."""

import json

from exporter.core.model.quantity import parse_quantity
from exporter.core.model.records import Kind
from exporter.core.model.settings import Settings
from tests.core.model import parsed
from tests.support.exporter import run, serve
from tests.support.objects import node, pod
from tests.support.volume_objects import csi_node, mounts, storage_class, volume_claim

FIRST_RELEASE = (
    "nodes",
    "pods",
    "resourceslices.resource.k8s.io",
    "resourceclaims.resource.k8s.io",
    "bindrequests.scheduling.run.ai",
    "gpuclasses.cozystack.io",
    "persistentvolumes",
    "csistoragecapacities.storage.k8s.io",
)


def test_under_the_first_releases_role_it_starts_and_marks_only_what_needs_more(cluster, tmp_path):
    cluster.api.create(
        node("a"),
        csi_node("a", 2),
        storage_class("fast"),
        volume_claim("data", "fast"),
        pod("tenant", {"cpu": 2}, node="a"),
    )
    kubeconfig = cluster.reader_kubeconfig(*FIRST_RELEASE)
    config = tmp_path / "config.json"
    config.write_text(json.dumps({"profiles": [{"name": "web", "requests": {"cpu": 1}}]}))
    with serve("--kubeconfig", kubeconfig, "--config", config) as server:
        served = server.metrics()
    assert served.value("fit_replicas", profile="web") == 6
    assert served.value("fit_replicas_at_least", profile="web") == 6

    manifest = json.dumps(pod("db", {"cpu": 1}, volumes=mounts("data")))
    done = run("fit", "-f", "-", "-o", "json", "--kubeconfig", kubeconfig, stdin=manifest)
    assert done.returncode == 0, done.stderr
    assert f"unread {Kind.VOLUME_CLAIMS}" in json.loads(done.stdout)["unmodelled"]


def test_a_limit_range_gets_the_defaults_that_the_api_server_gives_it(cluster):
    limits = [
        {
            "type": "Container",
            "max": {"memory": "4Gi", "cpu": "8"},
            "default": {"cpu": "2"},
            "min": {"cpu": "100m", "ephemeral-storage": "1Gi"},
        },
        {"type": "Pod", "max": {"cpu": "16"}},
    ]
    metadata = {"name": "defaults", "namespace": "default"}
    written = {
        "apiVersion": "v1",
        "kind": "LimitRange",
        "metadata": metadata,
        "spec": {"limits": limits},
    }
    cluster.api.create(written)
    [stored] = cluster.api.list("v1", "LimitRange")
    cluster.api.delete(written)
    source, item = parsed(written)
    ours = source.to_record(item, Settings()).limits
    assert ours[0].default_request == {"cpu": 2, "memory": 4 * 2**30, "ephemeral-storage": 2**30}
    for limit, theirs in zip(ours, stored["spec"]["limits"], strict=True):
        assert limit.default == {k: parse_quantity(v) for k, v in theirs.get("default", {}).items()}
        assert limit.default_request == {
            k: parse_quantity(v) for k, v in theirs.get("defaultRequest", {}).items()
        }
