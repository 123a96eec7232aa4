"""The real Karpenter, which first launches the nodes that each pool begins with."""

import json
import re
import time
from pathlib import Path

from tests.cluster.proofs.autoscalers.cloud import PATIENCE, STARTING, Cloud
from tests.cluster.proofs.autoscalers.trials import TYPE, TYPES, ZONES, capacity, pod_of
from tests.scheduling.asking import ZONE, deployment
from tests.support.objects import GPU, definition, quantities
from tests.support.pools import POOL, READY_POOL, VERSION, real_definitions
from tests.support.processes import Process, eventually, free_port, loopback

_CLASS = {"group": "karpenter.kwok.sh", "kind": "KWOKNodeClass", "name": "default"}
_ADMISSION = "admissionregistration.k8s.io/v1beta1"
_NEVER = pod_of(deployment("never"), "never")  # no pool serves it, and each change starts a pass
_PASSES = re.compile(r"scheduling_duration_seconds_count\{controller=\"provisioner\"\} (\S+)")


class Karpenter(Cloud):
    kinds = (*Cloud.kinds, (VERSION, "NodePool"), (VERSION, "NodeClaim"))
    trials_at_once = 25  # a pass tries every pod on every pool
    api_server_flags = (
        "--feature-gates=MutatingAdmissionPolicy=true",
        f"--runtime-config={_ADMISSION}=true",
    )

    def start(self, program):
        api, self._metrics = self.api, free_port()
        node_class = definition(
            "karpenter.kwok.sh/v1alpha1", _CLASS["kind"], "kwoknodeclasses", "Cluster"
        )
        api.create(*real_definitions(), node_class, *_true_capacity())
        ready = READY_POOL | {"reason": "Ready", "message": "", "observedGeneration": 1}
        api.create(
            {"apiVersion": "karpenter.kwok.sh/v1alpha1", "kind": _CLASS["kind"]}
            | {"metadata": {"name": "default"}, "spec": {}, "status": {"conditions": [ready]}}
        )
        pools = [(trial, pool) for trial in self.trials for pool in trial.pools]
        api.create(*(_node_pool(pool) for _, pool in pools))
        types = Path(self.plane.folder, "types.json")
        types.write_text(json.dumps(list(map(_instance_type, TYPES))))
        flags = ("--disable-leader-election", f"--instance-types-file-path={types}")
        flags += (f"--metrics-port={self._metrics}", f"--health-probe-port={free_port()}")
        flags += ("--batch-idle-duration=1s", "--batch-max-duration=2s", "--log-level=error")
        env = {"KUBECONFIG": str(self.plane.kubeconfig), "GOGC": "400"}
        self.process = Process([program, *flags], env)
        eventually(self._are_ready, PATIENCE, 1)
        api.create(*(each for trial, pool in pools for each in _first_pods(trial, pool)))
        unbound = {"fieldSelector": "spec.nodeName="}
        eventually(
            lambda: not (api.list("v1", "Pod", **unbound) or self.is_launching()), PATIENCE, 1
        )
        api.create(_NEVER)
        for _, pool in pools:
            api.patch(_node_pool(pool), {"spec": {"limits": _limits(pool)}})
        eventually(lambda: self._are_ready() and self._are_counted(), PATIENCE, 1)

    def _are_ready(self):
        self.require_running()
        return all(
            any(
                (each["type"], each["status"], each["observedGeneration"])
                == ("Ready", "True", pool["metadata"]["generation"])
                for each in pool.get("status", {}).get("conditions", ())
            )
            for pool in self.api.list(VERSION, "NodePool")
        )

    def _are_counted(self):
        pools = self.api.list(VERSION, "NodePool")
        counted = sum(int(each["status"].get("resources", {}).get("nodes", 0)) for each in pools)
        return counted == len(self.api.list("v1", "Node"))

    def passes(self):
        self.api.patch(_NEVER, {"metadata": {"annotations": {"example.com/at": str(time.time())}}})
        return _PASSES.findall(
            loopback.request("GET", f"http://127.0.0.1:{self._metrics}/metrics").data.decode()
        )

    def is_launching(self):
        claims = self.api.list(VERSION, "NodeClaim")
        conditions = (each.get("status", {}).get("conditions", ()) for each in claims)
        return not all(
            any(c["type"] == "Ready" and c["status"] == "True" for c in each) for each in conditions
        )

    def given_node(self, pool):
        """The provider keeps back this much."""
        cpu = TYPES[pool.types[0]][0]
        allocatable = quantities(capacity(pool.types[0]) | {"cpu": f"{1000 * cpu - 100}m"})
        return {"allocatable": allocatable, "labels": {TYPE: pool.types[0]}}


def _true_capacity():
    """The provider gives a node its pods' requests as its capacity, so limits would not hold."""
    copy = '[JSONPatch{op: "copy", from: "/status/allocatable", path: "/status/capacity"}]'
    rule = {"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["CREATE", "UPDATE"]}
    spec = {
        "matchConstraints": {
            "resourceRules": [rule | {"resources": ["nodes", "nodeclaims/status"]}]
        },
        "matchConditions": [
            {"name": "sized", "expression": "has(object.status) && has(object.status.allocatable)"}
        ],
        "reinvocationPolicy": "Never",
        "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": copy}}],
    }
    named = {"apiVersion": _ADMISSION, "metadata": {"name": "capacity"}}
    yield named | {"kind": "MutatingAdmissionPolicy", "spec": spec}
    yield named | {"kind": "MutatingAdmissionPolicyBinding", "spec": {"policyName": "capacity"}}


def _instance_type(name):
    def offering(zone):
        labels = {"karpenter.sh/capacity-type": "on-demand", ZONE: zone}
        requirements = [{"key": k, "operator": "In", "values": [v]} for k, v in labels.items()]
        return {"Price": TYPES[name][0] + 10 * TYPES[name][1], "Requirements": requirements}

    return {
        "name": name,
        "offerings": list(map(offering, ZONES)),
        "architecture": "amd64",
        "operatingSystems": ["linux"],
        "resources": quantities(capacity(name)),
    }


def _node_pool(pool):
    requirements = [
        {"key": TYPE, "operator": "In", "values": pool.types},
        {"key": ZONE, "operator": "In", "values": pool.zones},
    ]
    template = {"nodeClassRef": _CLASS, "requirements": requirements, "taints": pool.taints}
    template["startupTaints"] = [STARTING]
    spec = {"template": {"metadata": {"labels": pool.labels}, "spec": template}}
    spec["disruption"] = {"consolidateAfter": "Never", "budgets": [{"nodes": "0"}]}
    return {
        "apiVersion": VERSION,
        "kind": "NodePool",
        "metadata": {"name": pool.name},
        "spec": spec,
    }


def _first_pods(trial, pool):
    rules = {"nodeSelector": {POOL: pool.name, TYPE: pool.types[0]}, "ports": [80]}
    cpu = TYPES[pool.types[0]][0] - trial.daemon_cpu - 1
    first = deployment(
        f"{pool.name}-first",
        cpu=cpu,
        tolerations=[{"operator": "Exists", "key": each["key"]} for each in pool.taints],
        **rules,
    )
    return (pod_of(first, f"{pool.name}-first-{number}") for number in range(pool.nodes))


def _limits(pool):
    """What is left beyond whole nodes buys nothing."""
    cpu, gpus = TYPES[pool.types[0]]
    each = {"cpu": cpu, GPU: gpus, "nodes": 1}[pool.limited_by]
    return {pool.limited_by: max(0, (pool.nodes + pool.room) * each + each // 2)}
