"""Large replies: compressed on request, and given up on if the client stops reading."""

import re

import anyio
from aiohttp import hdrs, web
from aiohttp.abc import AbstractStreamWriter
from anyio.to_thread import run_sync
from isal import igzip

_GZIP_ACCEPTED = re.compile(r"\bgzip\b(?!\s*;\s*q=0(\.0*)?\s*(,|$))", re.IGNORECASE)
_LONGEST_REPLY = 60  # seconds


class _Reply(web.Response):
    """Hangs up on a client that stops reading, which would keep the body in memory for good."""

    async def prepare(self, request: web.BaseRequest) -> AbstractStreamWriter | None:
        self._transport = request.transport
        return await super().prepare(request)

    async def write_eof(self, data: bytes = b"") -> None:
        with anyio.move_on_after(_LONGEST_REPLY) as limit:
            await super().write_eof(data)
        if limit.cancelled_caught and self._transport:
            self._transport.abort()


async def reply(request: web.Request, body: bytes, headers: dict[str, str]) -> web.Response:
    headers = headers | {"Vary": "Accept-Encoding"}
    if _GZIP_ACCEPTED.search(request.headers.get(hdrs.ACCEPT_ENCODING, "")):
        body = await run_sync(igzip.compress, body, 1)
        headers["Content-Encoding"] = "gzip"
    return _Reply(body=body, headers=headers)
