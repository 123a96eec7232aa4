"""`check` against the real Karpenter and cluster-autoscaler, in seeded trials.

KARPENTER and CLUSTER_AUTOSCALER name builds with the kwok provider, which no registry has.
AUTOSCALER_TRIALS and AUTOSCALER_SEED choose the trials. Karpenter listens on every interface, so
the program and its control plane run in a network namespace of their own.
"""

import json
import os
import subprocess
import sys
from collections import Counter

import pytest

from tests.support.exporter import ROOT
from tests.support.kueue import needs_real_policies
from tests.views.own_network import UNSHARE

TRIALS = os.environ.get("AUTOSCALER_TRIALS", "100")
SEED = os.environ.get("AUTOSCALER_SEED", "0")


@needs_real_policies
@pytest.mark.parametrize("name", ["karpenter", "cluster-autoscaler"])
def test_no_is_never_wrong_and_replays_nearly_never(name):
    variable = name.upper().replace("-", "_")
    if not (program := os.environ.get(variable)):
        pytest.skip(f"{variable} does not name a build of {name}")
    module = "tests.cluster.proofs.autoscalers"
    command = [*UNSHARE, sys.executable, "-m", module, name, program, SEED, TRIALS]
    env = os.environ | {"no_proxy": "*"}
    done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    trials = json.loads(done.stdout)
    tally = Counter((t["verdict"], str(t["replays"]), t["scales"], t["placed"]) for t in trials)
    print(
        "verdict, replays that placed all, with a scale-up, really placed:", sorted(tally.items())
    )

    refused = [each for each in trials if each["verdict"] == "no"]
    promised = [each for each in trials if each["replays"] == 20 and each["scales"]]
    assert min(len(refused), len(promised)) >= len(trials) // 5
    assert not [each for each in refused if each["placed"]]
    assert not [each for each in trials if each["verdict"] == "yes" and not each["placed"]]
    broken = [each for each in promised if not each["placed"]]
    assert 100 * len(broken) <= 5 * len(promised), broken
