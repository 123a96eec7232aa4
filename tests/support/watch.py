"""Follows one kind in a thread."""

import json
import threading
from collections.abc import Callable
from contextlib import suppress

from tests.support.api import Api
from tests.support.objects import Object


class Watch:
    """Calls `on_event(type, object)` for each change from now on, in order."""

    def __init__(
        self, api: Api, api_version: str, kind: str, on_event: Callable[[str, Object], None]
    ) -> None:
        self._open = lambda version: api.watch(api_version, kind, version)
        self._on_event = on_event
        self._version = api.revision()
        self._response = self._open(self._version)
        self._lock = threading.Lock()
        self._closed = False
        self._error: Exception | None = None
        self.thread = threading.Thread(target=self._follow, daemon=True)
        self.thread.start()

    def check(self) -> None:
        """Raises what ended the thread, if anything has."""
        if self._error:
            raise RuntimeError("a watch has failed") from self._error

    def close(self) -> None:
        with self._lock, suppress(OSError, RuntimeError, ValueError):  # it may have ended already
            self._closed = True
            self._response.shutdown()
        self.thread.join()
        self._response.close()
        self._response.release_conn()

    def _follow(self) -> None:
        try:
            while True:
                for event in map(json.loads, self._response):
                    item = event["object"]
                    assert event["type"] != "ERROR", item
                    self._version = item["metadata"]["resourceVersion"]
                    self._on_event(event["type"], item)
                with self._lock:
                    if self._closed:
                        return
                    self._response = self._open(self._version)
        except Exception as error:
            if not self._closed:
                self._error = error
