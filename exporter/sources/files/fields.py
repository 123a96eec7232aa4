"""Typed reading of a hand-written document. Each error names the file, the line and the key."""

import re
from dataclasses import dataclass, replace
from decimal import Decimal

from exporter.core.model.errors import InputError, did_you_mean, excerpt
from exporter.core.model.quantity import QuantityError, parse_request
from exporter.sources.files.reading import Text
from exporter.sources.files.yaml_documents import Document, Lines
from exporter.sources.objects.lenient import BOOLEANS

_SHAPES: dict[type, str] = {dict: "a mapping", list: "a list", str: "text"}
_INT32_MAX = 2**31 - 1


@dataclass(frozen=True)
class Field:
    """A value and its place. Null reads as absent."""

    value: object
    path: str
    line: int
    source: Text
    lines: Lines

    @classmethod
    def root(cls, source: Text, document: Document) -> "Field":
        return cls(document.value, "", document.line, source, document.lines)

    @property
    def given(self) -> bool:
        return self.value is not None

    def error(self, problem: str) -> InputError:
        return self.source.error(self.line, f"{self.path}: {problem}" if self.path else problem)

    def __getitem__(self, key: str) -> "Field":
        shown = key if key.isprintable() and 0 < len(key) <= 80 else excerpt(key)
        return self._child(self._mapping().get(key), key, f"{self.path}.{shown}".lstrip("."))

    def only(self, *known: str) -> "Field":
        """This mapping, if it has no other key."""
        for key in self._mapping():
            if key not in known:
                hint = did_you_mean(key, known) or f"; the keys here are {', '.join(known)}"
                at_key = replace(self[key], path=self.path)
                raise at_key.error(f"unknown key {excerpt(key)}{hint}")
        return self

    def entries(self) -> dict[str, "Field"]:
        return {key: self[key] for key in self._mapping()}

    def items(self) -> list["Field"]:
        if self.value is None:
            return []
        if not isinstance(self.value, list):
            raise self._expected("a list")
        return [
            self._child(item, index, f"{self.path}[{index}]")
            for index, item in enumerate(self.value)
        ]

    def text(self) -> str:
        """Empty where absent."""
        if not isinstance(self.value, str | None):
            raise self._expected("text")
        return self.value or ""

    def name(self) -> str:
        """Text that must be there."""
        if name := self.text().strip():
            return name
        raise self.error("needs a value")

    def choice(self, *options: str, default: str | None = None) -> str:
        if default is not None and not self.text():
            return default
        word = self.name()
        if word not in options:
            hint = did_you_mean(word, options)
            raise self.error(f"{excerpt(word)} is not one of {', '.join(options)}{hint}")
        return word

    def boolean(self) -> bool:
        """False where absent."""
        word = self.text().strip() or "false"
        if word.lower() not in BOOLEANS:
            raise self.error(f"{excerpt(word)} is not true or false")
        return BOOLEANS[word.lower()]

    def integer(self, least: int) -> int | None:
        if self.value is None:
            return None
        digits = self.text().strip()
        match = re.fullmatch(r"([+-]?[0-9]{1,20})(?:\.0*)?", digits)
        if match is None:
            raise self.error(f"{excerpt(digits)} is not a whole number")
        if not least <= int(match[1]) <= _INT32_MAX:
            raise self.error(f"{digits} is not between {least} and {_INT32_MAX}")
        return int(match[1])

    def quantity(self, resource: str = "") -> Decimal:
        try:
            return parse_request(self.name(), resource)
        except QuantityError as error:
            raise self.error(str(error)) from None

    def _mapping(self) -> dict[str, object]:
        if not isinstance(self.value, dict | None):
            raise self._expected("a mapping of keys to values")
        return self.value or {}

    def _child(self, value: object, key: str | int, path: str) -> "Field":
        line = self.lines.get((id(self.value), key), self.line)
        return Field(value, path, line, self.source, self.lines)

    def _expected(self, what: str) -> InputError:
        return self.error(f"expected {what}, found {_SHAPES[type(self.value)]}")
