"""Large replies: compressed on request, and given up on if the client stops reading."""

import re

import anyio
from aiohttp import hdrs, web
from anyio.to_thread import run_sync
from isal import igzip

from exporter.server.connections import BodiesInTransit

_GZIP_ACCEPTED = re.compile(r"\bgzip\b(?!\s*;\s*q=0(\.0*)?\s*(,|$))", re.IGNORECASE)
_LONGEST_REPLY = 60  # seconds
_CHUNK = 128 * 2**10

_unsent = BodiesInTransit(32 * 2**20)


class _Reply(web.StreamResponse):
    """Sent in chunks, so that a slow client costs no second copy of the body."""

    def __init__(self, request: web.Request, body: bytes, headers: dict[str, str]) -> None:
        super().__init__(headers=headers)
        self.content_length = len(body)
        self._client = request.transport
        self._content = b"" if request.method == hdrs.METH_HEAD else body

    async def write_eof(self, data: bytes = b"") -> None:
        # aiohttp keeps this object until the connection's next request.
        client, body, self._content = self._client, self._content, b""
        if client is None:  # it has hung up
            return
        view = memoryview(body)
        with _unsent.holding(client, body), anyio.move_on_after(_LONGEST_REPLY) as limit:
            for start in range(0, len(body), _CHUNK):
                await self.write(view[start : start + _CHUNK])
                _unsent.progressed(client)
            await super().write_eof(data)
        if limit.cancelled_caught:
            client.abort()


async def reply(request: web.Request, body: bytes, headers: dict[str, str]) -> web.StreamResponse:
    headers = headers | {"Vary": "Accept-Encoding"}
    if _GZIP_ACCEPTED.search(request.headers.get(hdrs.ACCEPT_ENCODING, "")):
        body = await run_sync(igzip.compress, body, 1)
        headers["Content-Encoding"] = "gzip"
    return _Reply(request, body, headers)
