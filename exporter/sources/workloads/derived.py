"""Objects that a controller makes from parts of a manifest, each of which keeps its place."""

from dataclasses import dataclass
from typing import Any

from exporter.sources.formats.yaml_documents import Document

Parts = dict[str, Any]  # text, numbers, lists and mappings, with Documents anywhere among them


@dataclass(frozen=True)
class _Derived(Document):
    parts: Any = None

    def __getitem__(self, key: str | int) -> Document:
        if isinstance(self.parts, dict):
            part = self.parts.get(key)
        else:
            part = self.parts[key] if isinstance(key, int) else None
        if isinstance(part, Document):
            return part
        return _Derived(super().__getitem__(key).value, self.source, self.root, self.keys, part)


def derived(place: Document, parts: Parts) -> Document:
    """A mistake in what is not a Document among the parts is named at `place`."""
    return _Derived(_value(parts), place.source, place.root, place.keys, parts)


def _value(part: Any) -> Any:
    if isinstance(part, Document):
        return part.value
    if isinstance(part, dict):
        values = ((key, _value(each)) for key, each in part.items())
        return {key: value for key, value in values if value is not None}
    if isinstance(part, list):
        return list(map(_value, part))
    return None if part is None else str(part)


def entries(found: Document, *keys: str) -> dict[str, Document]:
    """Of a mapping: those with these keys, or all. A null is left out."""
    if not isinstance(found.value, dict | None):
        raise found.error("expected a mapping")
    return {key: found[key] for key in keys or found.value or () if found[key].value is not None}


def merged(base: Any, patch: Any) -> Any:
    """Mappings are merged at every depth. Anything else in `patch` replaces what `base` has."""
    base, laid_over = (
        entries(each) if isinstance(each, Document) and isinstance(each.value, dict) else each
        for each in (base, patch)
    )
    if isinstance(base, dict) and isinstance(laid_over, dict):
        return base | {key: merged(base.get(key), each) for key, each in laid_over.items()}
    return base if _value(patch) is None else patch


def merged_containers(own: list[Parts], patches: Document) -> list[Any]:
    """A patch changes the container that has its name, or else is one more."""
    containers: list[Any] = list(own)
    positions = {each["name"]: position for position, each in enumerate(own)}
    for patch in patches:
        if (position := positions.get(str(patch["name"].value))) is None:
            containers.append(patch)
        else:
            containers[position] = merged(containers[position], patch)
    return containers


def claim_volume(name: str | Document, claim: str | Document) -> Parts:
    return {"name": name, "persistentVolumeClaim": {"claimName": claim}}


def volume_claim(place: Document, namespace: str, name: str, spec: Parts | Document) -> Document:
    metadata = {"name": name, "namespace": namespace}
    kind = {"apiVersion": "v1", "kind": "PersistentVolumeClaim"}
    return derived(place, kind | {"metadata": metadata, "spec": spec})
