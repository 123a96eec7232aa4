"""The parts of a pod spec that a manifest and a profile in the config have in common."""

import re

from exporter.core.gpu.vendors import VENDORS
from exporter.core.model.errors import did_you_mean, excerpt
from exporter.core.model.placement import Placement, Requirement, Term, Toleration
from exporter.sources.files.fields import Field

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
_POD_AFFINITIES = {"podAffinity": "pod affinity", "podAntiAffinity": "pod anti-affinity"}
_PLAIN_RESOURCES = ("cpu", "memory", "ephemeral-storage")
_OTHER_RESOURCE = re.compile(r"[^\s/]+/[^\s/]+|(hugepages|attachable-volumes)-\S+")


def resource_name(name: str, place: Field) -> str:
    """`name`, if the API server would let a pod request it."""
    if name in _PLAIN_RESOURCES or _OTHER_RESOURCE.fullmatch(name):
        return name
    hint = did_you_mean(name, (*_PLAIN_RESOURCES, *(each.resource for each in VENDORS.values())))
    raise place.error(f"{excerpt(name)} is not a resource that a pod can request{hint}")


def read_placement(spec: Field) -> Placement:
    affinity = spec["affinity"].only("nodeAffinity", *_POD_AFFINITIES)
    required = affinity["nodeAffinity"].only(_REQUIRED, _PREFERRED)[_REQUIRED]
    return Placement(
        node_selector={key: each.text() for key, each in spec["nodeSelector"].entries().items()},
        terms=_terms(required) if required.given else None,
        tolerations=read_tolerations(spec["tolerations"]),
    )


def pod_affinities(spec: Field) -> tuple[str, ...]:
    """The required rules about other pods, which fit does not model."""
    return tuple(
        name
        for key, name in _POD_AFFINITIES.items()
        if spec["affinity"][key].only(_REQUIRED, _PREFERRED)[_REQUIRED].items()
    )


def read_tolerations(tolerations: Field) -> tuple[Toleration, ...]:
    return tuple(_toleration(each) for each in tolerations.items())


def _toleration(entry: Field) -> Toleration:
    entry.only("key", "operator", "value", "effect", "tolerationSeconds")
    toleration = Toleration(
        key=entry["key"].text(),
        operator=entry["operator"].choice("Equal", "Exists", default=""),
        value=entry["value"].text(),
        effect=entry["effect"].choice("NoSchedule", "PreferNoSchedule", "NoExecute", default=""),
    )
    if toleration.operator == "Exists" and toleration.value:
        raise entry["value"].error("must be empty when the operator is Exists")
    if toleration.operator != "Exists" and not toleration.key:
        raise entry.error("needs a key, or the operator Exists to tolerate every taint")
    return toleration


def _terms(required: Field) -> tuple[Term, ...]:
    terms = required.only("nodeSelectorTerms")["nodeSelectorTerms"]
    if not terms.items():
        raise terms.error("needs at least one term")
    return tuple(_term(each.only("matchExpressions", "matchFields")) for each in terms.items())


def _term(term: Field) -> Term:
    return Term(
        expressions=tuple(_expression(each) for each in term["matchExpressions"].items()),
        fields=tuple(_name_expression(each) for each in term["matchFields"].items()),
    )


def _expression(entry: Field) -> Requirement:
    entry.only("key", "operator", "values")
    operator = entry["operator"].choice("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt")
    values = tuple(each.text() for each in entry["values"].items())
    if operator in ("In", "NotIn") and not values:
        raise entry["values"].error(f"{operator} needs at least one value")
    if operator in ("Exists", "DoesNotExist") and values:
        raise entry["values"].error(f"{operator} takes no values")
    if operator in ("Gt", "Lt") and not re.fullmatch(r"[0-9]+", " ".join(values)):
        raise entry["values"].error(f"{operator} needs one whole number")
    return Requirement(entry["key"].name(), operator, values)


def _name_expression(entry: Field) -> Requirement:
    entry["key"].choice("metadata.name")
    entry["operator"].choice("In", "NotIn")
    requirement = _expression(entry)
    if len(requirement.values) != 1:
        raise entry["values"].error("needs exactly one node name")
    return requirement
