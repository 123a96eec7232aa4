"""Checks HTTP basic credentials against bcrypt hashes."""

import asyncio
import base64
import hmac
import secrets
from collections.abc import Mapping

import anyio
import anyio.to_thread
import bcrypt
from aiohttp import hdrs, web

_BCRYPT_MAX_BYTES = 72  # htpasswd hashes only these, and the library refuses more
_MAX_CHECKS = 8  # under way and waiting


class PasswordChecker:
    """Remembers each user's accepted password, so that a scrape does not cost a hash."""

    def __init__(self) -> None:
        self._digest_key = secrets.token_bytes(32)
        self._accepted: dict[str, bytes] = {}
        self._hashing = anyio.Lock()  # wrong guesses take one core at most
        self._checks: dict[tuple[str, bytes], asyncio.Task[bool]] = {}  # the oldest first

    async def accepts(self, authorization: str, hashes: Mapping[str, bytes]) -> bool:
        credentials = _basic_credentials(authorization)
        if credentials is None:
            return False
        user, password = credentials
        # An unknown user costs a hash too, so that timing does not tell which names exist.
        hashed = hashes.get(user) or next(iter(hashes.values()))
        digest = hmac.digest(self._digest_key, hashed + password, "sha256")
        if user in hashes and hmac.compare_digest(self._accepted.get(user, b""), digest):
            return True
        check = self._enqueue((user, digest), password, hashed)
        await asyncio.wait([check])
        if check.cancelled():
            busy = "Too many passwords are waiting to be checked.\n"
            raise web.HTTPTooManyRequests(text=busy, headers={hdrs.RETRY_AFTER: "1"})
        if check.result() and user in hashes:
            self._accepted[user] = digest
            return True
        return False

    def _enqueue(
        self, key: tuple[str, bytes], password: bytes, hashed: bytes
    ) -> asyncio.Task[bool]:
        """A full queue drops the check that has waited longest, so a newcomer waits for few."""
        self._checks = {each: check for each, check in self._checks.items() if not check.done()}
        if key not in self._checks:
            if len(self._checks) >= _MAX_CHECKS:
                self._checks.pop(list(self._checks)[1]).cancel()  # the first is being hashed
            self._checks[key] = asyncio.create_task(self._check(password, hashed))
        return self._checks[key]

    async def _check(self, password: bytes, hashed: bytes) -> bool:
        async with self._hashing:
            return await anyio.to_thread.run_sync(bcrypt.checkpw, password, hashed)


def _basic_credentials(authorization: str) -> tuple[str, bytes] | None:
    scheme, _, encoded = authorization.partition(" ")
    try:
        user, colon, password = base64.b64decode(encoded.strip(), validate=True).partition(b":")
        name = user.decode()
    except ValueError:
        return None
    if scheme.lower() != "basic" or not colon:
        return None
    return name, password[:_BCRYPT_MAX_BYTES]
