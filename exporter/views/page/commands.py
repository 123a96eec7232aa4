"""The command that asks what a form has asked."""

import shlex

from exporter.core.model.health import Origin
from exporter.queries.parameters import Parameters, declared


def command_line(name: str, given: Parameters, origin: Origin, *, with_manifest: bool) -> str:
    """It reads a manifest from standard input."""
    words = ["kube-inventory", name, *["-f", "-"] * with_manifest]
    for parameter in declared(type(given)):
        if (value := getattr(given, parameter.attribute)) == parameter.default:
            continue
        for each in value if parameter.repeated else [value]:
            words += [f"--{parameter.name}", *[str(each)] * (not parameter.is_switch)]
    words += ["--demo"] * (origin.kind == "demo")
    words += (word for path in origin.paths for word in ("--from", path))
    return shlex.join([*words, "-o", "json"])
