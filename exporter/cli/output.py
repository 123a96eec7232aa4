"""`--output`: how an answer is printed. A view is loaded when used, so `serve` carries none."""

import sys
from enum import StrEnum
from typing import Annotated

from exporter.cli.options import flag
from exporter.queries.answer import Answer, to_json


class Format(StrEnum):
    TABLE = "table"
    WIDE = "wide"
    JSON = "json"
    YAML = "yaml"
    CSV = "csv"


Output = Annotated[Format, flag("--output", "-o", help="json, yaml and csv have exact quantities.")]


def print_answer(answer: Answer, output: Format) -> None:
    sys.stdout.write(formatted(answer, output))


def formatted(answer: Answer, output: Format) -> str:
    if output is Format.JSON:
        return to_json(answer, indent=2)
    if output in (Format.YAML, Format.CSV):
        from exporter.views.data import to_csv, to_yaml

        return to_yaml(answer) if output is Format.YAML else to_csv(answer)
    from exporter.views.terminal import drawn

    return drawn(answer, wide=output is Format.WIDE)
