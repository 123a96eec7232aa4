"""Queues on a real API server with Kueue's own definitions, read with the chart's token."""

import pytest

from tests.deploy.test_install import install
from tests.support.exporter import metrics, serve
from tests.support.kueue import (
    GPU,
    condition,
    flavor,
    group,
    holding,
    kueue,
    needs_real_policies,
    queue,
    real_definitions,
    workload,
)
from tests.support.objects import node, pod
from tests.support.processes import eventually

pytestmark = needs_real_policies


def of_queues(found):
    return {
        key: n for key, n in found.inventory().items() if key[0].startswith(("queue", "flavor"))
    }


@pytest.mark.parametrize("version", ["v1beta2", "v1beta1"])
def test_the_series_follow_changes_and_equal_a_fresh_starts(cluster, version):
    api = cluster.api
    for each in real_definitions():  # as the releases that serve only this version do
        [served] = [one for one in each["spec"]["versions"] if one["name"] == version]
        each["spec"]["versions"] = [served | {"storage": True}]
        api.create(each)

    def written(item):
        spec = item["spec"]
        if version == "v1beta1":
            spec = {"cohort" if key == "cohortName" else key: each for key, each in spec.items()}
        return item | {"apiVersion": f"kueue.x-k8s.io/{version}", "spec": spec}

    team, local = map(written, queue("team", group(a=8), cohortName="c"))
    lender = written(queue("lender", group(a=(8, None, 4)), cohortName="c")[0])
    first = written(workload("first", "team", 10, owner="Pod/first"))
    second, cohort = written(workload("second", "team", 4)), written(kueue("Cohort", "c"))
    api.create(node("n", {GPU: 8}, labels={"tier": "a"}), written(flavor("a")), cohort)
    api.create(team, local, lender, first, second)
    install(cluster, "queues", {})
    kubeconfig = cluster.write_kubeconfig(
        {"token": cluster.service_account_token("queues", "queues")}
    )

    with serve("--kubeconfig", kubeconfig) as server:

        def comes_to(available, waiting, **more):
            def check():
                found = server.metrics()
                assert found.value("queue_available", queue="team") == available
                assert {k["reason"]: n for k, n in found.series("queued_workloads")} == waiting
                assert {name: found.value(name) for name in more} == more
                return found

            return eventually(check)

        comes_to(12, {"admissible": 2}, flavor_quota=16, flavor_allocatable=8, queued_requested=14)
        api.set_status(first, holding(first, "a")["status"])
        api.create(pod("first", {GPU: 10}))
        comes_to(2, {"quota": 1}, queue_unplaced_workloads=1)
        api.patch(team, {"spec": {"resourceGroups": [group(a=1)]}})
        found = comes_to(0, {"quota": 1}, flavor_quota=9)
        assert found.value("queue_clamped", queue="team") == 5  # 10 are held, of 1 and the 4 lent
        assert of_queues(found) == of_queues(metrics("--kubeconfig", kubeconfig))

        api.patch(cohort, {"spec": {"resourceGroups": [group(a=9)]}})
        comes_to(4, {"admissible": 1}, queue_clamped=0)
        api.set_status(first, {"conditions": [condition("Finished")]})
        api.delete(local)
        found = comes_to(14, {"inactive": 1}, queue_unplaced_workloads=None)
        assert of_queues(found) == of_queues(metrics("--kubeconfig", kubeconfig))
        assert not found.value("forbidden") and not found.value("invalid_objects")
