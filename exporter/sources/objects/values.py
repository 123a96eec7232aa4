"""Readers of single values that note what is unreadable and carry on."""

import re
from datetime import UTC, datetime
from decimal import Decimal

from exporter.core.model.quantity import QuantityError, parse_quantity
from exporter.core.model.records import Record
from exporter.sources.objects import wire

_MOST_NAMED = 20
_WHOLE = re.compile(r"\s*([0-9]{1,18})\s*", re.ASCII)
_DECIMAL = re.compile(
    r"\s*\+?(([0-9]{1,20}\.?[0-9]{0,40}|\.[0-9]{1,40})([eE][+-]?[0-9]{1,2})?)\s*", re.ASCII
)


class Reader:
    def __init__(self, item: wire.Object | None = None) -> None:
        self._invalid = list(item.unreadable) if item else []

    @property
    def invalid(self) -> tuple[str, ...]:
        if not self._invalid:
            return ()
        places = sorted(set(self._invalid))
        if len(places) > _MOST_NAMED:  # each is logged, and a tenant decides how many there are
            places[_MOST_NAMED:] = [f"{len(places) - _MOST_NAMED} more"]
        return tuple(places)

    def only_invalid(self) -> Record | None:
        """The record of an object that counts in no figure, unless as an invalid one."""
        return Record(invalid=self.invalid) if self._invalid else None

    def reject(self, place: str) -> None:
        self._invalid.append(place)

    def quantity(self, text: str, place: str) -> Decimal | None:
        try:
            return parse_quantity(text)
        except QuantityError:
            self.reject(place)
            return None

    def size(self, text: str | None, place: str) -> Decimal | None:
        """A quantity that cannot be negative."""
        value = None if text is None else self.quantity(text, place)
        if value is not None and value < 0:
            self.reject(place)
            return None
        return value

    def whole(self, text: str | None, place: str) -> int | None:
        if not text:
            return None
        if match := _WHOLE.fullmatch(text):
            return int(match[1])
        self.reject(place)
        return None

    def portion(self, text: str | None, place: str) -> Decimal | None:
        """A decimal from 0 to 1."""
        if not text:
            return None
        if (match := _DECIMAL.fullmatch(text)) and Decimal(match[1]) <= 1:
            return Decimal(match[1])
        self.reject(place)
        return None

    def timestamp(self, text: str | None, place: str) -> float | None:
        if not text:
            return None
        try:
            moment = datetime.fromisoformat(text)
            seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
            if seconds >= 0:
                return seconds
        except (ValueError, OverflowError):
            pass
        self.reject(place)
        return None
