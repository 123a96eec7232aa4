"""How many more of a workload fit, where, and what stops the next?"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Annotated

from msgspec import Meta, field
from msgspec.structs import asdict

from exporter.core.inventory.report import Report
from exporter.core.model.errors import InputError, NotFoundError, excerpt, nearest
from exporter.core.model.owners import AUTOSCALERS
from exporter.core.model.records import Kind
from exporter.core.model.settings import Profile
from exporter.core.model.workloads import Like
from exporter.core.simulation.bounds.batches import Batch
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.scenarios import gaps, moves
from exporter.core.simulation.scenarios.baseline import Baseline
from exporter.core.simulation.scenarios.changes import (
    Changes,
    add_like,
    assumed_nodes,
    require_label,
)
from exporter.core.simulation.scenarios.disruptions.check import DisruptionCheck
from exporter.core.simulation.scenarios.disruptions.departures import Departures
from exporter.core.simulation.scenarios.disruptions.disruption import disruption_of
from exporter.core.simulation.scenarios.fit import (
    FitLine,
    PreparedProfile,
    ProfileCounter,
    prepare_profile,
)
from exporter.core.simulation.scenarios.fit_assumptions import left_out_of_count
from exporter.queries.admission import Admission, admission_of, assumed_admission
from exporter.queries.answer import Answer, by_resource
from exporter.queries.parameters import Flag
from exporter.queries.pod_flags import parse_requests, parse_tolerations
from exporter.queries.question import Context, Question
from exporter.queries.what_if import WhatIf, changes_of, release_of
from exporter.sources.workloads.profiles import profile_of, request_profile


class FitParameters(WhatIf, frozen=True):
    request: Annotated[tuple[str, ...], Flag("Per replica. Repeatable.", metavar="NAME=QTY")] = ()
    profile: Annotated[str | None, Flag("A profile of the config.")] = None
    like: Annotated[str | None, Flag("More of a pod that exists.", metavar="NAMESPACE/POD")] = None
    priority: Annotated[int | None, Flag("Also count what fits after preemption.")] = None
    replicas: Annotated[
        Annotated[int, Meta(ge=0)] | None,
        Flag("Exit 1 if fewer fit, and 3 unless so many surely do."),
    ] = None
    make_room: Annotated[bool, Flag("Name few pods to move, so that one more fits.")] = False


class FitSummary(Answer, frozen=True):
    """How many more replicas fit, and on how many nodes each reason stops the next."""

    profile: str
    requests: dict[str, Decimal]
    replicas: int
    replicas_at_least: int | None
    replicas_after_preemption: int | None
    replicas_after_scale_up: int | None  # null without pools, or if unbounded or unknown
    scalable_pools: list[str]  # that could add a node for it
    quota_replicas: int | None
    quota_refusal: str | None
    wanted_replicas: int | None
    upper_bound: bool
    unmodelled: list[str]
    limited_nodes: dict[str, int]
    assumes: list[str]
    stale: bool

    @property
    def limited_by_quota(self) -> bool:
        return self.quota_replicas is not None and self.quota_replicas < self.replicas

    @property
    def possible_replicas(self) -> int:
        """The smaller of the scheduler's count and the quota's."""
        return min(
            self.replicas, self.replicas if self.quota_replicas is None else self.quota_replicas
        )

    @property
    def certain_replicas(self) -> int | None:
        if self.replicas_at_least is None:
            return None
        return min(self.replicas_at_least, self.possible_replicas)

    @property
    def short(self) -> bool:
        """Whether fewer fit than are wanted, even at best."""
        wanted = self.wanted_replicas or 0
        return self.possible_replicas < wanted and not self.may_scale_to(wanted)

    def may_scale_to(self, replicas: int) -> bool:
        bounds = self.replicas_after_scale_up, self.quota_replicas
        return bool(self.scalable_pools) and all(n is None or n >= replicas for n in bounds)


class NodeReplicas(Answer, frozen=True):
    """The replicas on one node, or pods where a replica has several, and what stops the next."""

    node: str
    replicas: int
    limited_by: list[str]


class ProfileReplicas(Answer, frozen=True):
    """The replicas of one profile that fit on a node, and what then stops the next."""

    profile: str
    replicas: int
    limited_by: list[str]


class Move(Answer, frozen=True):
    """A pod to evict, and a node that has room for its replacement."""

    pod: str
    source: str = field(name="from")
    to: str


class Fit(FitSummary, frozen=True):
    """How many more replicas fit, where, and what stops the next."""

    pods_per_replica: int
    nodes: list[NodeReplicas]
    unknown_resources: dict[str, str | None]  # each with the nearest name
    unknown_classes: list[str]
    blocking_taints: dict[str, int]
    moves: list[Move] | None = None  # with make-room; null if none were found
    make_room: bool = False
    admission: Admission = Admission.MODELLED


def fit(
    report: Report,
    profile: Profile,
    changes: Changes = Changes(),  # noqa: B008 - it is frozen
    make_room: bool = False,
    checkpoint: Callable[[], None] = lambda: None,
    every_node: bool = False,
) -> Fit:
    fork = Fork(report, checkpoint)
    disruption = disruption_of(fork, changes)
    fork.scales_up = changes.scales_up
    for name, number in changes.add_like:
        add_like(fork, name, number or 0)
    require_label(fork, changes.within)
    rivals: list[Batch] = []
    assumes = assumed_nodes(changes)
    if disruption.nodes:
        drained = DisruptionCheck(Departures(Baseline(fork), disruption))
        assumes += drained.assumes_that_it_ends()
        fork, rivals = drained.ended.start.fork.fork(), drained.ended.batches
        fork.only_ready_nodes = True
    prepared = prepare_profile(fork, profile, changes.within, rivals)
    if prepared is None:
        assert profile.like
        which = excerpt(profile.like.name) if profile.like.name else "with those labels"
        raise NotFoundError(f"no pod {which} in the namespace {excerpt(profile.like.namespace)}")
    line = prepared.count(fork)
    by_node = prepared.by_node(fork, line.replicas)
    used = [name for name, each in by_node.items() if each.pods]
    assumes += left_out_of_count(fork, prepared.pods, used)
    offered = report.offered_resources()
    asked = {name for pod in prepared.pods for name in pod.resources.never_from_dra}
    return Fit(
        **asdict(_summary(report, line, assumes)),
        pods_per_replica=int(line.requests["pods"]),
        nodes=[
            NodeReplicas(name, each.pods, list(each.limited_by))
            for name, each in sorted(by_node.items(), key=lambda each: (-each[1].pods, each[0]))
            if each.pods or every_node
        ],
        unknown_resources={
            name: nearest(name, offered) for name in sorted(asked - {*offered, "pods"})
        },
        unknown_classes=list(line.missing_classes),
        blocking_taints=prepared.blocking_taints(fork),
        moves=_moves(fork, prepared, line, rivals) if make_room else None,
        make_room=make_room,
        admission=admission_of(profile.workload) if profile.workload else Admission.MODELLED,
    )


def _moves(
    fork: Fork, prepared: PreparedProfile, line: FitLine, rivals: Sequence[Batch]
) -> list[Move] | None:
    """For one replica more than fit now."""
    batches = prepared.batches(line.replicas + 1)
    if any(each.groups for each in batches):
        raise InputError("--make-room does not work for pods that must share a topology domain")
    if line.quota and line.quota.times <= line.replicas:
        return None  # no move frees any quota
    pods = [(each.pod, each.count) for each in (*rivals, *batches)]
    return move_rows(moves.make_room(fork, pods))


def move_rows(found: list[moves.Move] | None) -> list[Move] | None:
    return None if found is None else [Move(*each) for each in found]


def fit_summaries(report: Report, counter: ProfileCounter | None = None) -> list[FitSummary]:
    """A counter that has seen an earlier report looks only at the nodes that changed."""
    return [_summary(report, line) for line in (counter or ProfileCounter()).count(report).values()]


def fits_on_node(
    report: Report, node: str, counter: ProfileCounter | None = None
) -> list[ProfileReplicas]:
    """What the node would take if replicas went nowhere else."""
    found = (counter or ProfileCounter()).on_node(report, node)
    return [
        ProfileReplicas(name, pods, list(limited_by)) for name, (pods, limited_by) in found.items()
    ]


def _summary(report: Report, line: FitLine, assumes: Sequence[str] = ()) -> FitSummary:
    marks = gaps.marks(report)
    return FitSummary(
        profile=line.profile.name,
        requests=by_resource(
            {name: size for name, size in line.requests.items() if name != "pods"}
        ),
        replicas=line.replicas,
        replicas_at_least=None if marks else line.at_least,
        replicas_after_preemption=line.after_preemption,
        replicas_after_scale_up=line.after_scale_up,
        scalable_pools=list(line.scalable_pools),
        quota_replicas=line.quota_replicas,
        quota_refusal=line.quota.refusal if line.quota else None,
        wanted_replicas=line.profile.min_replicas,
        upper_bound=line.upper_bound or bool(marks),
        unmodelled=[*marks, *line.unmodelled, *gaps.full_node_marks(report, line.requests)],
        limited_nodes=line.limited_nodes,
        assumes=[
            *assumes,
            *line.assumes,
            *assumed_admission(filter(None, [line.profile.workload])),
            *gaps.assumes(report),
        ],
        stale=gaps.rests_on_stale(report, line.unmodelled),
    )


def _ask(context: Context, given: FitParameters) -> Fit:
    profile = _chosen_profile(context, given)
    tolerations = (*profile.tolerations, *parse_tolerations(given.tolerate))
    profile = replace(profile, tolerations=tolerations)
    if given.priority is not None:
        profile = replace(profile, priority=given.priority)
    if given.replicas is not None:
        profile = replace(profile, min_replicas=given.replicas)
    changes = changes_of(given)
    if any(number is None for _, number in changes.add_like):
        raise InputError("--add-like: fit needs NODE=N; `check` finds the number")
    return fit(context.report(), profile, changes, given.make_room, context.checkpoint)


def _chosen_profile(context: Context, given: FitParameters) -> Profile:
    manifests, name = context.manifests, given.profile
    if sum(map(bool, (manifests, given.request, name, given.like))) != 1:
        raise InputError(
            "fit needs exactly one of -f MANIFEST, --request NAME=QTY, --profile NAME,"
            " --like NAMESPACE/POD"
        )
    if manifests:
        return profile_of(release_of(context, given))
    if given.request:
        return request_profile(
            parse_requests(given.request), context.settings, given.namespace or ""
        )
    if given.like:
        *_, namespace, pod = [given.namespace or "", *given.like.split("/")]
        like = Like(namespace or context.namespace(), pod)
        return Profile(f"Pod/{pod}", like=like)
    return context.settings.profile(name or "")


def _skips(given: FitParameters) -> frozenset[Kind]:
    """Workloads say what replaces a pod, and what admission adds in a namespace."""
    if not given.request or given.namespace or given.without or given.make_room:
        return frozenset()
    return frozenset({Kind.DEPLOYMENTS, Kind.STATEFUL_SETS, Kind.JOBS, *AUTOSCALERS})


FIT = Question("fit", FitParameters, Fit, _ask, simulates=True, takes_manifests=True, skips=_skips)
FIT_PROFILE = Question("fit/{profile}", FitParameters, Fit, _ask, simulates=True)
