"""Large replies: compressed on request, and given up on if the client stops reading."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import anyio
from aiohttp import hdrs, web
from anyio.to_thread import run_sync
from isal import isal_zlib

from exporter.server.connections import BodiesInTransit

_GZIP_ACCEPTED = re.compile(r"\bgzip\b(?!\s*;\s*q=0(\.0*)?\s*(,|$))", re.IGNORECASE)
_LONGEST_REPLY = 60  # seconds
_GZIP_FORMAT = 16 + isal_zlib.MAX_WBITS
_CHUNK = 128 * 2**10

_unsent = BodiesInTransit(32 * 2**20)


@dataclass(frozen=True)
class Parts:
    """A body that is never joined, which for a large scrape would take a tenth of its time."""

    parts: Sequence[bytes]

    def __len__(self) -> int:
        return sum(map(len, self.parts))


class _Reply(web.StreamResponse):
    """Sent in chunks, so that a slow client costs no second copy of the body."""

    def __init__(self, request: web.Request, body: Parts, headers: dict[str, str]) -> None:
        super().__init__(headers=headers)
        self.content_length = len(body)
        self._client = request.transport
        self._content = Parts([]) if request.method == hdrs.METH_HEAD else body

    async def write_eof(self, data: bytes = b"") -> None:
        # aiohttp keeps this object until the connection's next request.
        client, body, self._content = self._client, self._content, Parts([])
        if client is None:  # it has hung up
            return
        with _unsent.holding(client, body), anyio.move_on_after(_LONGEST_REPLY) as limit:
            for part in body.parts:
                for start in range(0, len(part), _CHUNK):
                    await self.write(memoryview(part)[start : start + _CHUNK])
                    _unsent.progressed(client)
            await super().write_eof(data)
        if limit.cancelled_caught:
            client.abort()


def _gzipped(body: Parts) -> Parts:
    packer = isal_zlib.compressobj(1, wbits=_GZIP_FORMAT)
    return Parts([*map(packer.compress, body.parts), packer.flush()])


async def reply(request: web.Request, body: Parts, headers: dict[str, str]) -> web.StreamResponse:
    headers = headers | {"Vary": "Accept-Encoding"}
    if _GZIP_ACCEPTED.search(request.headers.get(hdrs.ACCEPT_ENCODING, "")):
        body = await run_sync(_gzipped, body)
        headers["Content-Encoding"] = "gzip"
    return _Reply(request, body, headers)
