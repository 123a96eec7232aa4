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
from exporter.core.model.quantity import QuantityError, is_extended, parse_request, plain
from exporter.sources.formats.schema import Closed, FieldError, Int32, Name, Open, convert
from exporter.sources.formats.yaml_documents import Document
from exporter.sources.objects import wire
from exporter.sources.objects.lenient import decode_leniently

POD_KEYS = ("containers", "initContainers", "resources", "nodeSelector", "affinity", "tolerations")
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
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
    preferred: Any = field(default=None, name=_PREFERRED)


class _PodAffinity(Closed):
    required: list[Any] | None = field(default=None, name=wire.REQUIRED)
    preferred: Any = field(default=None, name=_PREFERRED)


class Affinity(Closed):
    node_affinity: _NodeAffinity | None = None
    pod_affinity: _PodAffinity | None = None
    pod_anti_affinity: _PodAffinity | None = None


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
    refuse_misplaced(template, *POD_KEYS)
    _refuse_misspelt(spec, *POD_KEYS, "topologySpreadConstraints")
    refuse_misplaced(spec, "nodeAffinity", "podAffinity", "podAntiAffinity", "requests", "limits")
    for each in (*spec["containers"], *spec["initContainers"]):
        _refuse_misspelt(each, "resources")
        refuse_misplaced(each, "requests", "limits", "nodeSelector", "affinity", "tolerations")
    convert(spec, _PodSpec)
    return decoded_pod(spec, convert(template["metadata"], dict[str, Any]))


def decoded_pod(spec: Document, metadata: dict[str, Any]) -> wire.Pod:
    """By the decoder of running pods, but nothing in the spec may be unreadable."""
    fields = {"metadata": metadata, "spec": convert(spec, dict[str, Any])}
    pod = decode_leniently(msgspec.json.encode(fields), wire.Pod)
    for path in pod.unreadable:
        if not path.startswith("metadata.annotations"):
            raise spec.error(f"{path.removeprefix('spec.')} has a value of the wrong type")
    return msgspec.structs.replace(pod, unreadable=())


def refuse_misplaced(parent: Document, *keys: str) -> None:
    for key in keys:
        if parent[key].value is not None:
            raise parent[key].error("does not belong at this level; check its indentation")


def _refuse_misspelt(parent: Document, *keys: str) -> None:
    """Other unknown keys pass, since each Kubernetes release adds some."""
    folded = {key.casefold(): key for key in keys}
    for key in parent.value if isinstance(parent.value, dict) else ():
        if key not in keys and (close := get_close_matches(key[:64].casefold(), folded, 1, 0.85)):
            raise parent[key].error(f"unknown key; did you mean {folded[close[0]]}?")
