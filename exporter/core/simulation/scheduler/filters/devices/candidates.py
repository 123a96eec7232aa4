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
    Candidate,
    Cost,
    Pick,
    Problem,
    Request,
)
from exporter.core.simulation.scheduler.filters.devices.capacities import share_of
from exporter.core.simulation.scheduler.filters.devices.claims import NewClaim, refusal
from exporter.core.simulation.scheduler.filters.devices.supply import Held


class Choice:
    """One alternative of a request, ready to judge devices."""

    def __init__(
        self,
        asked: ExactRequest,
        device_class: DeviceClass,
        constraints: Mapping[int, DeviceConstraint],
        claim: str,
        budget: Budget,
    ) -> None:
        self.asked = asked
        self.constraints = constraints  # numbered across the pod's claims
        self.claim = claim
        self._budget = budget
        self._class_damaged = bool(device_class.invalid)
        self._of_class = [selector_for(each) for each in device_class.selectors]
        self._own = [selector_for(each) for each in asked.selectors]

    def selects(self, device: Device) -> Verdict:
        verdict = judge(self._of_class, device, self._budget)
        own = verdict and judge(self._own, device, self._budget)
        if own and verdict is not True:
            return self._named(verdict, of_class=True)
        return self._named(own, of_class=False)

    def doubts(self) -> list[str]:
        """What is wrong whatever the device: a selector that cannot run, or a damaged class."""
        owned = [(each, True) for each in self._of_class] + [(each, False) for each in self._own]
        found = [self._cause(each.failure, of_class) for each, of_class in owned if each.failure]
        if self._class_damaged:
            found.append(Unmodelled.DAMAGED.of(f"deviceclass {self.asked.device_class}"))
        return found

    def _named(self, verdict: Verdict, of_class: bool) -> Verdict:
        return Failure(self._cause(verdict, of_class)) if isinstance(verdict, Failure) else verdict

    def _cause(self, failure: Failure, of_class: bool) -> str:
        owner = f"deviceclass {self.asked.device_class}" if of_class else self.claim
        return Unmodelled.CEL.of(f"in {owner}: {failure.cause}")


class ClaimRequest(NamedTuple):
    """One request of one claim."""

    number: int
    choices: tuple[Choice, ...]
    claim: int
    shared: str  # the claim's key, if all copies use this one claim
    resource: str  # the extended resource that it meets, if any


def needs_of(
    claims: Iterable[NewClaim], classes: Mapping[str, Record], budget: Budget
) -> list[ClaimRequest]:
    needs: list[ClaimRequest] = []
    numbered = 0
    for number, claim in enumerate(claims):
        constraints = dict(enumerate(claim.spec.constraints, numbered))
        numbered += len(constraints)
        for request in claim.spec.requests:
            choices = []
            for asked in request.alternatives:
                name = f"{request.name}/{asked.name}" if asked.name else request.name
                if not isinstance(device_class := classes.get(asked.device_class), DeviceClass):
                    raise refusal(
                        f"request {name}: device class {asked.device_class} does not exist"
                    )
                own = {
                    index: each
                    for index, each in constraints.items()
                    if not each.requests or request.name in each.requests or name in each.requests
                }
                choices.append(Choice(asked, device_class, own, claim.name, budget))
            resource = request.name if claim.extended else ""
            needs.append(ClaimRequest(len(needs), tuple(choices), number, claim.shared, resource))
    return needs


def selecting(needs: Iterable[ClaimRequest], device: Device) -> list[ClaimRequest]:
    return [need for need in needs if any(choice.selects(device) for choice in need.choices)]


def _nanos(amount: Decimal) -> int:
    return int(EXACT.scaleb(amount, 9))


class Matching:
    """Supplies are numbered as they are met, so like nodes give equal problems, counted once."""

    def __init__(
        self, needs: Sequence[ClaimRequest], pools: Sequence[PoolDevices], held: Held
    ) -> None:
        self.unmodelled: set[str] = set()
        self._needs = needs
        self._pools = pools
        self._held = held
        self._left: list[int] = []
        self._supplies: dict[Hashable, int] = {}
        self._numbers: dict[Hashable, int] = {}  # of slices and of attributes' values
        self._devices: dict[int, tuple[PoolId, Device]] = {}
        requests = tuple(
            Request(tuple(map(self._alternative, need.choices)), need.claim, bool(need.shared))
            for need in needs
        )
        distinct = frozenset(
            number
            for need in needs
            for choice in need.choices
            for number, constraint in choice.constraints.items()
            if constraint.distinct
        )
        self.problem = Problem(requests, tuple(self._left), distinct)

    def device(self, pick: Pick) -> Device:
        return self._devices[pick.candidate.device][1]

    def whole_devices(self) -> Iterator[list[tuple[PoolId, str]] | None]:
        """By request: its candidates, or None if it could do with less than a whole one."""
        for request in self.problem.requests:
            found = [self._devices[each.device] for each in request.candidates]
            whole = all(each.exclusive for each in request.candidates)
            yield [(pool, device.name) for pool, device in found] if whole else None

    def allocation(self, pick: Pick) -> Allocation | None:
        asked = self._needs[pick.request].choices[pick.alternative].asked
        if asked.admin_access:
            return None
        pool, device = self._devices[pick.candidate.device]
        share = share_of(device.type, asked.capacity) if device.type.shareable else None
        return Allocation(pool, device.name, share)

    def _alternative(self, choice: Choice) -> Alternative:
        asked = choice.asked
        candidates, all_free = [], True
        for pool in self._pools:
            if asked.count is None and not (pool.open and pool.complete):
                self._fails(choice, f"pool {pool.pool[1]} is incomplete or invalid")
            for listed in pool.devices if pool.open else ():
                device = listed.device
                verdict = choice.selects(device)
                if not verdict:
                    continue
                share: Share | None = ()
                if asked.capacity or device.type.shareable:
                    share = share_of(device.type, asked.capacity)
                if share is None:
                    continue
                free = asked.admin_access or None not in self._held.get(
                    (pool.pool, device.name), ()
                )
                if isinstance(verdict, Failure) and (free or asked.count is None):
                    self.unmodelled.add(verdict.cause)
                if pool.damaged:
                    self.unmodelled.add(Unmodelled.DAMAGED.of(f"resourceslice of {pool.pool[0]}"))
                values = self._values(choice, device)
                if free and values is not None and tolerated(listed.taints, asked.tolerations):
                    candidates.append(self._candidate(pool, listed, asked, share, values))
                else:
                    all_free = False
        if asked.count is None:
            if len(candidates) > MAX_DEVICES_PER_CLAIM:
                self._fails(choice, f"all is more than {MAX_DEVICES_PER_CLAIM} devices")
            if not all_free:
                candidates = []
            elif choice.constraints and not _meet_constraints(choice, candidates):
                self._fails(choice, "all devices together break a constraint")
        return Alternative(asked.count, tuple(candidates), asked.admin_access)

    def _fails(self, choice: Choice, cause: str) -> None:
        self.unmodelled.add(Unmodelled.ALLOCATION_ERROR.of(f"for {choice.claim}: {cause}"))

    def _values(self, choice: Choice, device: Device) -> tuple[tuple[int, int], ...] | None:
        """None if it lacks an attribute that a constraint names."""
        values = []
        for number, constraint in choice.constraints.items():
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
        asked: ExactRequest,
        share: Share,
        values: tuple[tuple[int, int], ...],
    ) -> Candidate:
        device = listed.device
        key = pool.pool, device.name
        shares = self._held.get(key, ())
        number = self._supply(key, int(not shares))
        self._devices[number] = pool.pool, device
        position = self._number((pool.pool, listed.slice))
        if asked.admin_access:
            return Candidate(number, position, (), (), values)
        cost: Cost = ((number, 1),)
        if device.type.shareable:
            left = {each.name: _nanos(each.value) for each in device.type.capacity}
            for name, amount in (pair for each in shares for pair in each or ()):
                left[name] = left.get(name, 0) - _nanos(amount)
            cost = tuple(
                (self._supply((key, name), left[name]), _nanos(amount)) for name, amount in share
            )
        return Candidate(number, position, cost, self._counters(pool, device), values)

    def _counters(self, pool: PoolDevices, device: Device) -> Cost:
        if device.consumes and (pool.pool, device.consumes[0][0]) not in self._supplies:
            left = {counter: _nanos(amount) for counter, amount in pool.counters.items()}
            for each in pool.devices:
                if (pool.pool, each.device.name) in self._held:
                    for counter, amount in each.device.consumes:
                        left[counter] -= _nanos(amount)
            for counter, nanos in left.items():
                self._supply((pool.pool, counter), nanos)
        return tuple(
            (self._supplies[pool.pool, counter], _nanos(amount))
            for counter, amount in device.consumes
        )

    def _supply(self, key: Hashable, amount: int) -> int:
        if key not in self._supplies:
            self._supplies[key] = len(self._left)
            self._left.append(amount)
        return self._supplies[key]

    def _number(self, key: Hashable) -> int:
        return self._numbers.setdefault(key, len(self._numbers))


def _meet_constraints(choice: Choice, candidates: Sequence[Candidate]) -> bool:
    for number, constraint in choice.constraints.items():
        values = {dict(each.values)[number] for each in candidates}
        if len(values) != len(candidates) if constraint.distinct else len(values) > 1:
            return False
    return True
