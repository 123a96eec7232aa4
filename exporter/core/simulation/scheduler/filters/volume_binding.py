"""VolumeBinding."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import islice

from exporter.core.model.records import Kind, Volume
from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.cluster.fork import Fork, NodeValues, SimulatedNode
from exporter.core.simulation.scheduler.filters.interface import (
    UNLIMITED,
    DomainLimit,
    Filter,
    Need,
    Refusal,
    Room,
    SameDomain,
)
from exporter.core.simulation.scheduler.filters.volumes.claims import Claim, claims_of, refusal
from exporter.core.simulation.scheduler.filters.volumes.provisioning import NO_VOLUME
from exporter.core.simulation.scheduler.filters.volumes.sorting import SortedClaims
from exporter.core.simulation.scheduler.filters.volumes.static import (
    Access,
    SharedVolumes,
    VolumeGroup,
    shared_volumes,
)
from exporter.core.simulation.scheduler.filters.volumes.topology import reaches, selectors_of
from exporter.core.simulation.scheduler.filters.volumes.unbound import (
    Binder,
    Binding,
    bytes_by_class,
)

_KINDS = (
    Kind.VOLUME_CLAIMS,
    Kind.PERSISTENT_VOLUMES,
    Kind.STORAGE_CLASSES,
    Kind.CSI_DRIVERS,
    Kind.STORAGE_CAPACITIES,
)
_ELSEWHERE = refusal("node(s) didn't match PersistentVolume's node affinity")
_GONE = refusal("node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)")


class BoundVolumes(Filter):
    """For a pod that has no claim left to bind."""

    kinds = _KINDS

    def __init__(self, claims: SortedClaims) -> None:
        self.unmodelled = tuple(claims.unmodelled)
        self._volumes = claims.volumes

    def only_nodes(self, fork: Fork) -> Collection[str] | None:
        for volume in filter(None, self._volumes):
            selectors = selectors_of(volume.node_affinity)
            narrowing = [[each for each in one if each.operator == "In"] for one in selectors]
            if all(narrowing):
                domains = [fork.nodes_by_domain(first.key) for first, *_ in narrowing]
                return {
                    node
                    for (first, *_), nodes in zip(narrowing, domains, strict=True)
                    for value in first.values
                    for node in nodes.get(value, ())
                }
        return None

    def room(self, fork: Fork, node: SimulatedNode) -> Room | None:
        for volume in self._volumes:
            if volume is None:
                return Room(0, (_GONE,))
            if not reaches(volume.node_affinity, node.node.labels):
                return Room(0, (_ELSEWHERE,))
        return None


class VolumeBinding(BoundVolumes):
    def __init__(self, fork: Fork, pod: PodTemplate, claims: SortedClaims) -> None:
        super().__init__(claims)
        self._pod = pod
        self._binder = Binder(claims.waiting)
        self._shared = {each.claim.key for each in claims.waiting} - {""}
        # The classes whose free volumes the pod may come to lack.
        self._scarce = {
            each.claim.class_name
            for each in claims.waiting
            if each.suiting and (each.claim.key or not each.provisioner.unrestricted)
        }
        own = [each for each in claims.waiting if not each.claim.key]
        self._own_volumes = frozenset[str]().union(*(each.suiting for each in own))
        self._tracked = {
            each.claim.class_name: each.provisioner
            for each in claims.waiting
            if each.provisioner.tracks_capacity
        }
        self._bytes_each = bytes_by_class(each.claim for each in own)
        self._bytes_once = bytes_by_class(each.claim for each in claims.waiting if each.claim.key)
        self._access: NodeValues[Access] = NodeValues()
        self._last_access: dict[str, Access] = {}
        self._last_sharing: list[SharedVolumes] = []
        self._contested = self._contested_groups(fork)
        if self._binder.compete():
            self.unmodelled += (Unmodelled.COMPETING_CLAIMS,)

    def is_outdated(self, fork: Fork) -> bool:
        nodes = {each.nodes for each in self._tracked.values()}
        return (
            bool(nodes - {len(fork.report.nodes)})
            or self._contested_groups(fork) != self._contested
        )

    def unmodelled_in(self, fork: Fork) -> tuple[str, ...]:
        # Rooms are kept, so they do not know of a node that was added to share their volumes.
        unforeseen = not self._contested_groups(fork) <= self._contested
        return self.unmodelled + (Unmodelled.COMPETING_CLAIMS,) * unforeseen

    def room(self, fork: Fork, node: SimulatedNode) -> Room | None:
        access, reserved = self._binder.access(node), node.volumes
        copies, stopped = self._binder.copies(access, reserved.taken, reserved.claims)
        refusals = (stopped,) if stopped else ()
        if bound := super().room(fork, node):
            return Room(0, bound.refusals + (() if copies else refusals))
        certain = min(copies, self._with_space(node))
        if not self._contested.isdisjoint(access.groups):
            alone = access._replace(groups=access.groups - self._contested)
            certain = min(certain, self._binder.copies(alone, reserved.taken, reserved.claims)[0])
        if not (self._tracked or any(access.provisioning)):
            return None
        return Room(copies, refusals, certain if certain < copies else None)

    def _with_space(self, node: SimulatedNode) -> int:
        """The copies for whose new volumes the driver surely has space."""
        copies = UNLIMITED
        for name, provisioner in self._tracked.items():
            if each := self._bytes_each.get(name):
                needed = self._bytes_once.get(name, 0) + node.volumes.new_bytes.get(name, 0)
                copies = min(copies, max(0, provisioner.certain_bytes(node) - needed) // each)
        return copies

    def _sharing(self, fork: Fork) -> list[SharedVolumes]:
        if not self._binder.suiting:
            return []
        access = self._access.update(fork, self._binder.access).by_node
        if access != self._last_access:
            self._last_access, self._last_sharing = access.copy(), shared_volumes(access)
        return self._last_sharing

    def _contested_groups(self, fork: Fork) -> set[VolumeGroup]:
        """Those of which the order of placement decides how many get used."""
        contested: set[VolumeGroup] = set()
        for shared in self._sharing(fork) if self._own_volumes else ():
            seen: set[VolumeGroup] = set()
            for access in () if shared.even else shared.nodes.values():
                contested |= seen & access.groups
                seen |= access.groups
        return contested

    def limits(self, fork: Fork) -> Sequence[DomainLimit]:
        limits = list(self._of_placed_claims(fork))
        if not self._own_volumes:
            return limits
        taken, placed = _taken(fork), self._placed(fork)
        domain_of: dict[str, str] = {}
        have: dict[str, int] = {}
        for shared in self._sharing(fork):
            # A node that can provision all that a copy needs is not held to what is left.
            held = {
                name: access
                for name, access in shared.nodes.items()
                if self._binder.can_run_out(access)
            }
            if not held:
                continue
            domain = min(held)
            if shared.even:
                allowance, _ = self._binder.copies(held[domain], taken, placed)
            else:
                allowance = self._binder.most_copies(set(held.values()), taken)
            domain_of |= dict.fromkeys(held, domain)
            have[domain] = -allowance
        if domain_of:
            limits.append(DomainLimit(NO_VOLUME, domain_of, have, 0, partial(self._competes, fork)))
        return limits

    def _competes(self, fork: Fork, other: PodTemplate) -> bool:
        return any(claim.class_name in self._scarce for claim in _unbound(fork, other))

    def _placed(self, fork: Fork) -> dict[str, tuple[str, str]]:
        """The node and the volume of each shared claim that a simulated pod has bound."""
        if not self._shared:
            return {}
        by_node = fork.per_node("bound claims", _bound_claims)
        return {
            key: (node, volume)
            for node, claims in by_node.by_node.items()
            for key, volume in claims
            if key in self._shared
        }

    def _of_placed_claims(self, fork: Fork) -> Iterator[DomainLimit]:
        for node, name in self._placed(fork).values():
            near = [node]  # how much further a new volume reaches is up to its driver
            if isinstance(volume := fork.records(Kind.PERSISTENT_VOLUMES).get(name), Volume):
                nodes = fork.nodes().values()
                near = [
                    each.name for each in nodes if reaches(volume.node_affinity, each.node.labels)
                ]
            yield DomainLimit(
                _ELSEWHERE, dict.fromkeys(near, node), {}, UNLIMITED, lambda _: False, 0, _ELSEWHERE
            )

    def same_domain(self, fork: Fork) -> SameDomain | None:
        placed = self._placed(fork)
        if len(placed) == len(self._shared):
            return None
        taken, domain_of, known = _taken(fork), {}, True
        sharing = {name: each for each in self._sharing(fork) for name in each.nodes}

        @cache
        def first_copy(access: Access) -> list[Binding] | Refusal:
            return next(self._binder.bind(access, taken, placed))

        for name, access in self._access.update(fork, self._binder.access).by_node.items():
            domain_of[name] = name
            if isinstance(bindings := first_copy(access), Refusal):
                continue
            # How far a new volume will reach is up to its driver.
            provisioned = any(each.claim.key and not each.volume for each in bindings)
            shared = sharing.get(name)
            if provisioned or (shared and not shared.even):
                known = False
            elif shared:
                domain_of[name] = next(iter(shared.nodes))
        return SameDomain(_ELSEWHERE, domain_of, known, own_copies_only=True)

    def taken_by(self, fork: Fork, other: PodTemplate) -> int:
        theirs = _unbound(fork, other)
        lost = sum(claim.class_name in self._scarce for claim in theirs)
        if lost and self._shared:
            return UNLIMITED
        for name, size in bytes_by_class(theirs).items():
            if name in self._tracked:
                ours = self._bytes_each.get(name)
                lost = max(lost, -(-size // ours) if ours else UNLIMITED)
        return lost

    def disturbed_by(self, fork: Fork, other: PodTemplate) -> bool:
        theirs = _unbound(fork, other)
        if any(claim.key in self._shared for claim in theirs) or any(
            name in self._tracked and self._tracked[name].exceeds_a_share(size)
            for name, size in bytes_by_class(theirs).items()
        ):
            return True
        rivals = [claim for claim in theirs if claim.class_name in self._scarce]
        # Our limit allows for a pod that costs one copy at most.
        alike = [claim.request for claim in rivals] == list(self._pod.new_volumes)
        allowed_for = not self._shared and (len(rivals) == 1 or alike)
        return bool(rivals and not allowed_for and self._sharing(fork))

    def needs(self, fork: Fork, nodes: Collection[str]) -> Sequence[Need]:
        accesses = {self._binder.access(fork.node(name)) for name in nodes}
        return [
            Need(("volumes", name), 1, dict.fromkeys(volumes, 1))
            for name, volumes in self._binder.indispensable(accesses, _taken(fork))
        ]

    def reserve(self, fork: Fork, node: SimulatedNode, copies: int) -> None:
        node = fork.node(node.name)
        reserved, access = node.volumes, self._binder.access(node)
        taken = _taken(fork) if access.groups else ()
        outcomes = islice(self._binder.bind(access, taken, self._placed(fork)), copies)
        bindings = [each for found in outcomes if not isinstance(found, Refusal) for each in found]
        new_bytes = dict(reserved.new_bytes)
        for name, size in bytes_by_class(
            each.claim for each in bindings if not each.volume
        ).items():
            new_bytes[name] = new_bytes.get(name, 0) + size
        reserved = reserved._replace(
            taken=reserved.taken.union(each.volume for each in bindings if each.volume),
            claims={**reserved.claims, **{e.claim.key: e.volume for e in bindings if e.claim.key}},
            new_bytes=new_bytes,
        )
        fork.put(replace(node, volumes=reserved))


def _unbound(fork: Fork, pod: PodTemplate) -> list[Claim]:
    return [claim for claim in claims_of(fork, pod) if not claim.record.volume]


def _bound_claims(node: SimulatedNode) -> tuple[tuple[str, str], ...] | None:
    return tuple(node.volumes.claims.items()) or None


def _taken(fork: Fork) -> Collection[str]:
    return fork.per_node("taken volumes", lambda node: node.volumes.taken or None).counts


def prepare(fork: Fork, pod: PodTemplate) -> Filter | None:
    if not (pod.volume_claims or pod.new_volumes):
        return None
    claims = SortedClaims(fork, pod)
    return VolumeBinding(fork, pod, claims) if claims.waiting else BoundVolumes(claims)
