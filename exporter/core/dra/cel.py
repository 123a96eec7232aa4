"""CEL selectors on devices. The engine is imported when the first one is evaluated."""

from collections.abc import Hashable, Iterable
from functools import cache, lru_cache
from threading import Lock
from typing import Any, NamedTuple

from exporter.core.dra.cel_functions import FUNCTIONS, quantity, semver
from exporter.core.dra.cel_text import SelectorText
from exporter.core.model.devices import AttributeType, Device, DeviceType

MAX_LENGTH = 10 * 1024  # Kubernetes' own limit
MAX_COST = 1_000_000  # of one selector on one device
MAX_TOTAL_COST = 20_000_000  # of one pod's selectors on all the devices that differ to them
_COST_OF_A_CALL = 200
_MAX_RESULTS = 512  # kept for each selector

# In Kubernetes a domain that a device lacks is an empty map when looked up, yet is not `in` it.
_OR_EMPTY = "OrEmpty"
_compiling = Lock()


class Failure(NamedTuple):
    """A selector that is neither true nor false to us."""

    cause: str


Verdict = bool | Failure


@cache
def _environment() -> Any:
    from cel_expr_python import cel
    from cel_expr_python.ext import ext_bindings, ext_optional, ext_strings

    types = {name: getattr(cel.Type, name.upper()) for name in ("string", "int", "bool", "double")}
    types["map"] = cel.Type.Map(cel.Type.STRING, cel.Type.STRING)
    types["list"] = cel.Type.List(cel.Type.DYN)
    functions = [
        cel.FunctionDecl(
            function.name.removeprefix("."),
            [
                cel.Overload(
                    f"{function.name} {signature}",
                    types[function.result],
                    [types[name] for name in signature.split()],
                    is_member=function.name.startswith("."),
                    impl=function.call,
                )
                for signature in function.signatures
            ],
        )
        for function in FUNCTIONS
    ]
    return cel.NewEnv(
        variables={"device": cel.Type.Map(cel.Type.STRING, cel.Type.DYN)},
        extensions=[
            ext_bindings.ExtBindings(),
            ext_optional.ExtOptional(),
            ext_strings.ExtStrings(),
        ],
        functions=functions,
    )


def _failure(message: object) -> Failure:
    """The engine's first line, without its status codes."""
    line = str(message).partition("\n")[0]
    words = [word for word in line.split() if not (word.isupper() and word[-1] in ":]")]
    return Failure(" ".join(words).removeprefix("<input>:")[:120])


class Selector:
    """One expression. It runs once for all devices that agree in the attributes that it names."""

    def __init__(self, expression: str) -> None:
        self.cost = 0
        self.failure: Failure | None = None  # set if it runs on no device
        self._results: dict[Hashable, Verdict] = {}
        self._read: dict[DeviceType, tuple[int, ...]] = {}  # which attributes
        self._running = Lock()
        if len(expression) > MAX_LENGTH:
            self.failure = Failure(f"longer than {MAX_LENGTH} characters")
            return
        text = SelectorText(expression)
        self._names = text.names
        self._reads_any = text.may_read_any_attribute()
        self.cost = text.cost(MAX_COST) + _COST_OF_A_CALL
        if self.cost > MAX_COST:
            self.failure = Failure("costs too much")
            return
        try:
            with _compiling:
                self._program = _environment().compile(text.with_lookups_in(_OR_EMPTY))
        except ImportError:
            self.failure = Failure("the package cel-expr-python is not installed")
        except (RuntimeError, TypeError, ValueError) as error:
            self.failure = _failure(error)

    def judge(self, device: Device, budget: "Budget | None" = None) -> Verdict:
        if self.failure:
            return self.failure
        if (given := self._read.get(device.type)) is None:
            keys = enumerate(device.type.attributes)
            given = tuple(at for at, key in keys if self._reads_any or key.name in self._names)
            _keep(self._read, device.type, given)
        key = device.type, *[device.values[index] for index in given]
        if budget and not budget.allows(self, key):
            return Failure("costs too much on so many different devices")
        if (verdict := self._results.get(key)) is None:
            verdict = self._evaluate(device, given)
            _keep(self._results, key, verdict)
        return verdict

    def _evaluate(self, device: Device, given: tuple[int, ...]) -> Verdict:
        try:
            with self._running:
                result = self._program.eval(data={"device": self._variable(device, given)})
            value = result.value()
        except (RuntimeError, TypeError, ValueError) as error:
            return _failure(error)
        if isinstance(value, bool):
            return value
        return _failure(value) if result.type().name() == "ERROR" else Failure("not true or false")

    def _variable(self, device: Device, given: tuple[int, ...]) -> dict[str, object]:
        attributes: dict[str, dict[str, object]] = {}
        for index in given:
            key, value = device.type.attributes[index], device.values[index]
            if key.type is AttributeType.UNKNOWN:
                raise ValueError(f"the attribute {key.name} is of an unknown type")
            typed = semver(str(value)) if key.type is AttributeType.VERSION else value
            attributes.setdefault(key.domain, {})[key.name] = typed
        capacity: dict[str, dict[str, object]] = {}
        for each in device.type.capacity:
            domain, name = device.type.qualified(each.name)
            capacity.setdefault(domain, {})[name] = quantity(each.value)
        empty: dict[str, dict[str, object]] = {name: {} for name in self._names}
        return {
            "driver": device.type.driver,
            "allowMultipleAllocations": device.type.shareable,
            "attributes": attributes,
            "capacity": capacity,
            f"attributes{_OR_EMPTY}": empty | attributes,
            f"capacity{_OR_EMPTY}": empty | capacity,
        }


def _keep(results: dict[Any, Any], key: Hashable, value: object) -> None:
    if len(results) >= _MAX_RESULTS:
        results.clear()
    results[key] = value


class Budget:
    """It charges for a cached result too, so that no answer depends on what was asked before."""

    def __init__(self) -> None:
        self._left = MAX_TOTAL_COST
        self._paid: set[Hashable] = set()

    @property
    def half_spent(self) -> bool:
        return self._left < MAX_TOTAL_COST / 2

    def allows(self, selector: Selector, key: Hashable) -> bool:
        if (selector, key) not in self._paid:
            if selector.cost > self._left:
                return False
            self._left -= selector.cost
            self._paid.add((selector, key))
        return True


@lru_cache(maxsize=128)
def selector_for(expression: str) -> Selector:
    return Selector(expression)


def judge(selectors: Iterable[Selector], device: Device, budget: Budget | None = None) -> Verdict:
    """False if any is false. A failure is true as a condition, so it never rules a device out."""
    result: Verdict = True
    for selector in selectors:
        verdict = selector.judge(device, budget)
        if not verdict:
            return False
        if result is True:
            result = verdict
    return result
