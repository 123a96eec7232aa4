"""A drain, an outage or a roll in words, for the terminal and the page alike."""

from collections import Counter

from exporter.core.model.printable import some_of
from exporter.core.simulation.scenarios.check import Verdict
from exporter.core.simulation.scenarios.disruptions.disruption import Fate
from exporter.queries.check import ReleaseCheck
from exporter.views.formatting import plural

FATES = {  # each goes on from "2 pods"
    Fate.BLOCKED: "can never be evicted",
    Fate.EXPENDABLE: "of low priority would find no node",
    Fate.LOST: "would be lost",
    Fate.REFUSED: "could not be created again",
    Fate.WAITS: "would have to wait",
    Fate.PINNED: "could run nowhere else",
    Fate.NO_ROOM: "would find no room",
    Fate.AWAITS_FENCING: "would wait for the dead node to be fenced",
    Fate.RETURNS: "may come back to the same node",
    Fate.PROTECTED: "should not be evicted",
    Fate.PLACED: "would be placed",
}


def subject(answer: ReleaseCheck) -> str:
    """Empty if no node goes out."""
    rolled = answer.roll.nodes if answer.roll else []
    parts = ("drain", answer.without), ("outage", answer.outage), ("roll", rolled)
    return " and ".join(f"the {what} of {_nodes(names)}" for what, names in parts if names)


def _nodes(names: list[str]) -> str:
    return names[0] if len(names) == 1 else f"{len(names)} nodes ({some_of(names)})"


def unsure(pods: int) -> str:
    if pods == 1:
        return "1 pod is not sure to be placed"
    return f"not all of {pods} pods are sure to be placed"


def verdict(answer: ReleaseCheck) -> str:
    """It names the fates that decide, the worst first."""
    fates = Counter(each.fate for each in answer.displaced)
    said = [
        f"{plural(number, 'pod')} {FATES[fate]}"
        for fate, number in fates.items()
        if fate.verdict(answer.force) is not Verdict.YES
    ]
    pods = plural(answer.pods, "pod")
    if answer.verdict is Verdict.YES:
        placed = answer.pods - answer.unplaced
        ends = {Fate.PLACED: placed} | {fate: fates[fate] for fate in (Fate.EXPENDABLE, Fate.LOST)}
        said = [f"{plural(number, 'pod')} {FATES[fate]}" for fate, number in ends.items() if number]
    elif not said and answer.verdict is Verdict.NO:
        said = [f"{answer.unplaced} of {pods} would not be placed"]
    elif not said:
        said = [unsure(answer.pods) if answer.pods else "no pod is known to move"]
    what = ", ".join(said) or "no pod has to move"
    return f"{answer.verdict.capitalize()}: in {subject(answer)}, {what}"


def first_cause(answer: ReleaseCheck) -> list[str]:
    """Of the worst pod, if that decides anything."""
    worst = (
        each for each in answer.displaced[:1] if each.fate.verdict(answer.force) != Verdict.YES
    )
    return [f"{each.namespace}/{each.pod} on {each.node}: {each.cause}" for each in worst]


def rounds(answer: ReleaseCheck) -> list[str]:
    said = []
    if roll := answer.roll:
        nodes = plural(roll.max_unavailable, "node")
        said.append(f"The roll takes {plural(roll.rounds, 'round')} of {nodes}.")
        if not roll.surge_sought:
            said.append("It moves too many pods to seek the least surge: try --max-surge N.")
        elif roll.least_surge is None:
            said.append("No surge makes it certain that no pod waits.")
        else:
            said.append(f"The least surge with which no pod waits: --max-surge {roll.least_surge}.")
    return said


def consequences(answer: ReleaseCheck) -> list[str]:
    said = rounds(answer)
    if answer.down:
        names = some_of([f"{each.namespace}/{each.workload}" for each in answer.down])
        said.append(f"Down, at least for a moment: {plural(len(answer.down), 'workload')}: {names}")
    return said
