"""Would this whole release be placed, and if not, what must be added?"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import zip_longest
from typing import Annotated, NamedTuple

from msgspec.structs import replace

from exporter.core.inventory.report import Report
from exporter.core.model.errors import InputError
from exporter.core.model.notices import Notice
from exporter.core.model.workloads import Release, Workload
from exporter.core.simulation.bounds.batches import Batch
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.releases.changes import Changes, add_like, nodes_named, require_label
from exporter.core.simulation.scenarios import gaps
from exporter.core.simulation.scenarios.check import Check, Verdict, check_steps, nodes_to_add
from exporter.queries.answer import Answer
from exporter.queries.parameters import Flag
from exporter.queries.question import Context, Question
from exporter.queries.what_if import WhatIf, changes_of, release_of

_EXPLAINED_WORKLOADS = 200  # each explanation looks at every node


class CheckParameters(WhatIf, frozen=True):
    add_like: Annotated[
        tuple[str, ...],
        Flag(
            "N more empty nodes like this one. Without N: the fewest that make it a yes.",
            metavar="NODE[=N]",
            label="With more nodes like",
            example="node-1=2, or node-1 to find out",
        ),
    ] = ()


class _InStep(NamedTuple):
    step: Check
    workload: Workload
    batches: list[Batch]
    unplaced: int


class CheckedWorkload(Answer, frozen=True):
    """One workload: its pods to place, those left over, and why, in the scheduler's words."""

    kind: str
    namespace: str
    name: str
    pods: int
    unplaced: int
    reasons: list[str]


class PlacedPods(Answer, frozen=True):
    """Pods of one workload on one node."""

    workload: str  # KIND/NAMESPACE/NAME
    node: str
    pods: int


class ReleaseCheck(Answer, frozen=True):
    """Whether the scheduler would place every pod. `placement` is the best that was found."""

    verdict: Verdict
    pods: int
    unplaced: int
    workloads: list[CheckedWorkload]
    placement: list[PlacedPods]
    unmodelled: list[str]
    depends_on: list[str]  # for a maybe
    without: list[str]
    like: str | None  # the node of which the fewest copies were sought
    nodes_to_add: int | None  # null unless sought and found
    assumes: list[str] = []
    stale: bool = False  # it rests on figures that the API server has not confirmed lately


def check(
    report: Report,
    release: Release,
    changes: Changes,
    checkpoint: Callable[[], None] = lambda: None,
) -> ReleaseCheck:
    """With a number of nodes to find, the verdict is still that of the cluster without them."""
    fork = Fork(report, checkpoint)
    fork.add_records(release.records)
    lost = nodes_named(fork, changes.without)
    for name, number in changes.add_like:
        add_like(fork, name, number or 0)

    require_label(fork, changes.within)

    def checked(cluster: Fork) -> list[Check]:
        return check_steps(cluster, release.workloads, lost, changes.within)

    steps = checked(fork)
    verdict = max((each.verdict for each in steps), key=lambda each: each.severity)
    found = _at_their_worst(steps)
    workloads = list(_workloads(found))
    placed = Counter[tuple[str, str]]()
    for step, workload, batches, _ in found:
        for nodes in (step.witness.nodes.get(each, Counter()) for each in batches):
            placed.update({(_title(workload), node): pods for node, pods in nodes.items()})
    unmodelled = dict.fromkeys(cause for each in steps for cause in each.unmodelled)
    doubts = (cause for each in steps if verdict is Verdict.MAYBE for cause in _depends_on(each))
    depends_on = list(dict.fromkeys(doubts))
    like = next((name for name, number in changes.add_like if number is None), None)
    answer = ReleaseCheck(
        verdict=verdict,
        pods=sum(each.pods for each in workloads),
        unplaced=sum(each.unplaced for each in workloads),
        workloads=workloads,
        placement=[PlacedPods(*key, pods) for key, pods in sorted(placed.items())],
        unmodelled=list(map(str, unmodelled)),
        depends_on=depends_on,
        without=lost,
        like=like,
        nodes_to_add=nodes_to_add(fork, like, steps, checked) if like else None,
    )
    return _with_gaps(answer, report)


def _with_gaps(answer: ReleaseCheck, report: Report) -> ReleaseCheck:
    """No yes from an input that is partial or stale. A no stays."""
    marks = gaps.marks(report)
    verdict = Verdict.MAYBE if marks and answer.verdict is Verdict.YES else answer.verdict
    doubts = [f"what is not known: {', '.join(marks)}"] if marks else []
    full = (
        []
        if answer.verdict is Verdict.YES
        else gaps.full_node_marks(report, without=answer.without)
    )
    doubts += [f"nodes that count as full: {', '.join(full)}"] if full else []
    return replace(
        answer,
        verdict=verdict,
        unmodelled=[*marks, *answer.unmodelled, *full],
        depends_on=[*doubts, *answer.depends_on] if verdict is Verdict.MAYBE else [],
        nodes_to_add=None if marks else answer.nodes_to_add,
        assumes=[*answer.assumes, *gaps.assumes(report)],
        stale=gaps.rests_on_stale(report, answer.unmodelled),
    )


def _title(workload: Workload) -> str:
    kind, name = workload.shown
    return f"{kind}/{workload.namespace}/{name}"


def _at_their_worst(steps: Sequence[Check]) -> list[_InStep]:
    """Each workload, in the step that leaves most of its pods unplaced."""
    found: dict[Hashable, _InStep] = {}
    for step in steps:
        namesakes = Counter[str]()  # as of objects that have only a generateName
        for given, (workload, batches) in zip_longest(step.input, step.workloads):
            title, unplaced = _title(workload), step.unplaced(workload, batches)
            namesakes[title] += not workload.hooks
            if step is not steps[0] and not (workload.hooks or unplaced):
                continue  # lost pods are in the first step too, perhaps as part of an upgrade
            key = id(given) if workload.hooks else (title, namesakes[title])
            if key not in found or unplaced > found[key].unplaced:
                found[key] = _InStep(step, workload, batches, unplaced)
    return list(found.values())


def _workloads(found: Sequence[_InStep]) -> Iterator[CheckedWorkload]:
    explained = 0
    for step, workload, batches, unplaced in found:
        explained += bool(unplaced)
        yield CheckedWorkload(
            workload.shown[0],
            workload.namespace,
            workload.shown[1],
            sum(each.count for each in batches),
            unplaced,
            _reasons(step, workload, batches)
            if unplaced and explained <= _EXPLAINED_WORKLOADS
            else [],
        )


def _reasons(result: Check, workload: Workload, batches: Sequence[Batch]) -> list[str]:
    witness = result.witness
    refused = result.refusals.get(id(workload))
    reasons = [refused.why] if refused else []
    batch = next((each for each in batches if witness.unplaced(each)), None)
    if batch is None:
        return reasons
    if batch.pod.refusal:
        return [*reasons, batch.pod.refusal.explanation]
    if batch.groups:
        reasons.append(f"no value of {batch.groups.label} has room for a whole group")
    messages = batch.pod.messages(witness.fork)
    if batch.template.daemon:  # only the nodes that want a pod and have none
        done = {*batch.pod.ineligible(witness.fork), *witness.nodes[batch]}
        messages = {name: said for name, said in messages.items() if name not in done}
    nodes = Counter(message for said in messages.values() for message in said)
    in_order = sorted(nodes.items(), key=lambda each: (-each[1], each[0]))
    return reasons + [f"{number} {message}" for message, number in in_order]


def _depends_on(result: Check) -> Iterator[str]:
    if result.verdict is not Verdict.MAYBE:
        return
    if result.unmodelled:
        yield f"what is not modelled: {', '.join(result.unmodelled)}"
    if result.may_preempt:
        yield "preemption: there is room only if pods of a lower priority are evicted"
    elif result.doubtful:
        names = ", ".join(dict.fromkeys(_title(each.workload) for each in result.doubtful))
        if any(map(result.witness.unplaced, result.batches)):
            yield f"packing: no placement was found, though one may exist, for {names}"
        else:
            yield f"order and scoring: all can be placed, but others may take the room of {names}"


def _ask(context: Context, given: CheckParameters) -> ReleaseCheck:
    changes = changes_of(given)
    if not (context.manifests or changes.without):
        raise InputError("check needs a manifest (-f), or nodes to do without (--without), or both")
    release = release_of(context, given) if context.manifests else Release()
    if context.manifests and not release.workloads:
        context.warn(Notice("warning", "the input holds no workload"))
    return check(context.report(), release, changes, context.checkpoint)


CHECK = Question("check", CheckParameters, ReleaseCheck, _ask, simulates=True, takes_manifests=True)
