"""The exporter's command line, but SIGUSR1 makes it print how many tasks and objects it holds."""

import asyncio
import gc
import signal

from exporter.cli import main


def report(*_: object) -> None:
    gc.collect()
    print(f"census {len(asyncio.all_tasks())} {len(gc.get_objects())}", flush=True)


if __name__ == "__main__":
    signal.signal(signal.SIGUSR1, report)
    main()
