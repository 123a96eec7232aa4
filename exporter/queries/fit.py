"""How many more of a workload fit, where, and what stops the next?"""

from decimal import Decimal

from msgspec.structs import asdict

from exporter.core.inventory.report import Report
from exporter.core.model.errors import nearest
from exporter.core.model.settings import Profile
from exporter.core.scheduling.fit import FitLine, count_profile, count_profiles
from exporter.queries.answer import Answer, by_resource


class FitSummary(Answer, frozen=True):
    """How many more replicas fit, and on how many nodes each reason stops the next."""

    profile: str
    requests: dict[str, Decimal]
    replicas: int
    replicas_after_preemption: int | None
    wanted_replicas: int | None
    upper_bound: bool
    unmodelled: list[str]
    limited_nodes: dict[str, int]


class NodeReplicas(Answer, frozen=True):
    """The replicas that fit on one node, and what then stops the next."""

    node: str
    replicas: int
    limited_by: list[str]


class ProfileReplicas(Answer, frozen=True):
    """The replicas of one profile that fit on a node, and what then stops the next."""

    profile: str
    replicas: int
    limited_by: list[str]


class Fit(FitSummary, frozen=True):
    """How many more replicas fit, where, and what stops the next."""

    nodes: list[NodeReplicas]
    unknown_resources: dict[str, str | None]  # each with the nearest name
    unknown_classes: list[str]
    blocking_taints: dict[str, int]


def fit(report: Report, profile: Profile) -> Fit:
    line = count_profile(report, profile)
    fits = line.nodes
    most_first = sorted(report.resources.items(), key=lambda each: -each[1].capacity)
    offered = [name for name, totals in most_first if totals.capacity]
    return Fit(
        **asdict(_summary(line)),
        nodes=[
            NodeReplicas(name, each.replicas, list(each.limited_by))
            for name, each in sorted(fits.items(), key=lambda each: (-each[1].replicas, each[0]))
            if each.replicas
        ],
        unknown_resources={
            name: nearest(name, offered)
            for name in line.plan.requests
            if name not in offered and name != "pods"
        },
        unknown_classes=list(line.plan.missing_classes),
        blocking_taints=line.blocking_taints,
    )


def fit_summaries(report: Report) -> list[FitSummary]:
    return [_summary(line) for line in count_profiles(report).values()]


def fits_on_node(report: Report, node: str) -> list[ProfileReplicas]:
    fits = [(name, line.nodes[node]) for name, line in count_profiles(report).items()]
    return [ProfileReplicas(name, each.replicas, list(each.limited_by)) for name, each in fits]


def _summary(line: FitLine) -> FitSummary:
    plan = line.plan
    return FitSummary(
        profile=plan.profile.name,
        requests=by_resource(
            {name: size for name, size in plan.requests.items() if name != "pods"}
        ),
        replicas=line.replicas,
        replicas_after_preemption=line.after_preemption,
        wanted_replicas=plan.profile.min_replicas,
        upper_bound=line.upper_bound,
        unmodelled=list(line.unmodelled),
        limited_nodes=line.limited_nodes,
    )
