"""Everything public about a checkout, seen from outside on one small cluster.

`python -m tests.golden.observe CHECKOUT` rewrites `expected/` from a release.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.support.exporter import COMMAND, Server
from tests.support.processes import free_port

HERE = Path(__file__).parent
EXPECTED = HERE / "expected"
SOURCE = "--from=cluster.yaml --config=config.yaml"
COMMANDS = ("serve", "metrics", "show", "shape", "fit", "check", "explain", "request", "snapshot")
ANSWERS = (
    "show",
    "show nodes",
    "show nodes --selector=pool=training --sort=name --reverse",
    "show gpus",
    "show shapes",
    "show classes",
    "show storage",
    "show pending",
    "show holders",
    "show drains",
    "show pools",
    "show queues",
    "show spare",
    "check --filename=deployment.yaml",
    "check --without=h100-a",
    "check --outage=h100-a",
    "shape",
    "shape --gpu-sku=a100_sxm --gpus-per-node=2 --vram-mb=40000 --total-gpus=1",
    "fit --profile=trainer",
    "fit --profile=desktop --replicas=3",
    "fit --filename=deployment.yaml --replicas=2",
    "fit --request=cpu=10 --tolerate=team --priority=5",
    "explain h100-a",
    "explain node/kai",
    "request --resource=nvidia.com/gpu --count=2",
    "request --class=a10",
)
FAILURES = (
    f"explain nowhere {SOURCE}",
    f"fit {SOURCE}",
    f"fit --profile=nobody {SOURCE}",
    f"fit --request=cpu=lots {SOURCE}",
    f"request --vendor=amd {SOURCE}",
    f"show nodes --sort=nothing {SOURCE}",
    f"show --log-level=loud {SOURCE}",
    "show --from=missing.yaml",
    "show --demo --from=cluster.yaml",
    "show --demo --config=deployment.yaml",
    "show --demo --context=other",
    "show --demo --kubeconfig=missing.yaml",
    "show --kubeconfig={closed_port}",
    "serve --demo --listen=nonsense",
    "serve --demo --watch-timeout=0",
    "serve --demo --stale-after=0",
    "serve --demo --web-config=missing.yaml",
)
ROUTES = ("/metrics", "/healthz", "/readyz", "/", "/nodes/h100-a", "/nodes/nowhere", "/nowhere")
_KUBECONFIG = """
current-context: closed
contexts: [{name: closed, context: {cluster: closed, user: nobody}}]
clusters: [{name: closed, cluster: {server: "http://127.0.0.1:PORT"}}]
users: [{name: nobody, user: {token: unused}}]
"""
_VOLATILE = re.compile(r"process_|python_|kube_inventory_(build_info|.*_checked_timestamp)")


def _environment(checkout):
    return {"PYTHONPATH": str(checkout), "COLUMNS": "200", "NO_COLOR": "1"}


def _run_all(checkout, invocations):
    done = subprocess.run(
        [sys.executable, "-P", HERE / "forking.py"],
        input=json.dumps(invocations),
        env=os.environ | _environment(checkout),
        cwd=HERE,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def _typed(line):
    return line.split(), {}


def _by_variables(line):
    flags = [word[2:].partition("=") for word in line.split() if word.startswith("--")]
    return [word for word in line.split() if not word.startswith("--")], {
        "KUBE_INVENTORY_" + name.upper().replace("-", "_"): value or "true"
        for name, _, value in flags
    }


def commands(checkout, by_variables=False):
    """Each command line's exit code and JSON, with its flags typed or given as variables."""
    lines = {line: f"{line} --output=json {SOURCE}" for line in ANSWERS}
    lines |= {line.removesuffix(f" {SOURCE}"): line for line in FAILURES}
    invocation = _by_variables if by_variables else _typed
    with tempfile.NamedTemporaryFile("w") as kubeconfig:
        print(_KUBECONFIG.replace("PORT", str(free_port())), file=kubeconfig, flush=True)
        filled = [line.format(closed_port=kubeconfig.name) for line in lines.values()]
        results = _run_all(checkout, [*map(invocation, filled)])
    return {
        name: {
            "exit": code,
            "stdout": json.loads(out or "null"),
            "explains": code == 0 or err != "",
        }
        for name, (code, out, err) in zip(lines, results, strict=True)
    }


def flags(checkout):
    """For each command, the long flags that its help lists, and their short forms."""
    results = _run_all(checkout, [_typed(f"{command} --help") for command in ("", *COMMANDS)])
    return {
        command: {
            long: {short: True} if short else {}
            for long, short in re.findall(r"^\W{1,5}(--[a-z-]+) +(-[a-z]\b)?", out, re.MULTILINE)
        }
        for command, (_, out, _) in zip(("kube-inventory", *COMMANDS), results, strict=True)
    }


def series(exposition):
    """Each family's type, and its samples by their labels."""
    return {
        family.name: {"type": family.type}
        | {
            ",".join(
                f"{name}={value}" for name, value in sorted(sample.labels.items())
            ): sample.value
            for sample in family.samples
            if not _VOLATILE.match(family.name)
        }
        for family in text_string_to_metric_families(exposition)
    }


def printed(checkout, source=SOURCE):
    """What `metrics` prints."""
    [(code, out, err)] = _run_all(checkout, [_typed(f"metrics {source}")])
    assert code == 0, err
    return out


def snapshot(checkout):
    [(code, out, err)] = _run_all(checkout, [_typed(f"snapshot {SOURCE}")])
    assert code == 0, err
    return out


def served(checkout):
    """Each route's status and media type, and the body of /metrics."""
    source = ("--from", HERE / "cluster.yaml", "--config", HERE / "config.yaml")
    server = Server([COMMAND[0], "-P", *COMMAND[1:], "serve", *source], _environment(checkout))
    try:
        server.wait_until(lambda: server.get("/readyz").status == 200)
        for made_in_background in ("pending", "drain"):
            checked = f"\nkube_inventory_{made_in_background}_checked_".encode()
            server.wait_until(lambda checked=checked: checked in server.get("/metrics").data)
        responses = {route: server.get(route) for route in ROUTES}
        routes = {
            route: f"{response.status} {response.headers['Content-Type'].partition(';')[0]}"
            for route, response in responses.items()
        }
        routes["exit on SIGTERM"] = server.terminate()
        return routes, responses["/metrics"].data.decode()
    finally:
        server.kill()


def chart_values(checkout):
    return yaml.safe_load((checkout / "deploy/chart/values.yaml").read_text())


def expected(name):
    return yaml.safe_load((EXPECTED / f"{name}.yaml").read_text())


if __name__ == "__main__":
    release = Path(sys.argv[1]).resolve()
    routes, exposition = served(release)
    observed = {
        "commands": commands(release),
        "flags": flags(release),
        "metrics": series(exposition),
        "routes": routes,
        "chart-values": chart_values(release),
    }
    for name, value in observed.items():
        style = False if name in ("metrics", "routes") else None
        text = yaml.safe_dump(value, sort_keys=False, default_flow_style=style, width=200)
        (EXPECTED / f"{name}.yaml").write_text(text)
    (EXPECTED / "snapshot.json").write_text(snapshot(release))
