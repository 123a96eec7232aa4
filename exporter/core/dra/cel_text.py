"""What an expression's text tells before it runs: what it names, and the most that it can cost.

The engine cannot be interrupted and has no limit on memory, so the cost is bounded beforehand.
"""

import re
from collections import Counter
from itertools import pairwise
from math import prod

_ENGINE_ITERATIONS = 10_000  # it stops an evaluation there by itself
_COST_OF_A_UNICODE_CLASS = 20_000

_TOKEN = re.compile(
    r"""//[^\n]*
    | (?:[bB]?[rR]|[rR][bB])(?:'''.*?'''|\"\"\".*?\"\"\"|'[^'\n]*'|"[^"\n]*")
    | '''(?:\\.|[^\\])*?''' | \"\"\"(?:\\.|[^\\])*?\"\"\"
    | '(?:\\.|[^'\\\n])*' | "(?:\\.|[^"\\\n])*"
    | \w+ | \S""",
    re.VERBOSE | re.DOTALL,
)
_LOOPS = {"all", "exists", "exists_one", "existsOne", "map", "filter"}
_BINDERS = {"bind", "optMap", "optFlatMap", *_LOOPS}
_SQUARING = {"replace", "join", "format"}
_NUMERIC_ESCAPE = re.compile(r"\\[xXuU0-7]")
# These match tokens joined by spaces, with each string as one double quote.
_DOMAIN = r'device \. attributes \[ " \]'
_BOUND_DOMAIN = re.compile(rf" bind \( (\w+) , {_DOMAIN} ,")
_ONE_NAME = r'(?: \.(?: \?)? \w+(?= [^(]| $)| \[(?: \?)? " \])'
_WHOLE_DEVICE = r"device(?! \. (?:driver|capacity|allowMultipleAllocations) )"


class SelectorText:
    def __init__(self, expression: str) -> None:
        self._expression = expression
        self._matches = [each for each in _TOKEN.finditer(expression) if each[0][:2] != "//"]
        self._tokens = [each[0] for each in self._matches]
        # Its identifiers, and the content of its strings.
        self.names = frozenset(
            token.lstrip("rR").strip("'\"") if _is_string(token) else token
            for token in self._tokens
        )

    def may_read_any_attribute(self) -> bool:
        """False if it takes every attribute by a name that stands in its text."""
        plain = (
            '"' if _is_string(t) and "\\" not in t else "e" if _is_string(t) else t
            for t in self._tokens
        )
        text = f" {' '.join(plain)} "
        maps = [_DOMAIN, *map(re.escape, _BOUND_DOMAIN.findall(text))]
        text = _BOUND_DOMAIN.sub(" ", text)
        text = re.sub(rf"(?<= )(?:{'|'.join(maps)}){_ONE_NAME}", " ", text)
        return bool(re.search(rf" (?:{'|'.join(maps)}|{_WHOLE_DEVICE}) ", text))

    def with_lookups_in(self, suffix: str) -> str:
        """The expression, with each `device.attributes[...]` looking in `attributes` + suffix."""
        ends = [
            match.end()
            for index, match in enumerate(self._matches)
            if match[0] in ("attributes", "capacity")
            and self._tokens[max(0, index - 2) : index] == ["device", "."]
            and self._looks_up(index + 1)
        ]
        return suffix.join(self._expression[a:b] for a, b in pairwise([0, *ends, None]))

    def _looks_up(self, index: int) -> bool:
        following = self._tokens[index : index + 3]
        return following[:1] == ["["] or (following[:1] == ["."] and following[2:] != ["("])

    def cost(self, limit: int) -> int:
        """About how many characters one evaluation handles at worst, or more than `limit`."""
        tokens = self._tokens
        calls = [
            (name, tokens[index + 2 : index + 4])
            for index, name in enumerate(tokens[:-2])
            if tokens[index + 1] == "("
        ]
        uses = Counter(tokens)
        declared = Counter(after[0] for name, after in calls if name in _BINDERS)
        size = len(self._expression)
        for variable, times in declared.items():
            # Each use may copy the variable's value. Its uses are spread over its declarations.
            size *= max(1, -(-(uses[variable] - times) // times)) ** times
        for name, _ in calls:
            if name in _SQUARING and size <= limit:
                size *= size
        patterns = sum(_pattern_cost(after, limit) for name, after in calls if name == "matches")
        loops = sum(name in _LOOPS for name, _ in calls)
        return (size + patterns) * min(_ENGINE_ITERATIONS, min(size, limit) ** min(loops, 4))


def _is_string(token: str) -> bool:
    return len(token) > 1 and token[-1] in "'\""


def _pattern_cost(arguments: list[str], limit: int) -> int:
    """Counted repeats and Unicode classes make a short pattern slow, so it must be a literal."""
    pattern = arguments[0]
    if not _is_string(pattern) or arguments[1:] != [")"] or _NUMERIC_ESCAPE.search(pattern):
        return limit
    size = 10 * len(pattern) + _COST_OF_A_UNICODE_CLASS * pattern.lower().count("\\p")
    return size * prod(int(most) or 1 for most in re.findall(r"([0-9]{1,4}),?\}", pattern))
