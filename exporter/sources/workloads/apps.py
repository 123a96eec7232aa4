"""The kinds that keep a number of like pods running."""

import re
from typing import Any

from msgspec.structs import replace

from exporter.core.model.placement import PodSelector, Requirement, Toleration
from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.workloads import (
    BLUE_GREEN,
    ONE_AT_A_TIME,
    POD_NAME,
    CanaryStep,
    Ordinals,
    Portion,
    RollingUpdate,
    Update,
    Workload,
)
from exporter.sources.formats.schema import Flag, convert
from exporter.sources.formats.yaml_documents import Document
from exporter.sources.objects import wire
from exporter.sources.objects.placement import to_selector
from exporter.sources.workloads import checks
from exporter.sources.workloads.admission import NODE_LOSS_TAINTS
from exporter.sources.workloads.manifest import Manifest, count, text

STATEFUL_LABELS = (POD_NAME, "apps.kubernetes.io/pod-index")
_DAEMON_TAINTS = ("disk-pressure", "memory-pressure", "pid-pressure", "unschedulable")
_ROLLOUT_HASH = "rollouts-pod-template-hash"


class _Selected(wire.Object, frozen=True):
    selector: wire.LabelSelector | None = None


def pod(found: Manifest) -> Workload:
    return found.replicated(found.pod_set(checks.checked_pod(found.document), labels={}), 1)


def replica_set(found: Manifest) -> Workload:
    template = found.pod(found.spec)
    return found.replicated(
        found.pod_set(template, labels={}),
        selector=_selector(found, template),
        strategy=Update.ON_DELETE,
        **_replicas(found),
    )


def deployment(found: Manifest) -> Workload:
    template, strategy = found.pod(found.spec), found.spec["strategy"]
    update: RollingUpdate | Update = rolling_update(strategy["rollingUpdate"], "25%", "25%")
    if convert(found.spec["paused"], Flag):
        update = Update.PAUSED
    elif text(strategy["type"]) == "Recreate":
        update = Update.RECREATE
    return found.replicated(
        found.pod_set(template, labels={"pod-template-hash": found.revision}),
        selector=_narrowed(_selector(found, template), "DoesNotExist"),
        strategy=update,
        digest=found.digest,
        **_replicas(found),
    )


def stateful_set(found: Manifest) -> Workload:
    template = found.pod(found.spec)
    pod_set = found.pod_set(
        template,
        labels={"controller-revision-hash": found.revision},
        replica_labels=STATEFUL_LABELS,
        claims=found.spec["volumeClaimTemplates"],
    )
    return found.replicated(
        pod_set,
        selector=_selector(found, template),
        strategy=_unless_on_delete(found, ONE_AT_A_TIME),
        digest=found.digest,
        ordinals=Ordinals(
            count(found.spec["ordinals"]["start"], 0),
            count(found.spec["updateStrategy"]["rollingUpdate"]["partition"], 0),
            parallel=text(found.spec["podManagementPolicy"]) == "Parallel",
        ),
        **_replicas(found),
    )


def daemon_set(found: Manifest) -> Workload:
    template = found.pod(found.spec)
    taints = (*_DAEMON_TAINTS, *(["network-unavailable"] if template.spec.host_network else []))
    tolerations = (
        *template.spec.tolerations,
        *(Toleration(key, "Exists", effect="NoExecute") for key in NODE_LOSS_TAINTS),
        *(Toleration(f"node.kubernetes.io/{key}", "Exists", effect="NoSchedule") for key in taints),
    )
    template = replace(template, spec=replace(template.spec, tolerations=tolerations))
    update = rolling_update(found.spec["updateStrategy"]["rollingUpdate"], "1", "0")
    return found.replicated(
        found.pod_set(template, labels={"controller-revision-hash": found.revision}, daemon=True),
        1,
        selector=_selector(found, template),
        strategy=_unless_on_delete(found, update),
        digest=found.digest,
    )


def rollout(found: Manifest) -> Workload:
    """One that still has a `workloadRef` has not met its Deployment."""
    strategy = found.spec["strategy"]
    canary = strategy["canary"]
    blue_green = strategy["blueGreen"].value is not None
    update: dict[str, Any] = _replicas(found) | {
        "strategy": BLUE_GREEN if blue_green else _canary(canary)
    }
    if found.spec["workloadRef"].value:
        return found.workload(unmodelled=[Unmodelled.NO_TEMPLATE], **update)
    template = found.pod(found.spec)
    selector = _narrowed(_selector(found, template), "Exists")
    if any(
        each["antiAffinity"][wire.REQUIRED].value is not None
        for each in (canary, strategy["blueGreen"])
    ):
        earlier = Requirement(_ROLLOUT_HASH, "NotIn", (found.revision,))
        template = _apart_from(template, (*(selector or ()), earlier))
    pod_set = found.pod_set(template, labels={_ROLLOUT_HASH: found.revision})
    return found.replicated(pod_set, selector=selector, **update)


def _narrowed(selector: PodSelector | None, operator: str) -> PodSelector | None:
    """A Rollout and a Deployment may share a name and a selector, but never their pods."""
    return selector and (*selector, Requirement(_ROLLOUT_HASH, operator))


def _apart_from(pod: wire.Pod, selector: PodSelector) -> wire.Pod:
    expressions = tuple(wire.Expression(each.key, each.operator, each.values) for each in selector)
    term = wire.AffinityTerm(
        label_selector=wire.LabelSelector(match_expressions=expressions),
        topology_key="kubernetes.io/hostname",
    )
    affinity = pod.spec.affinity or wire.Affinity()
    rules = replace(
        affinity.pod_anti_affinity, required=(*affinity.pod_anti_affinity.required, term)
    )
    return replace(pod, spec=replace(pod.spec, affinity=replace(affinity, pod_anti_affinity=rules)))


def _canary(canary: Document) -> RollingUpdate:
    """With traffic routing the stable pods all stay to the end, unless they scale dynamically."""
    routed = canary["trafficRouting"].value is not None
    steps = (each["setWeight"] for each in canary["steps"])
    weights = [min(100, count(each, 0)) for each in steps if each.value is not None]
    if routed and not convert(canary["dynamicStableScale"], Flag):
        return BLUE_GREEN
    update = rolling_update(canary, "25%", "25%")
    return update._replace(steps=tuple(CanaryStep(each, 100 - each) for each in weights))


def _unless_on_delete(found: Manifest, update: RollingUpdate) -> RollingUpdate | Update:
    return Update.ON_DELETE if text(found.spec["updateStrategy"]["type"]) == "OnDelete" else update


def rolling_update(update: Document, unavailable: str, surge: str) -> RollingUpdate:
    """With these defaults."""
    return RollingUpdate(
        portion(update["maxUnavailable"], unavailable), portion(update["maxSurge"], surge)
    )


def _replicas(found: Manifest) -> dict[str, Any]:
    given = found.spec["replicas"]
    return {"replicas": count(given, 1), "states_replicas": given.value is not None}


def _selector(found: Manifest, template: wire.Pod) -> PodSelector | None:
    given = found.spec["selector"]
    if found.kind == "ReplicationController":
        labels = {key: value or "" for key, value in convert(given, dict[str, str | None]).items()}
        selector = to_selector(wire.LabelSelector(labels))
    else:
        checks.check(given, wire.LabelSelector)
        selector = to_selector(checks.decode(found.spec, _Selected).selector)
    return selector or to_selector(wire.LabelSelector(template.metadata.labels)) or None


def portion(found: Document, default: str) -> Portion:
    if percent := re.fullmatch(r"([0-9]{1,9})%", text(found) or default):
        return Portion(int(percent[1]), percent=True)
    return Portion(int(default) if found.value is None else count(found, 0))
