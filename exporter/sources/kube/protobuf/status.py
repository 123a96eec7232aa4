"""The API server refuses a request in the format that it asked for."""

from google.protobuf.message import DecodeError
from msgspec import Struct

from exporter.sources.kube.protobuf import MAGIC, numbers
from exporter.sources.kube.protobuf.messages import Decoder, Known
from exporter.sources.objects.parsing import Status


class _Reply(Struct):
    status: Status | None = None


def status_message(body: bytes) -> str:
    """Empty if it has none that can be read."""
    try:
        status = Decoder(_Reply, numbers.REFUSAL).decode(body.removeprefix(MAGIC), Known()).status
    except DecodeError:
        return ""
    return status.message if status else ""
