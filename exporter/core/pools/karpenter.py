"""Karpenter's NodePools, joined to their claims and nodes."""

from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal

from msgspec import structs

from exporter.core.gpu.vendors import VENDORS, accelerator_of
from exporter.core.model.placement import Requirement
from exporter.core.model.pools import NODE_POOL_LABEL, NODES, NodeClaim, NodePool, PoolSettings
from exporter.core.model.quantity import ONE
from exporter.core.model.records import Amounts, Node, NodeState, Record
from exporter.core.model.settings import Settings
from exporter.core.pools.groups import (
    Arrival,
    Autoscaler,
    Group,
    NodeSize,
    PoolState,
    added_up,
    left_of,
    nodes_within,
)
from exporter.core.pools.instance_types import (
    INSTANCE_TYPE,
    allows,
    have_nvidia_gpus,
    may_have_accelerators,
    may_measure,
    named_values,
    on_key,
)
from exporter.core.pools.sizes import Member, accelerators_in, described_size, live_sizes


def karpenter_groups(
    pools: Mapping[str, Record],
    claims: Mapping[str, Record],
    nodes: Sequence[Member],
    settings: Settings,
) -> Iterator[Group]:
    claims_of: dict[str, list[NodeClaim]] = {}
    members_of: dict[str, list[Member]] = {}
    for _, claim in sorted(claims.items()):
        if isinstance(claim, NodeClaim):
            claims_of.setdefault(claim.pool, []).append(claim)
    for each in nodes:
        members_of.setdefault(each.node.labels.get(NODE_POOL_LABEL, ""), []).append(each)
    for name, pool in sorted(pools.items()):
        if isinstance(pool, NodePool):
            yield _group(name, pool, claims_of.get(name, []), members_of.get(name, []), settings)


def requirements_of(pool: NodePool) -> list[Requirement]:
    labels = (Requirement(key, "In", (value,)) for key, value in pool.labels.items())
    return [*labels, *pool.requirements]


def _group(
    name: str, pool: NodePool, claims: list[NodeClaim], members: list[Member], settings: Settings
) -> Group:
    given, requirements = settings.pools.get(name, PoolSettings()), requirements_of(pool)
    sizes = _sizes(requirements, claims, members, given.node, settings)
    limits = pool.limits.copy()
    if given.max_nodes is not None:
        limits[NODES] = min(Decimal(given.max_nodes), limits.get(NODES, Decimal("inf")))
    capacity = pool.resources
    if capacity is None or NODES not in capacity:
        names = {each.name for each in members}
        machines = [each.node for each in members if each.node.state is not NodeState.DRAINING]
        machines += (each.node for each in claims if each.node and each.node_name not in names)
        counted = added_up(each.capacity for each in machines) if capacity is None else capacity
        capacity = {name: n for name, n in counted.items() if n >= 0}
        capacity[NODES] = Decimal(len(machines))
    state, cause = _state(pool, claims)
    if state is PoolState.CAN_GROW and _is_at_limit(requirements, sizes, limits, capacity):
        state = PoolState.AT_LIMIT
    return Group(
        name,
        name,
        Autoscaler.KARPENTER,
        state,
        cause,
        limits,
        capacity,
        pool.replicas or 0,
        tuple(each.name for each in members),
        tuple(sizes),
        tuple(_arrivals(claims, sizes, settings)),
        pool.labels,
        accelerators_in(sizes, settings) or _declared_accelerators(pool, settings),
        may_have_accelerators(requirements),
        pool,
    )


def _state(pool: NodePool, claims: list[NodeClaim]) -> tuple[PoolState, str]:
    if pool.replicas is not None:
        return PoolState.STATIC, "it has spec.replicas, so it never grows for a pod"
    if pool.ready is False:
        return PoolState.NOT_READY, pool.problem
    if failure := next((each.failure for each in claims if each.failure), pool.problem):
        return PoolState.BACKOFF, failure
    if pool.invalid:
        return PoolState.UNKNOWN, f"its {pool.invalid[0]} is unreadable"
    if pool.ready is None:
        return PoolState.UNKNOWN, "Karpenter has not said whether it is ready"
    return PoolState.CAN_GROW, ""


def _sizes(
    requirements: list[Requirement],
    claims: list[NodeClaim],
    members: list[Member],
    given: Node | None,
    settings: Settings,
) -> list[NodeSize]:
    """One for each instance type that the pool still allows."""
    starting = {each.node_name for each in claims if not each.initialized}
    launched = {each.node.labels.get(INSTANCE_TYPE): each.node for each in claims if each.node}
    by_type: dict[object, NodeSize] = {}
    for size in live_sizes(each for each in members if each.name not in starting):
        name = size.node.labels.get(INSTANCE_TYPE)
        by_type.setdefault(name or size.example, size._replace(launched=launched.get(name)))
    for name in launched.keys() - by_type.keys():
        by_type[name] = described_size(launched[name], settings)._replace(launched=launched[name])
    of_types = [each for each in requirements if is_of_type(each.key)]
    sizes = [
        size
        for _, size in sorted(by_type.items(), key=lambda each: str(each[0]))
        if all(
            each.matches(size.node.labels[each.key])
            for each in of_types
            if each.key in size.node.labels
        )
    ]
    if sizes or not given:
        return sizes
    types = named_values(on_key(requirements, INSTANCE_TYPE)) or []
    only_type = {INSTANCE_TYPE: types[0]} if len(types) == 1 else {}
    return [described_size(structs.replace(given, labels=only_type | given.labels), settings)]


def is_of_type(label: str) -> bool:
    """Whether the instance type decides it."""
    name = label.partition("/")[2]
    return label == "kubernetes.io/arch" or name.startswith(("instance-", "sku-"))


def other_types(
    requirements: Sequence[Requirement], sizes: Sequence[NodeSize]
) -> list[Requirement]:
    """The requirements, for a type that is none of these."""
    seen = tuple(filter(None, (each.node.labels.get(INSTANCE_TYPE) for each in sizes)))
    return [*requirements, *([Requirement(INSTANCE_TYPE, "NotIn", seen)] if seen else ())]


def _is_at_limit(
    requirements: list[Requirement], sizes: list[NodeSize], limits: Amounts, capacity: Amounts
) -> bool:
    """A limit of 0 on a device only keeps such types out."""
    left = left_of(limits, capacity)
    if any(n < 0 or (not n and (limits[name] or "/" not in name)) for name, n in left.items()):
        return True
    if any(nodes_within(left, each.counted) != 0 for each in sizes):
        return False
    others = other_types(requirements, sizes)
    return named_values(on_key(others, INSTANCE_TYPE)) == [] or not may_measure(others, {}, left)


def _arrivals(
    claims: list[NodeClaim], sizes: list[NodeSize], settings: Settings
) -> Iterator[Arrival]:
    by_type = {each.node.labels.get(INSTANCE_TYPE): each for each in sizes}
    alike: dict[object, NodeSize] = {}
    for claim in (each for each in claims if not (each.initialized or each.failure)):
        if claim.node is None:
            yield Arrival(1, None)
            continue
        if (key := frozenset(claim.node.labels.items())) not in alike:
            size = by_type.get(claim.node.labels.get(INSTANCE_TYPE)) or described_size(
                claim.node, settings
            )
            labels = size.node.labels | claim.node.labels  # with those that agents will add
            alike[key] = size._replace(
                node=structs.replace(size.node, labels=labels), launched=claim.node
            )
        yield Arrival(1, alike[key], claim.node_name)


def _declared_accelerators(pool: NodePool, settings: Settings) -> frozenset[str]:
    names = {name for name, limit in pool.limits.items() if limit >= ONE}
    names.update(each.key for each in pool.taints)
    for each in pool.requirements:
        if each.key.endswith("-gpu-manufacturer") and each.operator == "In":
            names.update(VENDORS[name].resource for name in VENDORS if allows([each], name))
    found = frozenset(name for name in names if accelerator_of(name, settings))
    return found or frozenset([VENDORS["nvidia"].resource] * have_nvidia_gpus(pool.requirements))
