"""The record of an object whose conversion failed. It promises no room that the object may hold."""

from exporter.core.model.devices import Allocation, ClaimSpec, DeviceTaintRule, ResourceClaim
from exporter.core.model.placement import Taint
from exporter.core.model.quantity import ONE
from exporter.core.model.records import (
    EVERY_RESOURCE,
    EffectiveRequests,
    Node,
    NodeState,
    Pod,
    Record,
    Volume,
)
from exporter.sources.objects import wire
from exporter.sources.objects.pods import NEVER_PREEMPTED

_EVERYTHING = EffectiveRequests({"pods": ONE}, unreadable=frozenset({EVERY_RESOURCE}))


def fallback(item: wire.Object, error: Exception) -> Record:
    # The error's own text could quote the object.
    invalid = (f"the whole object ({type(error).__name__})",)
    metadata = item.metadata
    match item:
        case wire.Pod(spec=spec):
            namespace = metadata.namespace or "default"
            return Pod(
                namespace,
                spec.node_name,
                _EVERYTHING,
                NEVER_PREEMPTED,
                labels=metadata.labels,
                invalid=invalid,
            )
        case wire.Node():
            return Node(NodeState.NOT_READY, {}, {}, labels=metadata.labels, invalid=invalid)
        case wire.PersistentVolume(spec=volume):
            return Volume(volume.storage_class_name, None, invalid=invalid)
        case wire.ResourceClaim(status=wire.ResourceClaimStatus(allocation=allocation)) if (
            allocation
        ):
            results = allocation.devices.results
            devices = tuple(Allocation((each.driver, each.pool), each.device) for each in results)
            namespace = metadata.namespace or "default"
            return ResourceClaim(
                namespace, metadata.name, ClaimSpec(), True, devices, nodes=(), invalid=invalid
            )
        case wire.DeviceTaintRule(spec=wire.DeviceTaintRuleSpec(device_selector=selector)):
            target = selector.driver, selector.pool, selector.device
            return DeviceTaintRule(Taint(effect="NoSchedule"), target, invalid=invalid)
    return Record(invalid=invalid)
