"""Refuses the slips in a hand-written pod spec that would make a count promise too much.

The API server refuses them too. The fields are those of `objects.wire`: here are only the rules.
"""

import re
from collections.abc import Callable
from decimal import Decimal
from difflib import get_close_matches
from functools import lru_cache
from types import NoneType
from typing import Any, get_args, get_origin

import msgspec

from exporter.core.gpu.vendors import VENDORS
from exporter.core.model.errors import did_you_mean, excerpt
from exporter.core.model.placement import Toleration, plain_integer
from exporter.core.model.quantity import (
    QuantityError,
    as_scheduled,
    is_extended,
    parse_request,
    plain,
)
from exporter.sources.formats.schema import (
    FieldError,
    Int32,
    Name,
    Positive,
    convert,
    expect,
    fields_of,
    must_be_one_of,
    unknown_key,
)
from exporter.sources.formats.yaml_documents import Document
from exporter.sources.objects import wire
from exporter.sources.objects.lenient import ObjectT, decode_leniently
from exporter.sources.workloads.pod_security import failed_checks

POD_KEYS = ("containers", "initContainers", "resources", "nodeSelector", "affinity", "tolerations")
_PLAIN_RESOURCES = ("cpu", "memory", "ephemeral-storage")
_OTHER_RESOURCE = re.compile(r"[^\s/]+/[^\s/]+|(hugepages|attachable-volumes)-\S+")


def check_resource(name: str, key: str) -> None:
    if name not in _PLAIN_RESOURCES and not _OTHER_RESOURCE.fullmatch(name):
        known = (*_PLAIN_RESOURCES, *(each.resource for each in VENDORS.values()))
        hint = did_you_mean(name, known)
        raise FieldError(f"{excerpt(name)} is not a resource that a pod can request{hint}", key)


def _quantity(text: object, resource: str = "", *keys: str) -> Decimal:
    if not (text and isinstance(text, str)):
        raise FieldError("needs a value, such as 2, 500m or 16Gi", *keys)
    try:
        return parse_request(text, resource)
    except QuantityError as error:
        raise FieldError(str(error), *keys) from None


class Size(Decimal):
    def __new__(cls, value: object) -> "Size":
        return super().__new__(cls, _quantity(value))


class ResourceList(dict[str, Decimal]):
    def __init__(self, value: object = None) -> None:
        if not isinstance(value, dict | None):
            raise FieldError("expected a mapping of resources to quantities")
        for name, text in (value or {}).items():
            check_resource(name, name)
            self[name] = _quantity(text, name, name)

    def as_scheduled(self) -> dict[str, Decimal]:
        return {name: as_scheduled(name, amount) for name, amount in self.items()}


def _one_of(found: Document, *allowed: str) -> str:
    """With "" among them, it may be absent."""
    value = "" if found.value is None else convert(found, str)
    if value not in allowed:
        raise found.error(must_be_one_of(value, allowed) if value else "needs a value")
    return value


def _toleration(found: Document) -> None:
    operator = _one_of(found["operator"], "", "Equal", "Exists", "Gt", "Lt")
    _one_of(found["effect"], "", "NoSchedule", "PreferNoSchedule", "NoExecute")
    key, value = ((found[name].value or "").strip() for name in ("key", "value"))
    if operator == "Exists" and value:
        raise found["value"].error("must be empty when the operator is Exists")
    if operator in ("Gt", "Lt") and plain_integer(value) is None:
        raise found["value"].error(f"must be a whole number when the operator is {operator}")
    if operator != "Exists" and not key:
        raise found.error("needs a key, or the operator Exists to tolerate every taint")


def _expression(found: Document, *more_operators: str) -> None:
    convert(found["key"], Name)
    operator = _one_of(found["operator"], "In", "NotIn", "Exists", "DoesNotExist", *more_operators)
    values = [(each.value or "").strip() for each in found["values"]]
    if operator in ("In", "NotIn") and not values:
        raise found["values"].error(f"{operator} needs at least one value")
    if operator in ("Exists", "DoesNotExist") and values:
        raise found["values"].error(f"{operator} takes no values")
    if operator in ("Gt", "Lt") and not re.fullmatch(r"[0-9]+", " ".join(values)):
        raise found["values"].error(f"{operator} needs one whole number")


def _label_selector(found: Document) -> None:
    for each in found["matchExpressions"]:
        _expression(each)


def _node_selector(found: Document) -> None:
    _needs_entries(found["nodeSelectorTerms"])
    for term in found["nodeSelectorTerms"]:
        for each in term["matchExpressions"]:
            _expression(each, "Gt", "Lt")
        for each in term["matchFields"]:
            _one_of(each["key"], "metadata.name")
            _one_of(each["operator"], "In", "NotIn")
            if len(list(each["values"])) != 1:
                raise each["values"].error("needs exactly one node name")


def _affinity_term(found: Document) -> None:
    convert(found["topologyKey"], Name)
    for each in (*found["namespaces"], *found["matchLabelKeys"], *found["mismatchLabelKeys"]):
        convert(each, str)


def _spread(found: Document) -> None:
    if found["maxSkew"].value is None:
        raise found["maxSkew"].error("needs a value")
    for key in ("maxSkew", "minDomains"):
        _optional(found[key], Positive)
    convert(found["topologyKey"], Name)
    _one_of(found["whenUnsatisfiable"], "DoNotSchedule", "ScheduleAnyway")
    for key in ("nodeAffinityPolicy", "nodeTaintsPolicy"):
        if found[key].value is not None:
            _one_of(found[key], "Honor", "Ignore")


def _requirements(found: Document) -> None:
    requests, limits = (convert(found[side], ResourceList) for side in ("requests", "limits"))
    for name, request in requests.items():
        limit = limits.get(name, request)
        if request > limit or (request < limit and is_extended(name)):
            rule = "equal" if is_extended(name) else "not exceed"
            raise found["requests"][name].error(f"must {rule} its limit, {plain(limit)}")


def _container(found: Document) -> None:
    _one_of(found["restartPolicy"], "", "Always", "OnFailure", "Never")


def _pod_spec(found: Document) -> None:
    convert(found["overhead"], ResourceList)
    _optional(found["priority"], Int32)
    for side in (found["resources"]["requests"], found["resources"]["limits"]):
        for name in side.value or ():
            if name not in ("cpu", "memory") and not name.startswith("hugepages-"):
                raise side[name].error("belongs in a container's resources")


def _optional(found: Document, shape: type) -> None:
    if found.value is not None:
        convert(found, shape)


def _needs_entries(found: Document) -> None:
    if not found.value:
        raise found.error("needs a value" if found.value is None else "needs at least one entry")


_RULES: dict[type, Callable[[Document], object]] = {
    Toleration: _toleration,
    wire.LabelSelector: _label_selector,
    wire.NodeSelector: _node_selector,
    wire.AffinityTerm: _affinity_term,
    wire.SpreadConstraint: _spread,
    wire.Requirements: _requirements,
    wire.Container: _container,
    wire.EmptyDir: lambda found: _optional(found["sizeLimit"], Size),
    wire.PodSpec: _pod_spec,
}
# These may have no keys but their fields, and those that are named here.
_CLOSED: dict[type, tuple[str, ...]] = {
    Toleration: (),
    wire.Requirements: ("claims",),
    **dict.fromkeys((wire.Affinity, wire.NodeAffinity, wire.PodAffinity, wire.AffinityTerm), ()),
    **dict.fromkeys((wire.NodeSelector, wire.NodeSelectorTerm, wire.Expression), ()),
    **dict.fromkeys((wire.LabelSelector, wire.SpreadConstraint), ()),
}
# A slip in a preference raises no count, and one in a volume's claim marks it.
_UNCHECKED = (wire.PREFERRED, "ephemeral")


def check(found: Document, shape: Any, skip: type | None = None) -> None:
    """Holds each part of `found` to the rules of its wire type, apart from those of type `skip`."""
    if NoneType in get_args(shape):
        shape = get_args(shape)[0]
    if get_origin(shape) is tuple:
        expect(found, list)
        for each in found:
            check(each, get_args(shape)[0], skip)
    elif shape is str:
        expect(found, str)
    elif shape is not skip and isinstance(shape, type) and issubclass(shape, msgspec.Struct):
        expect(found, dict)
        fields = fields_of(shape)
        for key in found.value or ():
            if key not in fields:
                if shape in _CLOSED and key not in _CLOSED[shape]:
                    raise unknown_key(found, key, [*fields, *_CLOSED[shape]])
            elif found.value[key] is not None and key not in _UNCHECKED:
                check(found[key], fields[key], skip)
        if shape in _RULES:
            _RULES[shape](found)


class WrittenPod(wire.Pod, frozen=True):
    template: Any = None  # whole, with its secrets


def checked_pod(template: Document) -> wire.Pod:
    spec = template["spec"]
    refuse_misplaced(template, *POD_KEYS, "replicas")
    refuse_misspelt(spec, *POD_KEYS, "topologySpreadConstraints")
    refuse_misplaced(spec, "nodeAffinity", "podAffinity", "podAntiAffinity", "requests", "limits")
    refuse_misplaced(spec, "replicas")
    for each in (*spec["containers"], *spec["initContainers"]):
        refuse_misspelt(each, "resources")
        refuse_misplaced(each, "requests", "limits", "nodeSelector", "affinity", "tolerations")
    check(spec, wire.PodSpec, skip=wire.SpreadConstraint)
    _needs_entries(spec["containers"])
    for each in spec["topologySpreadConstraints"]:
        if each["whenUnsatisfiable"].value != "ScheduleAnyway":
            check(each, wire.SpreadConstraint)
    return WrittenPod(
        decode(template, wire.Object).metadata,
        spec=decode_spec(spec),
        failed_checks=failed_checks(template.value),
        template=template.value,
    )


def resources(found: Document) -> wire.Requirements:
    check(found, wire.Requirements)
    return convert(found, wire.Requirements)


def decode_spec(spec: Document) -> wire.PodSpec:
    return _decode({"spec": convert(spec, dict[str, Any])}, wire.Pod, spec, "spec.").spec


def decode(found: Document, shape: type[ObjectT]) -> ObjectT:
    return _decode(convert(found, dict[str, Any]), shape, found)


def _decode(value: object, shape: type[ObjectT], place: Document, prefix: str = "") -> ObjectT:
    """As an object of the cluster is decoded, but nothing that a count needs may be unreadable."""
    item = decode_leniently(msgspec.json.encode(value), shape)
    for path in item.unreadable:
        if not path.startswith("metadata.annotations") and wire.PREFERRED not in path:
            raise place.error(f"{path.removeprefix(prefix)} has a value of the wrong type")
    return msgspec.structs.replace(item, unreadable=())


def refuse_misplaced(parent: Document, *keys: str) -> None:
    for key in keys:
        if parent[key].value is not None:
            raise parent[key].error("does not belong at this level; check its indentation")


def refuse_misspelt(parent: Document, *keys: str) -> None:
    """Other unknown keys pass, since each Kubernetes release adds some."""
    for key in parent.value if isinstance(parent.value, dict) else ():
        if key not in keys and (meant := _meant(key[:64].casefold(), keys)):
            raise parent[key].error(f"unknown key; did you mean {meant}?")


@lru_cache(maxsize=1024)  # every pod has much the same keys
def _meant(written: str, keys: tuple[str, ...]) -> str | None:
    folded = {key.casefold(): key for key in keys}
    return next(map(folded.get, get_close_matches(written, folded, 1, 0.85)), None)
