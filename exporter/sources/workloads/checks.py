"""Refuses the slips in a hand-written pod spec that would make a count promise too much.

The API server refuses them too. These types only check: `objects.wire` is what is read.
"""

import re
from decimal import Decimal
from difflib import get_close_matches
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, field

from exporter.core.gpu.vendors import VENDORS
from exporter.core.model.errors import did_you_mean, excerpt
from exporter.core.model.placement import plain_integer
from exporter.core.model.quantity import (
    QuantityError,
    as_scheduled,
    is_extended,
    parse_request,
    plain,
)
from exporter.sources.formats.schema import Closed, FieldError, Int32, Name, Open, Positive, convert
from exporter.sources.formats.yaml_documents import Document
from exporter.sources.objects import wire
from exporter.sources.objects.lenient import ObjectT, decode_leniently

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


class Toleration(Closed):
    key: str | None = None
    operator: Literal["", "Equal", "Exists", "Gt", "Lt"] | None = None
    value: str | None = None
    effect: Literal["", "NoSchedule", "PreferNoSchedule", "NoExecute"] | None = None
    toleration_seconds: Any = None

    def __post_init__(self) -> None:
        if self.operator == "Exists" and self.value:
            raise FieldError("must be empty when the operator is Exists", "value")
        if self.operator in ("Gt", "Lt") and plain_integer(self.value or "") is None:
            raise FieldError(
                f"must be a whole number when the operator is {self.operator}", "value"
            )
        if self.operator != "Exists" and not self.key:
            raise FieldError("needs a key, or the operator Exists to tolerate every taint")


class _Expression(Closed):
    key: Name
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]
    values: list[str | None] | None = None

    def __post_init__(self) -> None:
        operator, values = self.operator, [each or "" for each in self.values or ()]
        if operator in ("In", "NotIn") and not values:
            raise FieldError(f"{operator} needs at least one value", "values")
        if operator in ("Exists", "DoesNotExist") and values:
            raise FieldError(f"{operator} takes no values", "values")
        if operator in ("Gt", "Lt") and not re.fullmatch(r"[0-9]+", " ".join(values)):
            raise FieldError(f"{operator} needs one whole number", "values")


class _NameExpression(Closed):
    key: Literal["metadata.name"]
    operator: Literal["In", "NotIn"]
    values: list[str | None]

    def __post_init__(self) -> None:
        if len(self.values) != 1:
            raise FieldError("needs exactly one node name", "values")


class _Term(Closed):
    match_expressions: list[_Expression] | None = None
    match_fields: list[_NameExpression] | None = None


class _NodeSelector(Closed):
    node_selector_terms: Annotated[list[_Term | None], Meta(min_length=1)]


class _NodeAffinity(Closed):
    required: _NodeSelector | None = field(default=None, name=wire.REQUIRED)
    preferred: Any = field(default=None, name=wire.PREFERRED)


class _PodAffinity(Closed):
    required: list[Any] | None = field(default=None, name=wire.REQUIRED)  # see check_pod_terms
    preferred: Any = field(default=None, name=wire.PREFERRED)


class Affinity(Closed):
    node_affinity: _NodeAffinity | None = None
    pod_affinity: _PodAffinity | None = None
    pod_anti_affinity: _PodAffinity | None = None


class _LabelExpression(_Expression):
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]


class LabelSelector(Closed):
    match_labels: dict[str, str | None] | None = None
    match_expressions: list[_LabelExpression] | None = None


class _PodTerm(Closed):
    topology_key: Name
    label_selector: LabelSelector | None = None
    namespace_selector: LabelSelector | None = None
    namespaces: list[str] | None = None
    match_label_keys: list[str] | None = None
    mismatch_label_keys: list[str] | None = None


class Spread(Closed):
    max_skew: Positive
    topology_key: Name
    when_unsatisfiable: Literal["DoNotSchedule", "ScheduleAnyway"]
    label_selector: LabelSelector | None = None
    min_domains: Positive | None = None
    node_affinity_policy: Literal["Honor", "Ignore"] | None = None
    node_taints_policy: Literal["Honor", "Ignore"] | None = None
    match_label_keys: list[str] | None = None


class _Resources(Closed):
    requests: ResourceList = field(default_factory=ResourceList)
    limits: ResourceList = field(default_factory=ResourceList)
    claims: Any = None

    def __post_init__(self) -> None:
        for name, request in self.requests.items():
            limit = self.limits.get(name, request)
            if request > limit or (request < limit and is_extended(name)):
                rule = "equal" if is_extended(name) else "not exceed"
                raise FieldError(f"must {rule} its limit, {plain(limit)}", "requests", name)


class _PodResources(_Resources):
    def __post_init__(self) -> None:
        for side, names in (("requests", self.requests), ("limits", self.limits)):
            for name in names:
                if name not in ("cpu", "memory") and not name.startswith("hugepages-"):
                    raise FieldError("belongs in a container's resources", side, name)
        super().__post_init__()


class _Container(Open):
    resources: _Resources | None = None
    restart_policy: Literal["", "Always", "OnFailure", "Never"] | None = None


class _EmptyDir(Open):
    size_limit: Size | None = None


class _Volume(Open):
    empty_dir: _EmptyDir | None = None


class _PodSpec(Open):
    containers: Annotated[list[_Container | None], Meta(min_length=1)]
    init_containers: list[_Container | None] | None = None
    resources: _PodResources | None = None
    overhead: ResourceList | None = None
    volumes: list[_Volume | None] | None = None
    affinity: Affinity | None = None
    tolerations: list[Toleration] | None = None
    priority: Int32 | None = None


def checked_pod(template: Document) -> wire.Pod:
    spec = template["spec"]
    refuse_misplaced(template, *POD_KEYS, "replicas")
    refuse_misspelt(spec, *POD_KEYS, "topologySpreadConstraints")
    refuse_misplaced(spec, "nodeAffinity", "podAffinity", "podAntiAffinity", "requests", "limits")
    refuse_misplaced(spec, "replicas")
    for each in (*spec["containers"], *spec["initContainers"]):
        refuse_misspelt(each, "resources")
        refuse_misplaced(each, "requests", "limits", "nodeSelector", "affinity", "tolerations")
    convert(spec, _PodSpec)
    check_pod_terms(spec)
    for each in spec["topologySpreadConstraints"]:
        if each["whenUnsatisfiable"].value != "ScheduleAnyway":
            convert(each, Spread)
    return wire.Pod(decode(template, wire.Object).metadata, spec=decode_spec(spec))


def check_pod_terms(spec: Document) -> None:
    for key in ("podAffinity", "podAntiAffinity"):
        for term in spec["affinity"][key][wire.REQUIRED]:
            convert(term, _PodTerm)


def resources(found: Document) -> wire.Requirements:
    convert(found, _Resources)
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
    folded = {key.casefold(): key for key in keys}
    for key in parent.value if isinstance(parent.value, dict) else ():
        if key not in keys and (close := get_close_matches(key[:64].casefold(), folded, 1, 0.85)):
            raise parent[key].error(f"unknown key; did you mean {folded[close[0]]}?")
