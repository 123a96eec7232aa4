"""`--watch`: prints an answer again whenever it changes."""

import sys
import time
from collections.abc import Callable
from typing import Any

import anyio

from exporter.cli.output import Format, formatted
from exporter.cli.source import Source
from exporter.core.model.errors import InputError
from exporter.core.model.notices import Notice
from exporter.logs import log_notice
from exporter.queries.answer import Answer
from exporter.queries.health import health_warnings, misspelt_pools
from exporter.queries.parameters import P
from exporter.queries.question import Context, Question
from exporter.sources.kube.tasks import task_group
from exporter.sources.kube.timing import Timing

_EVERY = 2  # seconds
_UNTIL_SYNCED = 0.1
_CLEAR_SCREEN = "\x1b[H\x1b[2J"


def watch(source: Source, question: Question[P, Any], given: P, output: Format) -> None:
    if source.paths:
        raise InputError("--watch needs a cluster, an exporter or --demo: a dump does not change")
    show = _printer(output)
    while source.exporter:
        warnings: list[Notice] = []
        show(source.exporter.ask(question, given, (), warnings.append), warnings)
        time.sleep(_EVERY)
    live = source.live_inventory(Timing(), notify=lambda notice: None)

    async def follow() -> None:
        async with task_group() as tasks:
            tasks.start_soon(live.run)
            while True:
                if report := await live.report():
                    warnings = health_warnings(live.health()) + misspelt_pools(report)
                    context = Context(report.settings, lambda: report, warnings.append)
                    show(await anyio.to_thread.run_sync(question.ask, context, given), warnings)
                await anyio.sleep(_EVERY if report else _UNTIL_SYNCED)

    anyio.run(follow)


def _printer(output: Format) -> Callable[[Answer, list[Notice]], None]:
    last: tuple[Answer, list[Notice]] | None = None

    def show(answer: Answer, warnings: list[Notice]) -> None:
        nonlocal last
        if (answer, warnings) == last:
            return
        if sys.stdout.isatty() and output in (Format.TABLE, Format.WIDE):
            sys.stdout.write(_CLEAR_SCREEN)
        elif last:
            sys.stdout.write("---\n" if output is Format.YAML else "\n")
        last = answer, warnings
        print(formatted(answer, output), end="", flush=True)
        for warning in warnings:
            log_notice(warning)

    return show
