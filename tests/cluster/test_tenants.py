"""Whoever may only create pods in one namespace costs the others nothing."""

import os
import tracemalloc

import pytest

from exporter.queries.explain_pod import explain_pod
from exporter.queries.pending_totals import pending_totals
from exporter.views.metrics.exposition import render_once
from tests.live.reading import sync
from tests.scheduling.asking import HOST, REQUIRED, apart, host, term
from tests.support.api import Api, ApiError
from tests.support.costs import calls, kept_bytes
from tests.support.exporter import Metrics, eventually
from tests.support.objects import pod

RBAC = "rbac.authorization.k8s.io"
MIG = "nvidia.com/mig-1g.10gb"


@pytest.fixture
def create(cluster):
    """Makes a pod as the tenant, in its namespace."""
    name = "tenant"
    named = {"apiVersion": f"{RBAC}/v1", "metadata": {"name": name, "namespace": "tenant"}}
    rules = [{"apiGroups": [""], "resources": ["pods"], "verbs": ["create"]}]
    binding = {
        "roleRef": {"apiGroup": RBAC, "kind": "Role", "name": name},
        "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": "tenant"}],
    }
    cluster.api.create(
        named | {"apiVersion": "v1", "kind": "ServiceAccount"},
        named | {"kind": "Role", "rules": rules},
        named | {"kind": "RoleBinding"} | binding,
        *(host(f"n{index}") for index in range(4)),
        *(pod(f"web-{n}", node=f"n{n % 4}", labels={"app": f"web-{n}"}) for n in range(20)),
        pod("waiting", {MIG: 1}, namespace="other"),
    )
    api = Api(cluster.url, cluster.ca_file, cluster.service_account_token(name, "tenant"))
    path = "/api/v1/namespaces/tenant/pods"

    def is_allowed():
        try:
            return api.request("POST", f"{path}?dryRun=All", pod("try", namespace="tenant"))
        except ApiError as error:
            raise AssertionError(error) from error

    eventually(is_allowed)
    with pytest.raises(ApiError, match="403"):
        api.request("GET", path)
    yield lambda *args, **more: api.request("POST", path, pod(*args, namespace="tenant", **more))
    api.close()


@pytest.fixture
def kubeconfig(cluster):
    dra = ("deviceclasses", "resourceslices", "resourceclaims")
    kinds = ("nodes", "pods", "namespaces", *(f"{each}.resource.k8s.io" for each in dra))
    return cluster.reader_kubeconfig(*kinds)


def test_long_lists_of_values_are_neither_kept_nor_held_while_listing(create, kubeconfig):
    pods = int(os.environ.get("TENANT_PODS", "14"))  # each has 1.1 MB, and 7.5 MB once decoded
    for index in range(pods):
        values = [f"{index:x}{number:05x}" for number in range(120_000)]
        terms = [{"matchExpressions": [{"key": HOST, "operator": "NotIn", "values": values}]}]
        affinity = {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}
        create(f"p{index}", {"cpu": 1}, affinity=affinity, schedulingGates=[{"name": "wait"}])
    tracemalloc.start()
    try:
        report, _ = sync(kubeconfig)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert len(report.pending_pods) == pods + 1
    assert kept_bytes(report.pending_pods) < 2000 * pods
    print(f"peak of {peak} bytes, and {kept_bytes(report.pending_pods)} kept")
    assert peak < 90e6


def test_many_terms_of_running_pods_do_not_slow_a_scrape(create, kubeconfig, tmp_path):
    config = tmp_path / "config.yaml"
    profiles = (f"{{name: p{n}, requests: {{cpu: {n}}}}}" for n in range(1, 11))
    config.write_text(f"profiles: [{', '.join(profiles)}]")

    def scrape():
        state, texts = sync(kubeconfig, config=config), []
        return calls(lambda: texts.append(render_once(*state))), Metrics(texts[0].decode())

    before, _ = scrape()
    for index in range(4):
        terms = (term(f"{index}-{number}", HOST) for number in range(5000))
        create(f"p{index}", {"cpu": 1}, node=f"n{index}", affinity=apart(*terms))
    after, found = scrape()
    assert after < 1.2 * before
    assert found.value("fit_replicas", profile="p1") == 4 * (4 - 1)
    assert found.value("fit_replicas_at_least", profile="p1") == 4 * (4 - 1)


def test_a_long_term_does_not_hold_up_the_reasons_of_other_pods(create, kubeconfig):
    def work():
        report, _ = sync(kubeconfig)
        return calls(lambda: pending_totals(report)), pending_totals(report)

    create("ordinary", {"cpu": 2}, affinity=apart(term("db", HOST)))
    before, _ = work()
    expressions = [{"key": f"k{n}", "operator": "DoesNotExist"} for n in range(15_000)]
    long = {"labelSelector": {"matchExpressions": expressions}, "namespaceSelector": {}}
    create("odd", {"cpu": 1}, affinity=apart(long | {"topologyKey": HOST}))
    after, totals = work()
    assert after < 3 * before
    marks = {each.name: each.unmodelled for each in totals.pending.pods}
    lost = f"truncated spec.affinity.podAntiAffinity.{REQUIRED}"
    assert marks == {"odd": [lost], "ordinary": [], "waiting": []}


def test_made_up_names_do_not_hide_another_namespaces_request(create, kubeconfig):
    for index in range(7):
        create(f"p{index}", {f"a.example/r{index}-{number}": 1 for number in range(30)})
    report, health = sync(kubeconfig)
    found = Metrics(render_once(report, health).decode())
    assert found.value("pending_requested", resource=MIG) == 1
    assert pending_totals(report).gpus == {(MIG, "too_large"): 1}
    assert explain_pod(report, "other", "waiting").requests[MIG] == 1
