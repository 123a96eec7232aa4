"""Each verdict, each fate and each eviction, held against what really happens."""

from collections import Counter
from collections.abc import Iterator

import pytest

from exporter.core.simulation.cluster.budgets import Budgets
from exporter.core.simulation.cluster.fork import Fork
from tests.cluster.proofs.disruptions.clusters import random_scenario
from tests.cluster.proofs.disruptions.observing import Observed, Observer, app, node_of
from tests.cluster.proofs.product import ask
from tests.cluster.proofs.trials import FULL, name_of, of_kind, seeds
from tests.scheduling.asking import report_of
from tests.support.kubelets import is_ready

_AT_ONCE = 50
_STATUS = {None: 201, "budget": 429, "two_budgets": 500}
_MAYBE_BY_DEFINITION = {"waits", "awaits_fencing", "returns", "protected"}
_SEEN_AS = dict.fromkeys(("no_room", "pinned", "expendable"), "pending")
_SEEN_AS |= dict.fromkeys(("placed", "protected", "returns"), "runs")
_SEEN_AS |= dict.fromkeys(("waits", "awaits_fencing"), "waits")


def our_evictions(each: Observed) -> dict[str, int]:
    report = report_of(each.before)
    budgets, pods = Budgets(Fork(report)), dict(report.pending_pods)
    for node in report.nodes.values():
        pods |= node.pods
    refusals = {key.partition("/")[2]: budgets.refusal(pod) for key, pod in pods.items()}
    return {name: _STATUS[found and found.by] for name, found in refusals.items()}


def what_happened(each: Observed) -> Counter:
    """By workload and fate, for the pods that were on the nodes."""
    found = Counter()
    quota = of_kind(each.before, "ResourceQuota")
    pods = each.on(each.scenario.nodes, of_kind(each.before, "Pod"))
    for name, left in Counter(map(app, pods)).items():
        lost = name == "bare" or (name == "job" and each.failed_job)
        for fate, number in (
            ("blocked", each.blocked[name]),
            ("lost", left * lost),
            ("refused" if quota else "waits", each.missing[name]),
            ("pending", each.pending[name]),
            ("waits", (name != "spare") * max(0, each.waited[name] - each.pending[name])),
            ("runs", left),
        ):
            found[name, fate] += min(left, number)
            left -= min(left, number)
    return +found


def faults(each: Observed, answer, told: Counter, real: Counter) -> Iterator[str]:
    force, ends = each.scenario.force, {fate for name, fate in real if name != "spare"}
    ends |= {fate for _, fate in real if fate in ("blocked", "refused")}
    ends -= {"lost"} if force else set()
    if answer["verdict"] == "yes" and (ends - {"runs"} or each.returned or each.kubectl_refused):
        yield "a wrong yes"
    if answer["verdict"] == "no" and ends <= {"runs", "waits"}:
        yield "a wrong no"
    if told.total() != real.total():
        yield "other pods"
    # Which of the pods that compete for room or quota gets it is a matter of order.
    lacks = {"pending", "refused", *["waits"] * (each.scenario.kind == "roll")}
    short = {fate for _, fate in told + real} & lacks
    differing = {name for name, _ in (told - real) + (real - told)}
    if each.scenario.kind == "roll":  # an unready pod uses up a budget until its node's turn
        differing -= {app(p) for p in of_kind(each.before, "Pod") if node_of(p) and not is_ready(p)}
    if differing and not (short or answer["verdict"] == "maybe"):
        yield "other fates"
    if any(fate == "lost" and not real[name, "blocked"] for name, fate in told - real):
        yield "not lost"


def ties_told(each: Observed, answer, app_of) -> Iterator[bool]:
    """For each workload that was and would be left pending: whether we told rightly why."""
    for name, pending in each.pending.items():
        fates = {one["fate"] for one in answer["displaced"] if app_of[one["pod"]] == name}
        left = each.pending_with_more_nodes[name]
        if "pinned" in fates:
            yield left > 0
        elif "no_room" in fates:
            yield left < pending


@pytest.fixture(scope="module")
def undecided():
    return Counter()


@pytest.mark.parametrize(
    ("kind", "quick", "full"), [("without", 8, 200), ("outage", 5, 100), ("roll", 3, 50)]
)
def test_the_answer_is_what_happens(running_cluster, undecided, kind, quick, full):
    scenarios, observed = [random_scenario(kind, seed) for seed in seeds(quick, full)], []
    for first in range(0, len(scenarios), _AT_ONCE):
        running_cluster.wipe()
        observer = Observer(running_cluster, scenarios[first : first + _AT_ONCE])
        getattr(observer, kind)()
        observed += observer.finish()
    undecided.update(trials=len(observed), undecided=judge(observed)["undecided"])


def test_at_most_one_trial_in_ten_is_undecided(undecided):
    if undecided["trials"] < 350:
        pytest.skip("too few trials to tell: run this whole file with FULL_PROOFS=1")
    assert undecided["undecided"] <= 0.1 * undecided["trials"]


def judge(observed):
    wrong, figures, fates = {}, Counter(), Counter()
    for each in observed:
        answer = ask(each.before, "check", *each.scenario.flags)
        app_of = {name_of(pod): app(pod) for pod in of_kind(each.before, "Pod")}
        given = [(app_of[one["pod"]], one["fate"]) for one in answer["displaced"]]
        told = Counter((name, _SEEN_AS.get(fate, fate)) for name, fate in given)
        real, ties = what_happened(each), list(ties_told(each, answer, app_of))
        found = [*faults(each, answer, told, real), *["a wrong tie"] * ties.count(False)]
        found += ["another eviction"] * (our_evictions(each) != each.evictions)
        if found:
            wrong[each.scenario.trial.name] = found, answer["verdict"], told - real, real - told
        by_definition = any(fate in _MAYBE_BY_DEFINITION for _, fate in given)
        figures[answer["verdict"]] += 1
        figures["undecided"] += answer["verdict"] == "maybe" and not by_definition
        figures["same fate"] += (told & real).total()
        figures["ties"] += len(ties)
        figures.update(f"eviction {status}" for status in each.evictions.values())
        fates.update(fate for _, fate in given)
    print(dict(sorted(figures.items())), fates.total(), "displaced pods:", dict(fates))
    assert not wrong
    assert fates and figures["eviction 201"]
    if FULL:
        assert figures["yes"] and figures["no"] and figures["eviction 429"]
    return figures
