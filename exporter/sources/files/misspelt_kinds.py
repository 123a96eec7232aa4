"""A manifest's kind or apiVersion that no API server knows, beside one that was surely meant."""

from difflib import get_close_matches

from exporter.core.model.errors import excerpt
from exporter.sources.formats.yaml_documents import Document
from exporter.sources.kinds import KINDS
from exporter.sources.objects.wire import api_group
from exporter.sources.workloads.kinds import WORKLOAD_KINDS

_KNOWN = [
    *((group, row.kind) for row in WORKLOAD_KINDS for group in row.groups),
    *((each.group, each.object_kind) for each in KINDS.values()),
]


def refuse_misspelt_kind(found: Document, api_version: str, kind: str) -> None:
    """A custom resource's group has a dot, so any other group's kinds are Kubernetes' own."""
    group = api_group(api_version)
    if (group, kind) in _KNOWN or kind.endswith("List"):
        return
    custom = "." in group
    built_in = [each for each in _KNOWN if "." not in each[0]]
    candidates = [each for each in _KNOWN if each[0] == group] if custom else built_in
    names = {name.casefold(): name for _, name in candidates}
    close = get_close_matches(kind[:64].casefold(), names, 1, 1 if custom else 0.85)
    if close and names[close[0]] != kind:
        raise found["kind"].error(f"no kind {excerpt(kind)}; did you mean {names[close[0]]}?")
    if close and api_version:
        meant = next(f"{each}/v1".lstrip("/") for each, name in built_in if name == kind)
        raise found["apiVersion"].error(
            f"{excerpt(api_version)} has no {kind}; did you mean {meant}?"
        )
