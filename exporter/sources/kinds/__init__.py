"""The watched kinds. Each file here declares its own in `KINDS`."""

from importlib import import_module
from pkgutil import iter_modules

from exporter.core.model.records import Kind
from exporter.sources.kinds.source_kind import SourceKind
from exporter.sources.objects.wire import api_group

__all__ = ["KINDS", "SourceKind", "source_of"]

_DECLARED: dict[Kind, SourceKind] = {
    source.kind: source
    for module in iter_modules(__path__)
    for source in getattr(import_module(f"{__name__}.{module.name}"), "KINDS", ())
}
KINDS = {kind: _DECLARED[kind] for kind in Kind}
_BY_GROUP = {(each.group, each.object_kind.casefold()): each for each in KINDS.values()}


def source_of(api_version: str | None, object_kind: str) -> SourceKind | None:
    """Without an apiVersion, the kind's name must leave no doubt."""
    name = object_kind.casefold()
    if api_version:
        return _BY_GROUP.get((api_group(api_version), name))
    found = [source for (_, each), source in _BY_GROUP.items() if each == name]
    return found[0] if len(found) == 1 else None
