"""Relative links, which work behind any path prefix."""

from collections.abc import Mapping
from urllib.parse import quote, unquote, urlencode

from markupsafe import Markup, escape

_LONGEST_NAME = 340  # over any name or sort key of a cluster. Only a dump can hold a longer one


class Links:
    def __init__(self, path: str, query: Mapping[str, str]) -> None:
        self._root = "../" * (path.count("/") - 1) or "./"
        self.section = path.split("/")[1]
        self.name = unquote(path.rpartition("/")[2])
        self.query = query

    def to(self, *segments: str, **query: object) -> Markup:
        """`to("nodes", gpu_state="usable")` is `nodes?gpu-state=usable`."""
        path = "/".join(quote(each[:_LONGEST_NAME], "", errors="replace") for each in segments)
        named = {name: str(each)[:_LONGEST_NAME] for name, each in query.items() if each}
        return escape(f"{self._root}{path}{_query(named)}")

    def here(self, **changes: object) -> Markup:
        """This list with other parameters, from its first page unless they say otherwise."""
        changed = {name.replace("_", "-"): each for name, each in changes.items()}
        return escape(_query({**self.query, "page": None, **changed}) or "?")


def _query(values: Mapping[str, object]) -> str:
    given = {name.replace("_", "-"): each for name, each in values.items() if each}
    return f"?{urlencode(given, safe='/', errors='replace')}" if given else ""
