"""What requirements on labels tell of instance types. No object in the cluster lists those."""

import re
from collections.abc import Iterable, Sequence
from math import ceil

from exporter.core.model.placement import Requirement
from exporter.core.model.quantity import MIB, ZERO
from exporter.core.model.records import Amounts

ZONE = "topology.kubernetes.io/zone"
INSTANCE_TYPE = "node.kubernetes.io/instance-type"
ALIASES = {
    "failure-domain.beta.kubernetes.io/zone": ZONE,
    "failure-domain.beta.kubernetes.io/region": "topology.kubernetes.io/region",
    "beta.kubernetes.io/arch": "kubernetes.io/arch",
    "beta.kubernetes.io/os": "kubernetes.io/os",
    "beta.kubernetes.io/instance-type": INSTANCE_TYPE,
}

_AWS = r"(?:karpenter\.k8s\.aws|eks\.amazonaws\.com)/instance-"
_AZURE = r"karpenter\.azure\.com/sku-"
_MEASURE = re.compile(rf"(?:{_AWS}|{_AZURE})(cpu|memory|gpu-count)")
_OF_GPUS = re.compile(rf"(?:{_AWS}|{_AZURE})gpu-.+")
# By label: the values that name only types without a GPU or another accelerator.
_WITHOUT_ACCELERATORS = [
    (re.compile(rf"{_AWS}category"), re.compile(r"[acdhimrtuxz]|hpc|im|is|mac")),
    (re.compile(rf"{_AWS}family"), re.compile(r"(?:[acdhimrtuxz]|hpc|im|is|mac)[0-9][\w-]*")),
    (re.compile(rf"{_AZURE}family"), re.compile(r"[A-M]")),
    (
        re.compile(rf"{re.escape(INSTANCE_TYPE)}|{_AZURE}name"),
        re.compile(r"(?:[acdhimrtuxz]|hpc|im|is)[0-9][\w-]*\.[\w-]+|Standard_[A-M]\w+"),
    ),
]
_NVIDIA = [
    (re.compile(rf"{_AWS}category"), re.compile(r"g|gr|p")),
    (
        re.compile(rf"{_AWS}family|{re.escape(INSTANCE_TYPE)}"),
        re.compile(r"(?!g4ad)(?:g|gr|p)[0-9].*"),
    ),
    (re.compile(rf"{_AWS}gpu-name"), re.compile(r"(?!radeon).+")),
    (re.compile(rf"{_AZURE}family"), re.compile(r"N")),
]
_GPUS = ("nvidia.com/gpu", "amd.com/gpu")


def on_key(requirements: Iterable[Requirement], key: str) -> list[Requirement]:
    return [each for each in requirements if ALIASES.get(each.key, each.key) == key]


def allows(requirements: Iterable[Requirement], value: str | None) -> bool:
    """They are all on one label. None is its absence."""
    return all(each.matches(value) for each in requirements)


def named_values(requirements: Sequence[Requirement]) -> list[str] | None:
    """All that they allow, if one of them lists its values."""
    listed = next((each.values for each in requirements if each.operator == "In"), None)
    return None if listed is None else [each for each in listed if allows(requirements, each)]


def some_values(requirements: Sequence[Requirement]) -> list[str | None]:
    """That they allow. Empty only if they contradict each other."""
    if (named := named_values(requirements)) is not None:
        return [*named]
    bounds = (each.values[0] for each in requirements if each.operator == "Gt" and each.values)
    least = max((int(each) + 1 for each in bounds if each.isdecimal()), default=0)
    excluded = sum(len(each.values) for each in requirements)
    numbers = map(str, range(least, least + excluded + 1))
    return [each for each in (None, *numbers) if allows(requirements, each)][:1]


def may_have_accelerators(requirements: Sequence[Requirement]) -> bool:
    if any(e.operator == "DoesNotExist" and _OF_GPUS.fullmatch(e.key) for e in requirements):
        return False
    return not _name_only(requirements, _WITHOUT_ACCELERATORS)


def have_nvidia_gpus(requirements: Sequence[Requirement]) -> bool:
    """Whether they name only types that nearly all have them."""
    return _name_only(requirements, _NVIDIA)


def _name_only(
    requirements: Sequence[Requirement], table: list[tuple[re.Pattern[str], re.Pattern[str]]]
) -> bool:
    for key in {ALIASES.get(each.key, each.key) for each in requirements}:
        named = named_values(on_key(requirements, key))
        if named is not None and any(
            label.fullmatch(key) and all(map(values.fullmatch, named)) for label, values in table
        ):
            return True
    return False


def may_measure(requirements: Sequence[Requirement], least: Amounts, most: Amounts) -> bool:
    """Whether the labels that give a type's size allow one within these bounds."""
    for key in {each.key for each in requirements}:
        if not (found := _MEASURE.fullmatch(key)):
            continue
        own = on_key(requirements, key)
        if found[1] == "memory":  # the label is nominal, so above what counts against a limit
            low, high = ceil(least.get("memory", ZERO) / MIB), None
        elif found[1] == "cpu":
            low, high = ceil(least.get("cpu", ZERO)), most.get("cpu")
        else:  # a type with a part of a GPU has the count 0
            low = ceil(max(least.get(name, ZERO) for name in _GPUS))
            low, high = low * (low > 1), max((most[n] for n in _GPUS if n in most), default=None)
        own += [Requirement(key, "Gt", (str(low - 1),))] if low else []
        if high is not None and not allows(own, None):
            own.append(Requirement(key, "Lt", (str(max(0, int(high) + 1)),)))
        if not some_values(own):
            return False
    return True
