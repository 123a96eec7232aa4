"""Expected values are those of Kubernetes' CEL libraries and of semver.org."""

import subprocess
import sys

import pytest

from exporter.core.dra import cel
from exporter.core.dra.cel import Budget, Failure, Selector
from exporter.core.model.settings import Settings
from tests.core.model import parsed
from tests.support.dra_objects import AMD, offered, part

OWN = f"device.attributes['{AMD}']"
MEMORY = f"device.capacity['{AMD}'].memory"


def devices(*parts):
    source, item = parsed(offered("a", list(parts)))
    return source.to_record(item, Settings()).devices


ATTRIBUTES = {"model": "MI300X", "numa": 1, "ecc": True, "fw": "version:6.2.0-rc.2+b7"}
[CARD] = devices(part("d", {"memory": "192Gi"}, **ATTRIBUTES, **{"example.com/rack": "r1"}))


@pytest.mark.parametrize(
    "expression",
    [
        f'device.driver == "{AMD}" && !device.allowMultipleAllocations',
        f"{OWN}.model.lowerAscii().startsWith('mi3') && {OWN}.numa in [0, 1] && {OWN}.ecc",
        f"{OWN}.model.matches('^MI[0-9]{{3}}X$') // it's a comment",
        f"{OWN}.model.replace('X', 'A') == 'MI300A'",
        f"{OWN}.numa != true && {OWN}.numa != '1'",
        "device.attributes['example.com'].rack == 'r1'",
        f"cel.bind(a, {OWN}, a.ecc && a.numa == 1)",
        f"!has({OWN}.absent) && {OWN}.?absent.orValue(3) == 3",
        "!has(device.attributes['other.io'].model) && !('other.io' in device.attributes)",
        "device.capacity['other.io'].?memory.orValue(quantity('1')) == quantity('1000m')",
        "'device.attributes[0]'.size() == 20",
        f"{OWN}['mod' + 'el'] == 'MI300X' && {OWN}.size() == 4",
        f"cel.bind(a, {OWN}, a.size() == 4) && cel.bind(d, device, d.attributes.size() == 2)",
        f"{OWN}['mode\\x6c'] == 'MI300X'",
        f"{OWN}.exists(name, {OWN}[name] == 'MI300X')",
        f"{MEMORY} == quantity('196608Mi') && {MEMORY}.compareTo(quantity('200G')) == 1",
        f"{MEMORY}.isLessThan(quantity('1Ti')) && !{MEMORY}.isGreaterThan({MEMORY})",
        "quantity('50k').add(20).sub(quantity('100k')).asInteger() == -49980",
        "!quantity('1.5').isInteger() && quantity('1.5').asApproximateFloat() == 1.5",
        "sign(quantity('-1m')) == -1 && isQuantity('1.3Gi') && !isQuantity('1.3GiB')",
        f"{OWN}.fw == semver('6.2.0-rc.2') && {OWN}.fw.minor() == 2",
        f"{OWN}.fw.isLessThan(semver('6.2.0')) && {OWN}.fw.isLessThan(semver('6.2.0-rc.10'))",
        "semver('1.10.0').isGreaterThan(semver('1.9.9'))",
        "semver('1.0.0-alpha.beta').compareTo(semver('1.0.0-alpha.1')) == 1",
        "!isSemver('v1.0') && semver('v01.2', true) == semver('1.2.0')",
        "sets.contains([1, 2], [2]) && !sets.intersects([1], [2]) && sets.equivalent([1, 1], [1])",
    ],
)
def test_true_and_its_negation_false(expression):
    assert Selector(expression).judge(CARD) is True
    assert Selector(f"!({expression}\n)").judge(CARD) is False


HUNDRED = str([0] * 100)
DOUBLING = "".join(f"cel.bind(v{n + 1}, v{n} + v{n} + v{n}, " for n in range(20))


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        (f"{OWN}.absent == 1", '"absent"'),
        ("device.driver ==", "Syntax error"),
        ("", "Syntax error"),
        ("ip('10.0.0.1').family() == 4", "undeclared reference to 'ip'"),
        (f"{MEMORY} > quantity('1')", "no matching overload"),
        (f"{MEMORY}.isLessThan(semver('1.0.0'))", "not a quantity"),
        ("quantity('lots') == quantity('1')", "'lots' is not a quantity"),
        (f"{OWN}.model", "not true or false"),
        ("(" * 100 + "true" + ")" * 100, "recursion limit"),
        ("true" + " " * 11_000, "longer than 10240"),
        (f"{HUNDRED}.all(a, {HUNDRED}.all(b, {HUNDRED}.all(c, true)))", "costs too much"),
        (f"cel.bind(v0, 'x', {DOUBLING}v20 == ''" + ")" * 21, "costs too much"),
        ("'aaaa'" + ".replace('', 'aaaaaaaaaaaaaaaa')" * 9 + " == ''", "costs too much"),
        (r"'a'.matches('\\pL{300}')", "costs too much"),
        (r"'a'.matches('\\pL{3' + '00}')", "costs too much"),
    ],
    ids=lambda text: text[:30],
)
def test_what_cannot_be_evaluated_is_named_and_rules_no_device_out(expression, cause):
    verdict = cel.judge([Selector(expression)], CARD)
    assert isinstance(verdict, Failure)
    assert cause in verdict.cause
    assert cel.judge([Selector(expression), Selector("false")], CARD) is False


def test_it_runs_once_for_devices_that_differ_only_in_what_it_does_not_name(monkeypatch):
    cards = devices(*(part(f"d{n}", uuid=f"u{n}", numa=n % 2) for n in range(100)))
    runs, evaluate = [], Selector._evaluate
    monkeypatch.setattr(Selector, "_evaluate", lambda *given: runs.append(1) or evaluate(*given))
    by_numa = Selector(f"{OWN}.numa == 1")
    assert [by_numa.judge(each) for each in cards] == [False, True] * 50
    bound = Selector(f"cel.bind(a, {OWN}, has(a.numa) && a['numa'] == 1 && a.?b.orValue(true))")
    assert [bound.judge(each) for each in cards] == [False, True] * 50
    assert len(runs) == 4
    computed = Selector(f"{OWN}['uu' + 'id'] == 'u7'")
    assert [each.name for each in cards if computed.judge(each)] == ["d7"]


def test_the_budget_ends_at_the_same_device_whatever_is_cached(monkeypatch):
    cards = devices(*(part(f"d{n}", uuid=f"u{n}") for n in range(5)))
    selector = Selector(f"{OWN}.uuid != ''")
    monkeypatch.setattr(cel, "MAX_TOTAL_COST", 3 * selector.cost)
    for _ in range(2):
        budget = Budget()
        assert [selector.judge(each, budget) is True for each in cards] == [True] * 3 + [False] * 2


def test_the_engine_is_not_imported_until_it_is_needed_and_its_absence_is_named():
    program = """
import sys, exporter.sources.kinds, exporter.core.inventory.inventory
from exporter.core.dra.cel import Selector
assert "cel_expr_python" not in sys.modules
sys.modules["cel_expr_python"] = None
print(Selector("true").failure.cause)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "the package cel-expr-python is not installed\n", done.stderr
