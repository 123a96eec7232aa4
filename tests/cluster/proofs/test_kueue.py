"""Our quota and choice of flavor against the real Kueue's, in seeded trees of cohorts.

KUEUE names the program, which no registry has. KUEUE_TREES and KUEUE_SEED choose the trees. They
share no quota, so one Workload for each is tried at the same time.
"""

import json
import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from random import Random

import pytest

from exporter.queries.explain_workload import explain_workload
from tests.core.model import Model
from tests.support.certificates import Authority
from tests.support.exporter import metrics
from tests.support.kueue import (
    GPU,
    V1BETA2,
    condition,
    flavor,
    kueue,
    needs_real_policies,
    pod_set,
    real_definitions,
    workload,
)
from tests.support.objects import definition
from tests.support.processes import Process, eventually, free_port

PROGRAM = os.environ.get("KUEUE")
TREES = int(os.environ.get("KUEUE_TREES", "200"))
SEED = int(os.environ.get("KUEUE_SEED", "0"))
pytestmark = [
    pytest.mark.skipif(not PROGRAM, reason="KUEUE does not name a build of Kueue"),
    needs_real_policies,
]

UNITS = {GPU: Decimal(1), "cpu": Decimal("0.001")}
TAINT = {"key": "spot", "value": "true", "effect": "NoSchedule"}
TOLERATION = {"key": "spot", "operator": "Exists"}
FLAVORS = [flavor("a"), flavor("b"), flavor("spot", nodeTaints=[TAINT])]
_OTHER_KINDS = {
    "Topology": "topologies",
    "AdmissionCheck": "admissionchecks",
    "WorkloadPriorityClass": "workloadpriorityclasses",
    "ProvisioningRequestConfig": "provisioningrequestconfigs",
}


class Tree:
    """Up to four cohorts and four queues, with any limits and any use, debts included."""

    def __init__(self, number):
        self.chance = chance = Random(f"{SEED} {number}")
        self.resources = [GPU, "cpu"][: chance.choice((1, 1, 2))]
        self.objects, self.holders = [], []
        cohorts = [f"t{number}-c{each}" for each in range(chance.choice((0, 1, 2, 3, 4, 4)))]
        for place, name in enumerate(cohorts):
            parent = {"parentName": chance.choice(cohorts[:place])} if place else {}
            if place or chance.random() < 0.5:  # a root needs no object
                groups = self._groups(chance.randint(0, 2), bool(place), is_cohort=True)
                self.objects.append(kueue("Cohort", name, resourceGroups=groups, **parent))
        for each in range(chance.randint(2, 4) if cohorts else 1):
            self._add_queue(f"t{number}-q{each}", cohorts, is_asked=each == 0)

    def _add_queue(self, name, cohorts, is_asked):
        chance = self.chance
        groups = self._groups(chance.randint(2, 3), bool(cohorts))
        flavors = [each["name"] for each in groups[0]["flavors"]]
        spec = {"namespaceSelector": {}, "resourceGroups": groups}
        spec |= {"cohortName": chance.choice(cohorts)} if cohorts else {}
        if is_asked:
            self.queue, self.flavors = name, flavors
            borrowing = chance.choice(("MayStopSearch", "TryNextFlavor"))
            spec["flavorFungibility"] = {"whenCanBorrow": borrowing}
            self.objects.append(kueue("LocalQueue", name, "default", clusterQueue=name))
        elif chance.random() < 0.15:
            spec["stopPolicy"] = "Hold"  # it still lends
        self.objects.append(kueue("ClusterQueue", name, **spec))
        held = chance.sample(flavors, chance.randint(1, 2))
        sets = [pod_set(self.amounts(1, 11), name=each) for each in held]
        admission = {"clusterQueue": name, "podSetAssignments": list(map(_assignment, sets))}
        conditions = [condition("QuotaReserved"), condition("Admitted")]
        status = {"admission": admission, "conditions": conditions}
        self.holders.append(workload(f"{name}-held", name, *sets) | {"status": status})

    def _groups(self, flavors, has_parent, is_cohort=False):
        def quota(resource):
            chance, nominal = self.chance, self.chance.randint(0, 12)
            found = {"nominalQuota": nominal}
            if has_parent and chance.random() < 0.4:
                found["borrowingLimit"] = chance.randint(0, 8)
            if has_parent and chance.random() < 0.5:
                found["lendingLimit"] = chance.randint(0, 16 if is_cohort else nominal)
            return {"name": resource} | {k: _scaled(resource, n) for k, n in found.items()}

        names = self.chance.sample([each["metadata"]["name"] for each in FLAVORS], flavors)
        listed = [{"name": name, "resources": list(map(quota, self.resources))} for name in names]
        return [{"coveredResources": self.resources, "flavors": listed}] if listed else []

    def amounts(self, least, most):
        return {each: _scaled(each, self.chance.randint(least, most)) for each in self.resources}

    def any_workload(self):
        chance, sets = self.chance, []
        for name in ("leader", "worker")[: chance.randint(1, 2)]:
            spec = {"tolerations": [TOLERATION]} if chance.random() < 0.7 else {}
            if chance.random() < 0.15:
                spec["nodeSelector"] = {"tier": chance.choice(self.flavors), "other": "label"}
            sets.append(pod_set(self.amounts(1, 3), chance.randint(1, 2), name, **spec))
        return workload(f"{self.queue}-any", self.queue, *sets)

    def asking(self, name, flavor_name, resource, amount):
        spec = {"nodeSelector": {"tier": flavor_name}, "tolerations": [TOLERATION]}
        return workload(f"{self.queue}-{name}", self.queue, pod_set({resource: amount}, **spec))


def _scaled(resource, number):
    return f"{number * 125}m" if resource == "cpu" else str(number)


def _assignment(given):
    """Each pod set is named after the flavor that it holds."""
    usage = given["template"]["spec"]["containers"][0]["resources"]["requests"]
    flavors = dict.fromkeys(usage, given["name"])
    return {"name": given["name"], "count": 1, "flavors": flavors, "resourceUsage": usage}


def start_kueue(cluster, folder):
    """On loopback, without its webhooks' configurations: only its controllers and scheduler act."""
    port, api = free_port(), cluster.api
    for each in real_definitions():
        spec = each["spec"]
        spec["versions"] = [version for version in spec["versions"] if version["storage"]]
        # Kueue waits until it has written its CA here. With one version, nothing calls it.
        hook = {"url": f"https://127.0.0.1:{port}/convert"}
        webhook = {"clientConfig": hook, "conversionReviewVersions": ["v1"]}
        spec["conversion"] = {"strategy": "Webhook", "webhook": webhook}
        api.create(each)
    for kind, plural in _OTHER_KINDS.items():
        api.create(definition(V1BETA2, kind, plural, "Cluster"))
    secret = {"name": "kueue-webhook-server-cert", "namespace": "kueue-system"}
    api.create({"apiVersion": "v1", "kind": "Secret", "metadata": secret})
    certificate, key = Authority("kueue").issue(folder / "issued")
    certificate.rename(folder / "tls.crt")
    key.rename(folder / "tls.key")
    config = {
        "apiVersion": "config.kueue.x-k8s.io/v1beta2",
        "kind": "Configuration",
        "namespace": "kueue-system",
        "health": {"healthProbeBindAddress": "0"},
        "metrics": {"bindAddress": "0"},
        "webhook": {"host": "127.0.0.1", "port": port, "certDir": str(folder)},
        "leaderElection": {"leaderElect": False},
        "featureGates": {"VisibilityOnDemand": False, "MultiKueue": False},
        "integrations": {"frameworks": ["batch/job"]},
    }
    (folder / "kueue.json").write_text(json.dumps(config))
    command = [PROGRAM, "--config", folder / "kueue.json", "--zap-log-level=error"]
    return lambda: Process(command, {"KUBECONFIG": str(cluster.kubeconfig)})


@pytest.fixture
def trees(cluster, tmp_path):
    """With Kueue running, once it has counted what every queue holds."""
    api, start = cluster.api, start_kueue(cluster, tmp_path)
    made = list(map(Tree, range(TREES)))
    api.create(*FLAVORS)
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda tree: api.create(*tree.objects, *tree.holders), made))
    process = start()

    def has_counted():
        assert process.popen.poll() is None, process.logs[-4000:]
        statuses = [each.get("status", {}) for each in api.list(V1BETA2, "ClusterQueue")]
        return all(each.get("reservingWorkloads") == 1 for each in statuses)

    try:
        eventually(has_counted, timeout=600, interval=3)
        yield made
    finally:
        process.kill()


def tried(api, workloads, name):
    """What Kueue made of each: its flavors for each pod set, or its reason in our words."""

    def outcomes():
        found = {}
        for each in api.list(V1BETA2, "Workload", labelSelector=f"round={name}"):
            status = each.get("status", {})
            said = [c for c in status.get("conditions", ()) if c["type"] == "QuotaReserved"]
            assert said, each
            if said[0]["status"] == "True":
                sets = status["admission"]["podSetAssignments"]
                outcome = list(dict.fromkeys(f for one in sets for f in one["flavors"].values()))
            else:
                assert "couldn't assign flavors" in said[0]["message"], said
                outcome = "quota" if "insufficient unused" in said[0]["message"] else "never"
            found[each["metadata"]["name"]] = outcome
        return found

    for each in workloads:
        each["metadata"]["labels"] = {"round": name}
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(api.create, workloads))
    return eventually(outcomes, timeout=600, interval=3)


def predicted(api, workloads):
    kinds = ("ResourceFlavor", "Cohort", "ClusterQueue", "LocalQueue", "Workload")
    objects = [each for kind in kinds for each in api.list(V1BETA2, kind)]
    report, found = Model(*objects, *workloads).inventory.report(), {}
    for name in (each["metadata"]["name"] for each in workloads):
        answer = explain_workload(report, "default", name)
        found[name] = answer.flavors if answer.reason == "admissible" else answer.reason.value
    return found


def test_kueue_admits_what_is_available_and_no_more_in_the_flavor_that_we_name(cluster, trees):
    api, seen = cluster.api, Counter()
    free = [tree.any_workload() for tree in trees]
    ours, real = predicted(api, free), tried(api, free, "any")
    for tree, each in zip(trees, free, strict=True):
        name = each["metadata"]["name"]
        if isinstance(real[name], list):
            assert ours[name] == real[name], name
            seen["first flavor" if real[name] == tree.flavors[:1] else "another flavor"] += 1
        else:  # its message tells only of the first pod set that fails
            assert ours[name] in ("quota", "never"), name
            seen["not admitted"] += 1
            api.delete(each)

    scraped, exact, over = metrics("--kubeconfig", cluster.kubeconfig), [], []
    for tree in trees:
        key = {"flavor": tree.chance.choice(tree.flavors)}
        key["resource"] = tree.chance.choice(tree.resources)
        available = Decimal(str(scraped.value("queue_available", queue=tree.queue, **key)))
        over.append(tree.asking("over", *key.values(), available + UNITS[key["resource"]]))
        exact += [tree.asking("exact", *key.values(), available)] * bool(available)
        quota, reserved, debt = (
            scraped.value(f"queue_{each}", queue=tree.queue, **key)
            for each in ("quota", "reserved", "clamped")
        )
        seen["in debt"] += debt > 0
        seen["borrows"] += available > max(0, quota - reserved)
        seen["has lent"] += available < quota - reserved

    ours, real = predicted(api, over), tried(api, over, "over")
    assert ours == real
    assert set(real.values()) == {"quota", "never"}
    seen.update(f"a unit more: {each}" for each in real.values())
    ours, real = predicted(api, exact), tried(api, exact, "exact")
    assert ours == real
    assert all(isinstance(each, list) for each in real.values())
    seen["exactly what is available"] = len(real)
    print(dict(seen))
    assert len(+seen) == 9, "the trees must have each of these"
