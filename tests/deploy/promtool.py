"""Writes and runs `promtool test rules` cases, with a sample every minute."""

import json
import os
import subprocess

from tests.support.programs import program

PREFIX = "KubeInventory"


def series(name, **labels):
    return name + "{" + ",".join(f'{key}="{value}"' for key, value in labels.items()) + "}"


def held(*spans):
    """held((5, 1), (10, None)) is 1 for five minutes, and then absent for ten."""
    return " ".join(
        f"{value}+0x{minutes - 1}"
        if value is not None
        else " ".join(["stale"] + ["_"] * (minutes - 1))
        for minutes, value in spans
    )


def replica(series, minutes=120, **target):
    """What one exporter reports: `series`, and good health wherever they do not say otherwise.

    Keys are written without `kube_inventory_`. A number holds for the whole time.
    """
    health = {"build_info{}": 1}
    for kind in ("nodes", "pods", "resourceslices", "persistentvolumes"):
        health |= {f'synced{{kind="{kind}"}}': 1, f'stale{{kind="{kind}"}}': 0}
    target = {"job": "kube-inventory", "instance": "first"} | target
    labels = ",".join(f'{name}="{value}"' for name, value in target.items())
    return [
        {
            "series": f"kube_inventory_{name}".replace("{", f"{{{labels},", 1),
            "values": values if isinstance(values, str) else held((minutes + 1, values)),
        }
        for name, values in (health | series).items()
    ]


def firing(minute, counts):
    """Expects these many of each alert to fire at that minute, and no other."""
    return {
        "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
        "eval_time": f"{minute}m",
        "exp_samples": [
            {"labels": f'{{alertname="{PREFIX}{name}"}}', "value": count}
            for name, count in counts.items()
        ],
    }


def ever_fired(minutes, *names):
    """Expects these alerts, and no other, to have fired by that minute."""
    return firing(minutes, dict.fromkeys(names, 1)) | {
        "expr": f'group by (alertname) (last_over_time(ALERTS{{alertstate="firing"}}[{minutes}m]))'
    }


def check(rules, folder, *tests):
    path = folder / "test.yaml"
    cases = [{"interval": "1m"} | test for test in tests]
    path.write_text(
        json.dumps({"rule_files": [str(rules)], "evaluation_interval": "1m", "tests": cases})
    )
    command = [program("promtool"), "test", "rules", path]
    # By default a third of its CPU goes on collecting garbage.
    env = os.environ | {"GOGC": "800", "GOMEMLIMIT": "1GiB", "GOMAXPROCS": "1"}
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
