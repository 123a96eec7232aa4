"""The errors that reach a user, each as one line."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(Exception):
    """Bad usage, config or input: exit code 2."""


class NotFoundError(InputError):
    """The node, pod or profile that was asked about does not exist."""


class ParameterError(InputError):
    """One parameter's value is wrong, so a page can still be drawn without it."""

    def __init__(self, name: str, problem: str) -> None:
        super().__init__(f"{name}: {problem}")
        self.name = name


class ClusterError(Exception):
    """The cluster could not be read: exit code 1."""


def nearest(name: str, known: Iterable[str]) -> str | None:
    """The known name that was most likely meant, if any is close.

    A name that lacks only its domain gets the first of `known` that has it.
    """
    by_folded = {candidate.casefold(): candidate for candidate in known}
    folded = name[:256].casefold()
    close = [candidate for candidate in by_folded if candidate.endswith(f"/{folded}")]
    close = close or get_close_matches(folded, by_folded, n=1)
    close = close or sorted(candidate for candidate in by_folded if folded and folded in candidate)
    return by_folded[close[0]] if close else None


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A hint to end an error message with, or nothing."""
    match = nearest(name, known)
    return f"; did you mean {match}?" if match else ""


def excerpt(value: object) -> str:
    """A value as an error message quotes it: escaped, and short."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")
