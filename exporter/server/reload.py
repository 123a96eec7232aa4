"""Applies the config again when its file changes, and on SIGHUP."""

from pathlib import Path

import anyio
import structlog
from anyio.to_thread import run_sync

from exporter.core.model.errors import InputError
from exporter.core.model.settings import Settings
from exporter.server.live import LiveInventory
from exporter.sources.files.config import load_config

_EVERY = 2  # seconds

log = structlog.get_logger()


class ConfigReloader:
    """Compares what the file says, so a ConfigMap's swapped link and a profile's manifest count."""

    def __init__(self, path: Path, live: LiveInventory) -> None:
        self._path = path
        self._live = live
        self._asked = anyio.Event()
        live.config_error = ""

    def ask(self) -> None:
        self._asked.set()

    async def run(self) -> None:
        previous: Settings | str = self._live.settings
        handled = previous
        while True:
            with anyio.move_on_after(_EVERY):
                await self._asked.wait()
            asked, self._asked = self._asked.is_set(), anyio.Event()
            found = await run_sync(self._load, abandon_on_cancel=True)
            # A file that is being written may be valid but cut short, so it must read alike twice.
            if asked or (found == previous and found != handled):
                handled = found
                await self._apply(found)
            previous = found

    def _load(self) -> Settings | str:
        try:
            return load_config(self._path)
        except InputError as error:
            return str(error)

    async def _apply(self, found: Settings | str) -> None:
        try:
            if isinstance(found, str):
                raise InputError(found)
            await self._live.reconfigure(found)
        except InputError as error:
            self._live.config_error = str(error)
            log.error("config not reloaded, keeping the last good one", cause=str(error))
        else:
            self._live.config_error = ""
            log.info("config reloaded", path=str(self._path))
