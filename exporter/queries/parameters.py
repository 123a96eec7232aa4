"""A question's parameters. Each is a flag, a query parameter of the API, and a field of a form."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import Enum, EnumType
from itertools import chain
from typing import Annotated, Any, Literal, TypeVar, cast, get_args, get_origin

import msgspec
from msgspec import Meta

from exporter.core.model.errors import InputError, ParameterError, did_you_mean, excerpt


class Parameters(
    msgspec.Struct, frozen=True, rename="kebab", forbid_unknown_fields=True, omit_defaults=True
):
    """Declare each as `name: Annotated[TYPE, Flag(...)] = DEFAULT`. A tuple can be repeated."""


P = TypeVar("P", bound=Parameters)


@dataclass(frozen=True)
class Flag:
    help: str = ""
    short: str = ""  # such as -n
    metavar: str = ""
    label: str = ""  # in a form; default: its name
    example: str = ""  # in a form's empty field


Positive = Annotated[int, Meta(ge=1)]
OnlyNamespace = Annotated[str, Flag("Only this namespace's rows.", short="-n")]


@dataclass(frozen=True)
class Parameter:
    attribute: str
    name: str  # in a URL, and after --
    flag: Flag
    type: Any  # of one value: str, int, bool, an Enum or a Literal
    default: Any
    minimum: float | None

    @property
    def repeated(self) -> bool:
        return isinstance(self.default, tuple)

    @property
    def is_switch(self) -> bool:
        return self.type is bool

    @property
    def choices(self) -> list[str]:
        values = self.type if isinstance(self.type, EnumType) else get_args(self.type)
        return [each.value if isinstance(each, Enum) else each for each in values]


def declared(parameters: type[Parameters]) -> tuple[Parameter, ...]:
    return tuple(map(_parameter, msgspec.structs.fields(parameters)))


def _parameter(field: msgspec.structs.FieldInfo) -> Parameter:
    hint, notes = field.type, []
    while get_origin(hint) not in (None, Literal):  # Annotated[X, ...], X | None, tuple[X, ...]
        hint, *others = get_args(hint)
        notes += others
    flag = next((each for each in notes if isinstance(each, Flag)), Flag())
    minimum = next((each.ge for each in notes if isinstance(each, Meta)), None)
    return Parameter(field.name, field.encode_name, flag, hint, field.default, minimum)


def merged(alternatives: Iterable[type[Parameters]]) -> type[Parameters]:
    """The parameters of all, each None unless given. A name that has two types takes any text."""
    by_name: dict[str, list[Parameter]] = {}
    for each in chain.from_iterable(map(declared, alternatives)):
        by_name.setdefault(each.name, []).append(each)
    fields = []
    for name, (first, *others) in by_name.items():
        hint: Any = first.type if all(each.type == first.type for each in others) else str
        hint, default = (tuple[hint, ...], ()) if first.repeated else (hint | None, None)
        unset = msgspec.field(name=name, default=default)
        fields.append((first.attribute, Annotated[hint, first.flag], unset))
    return cast(type[Parameters], msgspec.defstruct("Merged", fields, bases=(Parameters,)))


def parse(parameters: type[P], values: Mapping[str, object]) -> P:
    """From values by their names in a URL, as text or already typed."""
    try:
        return msgspec.convert(values, parameters, strict=False)
    except msgspec.ValidationError as error:
        for field in msgspec.structs.fields(parameters):
            if field.encode_name in values:
                _refuse_bad_value(field, values[field.encode_name])
        raise InputError(str(error)) from None


def _refuse_bad_value(field: msgspec.structs.FieldInfo, value: object) -> None:
    try:
        msgspec.convert(value, field.type, strict=False)
    except msgspec.ValidationError:
        each = _parameter(field)
        if each.choices:
            allowed = f"one of {', '.join(each.choices)}{did_you_mean(str(value), each.choices)}"
        elif each.type is int:
            allowed = "a whole number" + f" of at least {each.minimum}" * (each.minimum is not None)
        else:
            allowed = "true or false" if each.is_switch else "text"
        raise ParameterError(each.name, f"{excerpt(value)} is not {allowed}") from None


def parse_form(parameters: type[P], form: Mapping[str, str]) -> P:
    """A form sends its empty fields too, and a link may have gained parameters on its way."""
    values: dict[str, object] = {}
    for each in declared(parameters):
        if text := form.get(each.name, "").strip():
            parts = [part.strip() for part in text.split(";") if part.strip()]
            values[each.name] = parts if each.repeated else text
    return parse(parameters, values)
