"""Between a form and the command line: the same question, and the same message."""

import re
import shlex
from collections.abc import Iterable

from exporter.core.model.health import Origin
from exporter.queries.parameters import Parameter, Parameters, declared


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


def in_form_words(fields: Iterable[Parameter], message: str) -> str:
    """With each flag, and the parameter that it starts with, called by its field's label."""
    labels = {each.name: f"“{each.flag.label or each.name}”" for each in fields}
    named = r"(?<![\w'-])--([a-z-]+)|^([a-z-]+)(?=:)"
    text = re.sub(named, lambda found: labels.get(found[1] or found[2], found[0]), message)
    return text.replace(" (-f)", "")
