"""`--sort`: the order of a document's rows."""

from typing import Any

from exporter.core.model.errors import InputError, did_you_mean, excerpt
from exporter.queries.documents import Document
from exporter.views import formatting


def sort_rows(rows: list[Document], key: str | None, reverse: bool) -> None:
    """Text runs from A to Z, figures from the largest, and a node's resource from the fullest."""
    if key and rows:
        known = sorted({name for row in rows for name in _sortable(row)})
        key = next(iter(rows[0])) if key == "name" and "sku" not in known else key
        key = "sku" if key == "name" else key
        if key not in known:
            hint = did_you_mean(key, known) or f"; use one of {', '.join(known)}"
            raise InputError(f"--sort: no column {excerpt(key)}{hint}")
        rows.sort(key=lambda row: _order(_sortable(row).get(key)))
    if reverse:
        rows.reverse()


def _sortable(row: Document) -> dict[str, Any]:
    values = {name: value for name, value in row.items() if not isinstance(value, dict | list)}
    if "resources" in row:
        gpus = formatting.main_gpus(row)
        values |= {name: formatting.used(line) for name, line in row["resources"].items()}
        values["gpu"] = gpus and formatting.used(gpus)
    return values


def _order(value: Any) -> tuple[bool, Any]:
    if value is None:
        return True, 0
    return False, value if isinstance(value, str) else -value
