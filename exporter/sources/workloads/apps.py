"""The kinds that keep a number of like pods running."""

import re
from typing import Any

from msgspec.structs import replace

from exporter.core.model.placement import PodSelector, Requirement, Toleration
from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.workloads import ALL, POD_NAME, Portion, RollingUpdate, Workload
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
        keeps=ALL,
        **_replicas(found),
    )


def deployment(found: Manifest) -> Workload:
    template, strategy = found.pod(found.spec), found.spec["strategy"]
    recreate = text(strategy["type"]) == "Recreate"
    return found.replicated(
        found.pod_set(template, labels={"pod-template-hash": found.revision}),
        selector=_narrowed(_selector(found, template), "DoesNotExist"),
        **_replicas(found, None if recreate else strategy["rollingUpdate"]),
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
        max_unavailable=1,
        keeps=count(found.spec["updateStrategy"]["rollingUpdate"]["partition"], 0),
        first_ordinal=count(found.spec["ordinals"]["start"], 0),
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
    surges = portion(found.spec["updateStrategy"]["rollingUpdate"]["maxSurge"], "0").number
    return found.replicated(
        found.pod_set(template, labels={"controller-revision-hash": found.revision}, daemon=True),
        1,
        selector=_selector(found, template),
        max_unavailable=0 if surges else None,  # each new pod needs only its own node's room
    )


def rollout(found: Manifest) -> Workload:
    """One that still has a `workloadRef` has not met its Deployment."""
    strategy = found.spec["strategy"]
    canary = strategy["canary"]
    side_by_side = strategy["blueGreen"].value is not None or (
        canary["trafficRouting"].value is not None
        and not convert(canary["dynamicStableScale"], Flag)
    )
    update = _replicas(found, None if side_by_side else canary)
    if side_by_side:
        update |= {"side_by_side": True, "max_unavailable": 0}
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


def _replicas(found: Manifest, update: Document | None = None) -> dict[str, Any]:
    """A workload's fields for its replicas, and for those that a rolling update takes at once."""
    given = found.spec["replicas"]
    replicas = count(given, 1)
    fields: dict[str, Any] = {"replicas": replicas, "states_replicas": given.value is not None}
    if update is not None:
        rolling = RollingUpdate(
            portion(update["maxUnavailable"], "25%"), portion(update["maxSurge"], "25%")
        )
        fields |= {"rolling": rolling, "max_unavailable": rolling.unavailable(replicas)}
    return fields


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
