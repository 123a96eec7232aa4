"""Cluster text, made safe to show."""

from collections.abc import Sequence

NAMES_SHOWN = 5


def printable(text: str) -> str:
    """Control characters become their escapes, so they cannot steer a terminal or forge a line."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def some_of(names: Sequence[str], between: str = ", ") -> str:
    shown = between.join(printable(name[:200]) for name in names[:NAMES_SHOWN])
    return shown + (f"{between}..." if len(names) > NAMES_SHOWN else "")
