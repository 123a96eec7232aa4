"""DynamicResources. A node's own devices give it room; those of several nodes limit a domain."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial

from msgspec.structs import replace

from exporter.core.dra.cel import Budget
from exporter.core.gpu.vendors import accelerator_of, driver_vendor
from exporter.core.model.devices import (
    MAX_PODS_PER_CLAIM,
    Device,
    ResourceClaim,
    ResourceSlice,
)
from exporter.core.model.records import Kind, PodField, Record
from exporter.core.model.settings import Settings
from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.cluster.fork import Fork, NodeValues, SimulatedNode
from exporter.core.simulation.scheduler.filters.devices import claims, rivals
from exporter.core.simulation.scheduler.filters.devices.allocator import (
    Copies,
    allocate,
    copies_allowed,
)
from exporter.core.simulation.scheduler.filters.devices.candidates import (
    ClaimRequest,
    Matching,
    needs_of,
    selecting,
)
from exporter.core.simulation.scheduler.filters.devices.reach import (
    Reach,
    only_on,
    overlap,
    reached_by,
    stands_apart,
)
from exporter.core.simulation.scheduler.filters.devices.supply import (
    as_held,
    claimed,
    reaches,
    shared_pools,
    taken_on,
)
from exporter.core.simulation.scheduler.filters.interface import (
    UNLIMITED,
    DomainLimit,
    Filter,
    Need,
    PodRefusedError,
    Refusal,
    Room,
    SameDomain,
    Units,
    unread,
)

CANNOT_ALLOCATE = Refusal(claims.REASON, "cannot allocate all claims")
NOT_AVAILABLE = Refusal(claims.REASON, "resourceclaim not available on the node")
IN_USE = Refusal(claims.REASON, "resourceclaim in use")

_OF_DEVICES = (
    Kind.RESOURCE_SLICES,
    Kind.RESOURCE_CLAIMS,
    Kind.DEVICE_CLASSES,
    Kind.DEVICE_TAINT_RULES,
)
_MOST_PODS = 150_000  # a domain is counted no further
_NO_DEVICE = Room(0, (CANNOT_ALLOCATE,))


class DynamicResources(Filter):
    pod_fields = (PodField.DETAILS,)
    marks_nodes = True

    def __init__(self, fork: Fork, pod: PodTemplate) -> None:
        self._pod = pod
        self._claims = claims.shared_claims(fork, pod)
        new = claims.new_claims(fork, pod, self._claims)
        self._budget = Budget()
        self._needs = tuple(needs_of(new, fork.records(Kind.DEVICE_CLASSES), self._budget))
        self._reach = Reach(self._needs, shared_pools(fork) if self._needs else ())
        self._domains: NodeValues[str] = NodeValues()

        # A node's figures have its own devices, so for most pods a change to those is no new start.
        self.kinds = Kind.DEVICE_CLASSES, Kind.RESOURCE_CLAIM_TEMPLATES
        if self._claims or self._reach.pools:
            self.kinds += Kind.RESOURCE_SLICES, Kind.RESOURCE_CLAIMS, Kind.DEVICE_TAINT_RULES
        self._slices = fork.records(Kind.RESOURCE_SLICES)
        choices = [choice for need in self._needs for choice in need.choices]
        self.unmodelled = (
            *(Unmodelled.DAMAGED.of(each.name) for each in new if each.damaged),
            *(cause for choice in choices for cause in choice.doubts()),
        )
        if len({choice.asked.admin_access for choice in choices}) > 1:
            self.unmodelled += (Unmodelled.ADMIN_ACCESS,)

    def is_outdated(self, fork: Fork) -> bool:
        """Devices that have gone must not stay charged to the budget of its selectors."""
        if fork.records(Kind.RESOURCE_SLICES) is self._slices:
            return False
        return self._budget.half_spent or bool(shared_pools(fork))

    def room(self, fork: Fork, node: SimulatedNode) -> Room | None:
        if not all(reaches(claim.nodes, node) for claim in self._claims.values()):
            return Room(0, (NOT_AVAILABLE,))
        room = self._room_by_devices(fork, node)
        for claim in self._current_claims(fork).values():
            left = MAX_PODS_PER_CLAIM - len(claim.pods if claim.nodes == only_on(node) else ())
            if room is None or left < room.copies:
                certain = room.at_least if room and room.at_least < left else None
                room = Room(max(0, left), (IN_USE,), certain, room.unmodelled if room else ())
        return room

    def _room_by_devices(self, fork: Fork, node: SimulatedNode) -> Room | None:
        needs, pools, taken = self._needs_on(fork, node), node.device_pools, taken_on(fork, node)
        causes: set[str] = set()
        if domain := self._reach.domain_of(node, needs):
            if stands_apart(domain, needs, node):
                needs = tuple(need for need in needs if need not in domain.needs)
            else:
                pools, taken = (*pools, *domain.pools), [*taken, *claimed(fork, domain.pools)]
                causes.add(Unmodelled.SHARED_DEVICES)
        if not needs:
            return None
        if not pools:
            return _NO_DEVICE
        fork.checkpoint()
        matching = Matching(needs, pools, as_held(taken))
        # One past the node's pod slots, so that they and not the devices are what stops the next.
        slots = int(node.node.allocatable.get("pods", 0))
        certain, most = copies_allowed(matching.problem, max(0, min(slots, _MOST_PODS)) + 1)
        if matching.unmodelled:
            most = max(most, 1)  # a node without room has no say in what is marked
        causes |= matching.unmodelled
        return Room(
            most, (CANNOT_ALLOCATE,), certain if certain < most else None, tuple(sorted(causes))
        )

    def _current_claims(self, fork: Fork) -> dict[str, ResourceClaim]:
        return {key: claims.current_claim(fork, key) or each for key, each in self._claims.items()}

    def _needs_on(self, fork: Fork, node: SimulatedNode) -> tuple[ClaimRequest, ...]:
        """A claim that was since allocated elsewhere still counts: `limits` closes the node."""
        met = {k for k, claim in self._current_claims(fork).items() if claim.nodes == only_on(node)}
        return tuple(
            need
            for need in self._needs
            if need.shared not in met
            and (not need.resource or claims.served_by_dra(fork, (need.resource,), node))
        )

    def _domain_of(self, fork: Fork) -> Mapping[str, str]:
        """For the nodes on which shared devices alone meet some needs."""

        def name(node: SimulatedNode) -> str | None:
            needs = self._needs_on(fork, node)
            domain = self._reach.domain_of(node, needs)
            return domain.name if domain and stands_apart(domain, needs, node) else None

        return self._domains.update(fork, name).by_node if self._reach.pools else {}

    def _by_domain(self, fork: Fork) -> tuple[dict[str, Copies], set[str]]:
        """The copies that each domain's devices allow, and what makes that uncertain."""
        domains = [self._reach.domains[name] for name in set(self._domain_of(fork).values())]
        allocated = {key for key, claim in self._current_claims(fork).items() if claim.allocated}
        held = as_held([*claimed(fork, self._reach.pools), *fork.shared_devices])
        counts, causes = {}, set[str]()
        for domain in domains:
            fork.checkpoint()
            needs = [need for need in domain.needs if need.shared not in allocated]
            matching = Matching(needs, domain.pools, held)
            counts[domain.name] = copies_allowed(matching.problem, _MOST_PODS)
            causes |= matching.unmodelled
        if overlap(domains) or any(each.certain < each.most for each in counts.values()):
            causes.add(Unmodelled.SHARED_DEVICES)
        return counts, causes

    def unmodelled_in(self, fork: Fork) -> tuple[str, ...]:
        return *self.unmodelled, *sorted(self._by_domain(fork)[1])

    def limits(self, fork: Fork) -> Sequence[DomainLimit]:
        limits = []
        counts = self._by_domain(fork)[0]
        if have := {name: -each.most for name, each in counts.items() if each.most < _MOST_PODS}:
            domain_of = {node: name for node, name in self._domain_of(fork).items() if name in have}
            limits.append(DomainLimit(CANNOT_ALLOCATE, domain_of, have, 0, self._is_own))
        for key, claim in self._current_claims(fork).items():
            # Where the claim is on one node, that node's room has this limit.
            if self._reach.pools or not self._needs_a_node(key, claim):
                everywhere = dict.fromkeys(fork.nodes(), key)
                have, uses = {key: len(claim.pods)}, partial(_uses, key)
                limits.append(DomainLimit(IN_USE, everywhere, have, MAX_PODS_PER_CLAIM, uses))
            if claim.nodes != self._claims[key].nodes:
                away = {
                    n: key for n, node in fork.nodes().items() if not reaches(claim.nodes, node)
                }
                limits.append(DomainLimit(NOT_AVAILABLE, away, {}, 0, lambda other: False))
        return limits

    def _is_own(self, other: PodTemplate) -> bool:
        return other == self._pod

    def _needs_a_node(self, key: str, claim: ResourceClaim) -> bool:
        if claim.allocated:
            return claim.nodes is not None and all(term.fields for term in claim.nodes)
        return any(need.shared == key for need in self._needs)

    def same_domain(self, fork: Fork) -> SameDomain | None:
        """The first copy has a shared claim allocated, and the others must reach its devices."""
        current = self._current_claims(fork)
        first = {need for need in self._needs if need.shared and not current[need.shared].allocated}
        if not first:
            return None
        domain_of, known = {name: name for name in fork.nodes()}, True
        for name, node in fork.nodes().items() if self._reach.pools else ():
            needs = self._needs_on(fork, node)
            if domain := self._reach.domain_of(node, needs):
                known = known and stands_apart(domain, needs, node)
                wanted = [
                    each.device
                    for pool in domain.pools
                    for each in pool.devices
                    if selecting(first, each.device)
                ]
                if first <= set(domain.needs) and not all(d.type.binds_to_node for d in wanted):
                    domain_of[name] = repr([(each.name, each.reach) for each in wanted])
                    known = known and len({(d.reach, d.type.binds_to_node) for d in wanted}) == 1
        return SameDomain(NOT_AVAILABLE, domain_of, known)

    def reserve(self, fork: Fork, node: SimulatedNode, copies: int) -> None:
        for _ in range(copies if self._needs else 0):
            if not self._allocate(fork, fork.node(node.name)):
                break
        for key, claim in self._current_claims(fork).items():
            # No real pod's key has a space.
            pods = (*claim.pods, *["new pod"] * copies)
            fork.claims = {**fork.claims, key: replace(claim, allocated=True, pods=pods)}

    def _allocate(self, fork: Fork, node: SimulatedNode) -> bool:
        current = self._current_claims(fork)
        needs = tuple(
            need
            for need in self._needs_on(fork, node)
            if not (need.shared and current[need.shared].allocated)
        )
        if not needs:
            return False
        domain = self._reach.domain_of(node, needs)
        shared = domain.pools if domain else ()
        held = as_held([*taken_on(fork, node), *claimed(fork, shared), *fork.shared_devices])
        matching = Matching(needs, (*node.device_pools, *shared), held)
        if (picks := allocate(matching.problem)) is None:
            return False
        devices: dict[str, list[Device]] = {need.shared: [] for need in needs}
        for pick in picks:
            device, allocation = matching.device(pick), matching.allocation(pick)
            devices[needs[pick.request].shared].append(device)
            if allocation and device.node:
                node = node.with_device(allocation)
            elif allocation:
                fork.shared_devices += (allocation,)
        fork.put(node)
        for key in devices.keys() - {""}:
            claim = replace(current[key], allocated=True, nodes=reached_by(devices[key], node))
            fork.claims = {**fork.claims, key: claim}
        return True

    def taken_by(self, fork: Fork, other: PodTemplate) -> int:
        by_request = self._taken(fork, other)
        if by_request is None or (by_request and any(need.shared for need in self._needs)):
            return UNLIMITED
        shares_claim = any(_uses(key, other) for key in self._claims)
        return max([int(shares_claim), *(each.copies for each in by_request.values())])

    def in_units(
        self, fork: Fork, node: SimulatedNode, others: Sequence[PodTemplate]
    ) -> list[Units] | None:
        if self._claims or self._reach.pools or self._needs_on(fork, node) != self._needs:
            return None
        taken: dict[int, list[int]] = {}
        per_copy = {}
        for index, other in enumerate(others):
            by_request = self._taken(fork, other)
            if by_request is None or any(each.in_groups for each in by_request.values()):
                return None
            for number, lost in by_request.items():
                taken.setdefault(number, [0] * len(others))[index] = lost.devices
                per_copy[number] = lost.per_copy
        matching = Matching(self._needs, node.device_pools, as_held(taken_on(fork, node)))
        free = list(matching.whole_devices())
        return [Units(len(free[n] or ()), per_copy[n], taken[n]) for n in taken]

    def _taken(self, fork: Fork, other: PodTemplate) -> dict[int, rivals.Taken] | None:
        def worked_out() -> dict[int, rivals.Taken] | None:
            theirs = self._wanted_by(fork, other)
            return rivals.taken_from(self._own_wanted(fork), theirs) if theirs else {}

        # The template is kept beside the result, so that its id stays its own.
        return fork.memo((self, id(other)), lambda: (other, worked_out()))[1]

    def needs(self, fork: Fork, nodes: Collection[str]) -> Sequence[Need]:
        """For each request that takes whole devices of its node: the free ones that would do."""
        supplies: dict[ClaimRequest, dict[str, int]] = {
            need: {} for need in self._needs if not (need.shared or self._reach.pools)
        }
        for name in nodes if supplies else ():
            node = fork.node(name)
            needs = [need for need in self._needs_on(fork, node) if need in supplies]
            matching = Matching(needs, node.device_pools, as_held(taken_on(fork, node)))
            free = dict(zip(needs, matching.whole_devices(), strict=True))
            for need in list(supplies):
                if (devices := free.get(need)) is None:
                    del supplies[need]
                else:
                    supplies[need] |= {f"{name} {device}": 1 for device in devices}
        return [
            Need((claims.REASON, ""), min(each.asked.count or 1 for each in need.choices), supply)
            for need, supply in supplies.items()
        ]

    def disturbed_by(self, fork: Fork, other: PodTemplate) -> bool:
        if any(not claim.allocated and _uses(key, other) for key, claim in self._claims.items()):
            return True
        theirs = self._wanted_by(fork, other)
        return bool(theirs and rivals.share_devices(self._own_wanted(fork), theirs))

    def _own_wanted(self, fork: Fork) -> list[list[rivals.Wanted]]:
        return fork.memo(self, lambda: rivals.wanted_by(fork, self._needs))

    def _wanted_by(self, fork: Fork, pod: PodTemplate) -> list[list[rivals.Wanted]]:
        try:
            new = tuple(claims.new_claims(fork, pod, claims.shared_claims(fork, pod)))
            classes = fork.records(Kind.DEVICE_CLASSES)
            return fork.memo(
                ("devices", new), lambda: rivals.wanted_by(fork, needs_of(new, classes, Budget()))
            )
        except PodRefusedError:
            return []  # it is never placed


def _uses(key: str, pod: PodTemplate) -> bool:
    return any(claims.key_of(pod, name) == key for name in pod.resource_claims)


def _has_gpu_slices(slices: Mapping[str, Record], settings: Settings) -> bool:
    drivers = {each.pool[0] for each in slices.values() if isinstance(each, ResourceSlice)}
    return any(driver_vendor(driver, settings) for driver in drivers)


def _unread_for_accelerators(fork: Fork) -> Filter | None:
    """A claim may hold a device plugin's cards, and from 1.36 a class may serve its name."""
    classes = (Kind.DEVICE_CLASSES,) if fork.report.version >= (1, 36) else ()
    marker = unread(fork, (Kind.RESOURCE_SLICES, Kind.RESOURCE_CLAIMS, *classes))
    slices = fork.records(Kind.RESOURCE_SLICES)
    if marker and Kind.RESOURCE_SLICES not in fork.unread:
        marker.kinds = (Kind.RESOURCE_SLICES,)
        if not _has_gpu_slices(slices, fork.settings):
            marker.unmodelled = ()
    return marker


def prepare(fork: Fork, pod: PodTemplate) -> Filter | None:
    if not (pod.resource_claims or pod.new_claims or claims.classes_serving(fork, pod)):
        accelerated = any(accelerator_of(name, fork.settings) for name in pod.requests)
        return _unread_for_accelerators(fork) if accelerated else None
    templates = (Kind.RESOURCE_CLAIM_TEMPLATES,) if pod.new_claims else ()
    marker = unread(fork, (*_OF_DEVICES, *templates))
    if marker and Kind.RESOURCE_SLICES in fork.unread - fork.report.listed:
        return marker
    try:
        prepared = DynamicResources(fork, pod)
    except PodRefusedError:
        if marker is None:
            raise
        return marker  # what is missing may be what we cannot read
    prepared.unmodelled += marker.unmodelled if marker else ()
    return prepared
