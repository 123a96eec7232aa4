"""The exporter's command line, but SIGUSR1 makes it print what it holds."""

import asyncio
import gc
import signal

import aiohttp
import psutil

from exporter.cli import main


def report(*_: object) -> None:
    gc.collect()
    objects = gc.get_objects()
    pooled = sum(
        protocol.is_connected()
        for each in objects
        if type(each) is aiohttp.TCPConnector
        for idle in each._conns.values()
        for protocol, _ in idle
    )
    others = len(psutil.Process().net_connections()) - pooled
    print(f"census {len(asyncio.all_tasks())} {len(objects)} {others} {pooled}", flush=True)


if __name__ == "__main__":
    signal.signal(signal.SIGUSR1, report)
    main()
