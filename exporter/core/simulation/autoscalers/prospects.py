"""What each pool would do for a pod that no node takes."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from exporter.core.inventory.pools import pools_in
from exporter.core.model.nodes import NODE_NAME_LABEL
from exporter.core.model.placement import Term
from exporter.core.model.pools import POOL_KINDS
from exporter.core.model.quantity import ONE, ZERO, plain, unit_of
from exporter.core.model.records import Amounts, Kind
from exporter.core.pools.groups import Group, PoolState, nodes_within
from exporter.core.pools.ledger import Pool
from exporter.core.simulation.autoscalers.cluster_autoscaler import ClusterAutoscaler
from exporter.core.simulation.autoscalers.karpenter import Karpenter
from exporter.core.simulation.autoscalers.new_nodes import NewNodes
from exporter.core.simulation.autoscalers.scaler import OTHER_POOL, Candidate, Scaler
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.matching import PodMatcher
from exporter.core.simulation.cluster.node_changes import HOSTNAME, add_node
from exporter.core.simulation.scheduler.filters.framework import PreparedPod


class Outlook(StrEnum):
    """The best first."""

    ARRIVING = "arriving"
    SCALABLE = "scalable"
    POOL_LIMIT = "pool_limit"
    REFUSED = "refused"


class Prospect(NamedTuple):
    pool: str
    outlook: Outlook
    cause: str
    sized: bool = True  # False where it rests on a node whose size we do not know
    resource: str = ""  # whose limit stops it

    @property
    def is_hopeful(self) -> bool:
        return self.outlook in (Outlook.ARRIVING, Outlook.SCALABLE)


def pools_of(fork: Fork) -> Mapping[str, Pool]:
    """With the NodePools that a release brings."""
    report = fork.report
    if fork.records(Kind.NODE_POOLS) is report.records.get(Kind.NODE_POOLS):
        return report.pools
    records = {kind: fork.records(kind) for kind in POOL_KINDS}
    return pools_in(records, report.nodes, report.pending_pods.values(), fork.settings)


def scaler_of(group: Group, fork: Fork, new_nodes: NewNodes, lost: Sequence[Term]) -> Scaler:
    return (Karpenter if group.node_pool else ClusterAutoscaler)(group, fork, new_nodes, lost)


class Autoscalers:
    def __init__(
        self, fork: Fork, lost: Sequence[Term] = (), replaced: Collection[str] = ()
    ) -> None:
        """No node that matches a term of `lost` can be had. `replaced` is as for NewNodes."""
        new_nodes = NewNodes(fork, replaced)
        self.by_pool = {
            name: [scaler_of(group, fork, new_nodes, lost) for group in pool.groups]
            for name, pool in (pools_of(fork).items() if fork.scales_up else ())
        }
        self.scalers = [each for scalers in self.by_pool.values() for each in scalers]

    def follow(self, earlier: "Autoscalers | None") -> None:
        known = {each.name: each for each in earlier.scalers} if earlier else {}
        for each in self.scalers:
            each.follow(known.get(each.name))

    def prospects(
        self, fork: Fork, pod: PreparedPod, left: Mapping[Group, Amounts] | None = None
    ) -> list[Prospect]:
        return prospects(self.scalers, fork, pod, left)

    def may_serve(self, fork: Fork, pod: PreparedPod) -> bool:
        return any(each.is_hopeful for each in self.prospects(fork, pod))


def prospects(
    scalers: Sequence[Scaler],
    fork: Fork,
    pod: PreparedPod,
    left: Mapping[Group, Amounts] | None = None,
) -> list[Prospect]:
    """By pool that it may use, the best first. With `left`, sized arrivals are in the fork."""
    found = []
    for scaler in scalers:
        arriving = _arriving(scaler, fork, pod, sized_too=left is None)
        room = scaler.group.left if left is None else left[scaler.group]
        found.append(arriving or _prospect(scaler, fork, pod, room))
    best: dict[str, Prospect] = {}
    for each in sorted(found, key=lambda e: (list(Outlook).index(e.outlook), not e.sized)):
        if each.cause != OTHER_POOL:
            best.setdefault(each.pool, each)
    return list(best.values())


def lasting(lost: Sequence[Term]) -> tuple[Term, ...]:
    """Those of an outage's selectors that a new node could match."""
    return tuple(
        term for term in lost if not any(NODE_NAME_LABEL.fullmatch(e.key) for e in term.expressions)
    )


def takes(fork: Fork, candidate: Candidate, pod: PreparedPod) -> bool:
    grown = fork.fork()
    return pod.fits_on_any(grown, [add_node(grown, candidate.template, 0)])


def _arriving(scaler: Scaler, fork: Fork, pod: PreparedPod, sized_too: bool) -> Prospect | None:
    found = Prospect(scaler.group.pool, Outlook.ARRIVING, "a node is on its way")
    candidates = {
        each.template: each
        for a in scaler.group.arrivals
        if sized_too and (each := scaler.arriving(a))
    }
    if any(scaler.copies(each, pod) and takes(fork, each, pod) for each in candidates.values()):
        return found
    if any(each.size is None for each in scaler.group.arrivals):
        unbounded = _prospect(scaler, fork, pod, {})
        if unbounded.outlook is Outlook.SCALABLE:
            return found._replace(sized=sized_too and unbounded.sized)
    return None


def _prospect(scaler: Scaler, fork: Fork, pod: PreparedPod, left: Amounts) -> Prospect:
    group, options = scaler.group, scaler.options(pod)

    def refused(cause: str) -> Prospect:
        return Prospect(group.pool, Outlook.REFUSED, cause)

    if cause := options.refusal or scaler.ignores(pod.template):
        return refused(cause)
    large = [each for each in options.candidates if scaler.would_add(each, pod)]
    if not (large or scaler.may_add_unseen(pod, {})):
        return refused(_too_small(scaler, pod))
    if group.state in (PoolState.STATIC, PoolState.NOT_READY):
        return refused(group.cause)
    if cause := scaler.halt(fork):
        return refused(cause)
    large.sort(key=lambda each: (nodes_within(left, each.size.counted) == 0, each.guessed))
    best = next((each for each in large if takes(fork, each, pod)), None)
    if best is None and (large or _needs_partner(fork, pod)):
        return refused("the pod's affinity, spread, ports or claims rule out a new node")
    sized = best is not None and not best.guessed
    if group.state is PoolState.BACKOFF:
        return Prospect(group.pool, Outlook.POOL_LIMIT, f"it is in backoff: {group.cause}", sized)
    if best and nodes_within(left, best.size.counted) != 0:
        return Prospect(group.pool, Outlook.SCALABLE, "it could add a node", sized)
    if scaler.may_add_unseen(pod, left):
        cause = "it may add a node, of a size that we have not seen"
        return Prospect(group.pool, Outlook.SCALABLE, cause, sized=False)
    if not (group.sizes or group.node_pool):
        return refused("it is at its limit")  # and nothing tells that it would serve the pod
    resource, cause = _limit(group, left, best.size.counted if best else pod.template.requests)
    return Prospect(group.pool, Outlook.POOL_LIMIT, cause, sized, resource)


def _too_small(scaler: Scaler, pod: PreparedPod) -> str:
    lacks: Iterator[str] = (
        name
        for name, request in pod.resources.requests.items()
        if all(each.empty.free.get(name, 0) < request for each in scaler.options(pod).candidates)
    )
    if scaler.options(pod).candidates and (name := next(lacks, "")):
        return f"its nodes have too little {name}"
    return "none of the nodes that it may launch suits the pod"


def _limit(group: Group, left: Amounts, needed: Amounts) -> tuple[str, str]:
    name = min(left, key=lambda each: left[each] / (needed.get(each) or ONE))
    if unit_of(name) == "byte":
        return name, f"its limit of {name} leaves too little for a node"
    rest, limit = plain(max(ZERO, left[name])), plain(group.limits[name])
    whole = f", and a node takes {plain(needed[name])}" if left[name] > 0 and name in needed else ""
    return name, f"its limit of {limit} {name} leaves {rest}{whole}"


def _needs_partner(fork: Fork, pod: PreparedPod) -> bool:
    """Whether it must run beside a pod that a new node cannot be near."""
    template, terms = pod.template, pod.template.constraints.affinity
    if not terms:
        return False
    partners = PodMatcher(fork, template.namespace, terms)
    if not partners.pods_by_node():
        return not partners.selects(template)
    return any(each.topology_key == HOSTNAME for each in terms)
