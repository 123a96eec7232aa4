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
from exporter.core.simulation.scheduler.filters.contention import Contended, Need, Units
from exporter.core.simulation.scheduler.filters.devices import claims, competition
from exporter.core.simulation.scheduler.filters.devices.allocator import (
    Copies,
    allocate,
    copies_allowed,
)
from exporter.core.simulation.scheduler.filters.devices.candidates import (
    ClaimRequest,
    Matching,
    requests_of,
    requests_selecting,
)
from exporter.core.simulation.scheduler.filters.devices.reach import (
    SharedDevices,
    domains_overlap,
    is_independent,
    node_selector,
    selector_of_devices,
)
from exporter.core.simulation.scheduler.filters.devices.supply import (
    allocations_of,
    allocations_on,
    by_device,
    reaches,
    shared_pools,
)
from exporter.core.simulation.scheduler.filters.interface import (
    UNLIMITED,
    DomainLimit,
    Filter,
    PodRefusedError,
    Refusal,
    Room,
    SameDomain,
    unread,
)

CANNOT_ALLOCATE = Refusal(claims.REASON, "cannot allocate all claims")
NOT_AVAILABLE = Refusal(claims.REASON, "resourceclaim not available on the node")
IN_USE = Refusal(claims.REASON, "resourceclaim in use")

_DEVICE_KINDS = (
    Kind.RESOURCE_SLICES,
    Kind.RESOURCE_CLAIMS,
    Kind.DEVICE_CLASSES,
    Kind.DEVICE_TAINT_RULES,
)
_MAX_PODS = 150_000  # a domain is counted no further
_NO_DEVICE = Room(0, (CANNOT_ALLOCATE,))


class DynamicResources(Contended):
    pod_fields = (PodField.DETAILS,)
    marks_nodes = True
    spans_nodes = True

    def __init__(self, fork: Fork, pod: PodTemplate) -> None:
        self._pod = pod
        self._claims = claims.shared_claims(fork, pod)
        new = claims.new_claims(fork, pod, self._claims)
        self._budget = Budget()
        self._requests = tuple(requests_of(new, fork.records(Kind.DEVICE_CLASSES), self._budget))
        self._shared = SharedDevices(self._requests, shared_pools(fork) if self._requests else ())
        self._domains: NodeValues[str] = NodeValues()

        # A node's figures have its own devices, so most pods need no new filter when those change.
        self.kinds = Kind.DEVICE_CLASSES, Kind.RESOURCE_CLAIM_TEMPLATES
        if self._claims or self._shared.pools:
            self.kinds += Kind.RESOURCE_SLICES, Kind.RESOURCE_CLAIMS, Kind.DEVICE_TAINT_RULES
        self._slices = fork.records(Kind.RESOURCE_SLICES)
        subrequests = [each for request in self._requests for each in request.subrequests]
        self.unmodelled = (
            *(Unmodelled.DAMAGED.of(each.name) for each in new if each.damaged),
            *(cause for subrequest in subrequests for cause in subrequest.unmodelled_causes()),
        )
        if len({subrequest.spec.admin_access for subrequest in subrequests}) > 1:
            self.unmodelled += (Unmodelled.ADMIN_ACCESS,)

    def is_outdated(self, fork: Fork) -> bool:
        """Devices that have gone must not stay charged to the budget of its selectors."""
        if fork.records(Kind.RESOURCE_SLICES) is self._slices:
            return False
        return self._budget.half_spent or bool(shared_pools(fork))

    def is_reached_from(self, node: SimulatedNode) -> bool:
        """Whether the devices that its claims have already are."""
        return all(reaches(claim.nodes, node) for claim in self._claims.values())

    def room(self, fork: Fork, node: SimulatedNode) -> Room | None:
        if not self.is_reached_from(node):
            return Room(0, (NOT_AVAILABLE,))
        room = self._room_by_devices(fork, node)
        for claim in self._current_claims(fork).values():
            unreserved = MAX_PODS_PER_CLAIM - len(
                claim.pods if claim.nodes == node_selector(node) else ()
            )
            if room is None or unreserved < room.copies:
                certain = room.at_least if room and room.at_least < unreserved else None
                room = Room(max(0, unreserved), (IN_USE,), certain, room.unmodelled if room else ())
        return room

    def _room_by_devices(self, fork: Fork, node: SimulatedNode) -> Room | None:
        requests, pools, taken = (
            self._requests_on(fork, node),
            node.device_pools,
            allocations_on(fork, node),
        )
        causes: set[str] = set()
        if domain := self._shared.domain_of(node, requests):
            if is_independent(domain, requests, node):
                requests = tuple(request for request in requests if request not in domain.requests)
            else:
                pools, taken = (
                    (*pools, *domain.pools),
                    [*taken, *allocations_of(fork, domain.pools)],
                )
                causes.add(Unmodelled.SHARED_DEVICES)
        if not requests:
            return None
        if not pools:
            return _NO_DEVICE
        fork.checkpoint()
        matching = Matching(requests, pools, by_device(taken))
        # One past the node's pod slots, so that they and not the devices are what stops the next.
        slots = int(node.node.allocatable.get("pods", 0))
        certain, possible = copies_allowed(matching.problem, max(0, min(slots, _MAX_PODS)) + 1)
        if matching.unmodelled:
            possible = max(possible, 1)  # the `unmodelled` of a node without room is dropped
        causes |= matching.unmodelled
        return Room(
            possible,
            (CANNOT_ALLOCATE,),
            certain if certain < possible else None,
            tuple(sorted(causes)),
        )

    def _current_claims(self, fork: Fork) -> dict[str, ResourceClaim]:
        return {key: claims.current_claim(fork, key) or each for key, each in self._claims.items()}

    def _requests_on(self, fork: Fork, node: SimulatedNode) -> tuple[ClaimRequest, ...]:
        """A claim that was since allocated elsewhere still counts: `limits` closes the node."""
        here = {
            k
            for k, claim in self._current_claims(fork).items()
            if claim.nodes == node_selector(node)
        }
        return tuple(
            request
            for request in self._requests
            if request.shared not in here
            and (not request.resource or claims.served_by_dra(fork, (request.resource,), node))
        )

    def _domain_of(self, fork: Fork) -> Mapping[str, str]:
        """For the nodes on which shared devices alone meet some requests."""

        def name(node: SimulatedNode) -> str | None:
            requests = self._requests_on(fork, node)
            domain = self._shared.domain_of(node, requests)
            return domain.name if domain and is_independent(domain, requests, node) else None

        return self._domains.update(fork, name).by_node if self._shared.pools else {}

    def _by_domain(self, fork: Fork) -> tuple[dict[str, Copies], set[str]]:
        """The copies that each domain's devices allow, and what makes that uncertain."""
        domains = [self._shared.domains[name] for name in set(self._domain_of(fork).values())]
        allocated = {key for key, claim in self._current_claims(fork).items() if claim.allocated}
        shares = by_device([*allocations_of(fork, self._shared.pools), *fork.shared_devices])
        counts, causes = {}, set[str]()
        for domain in domains:
            fork.checkpoint()
            requests = [request for request in domain.requests if request.shared not in allocated]
            matching = Matching(requests, domain.pools, shares)
            counts[domain.name] = copies_allowed(matching.problem, _MAX_PODS)
            causes |= matching.unmodelled
        if domains_overlap(domains) or any(
            each.certain < each.possible for each in counts.values()
        ):
            causes.add(Unmodelled.SHARED_DEVICES)
        return counts, causes

    def unmodelled_in(self, fork: Fork) -> tuple[str, ...]:
        return (
            *self.unmodelled,
            *sorted(self._by_domain(fork)[1]),
            *claims.doubts(fork, self._pod, self._claims),
        )

    def limits(self, fork: Fork) -> Sequence[DomainLimit]:
        limits = []
        counts = self._by_domain(fork)[0]
        if counted := {
            name: -each.possible for name, each in counts.items() if each.possible < _MAX_PODS
        }:
            domain_of = {
                node: name for node, name in self._domain_of(fork).items() if name in counted
            }
            limits.append(DomainLimit(CANNOT_ALLOCATE, domain_of, counted, 0, self._is_own))
        for key, claim in self._current_claims(fork).items():
            # Where the claim is on one node, that node's room has this limit.
            if self._shared.pools or not self._needs_a_node(key, claim):
                everywhere = dict.fromkeys(fork.nodes(), key)
                counted, uses = {key: len(claim.pods)}, partial(_uses, key)
                limits.append(DomainLimit(IN_USE, everywhere, counted, MAX_PODS_PER_CLAIM, uses))
            if claim.nodes != self._claims[key].nodes:
                unreachable = {
                    n: key for n, node in fork.nodes().items() if not reaches(claim.nodes, node)
                }
                limits.append(DomainLimit(NOT_AVAILABLE, unreachable, {}, 0, lambda other: False))
        return limits

    def _is_own(self, other: PodTemplate) -> bool:
        return other == self._pod

    def _needs_a_node(self, key: str, claim: ResourceClaim) -> bool:
        if claim.allocated:
            return claim.nodes is not None and all(term.fields for term in claim.nodes)
        return any(request.shared == key for request in self._requests)

    def same_domain(self, fork: Fork) -> SameDomain | None:
        """The first copy has a shared claim allocated, and the others must reach its devices."""
        current = self._current_claims(fork)
        unallocated = {
            request
            for request in self._requests
            if request.shared and not current[request.shared].allocated
        }
        if not unallocated:
            return None
        domain_of, known = {name: name for name in fork.nodes()}, True
        for name, node in fork.nodes().items() if self._shared.pools else ():
            requests = self._requests_on(fork, node)
            if domain := self._shared.domain_of(node, requests):
                known = known and is_independent(domain, requests, node)
                selected = [
                    each.device
                    for pool in domain.pools
                    for each in pool.devices
                    if requests_selecting(unallocated, each.device)
                ]
                if unallocated <= set(domain.requests) and not all(
                    d.type.binds_to_node for d in selected
                ):
                    domain_of[name] = repr([(each.name, each.reach) for each in selected])
                    known = known and len({(d.reach, d.type.binds_to_node) for d in selected}) == 1
        return SameDomain(NOT_AVAILABLE, domain_of, known)

    def reserve(self, fork: Fork, node: SimulatedNode, copies: int) -> None:
        for _ in range(copies if self._requests else 0):
            if not self._allocate(fork, fork.node(node.name)):
                break
        for key, claim in self._current_claims(fork).items():
            # No real pod's key has a space.
            pods = (*claim.pods, *["new pod"] * copies)
            fork.claims = {**fork.claims, key: replace(claim, allocated=True, pods=pods)}

    def _allocate(self, fork: Fork, node: SimulatedNode) -> bool:
        current = self._current_claims(fork)
        requests = tuple(
            request
            for request in self._requests_on(fork, node)
            if not (request.shared and current[request.shared].allocated)
        )
        if not requests:
            return False
        domain = self._shared.domain_of(node, requests)
        shared = domain.pools if domain else ()
        shares = by_device(
            [*allocations_on(fork, node), *allocations_of(fork, shared), *fork.shared_devices]
        )
        matching = Matching(requests, (*node.device_pools, *shared), shares)
        if (assignments := allocate(matching.problem)) is None:
            return False
        devices: dict[str, list[Device]] = {request.shared: [] for request in requests}
        for assignment in assignments:
            device, allocation = matching.device(assignment), matching.allocation(assignment)
            devices[requests[assignment.request].shared].append(device)
            if allocation and device.node:
                node = node.with_device(allocation)
            elif allocation:
                fork.shared_devices += (allocation,)
        fork.put(node)
        for key in devices.keys() - {""}:
            claim = replace(
                current[key], allocated=True, nodes=selector_of_devices(devices[key], node)
            )
            fork.claims = {**fork.claims, key: claim}
        return True

    def taken_by(self, fork: Fork, other: PodTemplate) -> int:
        by_request = self._lost_to(fork, other)
        if by_request is None or (by_request and any(request.shared for request in self._requests)):
            return UNLIMITED
        shares_claim = any(_uses(key, other) for key in self._claims)
        return max([int(shares_claim), *(each.copies for each in by_request.values())])

    def in_units(
        self, fork: Fork, node: SimulatedNode, others: Sequence[PodTemplate]
    ) -> list[Units] | None:
        if self._claims or self._shared.pools or self._requests_on(fork, node) != self._requests:
            return None
        taken: dict[int, list[int]] = {}
        per_copy = {}
        for index, other in enumerate(others):
            by_request = self._lost_to(fork, other)
            if by_request is None or any(each.in_groups for each in by_request.values()):
                return None
            for number, lost in by_request.items():
                taken.setdefault(number, [0] * len(others))[index] = lost.devices
                per_copy[number] = lost.per_copy
        matching = Matching(
            self._requests, node.device_pools, by_device(allocations_on(fork, node))
        )
        free = list(matching.whole_devices())
        return [Units(len(free[n] or ()), per_copy[n], taken[n]) for n in taken]

    def _lost_to(self, fork: Fork, other: PodTemplate) -> dict[int, competition.DevicesLost] | None:
        def compute() -> dict[int, competition.DevicesLost] | None:
            selection = self._selection_of(fork, other)
            return competition.devices_lost(self._selection(fork), selection) if selection else {}

        # The template is kept beside the result, so that its id stays its own.
        return fork.memo((self, id(other)), lambda: (other, compute()))[1]

    def needs(self, fork: Fork, nodes: Collection[str]) -> Sequence[Need]:
        """For each request that takes whole devices of its node: the free ones that would do."""
        supplies: dict[ClaimRequest, dict[str, int]] = {
            request: {} for request in self._requests if not (request.shared or self._shared.pools)
        }
        for name in nodes if supplies else ():
            node = fork.node(name)
            requests = [request for request in self._requests_on(fork, node) if request in supplies]
            matching = Matching(requests, node.device_pools, by_device(allocations_on(fork, node)))
            free = dict(zip(requests, matching.whole_devices(), strict=True))
            for request in list(supplies):
                if (devices := free.get(request)) is None:
                    del supplies[request]
                else:
                    supplies[request] |= {f"{name} {device}": 1 for device in devices}
        return [
            Need(
                (claims.REASON, ""),
                min(each.spec.count or 1 for each in request.subrequests),
                supply,
            )
            for request, supply in supplies.items()
        ]

    def disturbed_by(self, fork: Fork, other: PodTemplate) -> bool:
        if any(not claim.allocated and _uses(key, other) for key, claim in self._claims.items()):
            return True
        selection = self._selection_of(fork, other)
        return bool(
            selection and competition.compete_across_nodes(self._selection(fork), selection)
        )

    def _selection(self, fork: Fork) -> list[list[competition.SelectedDevices]]:
        return fork.memo(self, lambda: competition.selected_by(fork, self._requests))

    def _selection_of(
        self, fork: Fork, pod: PodTemplate
    ) -> list[list[competition.SelectedDevices]]:
        try:
            new = tuple(claims.new_claims(fork, pod, claims.shared_claims(fork, pod)))
            classes = fork.records(Kind.DEVICE_CLASSES)
            return fork.memo(
                ("devices", new),
                lambda: competition.selected_by(fork, requests_of(new, classes, Budget())),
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
    marker = unread(fork, kinds := (*_DEVICE_KINDS, *templates))
    if marker and Kind.RESOURCE_SLICES in fork.unread - fork.report.listed:
        return marker
    try:
        prepared = DynamicResources(fork, pod)
    except PodRefusedError:
        if marker is None:
            raise
        marker.kinds = kinds  # what is missing may be what we cannot read, or may yet come
        return marker
    prepared.unmodelled += marker.unmodelled if marker else ()
    return prepared
