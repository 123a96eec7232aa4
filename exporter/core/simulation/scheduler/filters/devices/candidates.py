"""Matches a pod's requests with devices, and states the result as the allocator's problem."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

from exporter.core.dra.cel import Budget, Failure, Verdict, judge, selector_for
from exporter.core.dra.devices import ListedDevice, PoolDevices
from exporter.core.model.devices import (
    MAX_DEVICES_PER_CLAIM,
    Allocation,
    AttributeType,
    Device,
    DeviceClass,
    DeviceConstraint,
    ExactRequest,
    PoolId,
    Share,
)
from exporter.core.model.placement import tolerated
from exporter.core.model.quantity import EXACT
from exporter.core.model.records import Record
from exporter.core.model.unmodelled import Unmodelled
from exporter.core.simulation.scheduler.filters.devices.allocator import (
    Alternative,
    Assignment,
    Candidate,
    Cost,
    Problem,
    Request,
)
from exporter.core.simulation.scheduler.filters.devices.capacities import share_of
from exporter.core.simulation.scheduler.filters.devices.claims import NewClaim, refusal
from exporter.core.simulation.scheduler.filters.devices.supply import SharesByDevice


class SubRequest:
    """A request's `exactly`, or one of its `firstAvailable`, with its selectors compiled."""

    def __init__(
        self,
        spec: ExactRequest,
        device_class: DeviceClass,
        constraints: Mapping[int, DeviceConstraint],
        claim: str,
        budget: Budget,
    ) -> None:
        self.spec = spec
        self.constraints = constraints  # numbered across the pod's claims
        self.claim = claim
        self._budget = budget
        self._class_damaged = bool(device_class.invalid)
        self._class_selectors = [selector_for(each) for each in device_class.selectors]
        self._request_selectors = [selector_for(each) for each in spec.selectors]

    def selects(self, device: Device) -> Verdict:
        verdict = judge(self._class_selectors, device, self._budget)
        own = verdict and judge(self._request_selectors, device, self._budget)
        if own and verdict is not True:
            return self._with_owner(verdict, of_class=True)
        return self._with_owner(own, of_class=False)

    def unmodelled_causes(self) -> list[str]:
        """What is wrong whatever the device: a selector that cannot run, or a damaged class."""
        owned = [(each, True) for each in self._class_selectors]
        owned += [(each, False) for each in self._request_selectors]
        found = [self._cause(each.failure, of_class) for each, of_class in owned if each.failure]
        if self._class_damaged:
            found.append(Unmodelled.DAMAGED.of(f"deviceclass {self.spec.device_class}"))
        return found

    def _with_owner(self, verdict: Verdict, of_class: bool) -> Verdict:
        return Failure(self._cause(verdict, of_class)) if isinstance(verdict, Failure) else verdict

    def _cause(self, failure: Failure, of_class: bool) -> str:
        owner = f"deviceclass {self.spec.device_class}" if of_class else self.claim
        return Unmodelled.CEL.of(f"in {owner}: {failure.cause}")


class ClaimRequest(NamedTuple):
    """One request of one claim."""

    number: int
    subrequests: tuple[SubRequest, ...]
    claim: int
    shared: str  # the claim's key, if all copies use this one claim
    resource: str  # the extended resource that it meets, if any


def requests_of(
    claims: Iterable[NewClaim], classes: Mapping[str, Record], budget: Budget
) -> list[ClaimRequest]:
    requests: list[ClaimRequest] = []
    constraint_count = 0
    for number, claim in enumerate(claims):
        constraints = dict(enumerate(claim.spec.constraints, constraint_count))
        constraint_count += len(constraints)
        for device_request in claim.spec.requests:
            subrequests = []
            for spec in device_request.alternatives:
                name = f"{device_request.name}/{spec.name}" if spec.name else device_request.name
                if not isinstance(device_class := classes.get(spec.device_class), DeviceClass):
                    raise refusal(
                        f"request {name}: device class {spec.device_class} does not exist"
                    )
                own = {
                    index: each
                    for index, each in constraints.items()
                    if not each.requests
                    or device_request.name in each.requests
                    or name in each.requests
                }
                subrequests.append(SubRequest(spec, device_class, own, claim.name, budget))
            resource = device_request.name if claim.extended else ""
            requests.append(
                ClaimRequest(len(requests), tuple(subrequests), number, claim.shared, resource)
            )
    return requests


def requests_selecting(requests: Iterable[ClaimRequest], device: Device) -> list[ClaimRequest]:
    return [
        request for request in requests if any(each.selects(device) for each in request.subrequests)
    ]


def _nanos(amount: Decimal) -> int:
    return int(EXACT.scaleb(amount, 9))


class Matching:
    """Numbers devices in the order it sees them, so equal nodes give one problem, counted once."""

    def __init__(
        self,
        requests: Sequence[ClaimRequest],
        pools: Sequence[PoolDevices],
        allocated: SharesByDevice,
    ) -> None:
        self.unmodelled: set[str] = set()
        self._requests = requests
        self._pools = pools
        self._allocated = allocated
        self._remaining: list[int] = []
        self._supplies: dict[Hashable, int] = {}
        self._numbers: dict[Hashable, int] = {}  # of slices and of attributes' values
        self._devices: dict[int, tuple[PoolId, Device]] = {}
        numbered_requests = tuple(
            Request(
                tuple(map(self._alternative, request.subrequests)),
                request.claim,
                bool(request.shared),
            )
            for request in requests
        )
        distinct = frozenset(
            number
            for request in requests
            for subrequest in request.subrequests
            for number, constraint in subrequest.constraints.items()
            if constraint.distinct
        )
        self.problem = Problem(numbered_requests, tuple(self._remaining), distinct)

    def device(self, assignment: Assignment) -> Device:
        return self._devices[assignment.candidate.device][1]

    def whole_devices(self) -> Iterator[list[tuple[PoolId, str]] | None]:
        """By request: its candidates, or None if it could do with less than a whole one."""
        for request in self.problem.requests:
            found = [self._devices[each.device] for each in request.candidates]
            whole = all(each.exclusive for each in request.candidates)
            yield [(pool, device.name) for pool, device in found] if whole else None

    def allocation(self, assignment: Assignment) -> Allocation | None:
        spec = self._requests[assignment.request].subrequests[assignment.alternative].spec
        if spec.admin_access:
            return None
        pool, device = self._devices[assignment.candidate.device]
        share = share_of(device.type, spec.capacity) if device.type.shareable else None
        return Allocation(pool, device.name, share)

    def _alternative(self, subrequest: SubRequest) -> Alternative:
        spec = subrequest.spec
        candidates, all_free = [], True
        for pool in self._pools:
            if spec.count is None and not (pool.open and pool.complete):
                self._mark_allocation_error(
                    subrequest, f"pool {pool.pool[1]} is incomplete or invalid"
                )
            for listed in pool.devices if pool.open else ():
                device = listed.device
                verdict = subrequest.selects(device)
                if not verdict:
                    continue
                share: Share | None = ()
                if spec.capacity or device.type.shareable:
                    share = share_of(device.type, spec.capacity)
                if share is None:
                    continue
                free = spec.admin_access or None not in self._allocated.get(
                    (pool.pool, device.name), ()
                )
                if isinstance(verdict, Failure) and (free or spec.count is None):
                    self.unmodelled.add(verdict.cause)
                if pool.damaged:
                    self.unmodelled.add(Unmodelled.DAMAGED.of(f"resourceslice of {pool.pool[0]}"))
                values = self._values(subrequest, device)
                if free and values is not None and tolerated(listed.taints, spec.tolerations):
                    candidates.append(self._candidate(pool, listed, spec, share, values))
                else:
                    all_free = False
        if spec.count is None:
            if len(candidates) > MAX_DEVICES_PER_CLAIM:
                self._mark_allocation_error(
                    subrequest, f"all is more than {MAX_DEVICES_PER_CLAIM} devices"
                )
            if not all_free:
                candidates = []
            elif subrequest.constraints and not _meet_constraints(subrequest, candidates):
                self._mark_allocation_error(subrequest, "all devices together break a constraint")
        return Alternative(spec.count, tuple(candidates), spec.admin_access)

    def _mark_allocation_error(self, subrequest: SubRequest, cause: str) -> None:
        self.unmodelled.add(Unmodelled.ALLOCATION_ERROR.of(f"for {subrequest.claim}: {cause}"))

    def _values(self, subrequest: SubRequest, device: Device) -> tuple[tuple[int, int], ...] | None:
        """None if it lacks an attribute that a constraint names."""
        values = []
        for number, constraint in subrequest.constraints.items():
            if (value := device.attribute(constraint.attribute)) is None:
                return None
            key: Hashable = value
            if value[0] is AttributeType.UNKNOWN:
                self.unmodelled.add(Unmodelled.DEVICE_ATTRIBUTE.of(constraint.attribute))
                key = id(device) if constraint.distinct else value
            values.append((number, self._number(key)))
        return tuple(values)

    def _candidate(
        self,
        pool: PoolDevices,
        listed: ListedDevice,
        spec: ExactRequest,
        share: Share,
        values: tuple[tuple[int, int], ...],
    ) -> Candidate:
        device = listed.device
        key = pool.pool, device.name
        shares = self._allocated.get(key, ())
        number = self._supply(key, int(not shares))
        self._devices[number] = pool.pool, device
        position = self._number((pool.pool, listed.slice))
        if spec.admin_access:
            return Candidate(number, position, (), (), values)
        cost: Cost = ((number, 1),)
        if device.type.shareable:
            remaining = {each.name: _nanos(each.value) for each in device.type.capacity}
            for name, amount in (pair for each in shares for pair in each or ()):
                remaining[name] = remaining.get(name, 0) - _nanos(amount)
            cost = tuple(
                (self._supply((key, name), remaining[name]), _nanos(amount))
                for name, amount in share
            )
        return Candidate(number, position, cost, self._counters(pool, device), values)

    def _counters(self, pool: PoolDevices, device: Device) -> Cost:
        if device.consumes and (pool.pool, device.consumes[0][0]) not in self._supplies:
            remaining = {counter: _nanos(amount) for counter, amount in pool.counters.items()}
            for each in pool.devices:
                if (pool.pool, each.device.name) in self._allocated:
                    for counter, amount in each.device.consumes:
                        remaining[counter] -= _nanos(amount)
            for counter, nanos in remaining.items():
                self._supply((pool.pool, counter), nanos)
        return tuple(
            (self._supplies[pool.pool, counter], _nanos(amount))
            for counter, amount in device.consumes
        )

    def _supply(self, key: Hashable, amount: int) -> int:
        if key not in self._supplies:
            self._supplies[key] = len(self._remaining)
            self._remaining.append(amount)
        return self._supplies[key]

    def _number(self, key: Hashable) -> int:
        return self._numbers.setdefault(key, len(self._numbers))


def _meet_constraints(subrequest: SubRequest, candidates: Sequence[Candidate]) -> bool:
    for number, constraint in subrequest.constraints.items():
        values = {dict(each.values)[number] for each in candidates}
        if len(values) != len(candidates) if constraint.distinct else len(values) > 1:
            return False
    return True
