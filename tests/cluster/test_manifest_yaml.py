"""A manifest means to us what kubectl and the API server make of it."""

import json

from exporter.core.model.settings import Settings
from exporter.sources.files.manifests import read_release

NUMBERS = ["010", "0o17", "0x1F", "0b101", "1_000", "+7", "08", "1e1", "2.0", "0_10"]
AMOUNTS = [*NUMBERS, "'010'", "!!str 010", ".5", "1_0.5", "1e-1", "010m", "null", "~", ""]
DEPLOYMENT = """
apiVersion: apps/v1
kind: Deployment
metadata: {{name: web-{index}, namespace: default}}
spec:
  replicas: {replicas}
  selector: {{matchLabels: {{app: web}}}}
  template:
    metadata: {{labels: {{app: web, on: a, N: b, 'y': c, 010: d}}}}
    spec:
      containers:
      - name: app
        image: app
        resources:
          limits: {{cpu: 2000}}
          requests:
            cpu: {amount}
"""


def pods_of(text):
    workloads = read_release(text.encode(), "default", Settings()).workloads
    return [
        (each.replicas, pods.template.requests, pods.template.labels)
        for each in workloads
        for pods in each.pod_sets
    ]


def test_numbers_keys_and_nulls_are_read_as_kubectl_applies_them(cluster):
    text = "---".join(
        DEPLOYMENT.format(index=index, replicas=NUMBERS[index % len(NUMBERS)], amount=amount)
        for index, amount in enumerate(AMOUNTS)
    )
    applied = cluster.kubectl("apply", "--dry-run=server", "-f-", "-ojson", stdin=text)
    assert len(json.loads(applied.stdout)["items"]) == len(AMOUNTS), applied.stderr
    assert pods_of(text) == pods_of(applied.stdout)
