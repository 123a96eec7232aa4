"""The exporter's command line, but SIGUSR1 makes it print what it holds."""

import asyncio
import gc
import signal
from weakref import WeakSet

import aiohttp
import psutil

from exporter.cli import main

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


if __name__ == "__main__":
    aiohttp.TCPConnector = KnownConnector
    signal.signal(signal.SIGUSR1, report)
    main()
