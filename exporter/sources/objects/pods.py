"""Pods."""

from sys import intern

from exporter.core.model.constraints import Owner
from exporter.core.model.quantity import ZERO, as_scheduled, as_stored
from exporter.core.model.records import EVERY_RESOURCE, Amounts, EffectiveRequests, HamiShare, Pod
from exporter.core.model.requests import ContainerRequests, PodRequests, effective_request
from exporter.core.model.settings import Settings
from exporter.core.model.sums import adjust
from exporter.core.model.workloads import PodTemplate
from exporter.sources.objects import sharing, wire
from exporter.sources.objects.caches import Cache, cache_key
from exporter.sources.objects.constraints import stored_constraints, to_constraints
from exporter.sources.objects.values import Reader

_REQUEST_FIELDS = (
    "containers",
    "initContainers",
    "resources",
    "requests",
    "limits",
    "allocatedResources",
    "overhead",
    "restartPolicy",
)
_NEVER_PREEMPTED = 2**31
MIRROR_ANNOTATION = "kubernetes.io/config.mirror"

_by_spec: Cache[EffectiveRequests] = Cache()
_requests: Cache[EffectiveRequests] = Cache()
_identities: Cache[tuple[dict[str, str], Owner | None]] = Cache()
_labels: Cache[dict[str, str]] = Cache()
_owners: Cache[Owner] = Cache()


def to_pod(item: wire.Pod, settings: Settings) -> Pod | None:
    metadata, spec, status = item.metadata, item.spec, item.status
    node = spec.node_name
    if status.phase in ("Succeeded", "Failed") or settings.excludes(node):
        return None
    demand = demand_of(item, settings)
    reader = Reader(item)
    kai = None
    hami: tuple[HamiShare, ...] = ()
    for name in demand.unreadable:
        if name != EVERY_RESOURCE:
            reader.reject(f"request for {name}")
    if shares_gpu := sharing.may_share(metadata):
        kai = sharing.read_kai_share(metadata, reader)
        hami = sharing.read_hami_shares(metadata.annotations, reader)
    labels, owner = _labels_and_owner(metadata)
    if MIRROR_ANNOTATION in metadata.annotations:
        owner = _owners.shared(Owner("Node", node))
    daemon = owner is not None and owner.kind == "DaemonSet"
    return Pod(
        intern(metadata.namespace or "default"),
        intern(node),
        demand,
        _NEVER_PREEMPTED if "spec.priority" in item.unreadable else spec.priority or 0,
        bool(metadata.deletion_timestamp),
        "" if node else status.nominated_node_name,
        kai,
        hami,
        stored_constraints(item, settings, daemon=daemon, shares_gpu=shares_gpu),
        labels,
        owner,
        reader.timestamp(metadata.creation_timestamp, "metadata.creationTimestamp"),
        bool(spec.scheduling_gates) and not node,
        _volume_claims(item),
        _resource_claims(item) if spec.resource_claims else (),
        invalid=reader.invalid,
    )


def to_template(item: wire.Pod, settings: Settings) -> PodTemplate:
    """Of a manifest or a profile. Its namespace and labels are those of `item`."""
    spec = item.spec
    constraints = to_constraints(item, settings)
    mounted = (each.persistent_volume_claim for each in spec.volumes)
    return PodTemplate(
        requests=demand_of(wire.Pod(spec=spec, unreadable=item.unreadable), settings).amounts,
        constraints=constraints,
        namespace=item.metadata.namespace,
        labels=item.metadata.labels,
        priority=spec.priority,
        volume_claims=tuple(dict.fromkeys(each.claim_name for each in mounted if each)),
        new_volumes=tuple(request for _, request in constraints.ephemeral_volumes),
        resource_claims=constraints.shared_claims,
        new_claims=constraints.claim_templates,
    )


def _labels_and_owner(metadata: wire.Metadata) -> tuple[dict[str, str], Owner | None]:
    key = cache_key((metadata.labels, metadata.owner_references))
    if (known := _identities.get(hash(key))) is not None:
        return known
    labels = _labels.shared({intern(name): value for name, value in metadata.labels.items()})
    owner = None
    for each in metadata.owner_references:
        if each.controller:
            owner = _owners.shared(Owner(intern(each.kind), each.name))
    return _identities.add(key, (labels, owner))


def _volume_claims(item: wire.Pod) -> tuple[str, ...]:
    names = {}
    for volume in item.spec.volumes:
        if volume.persistent_volume_claim:
            names[volume.persistent_volume_claim.claim_name] = True
        elif volume.ephemeral:
            names[f"{item.metadata.name}-{volume.name}"] = True
    return tuple(names)


def _resource_claims(item: wire.Pod) -> tuple[str, ...]:
    claims = item.spec.resource_claims + item.status.resource_claim_statuses
    return tuple(dict.fromkeys(filter(None, (each.resource_claim_name for each in claims))))


def demand_of(item: wire.Pod, settings: Settings) -> EffectiveRequests:
    spec, status = item.spec, item.status
    # A pod that is still being scheduled is judged by its spec alone.
    statuses = status.container_statuses + status.init_container_statuses if spec.node_name else ()
    inputs = (
        spec.containers,
        spec.init_containers,
        spec.resources,
        spec.overhead,
        statuses,
        _resize_infeasible(status),
        _memory_empty_dirs(spec) if settings.count_memory_empty_dirs else (),
        item.unreadable,
        settings.ignored_resources,
    )
    key = cache_key(inputs)
    if (known := _by_spec.get(hash(key))) is not None:
        return known
    return _by_spec.add(key, _requests.shared(_DemandReader(settings).read(item, statuses)))


def _resize_infeasible(status: wire.PodStatus) -> bool:
    for condition in status.conditions:
        if condition.type == "PodResizePending":
            return condition.reason == "Infeasible"
    return False


def _memory_empty_dirs(spec: wire.PodSpec) -> list[str]:
    found = (volume.empty_dir for volume in spec.volumes if volume.empty_dir)
    return [each.size_limit for each in found if each.medium == "Memory" and each.size_limit]


class _DemandReader:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._negative: Amounts = {}
        self._unreadable: set[str] = set()

    def read(self, item: wire.Pod, statuses: tuple[wire.ContainerStatus, ...]) -> EffectiveRequests:
        spec = item.spec
        by_name = {status.name: status for status in statuses}
        pod_level = spec.resources or wire.Requirements()
        empty_dirs: Amounts = {}
        if self._settings.count_memory_empty_dirs:
            for size in _memory_empty_dirs(spec):
                adjust(empty_dirs, _positive(self._amounts({"memory": size})), 1)
        amounts, rules = effective_request(
            PodRequests(
                containers=tuple(self._container(each, by_name) for each in spec.containers),
                init_containers=tuple(
                    self._container(each, by_name) for each in spec.init_containers
                ),
                pod_requests=self._amounts(pod_level.requests),
                pod_limits=self._amounts(
                    {k: v for k, v in pod_level.limits.items() if k not in pod_level.requests}
                ),
                overhead=self._amounts(spec.overhead or {}),
                memory_empty_dirs=empty_dirs,
                resize_infeasible=_resize_infeasible(item.status),
            )
        )
        if any(map(_is_a_request, item.unreadable)):
            self._unreadable.add(EVERY_RESOURCE)
        negative = {name: as_scheduled(name, amount) for name, amount in self._negative.items()}
        return EffectiveRequests(amounts, negative, frozenset(self._unreadable), rules)

    def _container(
        self, container: wire.Container, statuses: dict[str, wire.ContainerStatus]
    ) -> ContainerRequests:
        held = None
        if (status := statuses.get(container.name)) and status.resources is not None:
            running, allocated = status.resources.requests, status.allocated_resources or {}
            held = self._amounts(running), self._amounts(allocated)
        # The API server makes a limit the request, where none is given.
        spec = self._amounts(container.resources.limits | container.resources.requests)
        return ContainerRequests(spec, container.restart_policy == "Always", held)

    def _amounts(self, quantities: wire.Quantities) -> Amounts:
        amounts = {}
        for name, text in quantities.items():
            if self._settings.ignores(name):
                continue
            value = Reader().quantity(text, name)
            if value is None:
                self._unreadable.add(name)
            elif value < 0:
                adjust(self._negative, {name: as_stored(value).copy_abs()}, 1)
            amounts[intern(name)] = as_stored(max(ZERO, value or ZERO))
        return amounts


def _is_a_request(path: str) -> bool:
    return path.rpartition(".")[2] in _REQUEST_FIELDS and not path.startswith("spec.volumes")


def _positive(amounts: Amounts) -> Amounts:
    return {name: amount for name, amount in amounts.items() if amount}
