"""What the core keeps of DRA's objects. Parts that repeat are hashable, so they can be shared."""

from decimal import Decimal
from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct

from exporter.core.model.placement import Taint, Term, Toleration
from exporter.core.model.records import Record

PoolId = tuple[str, str]  # driver, pool name
CounterId = tuple[str, str]  # counter set, counter name
Counters = tuple[tuple[CounterId, Decimal], ...]
Share = tuple[tuple[str, Decimal], ...]  # by capacity, named as the slice names it
AttributeValue = str | int | bool
NodeTerms = tuple[Term, ...] | None  # a node selector; None selects every node

MAX_DEVICES_PER_CLAIM = 32
MAX_PODS_PER_CLAIM = 256


class AttributeType(StrEnum):
    STRING = "string"
    INT = "int"
    BOOL = "bool"
    VERSION = "version"
    UNKNOWN = "unknown"  # such as a list


class AttributeKey(NamedTuple):
    domain: str
    name: str
    type: AttributeType


class Capacity(Struct, frozen=True, gc=False):
    """With its request policy, which says how much of a shareable device one request takes."""

    name: str
    value: Decimal
    default: Decimal | None = None
    valid_values: tuple[Decimal, ...] = ()
    min: Decimal | None = None
    max: Decimal | None = None
    step: Decimal | None = None


class DeviceType(Struct, frozen=True, cache_hash=True):
    """All that like devices have in common. They share one."""

    driver: str
    attributes: tuple[AttributeKey, ...] = ()
    capacity: tuple[Capacity, ...] = ()
    shareable: bool = False  # allowMultipleAllocations
    binds_to_node: bool = False

    def qualified(self, name: str) -> tuple[str, str]:
        """An attribute's or a capacity's domain and name."""
        domain, _, bare = name.rpartition("/")
        return domain or self.driver, bare


class Device(Struct, frozen=True, gc=False):
    name: str
    type: DeviceType
    values: tuple[AttributeValue, ...]  # in the order of `type.attributes`
    node: str = ""  # empty for a device that several nodes reach
    reach: NodeTerms = None  # which nodes those are
    consumes: Counters = ()
    taints: tuple[Taint, ...] = ()

    def attribute(self, name: str) -> tuple[AttributeType, AttributeValue] | None:
        domain, bare = self.type.qualified(name)
        for key, value in zip(self.type.attributes, self.values, strict=True):
            if key.name == bare and key.domain == domain:
                return key.type, value
        return None


class ResourceSlice(Record, frozen=True):
    pool: PoolId
    generation: int
    devices: tuple[Device, ...]
    counters: Counters = ()
    slice_count: int = 0  # of the whole pool; 0 where it is not known


class DeviceClass(Record, frozen=True):
    selectors: tuple[str, ...] = ()
    extended_resource: str = ""
    created: float | None = None


class DeviceTaintRule(Record, frozen=True):
    taint: Taint
    target: tuple[str, str, str] = ("", "", "")  # driver, pool and device; empty matches any
    device_class: str = ""
    selectors: tuple[str, ...] = ()


class ExactRequest(Struct, frozen=True):
    """A request's `exactly`, or one entry of its `firstAvailable`."""

    device_class: str
    count: int | None = 1  # None asks for all
    name: str = ""  # only in `firstAvailable`
    selectors: tuple[str, ...] = ()
    tolerations: tuple[Toleration, ...] = ()
    capacity: Share = ()
    admin_access: bool = False


class DeviceRequest(Struct, frozen=True):
    name: str
    alternatives: tuple[ExactRequest, ...]  # the first that can be met is taken


class DeviceConstraint(Struct, frozen=True):
    attribute: str
    distinct: bool = False  # else the values must be equal
    requests: tuple[str, ...] = ()  # none means all


class ClaimSpec(Struct, frozen=True, cache_hash=True):
    requests: tuple[DeviceRequest, ...] = ()
    constraints: tuple[DeviceConstraint, ...] = ()


class Allocation(Struct, frozen=True, gc=False):
    pool: PoolId
    device: str
    share: Share | None = None  # None takes the whole device


class ResourceClaim(Record, frozen=True):
    namespace: str
    name: str
    spec: ClaimSpec
    allocated: bool = False
    devices: tuple[Allocation, ...] = ()  # without those held for admin access, which takes none
    nodes: NodeTerms = None  # where its pods may run, once it is allocated
    pods: tuple[str, ...] = ()  # keys of the pods it is reserved for
    deleting: bool = False
    for_extended_resources: bool = False  # the scheduler made it from its pod's requests


class ResourceClaimTemplate(Record, frozen=True):
    spec: ClaimSpec
