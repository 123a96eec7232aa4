"""Starts the command in a fork of a process that has already imported it, which saves a second."""

import multiprocessing
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from exporter.cli import main

_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(
    [
        __name__,
        "exporter.cli.commands",
        "exporter.server.daemon",
        "exporter.server.webconfig",
        "exporter.sources.kube.cluster",
        "exporter.views.page.pages",
    ]
)


class ForkedCommand:
    """Has what tests use of `subprocess.Popen`."""

    def __init__(self, args: Sequence[str], env: Mapping[str, str], log: Path) -> None:
        self.args = args
        self._process = _forks.Process(target=_run, args=(args, env, log), daemon=True)
        self._process.start()
        self.pid = self._process.pid

    def poll(self) -> int | None:
        return self._process.exitcode

    def wait(self, timeout: float | None = None) -> int:
        self._process.join(timeout)
        if (status := self.poll()) is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return status

    def send_signal(self, number: int) -> None:
        if self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self) -> None:
        self._process.terminate()

    def kill(self) -> None:
        self._process.kill()


def _run(args: Sequence[str], env: Mapping[str, str], log: Path) -> None:
    os.environ.clear()
    os.environ.update(env)
    with Path(os.devnull).open() as nothing, log.open("a") as output:
        for number, file in enumerate((nothing, output, output)):
            os.dup2(file.fileno(), number)
    sys.argv = ["kube-inventory", *args]
    main()
