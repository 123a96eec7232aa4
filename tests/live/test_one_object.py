"""A kind of which one object is read needs a permission for that name alone."""

from dataclasses import replace

import anyio

from deploy.permissions import permission
from exporter.core.inventory.inventory import Inventory
from exporter.core.model.health import Health
from exporter.core.model.records import Kind
from exporter.core.model.settings import Settings
from exporter.sources.kinds import KINDS
from exporter.sources.kube.cluster import Cluster
from exporter.sources.kube.timing import Timing
from exporter.sources.store import InventoryStore
from tests.files.reading import read, save
from tests.live.reading import sync
from tests.support.control_plane import RBAC
from tests.support.exporter import eventually
from tests.support.objects import node

KIND = Kind.LIMIT_RANGES
SOURCE = replace(KINDS[KIND], only=("default", "wanted"))
OBJECTS = [
    {"apiVersion": "v1", "kind": "LimitRange", "metadata": {"namespace": namespace, "name": name}}
    for namespace, name in (SOURCE.only, ("default", "other"), ("kube-system", "wanted"))
]


def test_it_is_listed_and_watched_with_the_charts_rule(cluster, monkeypatch):
    monkeypatch.setitem(KINDS, KIND, SOURCE)
    cluster.api.create(*OBJECTS)
    kubeconfig = cluster.write_kubeconfig({"token": cluster.reader_token("nodes", name="one")})
    role = {"apiVersion": f"{RBAC}/v1", "kind": "ClusterRole", "metadata": {"name": "one"}}
    required = {"apiGroups": [""], "resources": ["nodes", "pods"], "verbs": ["list", "watch"]}
    cluster.api.patch(role, {"rules": [required, permission(SOURCE)["rule"]]})
    action = {"verb": "watch", "resource": "limitranges", "name": "wanted"}
    review = {"user": "system:serviceaccount:default:one", "resourceAttributes": action}
    eventually(lambda: cluster._allows(review))
    assert list(sync(kubeconfig)[0].records[KIND]) == ["default/wanted"]

    async def follow_a_deletion():
        inventory, health, synced = Inventory(Settings()), Health(), anyio.Event()
        store, follow = InventoryStore(inventory), Cluster(kubeconfig, None).follow
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(follow, store, anyio.Lock(), health, Timing(), synced.set)
            with anyio.fail_after(60):
                await synced.wait()
                cluster.api.delete(OBJECTS[0])
                while not health.kinds[KIND].events["deleted"]:  # noqa: ASYNC110
                    await anyio.sleep(0.02)
            tasks.cancel_scope.cancel()
        return inventory.records(KIND), health.kinds[KIND].error

    assert anyio.run(follow_a_deletion) == ({}, "")


def test_a_dump_gives_no_other_object_of_the_kind(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "exporter.sources.kinds._BY_GROUP",
        {("", "node"): KINDS[Kind.NODES], ("", "limitrange"): SOURCE},
    )
    assert read(save(tmp_path / "dump", [node("a"), *OBJECTS])).keys(KIND) == ["default/wanted"]
