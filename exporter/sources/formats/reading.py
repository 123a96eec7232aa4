"""The content of a file as UTF-8 with LF line ends, however it was saved."""

import gzip
import io
import json
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from exporter.core.model.errors import InputError
from exporter.core.model.printable import printable
from exporter.core.model.quantity import MIB

STDIN = "-"
# Dumps of near-identical pods reach about 150 to 1, and deflate ends at about 1000.
MAX_GZIP_RATIO = 400
GZIP_RATIO_APPLIES_FROM = 16 * MIB
CHUNK = MIB // 4


@dataclass(frozen=True)
class Text:
    name: str  # as messages spell it
    data: bytes
    checkpoint: Callable[[], None] = lambda: None  # reading calls it often, and it may raise

    def line_at(self, offset: int) -> int:
        return self.data.count(b"\n", 0, offset) + 1

    def error(self, line: int, problem: str) -> InputError:
        return InputError(f"{self.name}, line {line}: {problem}")


def name_of(path: Path | str | bytes) -> str:
    if isinstance(path, bytes):
        return "the body"
    return "standard input" if path == STDIN else printable(str(path))


def read_text(path: Path | str | bytes, max_bytes: int, errors: str = "replace") -> Text:
    return Text(name_of(path), joined(read_chunks(path, max_bytes, errors)))


def joined(chunks: Iterable[bytes]) -> bytes:
    """`bytes.join` would hold every chunk and their copy at once."""
    whole = io.BytesIO()
    whole.writelines(chunks)
    return whole.getvalue()


def read_chunks(
    path: Path | str | bytes, max_bytes: int, errors: str = "replace"
) -> Iterator[bytes]:
    """Of a file, of standard input for the string `-`, or of the bytes of a request's body.

    Kubernetes' names and figures are ASCII, so by default a legacy code page spoils none of them.
    """
    name, size = name_of(path), 0
    if path == STDIN and sys.stdin is None:
        raise InputError(f"{name} is closed")
    try:
        with _opened(path, name, max_bytes) as stream:
            for chunk in _decoded(stream, name, errors):
                if not size and b"\0" in chunk[:1024]:
                    raise InputError(
                        f"{name} is not a text file; if it is an archive, unpack it first"
                    )
                size += len(chunk)
                if size > max_bytes:
                    raise _too_large(name, max_bytes)
                yield chunk
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{name}: the gzip data is damaged or cut short") from None
    except UnicodeError:
        raise InputError(f"{name} is not in UTF-8 or UTF-16; save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from None


def _opened(
    path: Path | str | bytes, name: str, max_bytes: int
) -> AbstractContextManager[BinaryIO]:
    if isinstance(path, bytes):
        return io.BytesIO(path)
    if path == STDIN:
        return nullcontext(sys.stdin.buffer)
    if Path(path).stat().st_size > max_bytes:
        raise _too_large(name, max_bytes)
    return Path(path).open("rb")


def _too_large(name: str, max_bytes: int) -> InputError:
    return InputError(f"{name} is larger than the limit of {max_bytes // MIB} MiB")


class _Counted(io.RawIOBase):
    """A pipe cannot tell how much of it was read."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self.count = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any, /) -> int:
        # Small reads: Python 3.12's gzip asks for 128 KiB ahead, which would hide the ratio.
        data = self._stream.read(min(len(buffer), io.DEFAULT_BUFFER_SIZE))
        buffer[: len(data)] = data
        self.count += len(data)
        return len(data)


def _decoded(stream: BinaryIO, name: str, errors: str) -> Iterator[bytes]:
    """A chunk ends with a line, unless that is a long one."""
    counted = _Counted(stream)
    binary: Any = io.BufferedReader(counted)
    if packed := binary.peek(2).startswith(b"\x1f\x8b"):
        binary = gzip.GzipFile(fileobj=binary)
    text = io.TextIOWrapper(binary, json.detect_encoding(binary.peek(4)), errors)
    while chunk := text.read(CHUNK) + text.readline(1024):
        if packed and binary.tell() > max(GZIP_RATIO_APPLIES_FROM, MAX_GZIP_RATIO * counted.count):
            raise InputError(
                f"{name} unpacks to more than {MAX_GZIP_RATIO} times its size, the limit"
                " for gzip; if you trust it, unpack it first"
            )
        # Files that were joined have a byte order mark at each seam.
        yield chunk.replace("\ufeff", "").encode()
