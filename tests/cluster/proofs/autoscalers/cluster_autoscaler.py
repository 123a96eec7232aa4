"""The real cluster-autoscaler, with groups that are named as EKS names them."""

import json
import time

from tests.cluster.proofs.autoscalers.cloud import PATIENCE, READY, STARTING, Cloud
from tests.cluster.proofs.autoscalers.trials import TYPE, TYPES, capacity, pod_of
from tests.scheduling.asking import ZONE, deployment
from tests.support.objects import GPU, listing, node
from tests.support.pools import NODE_GROUP, eks_name
from tests.support.processes import Process, eventually, free_port

_OWN = "cluster-autoscaler.kwok.nodegroup"
_NEW_GPU_PODS_WAIT = 31  # seconds


class ClusterAutoscaler(Cloud):
    trials_at_once = 20  # a pass tries every pod on every group, and grows only one
    api_server_flags = ()

    def start(self, program):
        # While the oldest pod with a GPU is new, it adds no node at all.
        self.api.create(pod_of(deployment("never", requests={GPU: 1}), "never"))
        acts_at = time.monotonic() + _NEW_GPU_PODS_WAIT
        pools = [(trial, pool) for trial in self.trials for pool in trial.pools]
        config = {
            "apiVersion": "v1alpha1",
            "readNodesFrom": "configmap",
            "nodegroups": {"fromNodeLabelKey": NODE_GROUP},
            "nodes": {"skipTaint": True},
            "configmap": {"name": "kwok-provider-templates"},
        }
        templates = listing([_node(pool, pool.name) for _, pool in pools])
        for key, content in (("config", config), ("templates", templates)):
            metadata = {"name": f"kwok-provider-{key}", "namespace": "kube-system"}
            made = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}
            self.api.create(made | {"data": {key: json.dumps(content)}})
        for trial, pool in pools:
            first = deployment("first", cpu=TYPES[pool.types[0]][0] - trial.daemon_cpu - 1)
            for name in (f"{pool.name}-{number}" for number in range(pool.nodes)):
                self.api.create(_node(pool, name), pod_of(first, f"first-{name}", nodeName=name))
        eventually(lambda: not self.is_launching(), PATIENCE, 0.5)
        kubeconfig = str(self.plane.kubeconfig)
        flags = ("--cloud-provider=kwok", f"--kubeconfig={kubeconfig}", "--leader-elect=false")
        flags += (f"--address=127.0.0.1:{free_port()}", "--scan-interval=300ms")
        flags += ("--scale-down-unneeded-time=10h", "--scale-down-utilization-threshold=0")
        flags += ("--kube-client-qps=200", "--kube-client-burst=400")
        env = {"KWOK_PROVIDER_MODE": "local", "POD_NAMESPACE": "kube-system", "GOGC": "400"}
        self.process = Process([program, *flags], env | {"KUBECONFIG": kubeconfig})
        eventually(lambda: "nodeGroups:" in self.passes(), PATIENCE, 0.5)
        time.sleep(max(0, acts_at - time.monotonic()))
        self.settle()

    def objects(self):
        return [*super().objects(), *self._status()]

    def _status(self):
        return self.api.list(
            "v1", "ConfigMap", fieldSelector="metadata.name=cluster-autoscaler-status"
        )

    def passes(self):
        self.require_running()
        return "".join(each["data"]["status"] for each in self._status())

    def given_node(self, pool):
        made = _node(pool, pool.name)
        labels = made["metadata"]["labels"]
        return {
            "allocatable": made["status"]["allocatable"],
            "labels": labels,
            "taints": pool.taints,
        }


def _node(pool, name):
    """A group has one type and one zone. The provider adds a kube-proxy of 0.1 cores."""
    labels = pool.labels | {NODE_GROUP: pool.name, TYPE: pool.types[0], ZONE: pool.zones[0]}
    annotations = {f"{_OWN}/name": eks_name(pool.name)}
    annotations[f"{_OWN}/max-count"] = str(max(0, pool.nodes + pool.room))
    size = capacity(pool.types[0])
    made = node(
        name,
        size | {"cpu": f"{1000 * size['cpu'] - 250}m"},
        capacity=size,
        labels=labels,
        annotations=annotations,
        taints=[*pool.taints, STARTING],
        providerID=f"kwok:{name}",
    )
    made["status"]["conditions"] = [READY]
    return made
