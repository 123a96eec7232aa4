"""Runs inside a new network namespace, and prints each trial's answer beside what happened."""

import json
import signal
import sys
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from exporter.core.simulation.scenarios.changes import Changes
from exporter.queries.check import check
from exporter.sources.files.config import load_config
from tests.cluster.proofs.autoscalers.cluster_autoscaler import ClusterAutoscaler
from tests.cluster.proofs.autoscalers.karpenter import Karpenter
from tests.cluster.proofs.autoscalers.trials import Trial, pod_of
from tests.core.model import Model
from tests.scheduling.asking import release_of
from tests.support.control_plane import ControlPlane
from tests.views.own_network import add_addresses

CLOUDS = {"karpenter": Karpenter, "cluster-autoscaler": ClusterAutoscaler}


def compare(cloud, program):
    plane, trials = cloud.plane, cloud.trials
    cloud.start(program)

    pools = [pool for trial in trials for pool in trial.pools if pool.size_is_given]
    config = plane.folder / "config.json"
    config.write_text(json.dumps({"pools": {p.name: {"node": cloud.given_node(p)} for p in pools}}))
    report = Model(*cloud.objects(), settings=load_config(config)).inventory.report()
    for workload in (each for trial in trials for each in trial.release):
        name, replicas = workload["metadata"]["name"], workload["spec"]["replicas"]
        owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": name, "uid": name}
        plane.api.create(*(pod_of(workload, f"{name}-{n}", owner) for n in range(replicas)))
    cloud.settle()

    pending = plane.api.list("v1", "Pod", fieldSelector="spec.nodeName=")
    for trial in trials:
        # A group of unknown size might serve any trial, so each is asked with its own pools.
        own = {
            name: pool for name, pool in report.pools.items() if name.startswith(f"{trial.name}-")
        }
        alone = replace(report, pools=own)
        answer = check(alone, release_of(alone, trial.release), Changes())
        yield {
            "trial": trial.name,
            "verdict": answer.verdict,
            "replays": answer.replays and answer.replays.placed,
            "scales": bool(answer.scale_up),
            "placed": not any(p["metadata"]["name"].startswith(f"{trial.name}-") for p in pending),
        }


def main(name, program, seed, count):
    add_addresses()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that the servers end too
    kind, found = CLOUDS[name], []
    trials = [Trial(seed, number) for number in range(int(count))]
    flags = ["--enable-priority-and-fairness=false", *kind.api_server_flags]
    with tempfile.TemporaryDirectory() as folder, ControlPlane(Path(folder), flags) as plane:
        plane.start_scheduler()
        for first in range(0, len(trials), kind.trials_at_once):
            if first:
                plane.wipe()
            with closing(kind(plane, trials[first : first + kind.trials_at_once])) as cloud:
                found += compare(cloud, program)
            print(f"{len(found)} trials are done", file=sys.stderr)
    json.dump(found, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
