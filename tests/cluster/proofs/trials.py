"""A trial is a small cluster of its own, so that many can share one control plane.

All its names and label values begin with the trial's name, and its pods select its nodes.
"""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from tests.support.objects import Object, Quantities, node, pod

FULL = bool(os.environ.get("FULL_PROOFS"))

HOST = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_COME_WITH_A_NODE = ("Node", "CSINode", "CSIStorageCapacity", "ResourceSlice")


def seeds(quick: int, full: int) -> range:
    return range(full if FULL else quick)


@dataclass
class Trial:
    name: str  # holds no hyphen
    objects: list[Object] = field(default_factory=list)

    def own(self, name: str) -> str:
        return f"{self.name}-{name}"

    @property
    def namespace(self) -> str:
        return self.own("main")

    @property
    def selector(self) -> dict[str, str]:
        return {"trial": self.name}

    @property
    def nodes(self) -> list[Object]:
        return of_kind(self.objects, "Node")

    def add(self, item: Object) -> Object:
        self.objects.append(item)
        return item

    def add_namespace(self, name: str, **labels: str) -> None:
        self.add(manifest("v1", "Namespace", self.own(name)))["metadata"]["labels"] = labels

    def add_node(self, resources: Quantities, labels: Mapping[str, str], **spec: object) -> Object:
        name = self.own(f"node{len(self.nodes)}")
        return self.add(
            node(name, resources, labels={**labels, **self.selector, HOST: name}, **spec)
        )

    def add_pod(self, on: Object | None, requests: Quantities, **fields: object) -> Object:
        defaults = {"namespace": self.namespace, "nodeSelector": self.selector}
        name = self.own(f"pod{len(self.objects)}")
        return self.add(pod(name, requests, node=on and name_of(on), **merged(defaults, fields)))


def trial_of(item: Object) -> str:
    metadata = item["metadata"]
    return (metadata.get("namespace") or metadata["name"]).partition("-")[0]


def by_trial(objects: Iterable[Object]) -> dict[str, list[Object]]:
    found: dict[str, list[Object]] = {}
    for each in objects:
        found.setdefault(trial_of(each), []).append(each)
    return found


def copy_of(trial: Trial, letters: str) -> Trial:
    return Trial(trial.name + letters, renamed(trial.objects, trial.name, trial.name + letters))


def renamed(value, old: str, new: str):
    """Objects or an answer of one trial, as they would be in its copy."""
    text = json.dumps(value)
    for end in '-."':
        text = text.replace(old + end, new + end)
    return json.loads(text)


def manifest(api_version: str, kind: str, name: str, namespace: str = "", **fields) -> Object:
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata} | fields


def workload(kind: str, name: str, namespace: str, template: Object, **spec) -> Object:
    """One of the kinds of `apps/v1`, which selects its pods by their label `app`."""
    selector = {"matchLabels": {"app": template["metadata"]["labels"]["app"]}}
    spec = {"selector": selector, "template": template} | spec
    return manifest("apps/v1", kind, name, namespace, spec=spec)


def pod_from(template: Object, name: str, namespace: str) -> Object:
    return merged(manifest("v1", "Pod", name, namespace), template)


def add_copy_of_node(trial: Trial, like: str) -> None:
    """A new node of the same pool, with what comes with one: daemons' pods, drivers, devices."""
    new = trial.own(f"node{len(trial.nodes)}")
    for item in list(trial.objects):
        owners = [each["kind"] for each in item["metadata"].get("ownerReferences", [])]
        daemon = owners == ["DaemonSet"] and item["spec"].get("nodeName") == like
        if daemon or (name_of(item) == like and item["kind"] in _COME_WITH_A_NODE):
            made = trial.add(renamed(item, like, new))
            if daemon:
                made["metadata"]["name"] = f"{new}-{name_of(item)}"
            if made["kind"] == "Node":
                made["spec"].pop("unschedulable", None)


def owned_by(kind: str, name: str) -> Object:
    """Metadata that names a controller. Nothing checks that it exists."""
    owner = {"apiVersion": "apps/v1", "kind": kind, "name": name, "uid": name, "controller": True}
    return {"ownerReferences": [owner]}


def merged(*parts):
    """Mappings are merged and lists joined, at any depth. Of other values the last wins."""
    if isinstance(parts[-1], dict):
        keys = dict.fromkeys(key for part in parts for key in part)
        return {key: merged(*(part[key] for part in parts if key in part)) for key in keys}
    if isinstance(parts[-1], list):
        return [item for part in parts for item in part]
    return parts[-1]


def name_of(item: Object) -> str:
    return item["metadata"]["name"]


def key_of(item: Object) -> str:
    return f"{item['metadata']['namespace']}/{name_of(item)}"


def of_kind(objects: Iterable[Object], kind: str) -> list[Object]:
    return [item for item in objects if item["kind"] == kind]
