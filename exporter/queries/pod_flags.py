"""`--request` and `--tolerate`: a pod that is described by flags."""

from collections.abc import Sequence

from exporter.core.model.errors import InputError, excerpt
from exporter.core.model.placement import Toleration
from exporter.core.model.quantity import QuantityError, parse_request
from exporter.core.model.records import Amounts


def parse_requests(flags: Sequence[str]) -> Amounts:
    amounts: Amounts = {}
    for pair in (part for each in flags for part in each.split(",")):
        name, equals, text = (part.strip() for part in pair.partition("="))
        if not (name and equals):
            raise InputError(f"--request: {excerpt(pair)} is not NAME=QTY, such as cpu=500m")
        if name in amounts:
            raise InputError(f"--request: {name} is given twice")
        if name == "pods":
            raise InputError("--request: each replica takes one of pods by itself; leave it out")
        try:
            amounts[name] = parse_request(text, name)
        except QuantityError as error:
            raise InputError(f"--request {name}: {error}") from None
    return amounts


def parse_tolerations(flags: Sequence[str]) -> tuple[Toleration, ...]:
    keys = [key.strip() for each in flags for key in each.split(",")]
    for key in keys:
        if not key or "=" in key or ":" in key:
            raise InputError(f"--tolerate: give a taint's key alone, not {excerpt(key)}")
    return tuple(Toleration(key, "Exists") for key in keys)
