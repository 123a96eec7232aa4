"""The content of a file as UTF-8 with LF line ends, however it was saved."""

import codecs
import gzip
import io
import json
import sys
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from exporter.core.model.errors import InputError
from exporter.core.model.printable import printable
from exporter.core.model.quantity import MIB

STDIN = "-"
# Dumps of near-identical pods reach about 150 to 1, and deflate ends at about 1000.
MAX_GZIP_RATIO = 400
GZIP_RATIO_APPLIES_FROM = 16 * MIB

_CHUNK = MIB
_GZIP_MAGIC = b"\x1f\x8b"


@dataclass(frozen=True)
class Text:
    name: str  # as messages spell it
    data: bytearray

    def line_at(self, offset: int) -> int:
        return self.data.count(b"\n", 0, offset) + 1

    def error(self, line: int, problem: str) -> InputError:
        return InputError(f"{self.name}, line {line}: {problem}")


def read_text(path: Path | str, max_bytes: int) -> Text:
    """Reads a file, or standard input for the string `-`."""
    name = "standard input" if path == STDIN else printable(str(path))
    try:
        if path == STDIN:
            if sys.stdin is None:
                raise InputError(f"{name} is closed")
            return Text(name, _read(sys.stdin.buffer, name, max_bytes))
        if Path(path).stat().st_size > max_bytes:
            raise _too_large(name, max_bytes)
        with Path(path).open("rb") as stream:
            return Text(name, _read(stream, name, max_bytes))
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{name}: the gzip data is damaged or cut short") from None
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from None


def _too_large(name: str, max_bytes: int) -> InputError:
    return InputError(f"{name} is larger than the limit of {max_bytes // MIB} MiB")


def _read(stream: BinaryIO, name: str, max_bytes: int) -> bytearray:
    chunks = _unpacked(stream, name, max_bytes)
    first = next(chunks, b"")
    encoding = json.detect_encoding(first)
    if "\0" in first[:1024].decode(encoding, "replace"):
        raise InputError(f"{name} is not a text file; if it is an archive, unpack it first")
    # Every name and figure that we use is ASCII, so a legacy code page spoils none of them.
    decoder = io.IncrementalNewlineDecoder(
        codecs.getincrementaldecoder(encoding)("replace"), translate=True
    )
    data = bytearray()
    size = 0
    for chunk in chain([first], chunks, [b""]):
        size += len(chunk)
        if size > max_bytes:
            raise _too_large(name, max_bytes)
        # Files that were joined have a byte order mark at each seam.
        data += decoder.decode(chunk, final=not chunk).replace("\ufeff", "").encode()
    return data


class _SmallReads(io.BytesIO):
    """Python 3.12's gzip reads 128 KiB ahead, which would hide how little of it was unpacked."""

    def read(self, size: int | None = -1, /) -> bytes:
        return super().read(size and min(size, 8192))


def _unpacked(stream: BinaryIO, name: str, max_bytes: int) -> Iterator[bytes]:
    first = stream.read(_CHUNK)
    chunks = chain([first], iter(lambda: stream.read(_CHUNK), b""))
    if not first.startswith(_GZIP_MAGIC):
        yield from chunks
        return
    packed = _SmallReads()
    for chunk in chunks:
        packed.write(chunk)
        if packed.tell() > max_bytes:
            raise _too_large(name, max_bytes)
    packed.seek(0)
    with gzip.GzipFile(fileobj=packed, mode="rb") as unpacked:
        while chunk := unpacked.read(_CHUNK):
            if unpacked.tell() > max(GZIP_RATIO_APPLIES_FROM, MAX_GZIP_RATIO * packed.tell()):
                raise InputError(
                    f"{name} unpacks to more than {MAX_GZIP_RATIO} times its size, the limit"
                    " for gzip; if you trust it, unpack it first"
                )
            yield chunk
