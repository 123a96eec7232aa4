"""Waits between attempts."""

import random

import anyio

_FIRST_DELAY = 0.2


class Backoff:
    """Doubles up to `longest`. Jitter keeps the kinds, and replicas, from retrying in step."""

    def __init__(self, longest: float) -> None:
        self._longest = longest
        self._delay = _FIRST_DELAY

    def reset(self) -> None:
        self._delay = _FIRST_DELAY

    async def wait(self, at_least: float = 0) -> None:
        delay, self._delay = self._delay, min(2 * self._delay, self._longest)
        await anyio.sleep(at_least + delay * random.uniform(0.5, 1))
