"""The hooks of Helm and of Argo CD."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from exporter.sources.formats.yaml_documents import Document
from exporter.sources.workloads.manifest import annotation, text

_BEFORE = frozenset(("pre-install", "pre-upgrade"))
_AFTER = frozenset(("post-install", "post-upgrade"))
_ARGO_PHASES = {"PreSync": _BEFORE, "PostSync": _AFTER}


class Hook(NamedTuple):
    events: frozenset[str] = frozenset()  # of an install or an upgrade, by Helm's names
    weight: int = 0
    in_release: bool = True  # False for one that runs only at a test or a deletion

    @property
    def is_early(self) -> bool:
        return not self.events.isdisjoint(_BEFORE)

    def follows(self, other: "Hook") -> bool:
        """Whether its object is made only once that early hook has ended."""
        return not self.is_early or self.weight > other.weight


def hook_of(found: Document) -> Hook:
    weight = 0
    with suppress(ValueError):  # as Helm reads it
        weight = int(annotation(found, "helm.sh/hook-weight"))
    if given := _listed(found, "helm.sh/hook"):
        events = given & (_BEFORE | _AFTER)
        return Hook(events, weight, bool(events))
    phases = _listed(found, "argocd.argoproj.io/hook")
    if not phases or "Sync" in phases:
        return Hook()
    events = frozenset(event for each in phases for event in _ARGO_PHASES.get(each, ()))
    return Hook(events, weight, bool(events))


def _listed(found: Document, key: str) -> frozenset[str]:
    return frozenset(each.strip() for each in annotation(found, key).split(",")) - {""}


def needed_objects(spec: Document) -> Iterator[tuple[str, str]]:
    """The kinds and names of the objects without which a pod is not made, or does not start."""
    yield "ServiceAccount", text(spec["serviceAccountName"]) or text(spec["serviceAccount"])
    references = []
    for volume in spec["volumes"]:
        yield "PersistentVolumeClaim", text(volume["persistentVolumeClaim"]["claimName"])
        for each in (volume, *volume["projected"]["sources"]):
            references += [("ConfigMap", each["configMap"]), ("Secret", each["secret"])]
    for container in (*spec["initContainers"], *spec["containers"]):
        for each in container["envFrom"]:
            references += [("ConfigMap", each["configMapRef"]), ("Secret", each["secretRef"])]
        for each in (variable["valueFrom"] for variable in container["env"]):
            references += [("ConfigMap", each["configMapKeyRef"]), ("Secret", each["secretKeyRef"])]
    for kind, reference in references:
        if text(reference["optional"]).lower() in ("", "false"):
            yield kind, text(reference["name"]) or text(reference["secretName"])
