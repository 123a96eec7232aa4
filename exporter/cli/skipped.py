"""Kinds that a command did not list. A question that looks at one after all gets no answer."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NoReturn

from exporter.core.inventory.report import Report
from exporter.core.model.records import Kind, Record


class SkippedKindError(Exception):
    pass


class _Skipped(Mapping[str, Record]):
    def __getitem__(self, key: str) -> NoReturn:
        raise SkippedKindError

    def __iter__(self) -> Iterator[str]:
        raise SkippedKindError

    def __len__(self) -> int:
        raise SkippedKindError


def guarded(report: Report, skips: frozenset[Kind]) -> Report:
    return replace(report, records={**report.records, **dict.fromkeys(skips, _Skipped())})
