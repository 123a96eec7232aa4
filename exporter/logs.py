"""Structured logs on stderr: JSON, or readable lines on a terminal."""

import logging
import sys
from typing import TextIO, cast

import structlog
from structlog.typing import EventDict, Processor, WrappedLogger

from exporter.core.model.errors import InputError, did_you_mean, excerpt
from exporter.core.model.notices import Notice
from exporter.core.model.printable import printable
from exporter.stderr import stderr

_LEVELS = {
    "debug": logging.DEBUG,
    "info": logging.INFO,
    "warning": logging.WARNING,
    "error": logging.ERROR,
}

log = structlog.get_logger()


def configure(level: str) -> None:
    threshold = _LEVELS.get(level.lower())
    if threshold is None:
        hint = did_you_mean(level, _LEVELS) or f"; use one of {', '.join(_LEVELS)}"
        raise InputError(f"--log-level: no level {excerpt(level)}{hint}")

    # Tracebacks stay plain, since the richer kinds print local variables, and so tokens.
    processors: list[Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,
    ]
    if sys.stderr.isatty():
        console = structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
        processors += [_escape_controls, console]
    else:
        processors.append(structlog.processors.JSONRenderer())
    structlog.configure(
        processors=processors,
        wrapper_class=structlog.make_filtering_bound_logger(threshold),
        logger_factory=lambda *_: structlog.WriteLogger(cast(TextIO, stderr)),
    )
    logging.basicConfig(handlers=[_LibraryHandler()], level=logging.WARNING, force=True)
    logging.captureWarnings(True)


def log_notice(notice: Notice) -> None:
    log.bind(**notice.fields).log(_LEVELS[notice.level], notice.event)


def _escape_controls(_logger: WrappedLogger, _level: str, entry: EventDict) -> EventDict:
    """Names and labels come from the cluster, and must not steer the terminal or forge a line."""
    return {
        key: printable(value) if isinstance(value, str) and key != "exception" else value
        for key, value in entry.items()
    }


class _LibraryHandler(logging.Handler):
    """Gives what asyncio and aiohttp log the same form as our own lines."""

    def emit(self, record: logging.LogRecord) -> None:
        report = log.error if record.levelno >= logging.ERROR else log.warning
        report(record.getMessage(), logger=record.name, exc_info=record.exc_info)
