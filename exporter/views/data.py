"""Any answer as YAML or CSV."""

import csv
import io
import json
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, get_args

import msgspec
import yaml

from exporter.core.model.printable import printable
from exporter.core.model.quantity import plain
from exporter.queries.answer import Answer, rows_field, to_json

# Where a spreadsheet would start a formula. Many split a line at semicolons too.
_FORMULA = re.compile(r"(^|;)(?=[\s\"]*[=+\-@])")
_READ_AS_OTHER_TYPE = re.compile(r"[-+.0-9]|[yYnN]$")  # by Go's YAML, or YAML 1.2


class _Dumper(yaml.CSafeDumper):
    pass


_Dumper.add_representer(
    str,
    lambda dumper, value: dumper.represent_scalar(
        "tag:yaml.org,2002:str", value, '"' if _READ_AS_OTHER_TYPE.match(value) else None
    ),
)


def to_yaml(answer: Answer) -> str:
    return yaml.dump(json.loads(to_json(answer)), Dumper=_Dumper, sort_keys=False)


def to_csv(answer: Answer) -> str:
    """The answer's main rows, or the answer as one row. Nested fields get dotted names."""
    field = rows_field(type(answer))
    found = getattr(answer, field.name) if field else [answer]
    rows = [dict(_cells(row)) for row in msgspec.to_builtins(found, builtin_types=[Decimal])]
    if field and not rows:
        columns = get_args(field.type)[0].__struct_encode_fields__
    else:
        columns = list(dict.fromkeys(name for row in rows for name in row))
    out = io.StringIO()
    lines = [columns, *([row.get(name) for name in columns] for row in rows)]
    csv.writer(out, lineterminator="\n").writerows(map(_cell, line) for line in lines)
    return out.getvalue()


def _cells(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, list | tuple) and not any(isinstance(each, dict) for each in value):
        if value:
            yield name, ", ".join(map(str, value))
    elif isinstance(value, dict | list | tuple):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _cells(each, f"{name}.{key}" if name else str(key))
    else:
        yield name, value


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return _FORMULA.sub(r"\1'", printable(value))
    if isinstance(value, bool):
        return str(value).lower()
    return plain(value) if isinstance(value, Decimal) else value
