"""How a command asks the live API server about single objects. `serve` never does."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple


class Request(NamedTuple):
    path: str
    dry_run: Any = None  # an object to post with dryRun=All; without one it is a GET


class Reply(NamedTuple):
    status: int  # 0 if the API server gave no answer
    body: bytes = b""  # the object, with all its secrets
    message: str = ""  # why there is none


ApiServer = Callable[[Sequence[Request]], list[Reply]]
