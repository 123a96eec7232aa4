"""VolumeBinding."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import islice

from exporter.core.model.records import Kind, Volume
from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.cluster.fork import Fork, NodeValues, SimulatedNode
from exporter.core.simulation.cluster.node_sets import NodeSet
from exporter.core.simulation.scheduler.filters.contention import Contended, Need
from exporter.core.simulation.scheduler.filters.interface import (
    UNLIMITED,
    DomainLimit,
    Filter,
    Refusal,
    Room,
    SameDomain,
)
from exporter.core.simulation.scheduler.filters.volumes.claims import Claim, claims_of, refusal
from exporter.core.simulation.scheduler.filters.volumes.provisioning import NO_VOLUME
from exporter.core.simulation.scheduler.filters.volumes.sorting import PodVolumeClaims
from exporter.core.simulation.scheduler.filters.volumes.static import (
    SharedVolumes,
    VolumeAccess,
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
_NODE_CONFLICT = refusal("node(s) didn't match PersistentVolume's node affinity")
_VOLUME_NOT_FOUND = refusal(
    "node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)"
)


class BoundVolumes(Contended):
    """For a pod that has no claim left to bind."""

    kinds = _KINDS

    def __init__(self, claims: PodVolumeClaims) -> None:
        self.unmodelled = tuple(claims.unmodelled)
        self._volumes = claims.volumes

    def only_nodes(self, fork: Fork) -> NodeSet | None:
        for volume in filter(None, self._volumes):
            selectors = selectors_of(volume.node_affinity)
            narrowing = [[each for each in one if each.operator == "In"] for one in selectors]
            if all(narrowing):
                nodes = 0
                for first, *_ in narrowing:
                    by_value = fork.domains(first.key).by_value
                    for value in first.values:
                        nodes |= by_value.get(value, 0)
                return nodes
        return None

    def room(self, fork: Fork, node: SimulatedNode) -> Room | None:
        for volume in self._volumes:
            if volume is None:
                return Room(0, (_VOLUME_NOT_FOUND,))
            if not reaches(volume.node_affinity, node.node.labels):
                return Room(0, (_NODE_CONFLICT,))
        return None


class VolumeBinding(BoundVolumes):
    spans_nodes = True

    def __init__(self, fork: Fork, pod: PodTemplate, claims: PodVolumeClaims) -> None:
        super().__init__(claims)
        self._pod = pod
        self._binder = Binder(claims.unbound)
        self._shared_claims = {each.claim.key for each in claims.unbound} - {""}
        # The classes whose free volumes can run out for this pod.
        self._scarce_classes = {
            each.claim.class_name
            for each in claims.unbound
            if each.matching_volumes and (each.claim.key or not each.provisioner.unrestricted)
        }
        own = [each for each in claims.unbound if not each.claim.key]
        self._own_volumes = frozenset[str]().union(*(each.matching_volumes for each in own))
        self._capacity_tracking = {
            each.claim.class_name: each.provisioner
            for each in claims.unbound
            if each.provisioner.tracks_capacity
        }
        self._bytes_per_copy = bytes_by_class(each.claim for each in own)
        self._shared_bytes = bytes_by_class(each.claim for each in claims.unbound if each.claim.key)
        self._access: NodeValues[VolumeAccess] = NodeValues()
        self._last_access: dict[str, VolumeAccess] = {}
        self._last_sharing: list[SharedVolumes] = []
        self._contested = self._contested_groups(fork)
        if self._binder.claims_compete():
            self.unmodelled += (Unmodelled.COMPETING_CLAIMS,)

    def is_outdated(self, fork: Fork) -> bool:
        nodes = {each.nodes for each in self._capacity_tracking.values()}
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
        copies, refused = self._binder.copies(access, reserved.taken, reserved.claims)
        refusals = (refused,) if refused else ()
        if bound := super().room(fork, node):
            return Room(0, bound.refusals + (() if copies else refusals))
        certain = min(copies, self._copies_with_capacity(node))
        if not self._contested.isdisjoint(access.groups):
            uncontested = access._replace(groups=access.groups - self._contested)
            certain = min(
                certain, self._binder.copies(uncontested, reserved.taken, reserved.claims)[0]
            )
        if not (self._capacity_tracking or any(access.provisioning)):
            return None
        return Room(copies, refusals, certain if certain < copies else None)

    def _copies_with_capacity(self, node: SimulatedNode) -> int:
        """The copies for whose new volumes the driver is certain to have capacity."""
        copies = UNLIMITED
        for name, provisioner in self._capacity_tracking.items():
            if each := self._bytes_per_copy.get(name):
                needed = self._shared_bytes.get(name, 0) + node.volumes.new_bytes.get(name, 0)
                copies = min(copies, max(0, provisioner.certain_bytes(node) - needed) // each)
        return copies

    def _sharing(self, fork: Fork) -> list[SharedVolumes]:
        if not self._binder.matching_volumes:
            return []
        access = self._access.update(fork, self._binder.access).by_node
        if access != self._last_access:
            self._last_access, self._last_sharing = access.copy(), shared_volumes(access)
        return self._last_sharing

    def _contested_groups(self, fork: Fork) -> set[VolumeGroup]:
        """The groups whose use depends on the order in which pods are placed."""
        contested: set[VolumeGroup] = set()
        for shared in self._sharing(fork) if self._own_volumes else ():
            seen: set[VolumeGroup] = set()
            for access in () if shared.is_uniform else shared.nodes.values():
                contested |= seen & access.groups
                seen |= access.groups
        return contested

    def limits(self, fork: Fork) -> Sequence[DomainLimit]:
        limits = list(self._limits_of_bound_claims(fork))
        if not self._own_volumes:
            return limits
        taken, bound_claims = _taken_volumes(fork), self._bound_shared_claims(fork)
        domain_of: dict[str, str] = {}
        counted: dict[str, int] = {}
        for shared in self._sharing(fork):
            # A node that can provision all that a copy needs is not limited by free volumes.
            limited = {
                name: access
                for name, access in shared.nodes.items()
                if self._binder.needs_static_volume(access)
            }
            if not limited:
                continue
            domain = min(limited)
            if shared.is_uniform:
                allowance, _ = self._binder.copies(limited[domain], taken, bound_claims)
            else:
                allowance = self._binder.max_copies(set(limited.values()), taken)
            domain_of |= dict.fromkeys(limited, domain)
            counted[domain] = -allowance
        if domain_of:
            limits.append(
                DomainLimit(NO_VOLUME, domain_of, counted, 0, partial(self._competes, fork))
            )
        return limits

    def _competes(self, fork: Fork, other: PodTemplate) -> bool:
        return any(
            claim.class_name in self._scarce_classes for claim in _unbound_claims(fork, other)
        )

    def _bound_shared_claims(self, fork: Fork) -> dict[str, tuple[str, str]]:
        """The node and the volume of each shared claim that a simulated pod has bound."""
        if not self._shared_claims:
            return {}
        by_node = fork.per_node("bound claims", _bound_claims)
        return {
            key: (node, volume)
            for node, claims in by_node.by_node.items()
            for key, volume in claims
            if key in self._shared_claims
        }

    def _limits_of_bound_claims(self, fork: Fork) -> Iterator[DomainLimit]:
        for node, name in self._bound_shared_claims(fork).values():
            reachable = [node]  # how much further a new volume reaches is up to its driver
            if isinstance(volume := fork.records(Kind.PERSISTENT_VOLUMES).get(name), Volume):
                nodes = fork.nodes().values()
                reachable = [
                    each.name for each in nodes if reaches(volume.node_affinity, each.node.labels)
                ]
            yield DomainLimit(
                _NODE_CONFLICT,
                dict.fromkeys(reachable, node),
                {},
                UNLIMITED,
                lambda _: False,
                0,
                _NODE_CONFLICT,
            )

    def same_domain(self, fork: Fork) -> SameDomain | None:
        bound_claims = self._bound_shared_claims(fork)
        if len(bound_claims) == len(self._shared_claims):
            return None
        taken, domain_of, known = _taken_volumes(fork), {}, True
        sharing = {name: each for each in self._sharing(fork) for name in each.nodes}

        @cache
        def first_copy(access: VolumeAccess) -> list[Binding] | Refusal:
            return next(self._binder.bind(access, taken, bound_claims))

        for name, access in self._access.update(fork, self._binder.access).by_node.items():
            domain_of[name] = name
            if isinstance(bindings := first_copy(access), Refusal):
                continue
            # How far a new volume will reach is up to its driver.
            provisioned = any(each.claim.key and not each.volume for each in bindings)
            shared = sharing.get(name)
            if provisioned or (shared and not shared.is_uniform):
                known = False
            elif shared:
                domain_of[name] = next(iter(shared.nodes))
        return SameDomain(_NODE_CONFLICT, domain_of, known, own_copies_only=True)

    def taken_by(self, fork: Fork, other: PodTemplate) -> int:
        other_claims = _unbound_claims(fork, other)
        lost = sum(claim.class_name in self._scarce_classes for claim in other_claims)
        if lost and self._shared_claims:
            return UNLIMITED
        for name, size in bytes_by_class(other_claims).items():
            if name in self._capacity_tracking:
                per_copy = self._bytes_per_copy.get(name)
                lost = max(lost, -(-size // per_copy) if per_copy else UNLIMITED)
        return lost

    def disturbed_by(self, fork: Fork, other: PodTemplate) -> bool:
        other_claims = _unbound_claims(fork, other)
        if any(claim.key in self._shared_claims for claim in other_claims) or any(
            name in self._capacity_tracking and self._capacity_tracking[name].exceeds_a_share(size)
            for name, size in bytes_by_class(other_claims).items()
        ):
            return True
        competing = [claim for claim in other_claims if claim.class_name in self._scarce_classes]
        # Our limit allows for a pod that costs one copy at most.
        alike = [claim.request for claim in competing] == list(self._pod.new_volumes)
        allowed_for = not self._shared_claims and (len(competing) == 1 or alike)
        return bool(competing and not allowed_for and self._sharing(fork))

    def needs(self, fork: Fork, nodes: Collection[str]) -> Sequence[Need]:
        accesses = {self._binder.access(fork.node(name)) for name in nodes}
        return [
            Need(("volumes", name), 1, dict.fromkeys(volumes, 1))
            for name, volumes in self._binder.required_volumes(accesses, _taken_volumes(fork))
        ]

    def reserve(self, fork: Fork, node: SimulatedNode, copies: int) -> None:
        node = fork.node(node.name)
        reserved, access = node.volumes, self._binder.access(node)
        taken = _taken_volumes(fork) if access.groups else ()
        outcomes = islice(self._binder.bind(access, taken, self._bound_shared_claims(fork)), copies)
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


def _unbound_claims(fork: Fork, pod: PodTemplate) -> list[Claim]:
    return [claim for claim in claims_of(fork, pod) if not claim.record.volume]


def _bound_claims(node: SimulatedNode) -> tuple[tuple[str, str], ...] | None:
    return tuple(node.volumes.claims.items()) or None


def _taken_volumes(fork: Fork) -> Collection[str]:
    return fork.per_node("taken volumes", lambda node: node.volumes.taken or None).counts


def prepare(fork: Fork, pod: PodTemplate) -> Filter | None:
    if not (pod.volume_claims or pod.new_volumes):
        return None
    claims = PodVolumeClaims(fork, pod)
    return VolumeBinding(fork, pod, claims) if claims.unbound else BoundVolumes(claims)
