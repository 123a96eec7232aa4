"""The templates, and the rules that keep cluster text short and harmless in them."""

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from exporter import __version__
from exporter.core.model.printable import printable
from exporter.core.model.records import NodeState
from exporter.queries.answer import share
from exporter.views import (
    disruption_text,
    drain_text,
    formatting,
    holders_text,
    pools_text,
    queue_text,
    scheduling_text,
)
from exporter.views.page import units, words

_LONGEST_TEXT = 600
_STYLE = files(__package__).joinpath("templates/style.css").read_text(encoding="utf-8")
_STYLE_HASH = b64encode(sha256(_STYLE.encode()).digest()).decode()

HEADERS = {
    "Content-Type": "text/html; charset=utf-8",
    "Content-Security-Policy": (
        f"default-src 'none'; style-src 'sha256-{_STYLE_HASH}'; img-src data:; base-uri 'none'; "
        "form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def _short(text: str, longest: int = 64) -> str:
    """Cut in the middle, as names differ at their ends."""
    text = printable(text)
    return text if len(text) <= longest else f"{text[: longest - 17]}…{text[-16:]}"


def _visible(value: object) -> object:
    plain_text = isinstance(value, str) and not isinstance(value, Markup)
    return _short(str(value), _LONGEST_TEXT) if plain_text else value


templates = Environment(
    loader=PackageLoader("exporter.views.page"),
    autoescape=True,
    finalize=_visible,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.globals |= {
    "formatting": formatting,
    "sentences": scheduling_text,
    "disruption_text": disruption_text,
    "pool_words": pools_text,
    "drain_text": drain_text,
    "holders_text": holders_text,
    "queue_text": queue_text,
    "words": words,
    "units": units,
    "node_states": list(reversed(NodeState)),
    "style": Markup(_STYLE),
    "version": __version__,
}
templates.filters |= {
    "amount": units.amount,
    "number": units.number,
    "clock": units.clock,
    "counted": units.count,
    "gpus": units.gpu_count,
    "duration": units.duration,
    "share": share,
    "short": _short,
    "spaced": formatting.spaced,
}
