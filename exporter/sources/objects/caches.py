"""Replicas are alike, so most pods reuse what was made for an earlier one: time and memory."""

from collections import deque
from typing import Generic, TypeVar

import msgspec

T = TypeVar("T")

_MAX_BYTES = 12 << 20
_BYTES_PER_ENTRY = 400
_LARGE_BYTES = 4 << 10
_MAX_LARGE_BYTES = 512 << 10

cache_key = msgspec.json.Encoder().encode


class Cache(Generic[T]):
    """Looked up with `get(hash(key))`: the keys themselves would outweigh the values.

    That hash has 64 bits and a random seed. The bound is on the length of the keys, which a
    tenant decides and the values follow. Large entries have a small allowance of their own, so
    that they cannot push out the ordinary ones.
    """

    def __init__(self) -> None:
        self._values: dict[int, T] = {}
        self._size = 0
        self._large: deque[tuple[int, int]] = deque()  # hash and size, the oldest first
        self._large_size = 0
        self.get = self._values.get

    def add(self, key: bytes, value: T) -> T:
        if self._size > _MAX_BYTES:
            self._values.clear()
            self._size = 0
        self._values[hash(key)] = value
        if len(key) > _LARGE_BYTES:
            self._large.append((hash(key), len(key)))
            self._large_size += len(key)
            while self._large_size > _MAX_LARGE_BYTES and len(self._large) > 1:
                oldest, size = self._large.popleft()
                self._values.pop(oldest, None)
                self._large_size -= size
        else:
            self._size += len(key) + _BYTES_PER_ENTRY
        return value

    def shared(self, value: T) -> T:
        """An earlier value that equals this one, if there is one."""
        key = cache_key(value)
        known = self.get(hash(key))
        return self.add(key, value) if known is None else known
