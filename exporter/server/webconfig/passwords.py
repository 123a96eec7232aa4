"""Checks HTTP basic credentials against bcrypt hashes."""

import base64
import hmac
import secrets
from collections.abc import Mapping

import anyio
import anyio.to_thread
import bcrypt

_BCRYPT_MAX_BYTES = 72  # htpasswd hashes only these, and the library refuses more


class PasswordChecker:
    """Remembers each user's accepted password, so that a scrape does not cost a hash."""

    def __init__(self) -> None:
        self._digest_key = secrets.token_bytes(32)
        self._accepted: dict[str, bytes] = {}
        self._hashing = anyio.Lock()  # wrong guesses take one core at most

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
        async with self._hashing:
            matches = await anyio.to_thread.run_sync(bcrypt.checkpw, password, hashed)
        if matches and user in hashes:
            self._accepted[user] = digest
            return True
        return False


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
