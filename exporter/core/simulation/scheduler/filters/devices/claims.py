"""What a pod asks of DRA: through claims, templates of claims, and extended resources."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from typing import NamedTuple

from msgspec.structs import replace

from exporter.core.dra.classes import extended_resources, left_to_dra
from exporter.core.model.devices import (
    MAX_DEVICES_PER_CLAIM,
    ClaimSpec,
    DeviceRequest,
    ExactRequest,
    ResourceClaim,
    ResourceClaimTemplate,
)
from exporter.core.model.policies import ResourceQuota
from exporter.core.model.records import Amounts, Kind, Record
from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.cluster.fork import Fork, SimulatedNode
from exporter.core.simulation.scheduler.filters.interface import PodRefusedError, Refusal

REASON = "device"
_CLAIMS_KEY = "count/resourceclaims.resource.k8s.io"
_DEVICES_KEY = "{}.deviceclass.resource.k8s.io/devices"


class NewClaim(NamedTuple):
    """A claim that is not allocated yet."""

    name: str  # with its kind, for messages
    spec: ClaimSpec
    damaged: bool = False
    shared: str = ""  # its key, if all copies use this one claim
    extended: bool = False  # each request is named after the extended resource that it meets


def refusal(message: str) -> PodRefusedError:
    return PodRefusedError(Refusal(REASON, message))


def key_of(pod: PodTemplate, name: str) -> str:
    return f"{pod.namespace or 'default'}/{name}"


def current_claim(fork: Fork, key: str) -> ResourceClaim | None:
    """As it stands in the fork. It is deallocated once all its pods are removed."""
    claim = fork.claims.get(key) or fork.records(Kind.RESOURCE_CLAIMS).get(key)
    if not isinstance(claim, ResourceClaim):
        return None
    if fork.removed.isdisjoint(claim.pods):
        return claim
    if pods := tuple(pod for pod in claim.pods if pod not in fork.removed):
        return replace(claim, pods=pods)
    return replace(claim, allocated=False, devices=(), nodes=None, pods=())


def is_still_allocated(fork: Fork, claim: ResourceClaim) -> bool:
    """Whether a claim of the inventory has its devices in the fork too."""
    if fork.removed.isdisjoint(claim.pods):
        return True
    current = current_claim(fork, f"{claim.namespace}/{claim.name}")
    return bool(current and current.devices)


def shared_claims(fork: Fork, pod: PodTemplate) -> dict[str, ResourceClaim]:
    claims = {}
    for name in pod.resource_claims:
        key = key_of(pod, name)
        if (claim := current_claim(fork, key)) is None:
            raise refusal(f'resourceclaim "{name}" not found')
        if claim.deleting:
            raise refusal(f'resourceclaim "{name}" is being deleted')
        claims[key] = claim
    return claims


def _template(fork: Fork, pod: PodTemplate, name: str) -> ResourceClaimTemplate | None:
    record = fork.records(Kind.RESOURCE_CLAIM_TEMPLATES).get(key_of(pod, name))
    return record if isinstance(record, ResourceClaimTemplate) else None


def new_claims(fork: Fork, pod: PodTemplate, shared: Mapping[str, ResourceClaim]) -> list[NewClaim]:
    claims = [
        NewClaim(f"resourceclaim {claim.name}", claim.spec, bool(claim.invalid), key)
        for key, claim in shared.items()
        if not claim.allocated
    ]
    for name in pod.new_claims:
        if (template := _template(fork, pod, name)) is None:
            raise refusal(f'resourceclaimtemplate "{name}" not found')
        claims.append(
            NewClaim(f"resourceclaimtemplate {name}", template.spec, bool(template.invalid))
        )
    for claim in claims:
        min_devices = sum(
            min(a.count or 1 for a in each.alternatives) for each in claim.spec.requests
        )
        if min_devices > MAX_DEVICES_PER_CLAIM:
            raise refusal(
                f"{claim.name} asks for {min_devices} devices, and a claim may have "
                f"{MAX_DEVICES_PER_CLAIM}"
            )
    if requests := tuple(
        DeviceRequest(name, (ExactRequest(device_class, max(1, int(pod.requests[name]))),))
        for name, device_class in classes_serving(fork, pod).items()
    ):
        claims.append(NewClaim("extended resources", ClaimSpec(requests), extended=True))
    return claims


def classes_serving(fork: Fork, pod: PodTemplate) -> dict[str, str]:
    """The DeviceClass of each extended resource of the pod that has one."""
    classes: Mapping[str, Record] = fork.records(Kind.DEVICE_CLASSES)
    if not classes or not any("/" in name for name in pod.requests):
        return {}
    served = extended_resources(classes, fork.report.version)
    return {name: served[name] for name in sorted(pod.requests) if name in served}


def served_by_dra(fork: Fork, names: Iterable[str], node: SimulatedNode) -> set[str]:
    """Those of `classes_serving` that NodeResourcesFit leaves to DRA on this node."""
    return {name for name in names if left_to_dra(name, node.node, fork.report.version)}


def doubts(fork: Fork, pod: PodTemplate, shared: Mapping[str, ResourceClaim]) -> Iterator[str]:
    idle = (each for each in shared.values() if each.devices and not each.pods)
    yield from (Unmodelled.IDLE_CLAIM.of(each.name) for each in idle)
    if not (served := classes_serving(fork, pod)):
        return
    if fork.report.version < (1, 35) and served.keys() & pod.constraints.init_resources:
        yield Unmodelled.INIT_DEVICES.value
    keys = {_CLAIMS_KEY, *map(_DEVICES_KEY.format, served.values())}
    for key, quota in fork.records(Kind.RESOURCE_QUOTAS).items():
        if (
            isinstance(quota, ResourceQuota)
            and quota.namespace == pod.namespace
            and keys & quota.hard.keys()
        ):
            yield Unmodelled.DEVICE_QUOTA.of(key)


def quota_usage(fork: Fork, pod: PodTemplate) -> Amounts:
    """What the claims made for one copy cost, by quota key. A shared claim is paid for already."""
    templates = (_template(fork, pod, name) for name in pod.new_claims)
    return _usage_of(each.spec if each else ClaimSpec() for each in templates)


def claims_usage(fork: Fork, namespace: str, *, new_only: bool) -> Amounts:
    """What the namespace's claims cost, or only those that the cluster does not have yet."""
    claims = fork.records(Kind.RESOURCE_CLAIMS)
    stored = fork.report.records.get(Kind.RESOURCE_CLAIMS, {}) if new_only else {}
    return _usage_of(
        claim.spec
        for key in (claims.keys() - stored.keys() if claims is not stored else ())
        if isinstance(claim := claims[key], ResourceClaim) and claim.namespace == namespace
    )


def _usage_of(specs: Iterable[ClaimSpec]) -> Amounts:
    usage: Counter[str] = Counter()
    for spec in specs:
        usage[_CLAIMS_KEY] += 1
        for request in spec.requests:
            largest: Counter[str] = Counter()
            for each in request.alternatives:
                key = _DEVICES_KEY.format(each.device_class)
                largest[key] = max(largest[key], each.count or MAX_DEVICES_PER_CLAIM)
            usage += largest
    return {key: Decimal(amount) for key, amount in usage.items()}
