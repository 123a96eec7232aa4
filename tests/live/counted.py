"""The exporter's command line, but it tells what it holds.

SIGUSR1 prints its tasks, objects and sockets. SIGUSR2 writes its records' numbers to $NUMBERS.
"""

import asyncio
import gc
import json
import os
import signal
from pathlib import Path
from unittest import mock
from weakref import WeakSet

import aiohttp
import psutil

from exporter.cli import main
from exporter.server import background
from exporter.server.live import LiveInventory
from tests.live.numbered import kept

connectors: WeakSet[aiohttp.TCPConnector] = WeakSet()


class KnownConnector(aiohttp.TCPConnector):
    def __init__(self, **options) -> None:
        super().__init__(**options)
        connectors.add(self)


def report(*_: object) -> None:
    gc.collect()
    # All in C, so that no thread runs meanwhile: one whose half-built tuple we held would fail.
    objects = sum(map(len, map(gc.get_objects, range(3))))
    pooled = sum(
        protocol.is_connected()
        for each in connectors
        for idle in each._conns.values()
        for protocol, _ in idle
    )
    others = len(psutil.Process().net_connections()) - pooled
    print(f"census {len(asyncio.all_tasks())} {objects} {others} {pooled}", flush=True)


async def write_numbers(live: LiveInventory) -> None:
    path = Path(os.environ["NUMBERS"])
    path.with_suffix(".new").write_text(json.dumps(kept((await live.report()).records)))
    path.with_suffix(".new").replace(path)


async def run_and_tell(live: LiveInventory, run=LiveInventory.run) -> None:
    loop = asyncio.get_running_loop()
    loop.add_signal_handler(signal.SIGUSR2, lambda: loop.create_task(write_numbers(live)))
    await run(live)


if __name__ == "__main__":
    LiveInventory.run = run_and_tell
    aiohttp.TCPConnector = KnownConnector
    signal.signal(signal.SIGUSR1, report)
    # At their usual share of a core, the drain blockers would add seconds to every fault.
    with mock.patch.object(background, "_SHARE_OF_DRAINS", background.SHARE_OF_A_CORE):
        main()
