"""Manifests, whose unquoted numbers and keys mean what they mean to kubectl."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from exporter.sources.formats.reading import Text
from exporter.sources.formats.yaml_documents import Document, Loader

_INTEGER = re.compile(r"[+-]?(0x[0-9a-f]{1,16}|0o?[0-7]{1,22}|0b[01]{1,64})", re.IGNORECASE)
_DECIMAL = re.compile(r"[+-]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)(?P<exponent>[eE][+-]?[0-9]+)?")
_WORDS = {"true": ("y", "yes", "on", "true"), "false": ("n", "no", "off", "false")}
_BOOLEAN_KEYS = {
    spelling: meaning
    for meaning, words in _WORDS.items()
    for word in words
    for spelling in (word, word.title(), word.upper())
}


def all_documents(text: Text) -> Iterator[Document]:
    """Kubernetes objects, also where their files were joined without `---`."""
    return _ManifestLoader(text).documents()


class _ManifestLoader(Loader):
    def compose_node(self, parent: Any, index: Any) -> Any:
        event: Any = self.peek_event()
        node = super().compose_node(parent, index)
        if type(event) is yaml.ScalarEvent and not (event.style or event.tag):
            is_key = isinstance(parent, yaml.MappingNode) and index is None
            node.value = (is_key and _BOOLEAN_KEYS.get(node.value)) or _number(node.value)
        return node

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        """A chart's empty value leaves a request or limit null, and `kubectl apply` drops it."""
        mapping = super().construct_mapping(node, deep)
        for key in ("requests", "limits"):
            if isinstance(amounts := mapping.get(key), dict):
                mapping[key] = {name: each for name, each in amounts.items() if each is not None}
        return mapping


def _number(text: str) -> str:
    """In decimal digits, if it is one."""
    digits = text.replace("_", "") if text[:1] in "+-.0123456789" else ""
    if _INTEGER.fullmatch(digits):
        return str(int(digits, 8 if digits.lstrip("+-").isdecimal() else 0))
    if not (decimal := _DECIMAL.fullmatch(digits)):
        return text
    whole = decimal["exponent"] and 1 <= abs(value := float(digits)) < 2**53 and value.is_integer()
    return str(int(value)) if whole else digits
