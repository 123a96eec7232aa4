"""What every score plugin implements."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial, reduce
from operator import add
from typing import TypeVar

from exporter.core.model.records import Pod

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

MAX_SCORE = 100


class ScorePlugin:
    """Prepared for one pod on one fork. Its class has the name that kube-scheduler logs."""

    weight: int

    def scores(self, nodes: Sequence[str]) -> list[int] | int:
        """From 0 to 100, normalised among these nodes. One number stands for all of them."""
        raise NotImplementedError

    def add_pod(self, node: str, pod: Pod, sign: int) -> None:
        """The fork has gained (+1) or lost (-1) this pod."""


def added(columns: Iterable[Iterable[int]]) -> list[int]:
    """The sum of each row. There must be a column."""
    return list(reduce(partial(map, add), columns))


class Computed(dict[K, V]):
    """Computes a value when it is first asked for. Later lookups run no Python code."""

    def __init__(self, compute: Callable[[K], V]) -> None:
        self._compute = compute

    def __missing__(self, key: K) -> V:
        value = self[key] = self._compute(key)
        return value

    def of(self, keys: Sequence[K]) -> list[V]:
        return list(map(self.__getitem__, keys))
