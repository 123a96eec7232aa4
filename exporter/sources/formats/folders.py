"""The files that a path after `--from` or `-f` stands for."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NoReturn

from exporter.core.model.errors import InputError
from exporter.core.model.printable import printable
from exporter.sources.formats.reading import STDIN

SUFFIXES = (".json", ".jsonl", ".ndjson", ".yaml", ".yml")
_LOGS = "logs.txt"  # one for each pod, in the folder of a `kubectl cluster-info dump`


def files_of(path: str, passed_over: Callable[[Path], None]) -> Iterator[Path | str]:
    """A file is read whatever its name. In a folder, the suffix decides."""
    if not path:
        raise InputError("the path to read from is empty")
    if path == STDIN or not os.path.isdir(path):  # noqa: PTH112 - Path.is_dir can raise
        yield path
        return
    visited: set[Path] = set()
    for parent, folders, names in os.walk(path, onerror=_refuse, followlinks=True):
        real = Path(parent).resolve()
        if real in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = _visible(folders)
        for name in _visible(names):
            if name.lower().removesuffix(".gz").endswith(SUFFIXES):
                yield Path(parent, name)
            elif name != _LOGS:
                passed_over(Path(parent, name))


def _visible(names: list[str]) -> list[str]:
    return sorted(name for name in names if not name.startswith("."))


def _refuse(error: OSError) -> NoReturn:
    raise InputError(f"cannot read {printable(str(error.filename))}: {error.strerror}")
