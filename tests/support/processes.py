"""Starts, awaits and ends the servers that tests run on loopback."""

import itertools
import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import urllib3

T = TypeVar("T")

# Ports come from below the range that the kernel gives to outgoing connections, so none is taken
# while its server restarts. Holding the UDP port of the same number keeps other tests off it.
_PORTS = range(12000, 22000)
_reservations: list[socket.socket] = []
_candidates = itertools.islice(itertools.cycle(_PORTS), os.getpid() * 97 % len(_PORTS), None)

# Only a test that fails waits this long, so it can allow for a machine that is very busy.
TIMEOUT = 180

loopback = urllib3.PoolManager(maxsize=8, retries=False, timeout=TIMEOUT)


def free_port() -> int:
    """A loopback port that is free, and that no other running test process will be given."""
    for port in itertools.islice(_candidates, len(_PORTS)):
        reservation = socket.socket(type=socket.SOCK_DGRAM)
        try:
            reservation.bind(("127.0.0.1", port))
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", port))
        except OSError:
            reservation.close()
            continue
        _reservations.append(reservation)
        return port
    raise RuntimeError("no free port")


def eventually(check: Callable[[], T], timeout: float = TIMEOUT, interval: float = 0.05) -> T:
    """Repeats `check` until it neither fails an assertion nor returns False; returns its result.

    None counts as success, so that a function made of assertions needs no return value.
    """
    deadline = time.monotonic() + timeout
    while True:
        try:
            result = check()
            assert result is not False, f"still false after {timeout} s"
        except AssertionError:
            if time.monotonic() > deadline:
                raise
            time.sleep(interval)
        else:
            return result


def is_runnable(thread: Path) -> bool:
    """Whether a thread, given by its folder in /proc, runs or waits for a core or a disk."""
    try:
        return (thread / "stat").read_bytes().rpartition(b") ")[2][:1] in b"RD"
    except (FileNotFoundError, ProcessLookupError):
        return False


def _spawn(command: Sequence[str], env: Mapping[str, str], log: Path) -> subprocess.Popen:
    with log.open("a") as output:
        return subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=env
        )


class Process:
    """A child process whose output goes to a file, so that it never blocks on a full pipe."""

    def __init__(
        self, command: Sequence[object], env: Mapping[str, str] | None = None, start=_spawn
    ) -> None:
        descriptor, name = tempfile.mkstemp(prefix="kube-inventory-", suffix=".log")
        self._log = Path(name)
        self._last_logs = ""
        os.close(descriptor)
        self.popen = start([*map(str, command)], os.environ | dict(env or {}), self._log)
        self.pid = self.popen.pid

    @property
    def logs(self) -> str:
        return self._log.read_text(errors="replace") if self._log.exists() else self._last_logs

    @property
    def threads(self) -> list[Path]:
        return list(Path(f"/proc/{self.pid}/task").iterdir())

    def wait_until(self, ready: Callable[[], bool], timeout: float = TIMEOUT) -> None:
        """Waits for `ready`, which may fail to connect. Ends the process if it never holds."""
        deadline = time.monotonic() + timeout
        while self.popen.poll() is None and time.monotonic() < deadline:
            try:
                if ready():
                    return
            except (OSError, urllib3.exceptions.HTTPError):
                pass
            time.sleep(0.05)
        self.kill()
        raise RuntimeError(f"{self.popen.args} did not become ready:\n{self.logs[-4000:]}")

    def terminate(self, timeout: float = TIMEOUT) -> int:
        """Sends SIGTERM and returns the exit status; kills a process that outstays `timeout`."""
        self.popen.terminate()
        try:
            return self.popen.wait(timeout)
        finally:
            self.kill()

    def kill(self) -> None:
        self.popen.kill()
        self.popen.wait()
        self._last_logs = self.logs
        self._log.unlink(missing_ok=True)
