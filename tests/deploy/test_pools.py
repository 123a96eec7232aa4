"""Pools on a real API server with upstream's definitions, under the chart's service account."""

import pytest

from deploy.render import NAME, helm_template
from tests.cluster.test_optional_kinds import expecting
from tests.support.api import Api, ApiError
from tests.support.exporter import eventually, serve
from tests.support.kueue import needs_real_policies
from tests.support.objects import GPU, node, pod
from tests.support.pools import (
    NODE_GROUP,
    eks_name,
    node_claim,
    node_group,
    node_pool,
    real_definitions,
    status_map,
)
from tests.support.programs import program

STATUS = "/api/v1/namespaces/kube-system/configmaps?fieldSelector=metadata.name="


@pytest.fixture
def token(cluster, monkeypatch):
    monkeypatch.setenv("HELM", str(program("helm")))
    kinds = ("ServiceAccount", "ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding")
    cluster.api.create(*(each for each in helm_template({}) if each["kind"] in kinds))
    found = cluster.service_account_token(NAME, NAME)
    for place in ("kube-system", ""):
        action = {
            "verb": "list",
            "resource": "configmaps" if place else "nodes",
            "namespace": place,
        }
        action |= {"name": "cluster-autoscaler-status"} if place else {}
        review = {"user": f"system:serviceaccount:{NAME}:{NAME}", "resourceAttributes": action}
        eventually(lambda review=review: cluster._allows(review))
    return found


def test_the_account_reads_that_one_config_map_and_no_other(cluster, token):
    api = Api(cluster.url, cluster.ca_file, token)
    cluster.api.create(status_map())
    assert api.request("GET", f"{STATUS}cluster-autoscaler-status")["items"]
    elsewhere = STATUS.replace("kube-system", "default") + "cluster-autoscaler-status"
    for path in (STATUS.partition("?")[0], f"{STATUS}other", elsewhere, "/api/v1/configmaps"):
        with pytest.raises(ApiError, match=r"^403"):
            api.request("GET", path)


@needs_real_policies
def test_pools_come_and_go(cluster, token):
    api = cluster.api
    api.create(node("a", labels={NODE_GROUP: "cpu"}), pod("train", {GPU: 8}))
    kubeconfig = cluster.write_kubeconfig({"token": token})
    with serve("--kubeconfig", kubeconfig, "--watch-timeout", 2) as server:
        expect = expecting(server)
        expect("pending_pods", 1, reason="too_large")
        assert server.metrics().value("forbidden") == 0

        definitions, pool = real_definitions(), node_pool("h100", limits={GPU: 16})
        api.create(*definitions, pool)
        expect("pool_available", 16, pool="h100", resource=GPU)
        expect("pending_pods", 1, reason="scalable")

        size = {"cpu": 192, "memory": "2Ti", "pods": 100, GPU: 8}
        api.create(claim := node_claim("h100-1", "h100", size))
        expect("pool_arriving_nodes", 1, pool="h100")
        expect("pending_pods", 1, reason="arriving")

        api.delete(claim)
        api.set_status(pool, {"resources": {GPU: "24"}})
        expect("pool_clamped", 8, pool="h100", resource=GPU)
        expect("pending_pods", 1, reason="pool_limit")

        api.create(status_map(node_group(eks_name("cpu"), 1, 3)))
        expect("pool_available", 2, pool="cpu", resource="nodes")
        api.replace(status_map(node_group(eks_name("cpu"), 1, 3, backoff="no stock")))
        expect("pool_info", 1, pool="cpu", state="backoff")

        for each in (status_map(), *definitions):
            api.delete(each)
        expect("pool_info", None)
        expect("pending_pods", 1, reason="too_large")
        expect("synced", None, kind="nodepools")
        expect("invalid_objects", 0)
