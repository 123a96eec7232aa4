"""ResourceClaims and their templates."""

from sys import intern

from msgspec import field

from exporter.core.model import devices as model
from exporter.core.model.devices import (
    ClaimSpec,
    ExactRequest,
    Share,
)
from exporter.core.model.placement import Toleration
from exporter.core.model.records import Kind, Record
from exporter.core.model.settings import Settings
from exporter.sources.kinds.source_kind import SourceKind, one_of
from exporter.sources.objects.caches import Cache
from exporter.sources.objects.devices import (
    DRA_VERSIONS,
    DeviceSelector,
    to_expressions,
    to_node_terms,
)
from exporter.sources.objects.values import Reader
from exporter.sources.objects.wire import (
    NodeSelector,
    Object,
    Quantities,
    Wire,
)

_EXTENDED_RESOURCE_CLAIM = "resource.kubernetes.io/extended-resource-claim"  # an annotation
_SHARES: Cache[Share] = Cache()
_SPECS: Cache[ClaimSpec] = Cache()


class CapacityRequests(Wire, frozen=True):
    requests: Quantities = {}


class ExactDeviceRequest(Wire, frozen=True):
    name: str = ""
    device_class_name: str = ""
    selectors: tuple[DeviceSelector, ...] = ()
    allocation_mode: str = "ExactCount"
    count: int = 1
    admin_access: bool = False
    tolerations: tuple[Toleration, ...] = ()
    capacity: CapacityRequests = CapacityRequests()


class DeviceRequest(ExactDeviceRequest, frozen=True):
    """In v1beta1 the request itself has the fields of `exactly`."""

    exactly: ExactDeviceRequest | None = None
    first_available: tuple[ExactDeviceRequest, ...] = ()


class DeviceConstraint(Wire, frozen=True):
    requests: tuple[str, ...] = ()
    match_attribute: str = ""
    distinct_attribute: str = ""


class DeviceClaim(Wire, frozen=True):
    requests: tuple[DeviceRequest, ...] | None = None
    constraints: tuple[DeviceConstraint, ...] = ()


class ResourceClaimSpec(Wire, frozen=True):
    devices: DeviceClaim = DeviceClaim()


class AllocatedDevice(Wire, frozen=True):
    driver: str = ""
    pool: str = ""
    device: str = ""
    admin_access: bool | None = None
    share_id: str = field(default="", name="shareID")
    consumed_capacity: Quantities = {}


class AllocatedDevices(Wire, frozen=True):
    results: tuple[AllocatedDevice, ...] = ()


class Allocation(Wire, frozen=True):
    devices: AllocatedDevices = AllocatedDevices()
    node_selector: NodeSelector | None = None


class Consumer(Wire, frozen=True):
    resource: str = ""
    name: str = ""


class ResourceClaimStatus(Wire, frozen=True):
    allocation: Allocation | None = None
    reserved_for: tuple[Consumer, ...] = ()


class ResourceClaim(Object, frozen=True):
    spec: ResourceClaimSpec = ResourceClaimSpec()
    status: ResourceClaimStatus = ResourceClaimStatus()


class ResourceClaimTemplateSpec(Wire, frozen=True):
    spec: ResourceClaimSpec = ResourceClaimSpec()


class ResourceClaimTemplate(Object, frozen=True):
    spec: ResourceClaimTemplateSpec = ResourceClaimTemplateSpec()


def to_claim_template(
    item: ResourceClaimTemplate, settings: Settings
) -> model.ResourceClaimTemplate:
    reader = Reader(item)
    return model.ResourceClaimTemplate(_claim_spec(item.spec.spec, reader), invalid=reader.invalid)


def to_claim(item: ResourceClaim, settings: Settings) -> model.ResourceClaim:
    reader = Reader(item)
    namespace = intern(item.metadata.namespace or "default")
    allocation = item.status.allocation or Allocation()
    devices = tuple(
        model.Allocation(
            (intern(result.driver), intern(result.pool)),
            intern(result.device),
            _share(result.consumed_capacity, reader) if result.share_id else None,
        )
        for result in allocation.devices.results
        if not result.admin_access
    )
    return model.ResourceClaim(
        namespace,
        item.metadata.name,
        _claim_spec(item.spec, reader),
        allocated=item.status.allocation is not None,
        devices=devices,
        nodes=to_node_terms(allocation.node_selector),
        pods=tuple(sorted({f"{namespace}/{each.name}" for each in item.status.reserved_for})),
        deleting=bool(item.metadata.deletion_timestamp),
        for_extended_resources=_EXTENDED_RESOURCE_CLAIM in item.metadata.annotations,
        invalid=reader.invalid,
    )


def _share(amounts: Quantities, reader: Reader) -> Share | None:
    """None if an amount is unreadable."""
    share = []
    for name, text in sorted(amounts.items()):
        if (amount := reader.size(text, f"capacity {name}")) is None:
            return None
        share.append((name, amount))
    return _SHARES.shared(tuple(share))


def _claim_spec(spec: ResourceClaimSpec, reader: Reader) -> ClaimSpec:
    requests = []
    for request in spec.devices.requests or ():
        alternatives = [_exact(each, each.name, reader) for each in request.first_available]
        alternatives = alternatives or [_exact(request.exactly or request, "", reader)]
        requests.append(model.DeviceRequest(request.name, tuple(alternatives)))
    constraints = []
    for each in spec.devices.constraints:
        if attribute := each.match_attribute or each.distinct_attribute:
            constraints.append(
                model.DeviceConstraint(attribute, not each.match_attribute, each.requests)
            )
        else:
            reader.reject("devices.constraints")
    return _SPECS.shared(ClaimSpec(tuple(requests), tuple(constraints)))


def _exact(request: ExactDeviceRequest, name: str, reader: Reader) -> ExactRequest:
    if request.allocation_mode not in ("", "ExactCount", "All"):
        reader.reject("devices.requests.allocationMode")
    if request.count < 0:
        reader.reject("devices.requests.count")
    return ExactRequest(
        device_class=request.device_class_name,
        count=None if request.allocation_mode == "All" else max(1, request.count),
        name=name,
        selectors=to_expressions(request.selectors),
        tolerations=request.tolerations,
        capacity=_share(request.capacity.requests, reader) or (),
        admin_access=request.admin_access,
    )


def _holding_whole_devices(item: ResourceClaim) -> Record:
    if not (allocation := item.status.allocation):
        return Record()
    results = allocation.devices.results
    devices = tuple(model.Allocation((each.driver, each.pool), each.device) for each in results)
    namespace = item.metadata.namespace or "default"
    return model.ResourceClaim(namespace, item.metadata.name, ClaimSpec(), True, devices, nodes=())


KINDS = (
    SourceKind(
        Kind.RESOURCE_CLAIMS,
        "ResourceClaim",
        DRA_VERSIONS,
        ResourceClaim,
        to_claim,
        gives="which DRA devices are in use",
        namespaced=True,
        annotations=one_of(_EXTENDED_RESOURCE_CLAIM),
        fallback=_holding_whole_devices,
    ),
    SourceKind(
        Kind.RESOURCE_CLAIM_TEMPLATES,
        "ResourceClaimTemplate",
        DRA_VERSIONS,
        ResourceClaimTemplate,
        to_claim_template,
        gives="counts of pods that have [claims](fit.md#devices)",
        namespaced=True,
    ),
)
