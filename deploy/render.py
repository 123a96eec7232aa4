"""Writes the files that are derived from the watched kinds, the chart and dashboards/source.

Run `python -m deploy.render` from the repository's root after changing one. It runs
`helm`, or the program that the variable HELM names.
"""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

import yaml
from grafana_foundation_sdk.cog.encoder import JSONEncoder

from dashboards.source import build_all
from deploy.permissions import CHART, ROOT, permission_files

NAME = "kube-inventory"
HEADER = "# Generated from deploy/chart by `python -m deploy.render`. Change it there.\n"
OPERATOR_KINDS = ("ServiceMonitor", "PrometheusRule")

Manifest = dict[str, Any]


class _ReadableDumper(yaml.SafeDumper):
    """Writes PromQL and other text of several lines as a block."""

    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


def helm_template(values: Manifest, release: str = NAME) -> list[Manifest]:
    command = [
        os.environ.get("HELM", "helm"),
        "template",
        release,
        str(CHART),
        f"--namespace={NAME}",
    ]
    done = subprocess.run(
        [*command, "--values=-"], input=json.dumps(values), capture_output=True, text=True
    )
    if done.returncode:
        raise ValueError(done.stderr)
    return [manifest for manifest in yaml.safe_load_all(done.stdout) if manifest]


def dashboard_files() -> dict[Path, str]:
    files = {}
    for name, builder in build_all().items():
        board = json.loads(JSONEncoder().encode(builder.build()))
        files[ROOT / "dashboards" / f"{name}.json"] = json.dumps(board, indent=2) + "\n"
        # Helm reads no file outside the chart, so it gets a compact copy.
        files[CHART / "dashboards" / f"{name}.json"] = json.dumps(board) + "\n"
    return files


def manifest_files() -> dict[Path, str]:
    enabled = {"enabled": True}
    manifests = helm_template({"serviceMonitor": enabled, "prometheusRule": enabled})
    manifests.sort(key=lambda manifest: manifest["kind"])
    for manifest in manifests:
        _forget_helm(manifest)
    operator = [manifest for manifest in manifests if manifest["kind"] in OPERATOR_KINDS]
    # Its kustomization makes the ConfigMap, under a name that changes with the content.
    plain = [m for m in manifests if m["kind"] not in (*OPERATOR_KINDS, "ConfigMap")]
    [rules] = [manifest["spec"] for manifest in operator if manifest["kind"] == "PrometheusRule"]
    return {
        ROOT / "deploy" / "kubernetes" / "manifests.yaml": _dump(plain),
        ROOT / "deploy" / "prometheus-operator" / "manifests.yaml": _dump(operator),
        ROOT / "deploy" / "prometheus" / "rules.yaml": _dump([rules]),
    }


def _forget_helm(manifest: Manifest) -> None:
    del manifest["metadata"]["labels"]["app.kubernetes.io/managed-by"]
    if manifest["kind"] == "Deployment":
        pod = manifest["spec"]["template"]["metadata"]
        del pod["labels"]["app.kubernetes.io/managed-by"], pod["annotations"]


def _dump(documents: list[Manifest]) -> str:
    return HEADER + yaml.dump_all(documents, Dumper=_ReadableDumper, sort_keys=False, width=1000)


def main() -> None:
    for files in (permission_files, dashboard_files, manifest_files):  # the last reads the chart
        for path, text in files().items():
            path.write_text(text)


if __name__ == "__main__":
    main()
