"""`--output`: how an answer is printed."""

import sys
from enum import StrEnum
from typing import Annotated

from exporter.cli.options import flag
from exporter.queries.answer import Answer, to_json


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"


Output = Annotated[Format, flag("--output", "-o", help="json has exact quantities, as strings.")]


def print_answer(answer: Answer, output: Format) -> None:
    if output is Format.JSON:
        sys.stdout.write(to_json(answer, indent=2))
    else:
        from exporter.views.terminal import drawn  # `serve` carries no tables around

        sys.stdout.write(drawn(answer))
