"""Would this whole release be placed, and if not, what must be added?"""

import dataclasses
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Annotated, NamedTuple

from msgspec import Meta
from msgspec.structs import replace

from exporter.core.inventory.report import Report
from exporter.core.model.errors import InputError
from exporter.core.model.notices import Notice
from exporter.core.model.workloads import Change, Release
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.controllers.controller import Controller
from exporter.core.simulation.controllers.replacing import Replacer
from exporter.core.simulation.scenarios import gaps
from exporter.core.simulation.scenarios.changes import (
    Changes,
    add_like,
    assumed_nodes,
    require_label,
)
from exporter.core.simulation.scenarios.check import Check, Verdict
from exporter.core.simulation.scenarios.disruptions.check import DisruptionCheck
from exporter.core.simulation.scenarios.disruptions.disruption import disruption_of
from exporter.core.simulation.scenarios.release import assumed_changes, check_steps, nodes_to_add
from exporter.core.simulation.scenarios.runs import Run
from exporter.garbage import collecting_seldom
from exporter.queries.admission import (
    Admission,
    admission_of,
    assumed_admission,
    tolerating,
    with_plugins_on_and_off,
)
from exporter.queries.answer import Answer
from exporter.queries.disruptions import (
    DisplacedPod,
    DownWorkload,
    Roll,
    displaced_of,
    down_of,
    roll_of,
)
from exporter.queries.parameters import Flag, Positive
from exporter.queries.pod_flags import parse_tolerations
from exporter.queries.question import Context, Question
from exporter.queries.what_if import WhatIf, changes_of, release_of
from exporter.sources.counterparts import with_counterparts

_EXPLAINED_WORKLOADS = 200  # each explanation looks at every node


class CheckParameters(WhatIf, frozen=True):
    outage: Annotated[
        tuple[str, ...],
        Flag(
            "These nodes stop dead: no budget applies, and their pods stay. Repeatable.",
            metavar="NODE|SELECTOR",
            label="Lose these nodes",
            example="topology.kubernetes.io/zone=a",
        ),
    ] = ()
    roll: Annotated[
        tuple[str, ...],
        Flag(
            "These nodes are drained and replaced in turn, as in an upgrade. Repeatable.",
            metavar="SELECTOR",
            label="Roll these nodes",
            example="pool=gpu",
        ),
    ] = ()
    max_surge: Annotated[
        int, Meta(ge=0), Flag("Extra nodes, added before a roll.", metavar="N", label="Surge")
    ] = 0
    max_unavailable: Annotated[
        Positive, Flag("Nodes that a roll drains at once.", metavar="N", label="Nodes at once")
    ] = 1
    force: Annotated[
        bool,
        Flag(
            "Pods without a controller, protected pods and failing Jobs do not decide the verdict.",
            label="Force",
        ),
    ] = False
    add_like: Annotated[
        tuple[str, ...],
        Flag(
            "N more empty nodes like this one, or of pool/NAME. Without N: the fewest for a yes.",
            metavar="NODE[=N]",
            label="With more nodes like",
            example="node-1=2, or node-1 to find out",
        ),
    ] = ()
    at_max: Annotated[
        bool,
        Flag(
            "Count each autoscaled workload at its maxReplicas.",
            label="Autoscalers at their maximum",
        ),
    ] = False


class _InStep(NamedTuple):
    run: Run
    controller: Controller
    pods: int
    unplaced: int


class CheckedWorkload(Answer, frozen=True):
    """One workload: its pods to place, those left over, and why, in the scheduler's words."""

    kind: str
    namespace: str
    name: str
    pods: int
    unplaced: int
    reasons: list[str]
    stalls: str | None = None  # what its controller waits for
    change: Change = Change.UNCHANGED
    in_release: bool = True  # else it only owns displaced pods
    admission: Admission = Admission.MODELLED


class PlacedPods(Answer, frozen=True):
    """Pods of one workload on one node."""

    workload: str  # KIND/NAMESPACE/NAME
    node: str
    pods: int


class Replays(Answer, frozen=True):
    """How often a `maybe` was played with kube-scheduler's scoring, and placed every pod."""

    run: int
    placed: int


class AddedNodes(Answer, frozen=True):
    """The nodes that a pool's autoscaler would have to add."""

    pool: str
    nodes: int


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
    replays: Replays | None = None  # null unless order, scoring, preemption or new nodes decide
    scale_up: list[AddedNodes] = []  # in the run that `placement` is of
    preempted: int = 0  # expendable pods
    assumes: list[str] = []
    stale: bool = False  # it rests on figures that the API server has not confirmed lately
    outage: list[str] = []
    roll: Roll | None = None
    force: bool = False
    displaced: list[DisplacedPod] = []  # the worst first
    down: list[DownWorkload] = []
    given: list[str] = []  # the what-ifs that the verdict holds under, in words


@collecting_seldom()
def check(
    report: Report,
    release: Release,
    changes: Changes,
    checkpoint: Callable[[], None] = lambda: None,
    at_max: bool = False,
) -> ReleaseCheck:
    """With a number of nodes to find, the verdict is still that of the cluster without them."""
    fork = Fork(report, checkpoint)
    fork.scales_up = changes.scales_up
    fork.add_records(release.records)
    disruption = disruption_of(fork, changes)
    for name, number in changes.add_like:
        add_like(fork, name, number or 0)

    require_label(fork, changes.within)

    def checked(cluster: Fork) -> list[Check]:
        return check_steps(cluster, release, disruption, changes.within, at_max)

    steps = checked(fork)
    verdict = max((each.verdict for each in steps), key=lambda each: each.severity)
    found = _at_their_worst(steps)
    workloads = list(_workloads(found))
    placed = Counter[tuple[str, str]]()
    for run, controller, _, _ in found:
        title = controller.workload.title
        placed.update({(title, node): n for node, n in run.placement(controller).items()})
    unmodelled = dict.fromkeys(
        cause for each in steps for cause in (*each.unmodelled, *each.unsized_pools)
    )
    doubts = (cause for each in steps if verdict is Verdict.MAYBE for cause in each.depends_on())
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
        without=list(disruption.drained),
        outage=list(disruption.stopped),
        force=disruption.force,
        like=like,
        nodes_to_add=nodes_to_add(fork, like, steps, checked) if like else None,
        replays=_replays(steps) if verdict is Verdict.MAYBE else None,
        scale_up=_scale_up(steps),
        preempted=max(each.shown.preempted for each in steps),
        assumes=[
            *assumed_nodes(changes),
            *assumed_changes(steps),
            *assumed_admission(each.controller.workload for each in found if each.pods),
            *dict.fromkeys(t for each in steps for t in each.assumes),
        ],
    )
    if isinstance(worst := max(steps, key=lambda each: each.verdict.severity), DisruptionCheck):
        displaced, down, roll = displaced_of(worst), down_of(worst), roll_of(worst)
        answer = replace(answer, displaced=displaced, down=down, roll=roll)
    return _with_gaps(answer, report)


def _with_gaps(answer: ReleaseCheck, report: Report) -> ReleaseCheck:
    """No yes from an input that is partial or stale. A no stays."""
    marks = gaps.marks(report)
    verdict = Verdict.MAYBE if marks and answer.verdict is Verdict.YES else answer.verdict
    doubts = [f"what is not known: {', '.join(marks)}"] if marks else []
    full = (
        []
        if answer.verdict is Verdict.YES
        else gaps.full_node_marks(report, without={*answer.without, *answer.outage})
    )
    doubts += [f"nodes that count as full: {', '.join(full)}"] if full else []
    return replace(
        answer,
        verdict=verdict,
        unmodelled=[*marks, *answer.unmodelled, *full],
        depends_on=[*doubts, *answer.depends_on] if verdict is Verdict.MAYBE else [],
        replays=None if doubts else answer.replays,
        roll=replace(answer.roll, least_surge=None) if marks and answer.roll else answer.roll,
        nodes_to_add=None if marks else answer.nodes_to_add,
        assumes=[*answer.assumes, *gaps.assumes(report)],
        stale=gaps.rests_on_stale(report, answer.unmodelled),
    )


def _scale_up(steps: Sequence[Check]) -> list[AddedNodes]:
    most = Counter[str]()
    for step in steps:
        most |= Counter(step.shown.scale_up.added())
    return [AddedNodes(*each) for each in sorted(most.items())]


def _replays(steps: Sequence[Check]) -> Replays | None:
    runs = [each.replays for each in steps if each.verdict is Verdict.MAYBE]
    if not all(runs):
        return None
    placed = [not any(run.unplaced for run in same) for same in zip(*runs, strict=True)]
    return Replays(len(placed), sum(placed))


def _at_their_worst(steps: Sequence[Check]) -> list[_InStep]:
    """Each workload, in the step that leaves most of its pods unplaced."""
    found: dict[Hashable, _InStep] = {}
    for step in steps:
        namesakes = Counter[str]()  # as of objects that have only a generateName
        for index, (controller, pods, unplaced) in enumerate(step.outcomes()):
            workload = controller.workload
            namesakes[workload.title] += not workload.hooks
            if step is not steps[0] and not (workload.hooks or unplaced):
                continue  # lost pods are in the first step too, perhaps as part of an upgrade
            key: Hashable = workload.title, namesakes[workload.title]
            if workload.hooks:
                key = id(step.workloads[index].pod_sets)
            if key not in found or unplaced > found[key].unplaced:
                found[key] = _InStep(step.shown, controller, pods, unplaced)
    return list(found.values())


def _workloads(found: Sequence[_InStep]) -> Iterator[CheckedWorkload]:
    explained = 0
    for run, controller, pods, unplaced in found:
        explained += bool(unplaced)
        kind, name = controller.workload.shown
        yield CheckedWorkload(
            kind,
            controller.workload.namespace,
            name,
            pods,
            unplaced,
            run.reasons(controller) if unplaced and explained <= _EXPLAINED_WORKLOADS else [],
            (run.stall(controller) or None) if unplaced else None,
            change=controller.workload.change,
            in_release=not isinstance(controller, Replacer),
            admission=admission_of(controller.workload),
        )


def _ask(context: Context, given: CheckParameters) -> ReleaseCheck:
    changes = dataclasses.replace(
        changes_of(given),
        outage=given.outage,
        roll=given.roll,
        max_surge=given.max_surge,
        max_unavailable=given.max_unavailable,
        force=given.force,
    )
    if not (context.manifests or changes.without or changes.outage or changes.roll):
        raise InputError("check needs a manifest (-f), or nodes (--without, --outage or --roll)")
    if given.at_max and not context.manifests:
        raise InputError("--at-max counts the workloads of a manifest, so it needs -f")
    release = release_of(context, given) if context.manifests else Release()
    if context.manifests and not release.workloads:
        context.warn(Notice("warning", "the input holds no workload"))
    report = context.report()
    if context.api_server:
        release = with_counterparts(release, context.api_server)
    release = tolerating(release, parse_tolerations(given.tolerate))
    answer = _whichever_plugins_are_on(
        report, lambda each: check(each, release, changes, context.checkpoint, given.at_max)
    )
    return replace(answer, given=_what_ifs(given, changes))


def _what_ifs(given: CheckParameters, changes: Changes) -> list[str]:
    said = {
        f"{number} more node{'s' * (number != 1)} like {name}": number
        for name, number in changes.added.items()
    }
    others = {
        f"a surge of {given.max_surge}": given.max_surge,
        "no scale-up": given.no_scale_up,
        "each autoscaler's maximum": given.at_max,
        f"a toleration of {', '.join(given.tolerate)}": given.tolerate,
        f"one {given.within} for each workload": given.within,
        "that pods may be lost": given.force,
    }
    return [text for text, applies in (said | others).items() if applies]


def _whichever_plugins_are_on(
    report: Report, checked: Callable[[Report], ReleaseCheck]
) -> ReleaseCheck:
    """An admission plugin of which nothing is known is a doubt only if it changes the verdict."""
    answer = checked(report)
    settled = list(map(checked, with_plugins_on_and_off(report, answer.unmodelled)))
    if len({each.verdict for each in settled}) > 1:
        doubts = answer.depends_on or [f"what is not modelled: {', '.join(answer.unmodelled)}"]
        return replace(answer, verdict=Verdict.MAYBE, depends_on=doubts)
    if settled and settled[0].verdict is not answer.verdict:
        return max(settled, key=lambda each: each.unplaced)
    return answer


CHECK = Question("check", CheckParameters, ReleaseCheck, _ask, simulates=True, takes_manifests=True)
