"""One object of the input, and what every kind of workload does with its pod templates."""

import dataclasses
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from exporter.core.model.placement import PodSelector, Requirement
from exporter.core.model.queues import QUEUE_NAME, TopologyRequest
from exporter.core.model.settings import Settings
from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.workloads import Maker, PodSet, Workload, new_revision
from exporter.sources.formats.schema import Count, Flag, convert
from exporter.sources.formats.yaml_documents import Document
from exporter.sources.objects import wire
from exporter.sources.objects.injectors import injectors_of
from exporter.sources.objects.placement import to_selector
from exporter.sources.objects.values import Reader
from exporter.sources.objects.volumes import to_volume_request
from exporter.sources.workloads import checks
from exporter.sources.workloads.admission import Submitted
from exporter.sources.workloads.derived import Parts, derived
from exporter.sources.workloads.digests import template_digest

_COUNTING_KEYS = ("replicas", "parallelism", "size", "numOfHosts", "volumeClaimTemplates")
_QUEUE_PRIORITY = "kueue.x-k8s.io/priority-class"
_PLAIN_GROUPS = ("", "apps", "extensions", "batch", "argoproj.io")
_PLAIN_KINDS = (
    *("Pod", "Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController"),
    *("Job", "CronJob", "Rollout"),
)
_REQUIRED_TOPOLOGY = "kueue.x-k8s.io/podset-required-topology"


def count(found: Document, default: int) -> int:
    return default if found.value is None else int(convert(found, Count))


def text(found: Document) -> str:
    return "" if found.value is None else convert(found, str)


def annotation(found: Document, key: str) -> str:
    return text(found["metadata"]["annotations"][key])


def having(key: str, value: str) -> PodSelector:
    return (Requirement(key, "In", (value,)),)


def with_container(pod: wire.Pod, name: str, resources: wire.Requirements) -> wire.Pod:
    containers = (*pod.spec.containers, wire.Container(name, resources))
    return replace(pod, spec=replace(pod.spec, containers=containers))


def with_init_container(pod: wire.Pod, name: str, resources: wire.Requirements) -> wire.Pod:
    containers = (*pod.spec.init_containers, wire.Container(name, resources))
    return replace(pod, spec=replace(pod.spec, init_containers=containers))


def with_claims(pod: wire.Pod, claims: Iterable[str]) -> wire.Pod:
    volumes = (
        wire.PodVolume(name=each, persistent_volume_claim=wire.ClaimVolume(each)) for each in claims
    )
    return replace(pod, spec=replace(pod.spec, volumes=(*pod.spec.volumes, *volumes)))


def with_default_port(pod: wire.Pod, parent: Document, name: str, number: int) -> wire.Pod:
    """Unless `parent`'s template has a port of this name. With hostNetwork it is the node's."""
    given = parent["template"]["spec"]["containers"]
    if any(port["name"].value == name for each in given for port in each["ports"]):
        return pod
    first, *others = pod.spec.containers
    first = replace(first, ports=(*first.ports, wire.Port(number)))
    return replace(pod, spec=replace(pod.spec, containers=(first, *others)))


@dataclass(frozen=True)
class Manifest:
    document: Document
    kind: str
    namespace: str
    name: str
    settings: Settings
    maker: Maker | None = None
    for_dry_run: bool = False  # its templates are kept whole

    @property
    def spec(self) -> Document:
        return self.document["spec"]

    @property
    def revision(self) -> str:
        return new_revision(self.name)

    @property
    def digest(self) -> str:
        """Of its template. That of an operator's object is only what we make of it."""
        template = None if self.maker else self.spec["template"].value
        return template_digest(template, self.kind, self.namespace, self.name)

    @property
    def queue(self) -> str:
        return text(self.document["metadata"]["labels"][QUEUE_NAME])

    @property
    def _is_plain(self) -> bool:
        """Whether its controller adds no more to the template than labels and claims."""
        group = wire.api_group(text(self.document["apiVersion"]))
        return not self.maker and group in _PLAIN_GROUPS and self.kind in _PLAIN_KINDS

    def suspended(self, spec: Document) -> bool:
        """Kueue keeps what it queues suspended, and starts it once there is quota."""
        return bool(convert(spec["suspend"], Flag)) and not self.queue

    def making(self, kind: str, name: str, spec: Parts, part: str = "") -> "Manifest":
        """An object that its operator makes. `part` tells it from the others."""
        document = derived(self.spec, {"spec": spec})
        maker = Maker(self.kind, self.name, part)
        return dataclasses.replace(self, document=document, kind=kind, name=name, maker=maker)

    def pod(self, parent: Document, key: str = "template", *, own: str = "") -> wire.Pod:
        """`own` is a key of a pod's spec that `parent` may have too."""
        checks.refuse_misplaced(parent, *(each for each in checks.POD_KEYS if each != own))
        for each in (self.spec, parent):
            checks.refuse_misspelt(each, *_COUNTING_KEYS)
        pod = checks.checked_pod(parent[key])
        if not pod.spec.containers:
            raise parent[key]["spec"]["containers"].error("needs a value")
        return pod

    def pod_set(
        self,
        pod: wire.Pod,
        name: str = "",
        count: int = 1,
        *,
        labels: Mapping[str, str],
        replica_labels: Collection[str] = (),
        claims: Document | None = None,
        daemon: bool = False,
    ) -> PodSet:
        """The controller adds `labels`, and `replica_labels` with values that differ by replica."""
        made = [checks.decode(each, wire.PersistentVolumeClaim) for each in claims or ()]
        names = tuple(each.metadata.name for each in made)
        reader = Reader()
        requests = tuple(to_volume_request(each, reader) for each in made)
        if claims and (reader.invalid or not all(each.size for each in requests)):
            field = next(iter(reader.invalid), "spec.resources.requests[storage]")
            raise claims.error(f"{field} is missing or not valid")
        metadata = replace(
            pod.metadata, namespace=self.namespace, labels={**pod.metadata.labels, **labels}
        )
        volumes = tuple(each for each in pod.spec.volumes if each.name not in names)
        template = getattr(pod, "template", None) if self.for_dry_run else None
        spec = pinned(replace(pod.spec, volumes=volumes))
        pod = wire.Pod(metadata, spec=spec, failed_checks=pod.failed_checks)
        keys = _label_keys(pod)
        differing = tuple(Unmodelled.REPLICA_LABELS.of(k) for k in replica_labels if k in keys)
        submitted = Submitted(
            pod, self.settings, requests, differing, daemon, self._is_plain, template
        )
        sidecars = (each for each in spec.init_containers if each.restart_policy == "Always")
        return PodSet(
            name,
            submitted.as_written(),
            count,
            within=metadata.annotations.get(_REQUIRED_TOPOLOGY, ""),
            admit=submitted,
            claim_names=names,
            replica_labels=tuple(replica_labels),
            topology=_topology_request(metadata.annotations),
            owner=(self.kind, f"{self.namespace}/{self.name}") if self._is_plain else None,
            containers=len((*spec.containers, *sidecars)),
            injectors=injectors_of(metadata, host_network=spec.host_network),
        )

    def workload(
        self, *pod_sets: PodSet, unmodelled: Collection[str] = (), **more: Any
    ) -> Workload:
        queued = self.queue or any(QUEUE_NAME in each.template.labels for each in pod_sets)
        return Workload(
            self.kind,
            self.namespace,
            self.name,
            tuple(each for each in pod_sets if each.count),
            unmodelled=(*map(str, unmodelled), *([Unmodelled.QUEUE.value] if queued else [])),
            maker=self.maker,
            queue=self.queue,
            queue_priority_class=text(self.document["metadata"]["labels"][_QUEUE_PRIORITY]),
            **more,
        )

    def replicated(self, pod_set: PodSet, replicas: int, **more: Any) -> Workload:
        """For the kinds whose replica is one pod."""
        alone = dataclasses.replace(pod_set, within="")
        return self.workload(alone, replicas=replicas, within=pod_set.within, **more)

    def group(self, pod_sets: list[PodSet], place: Document, **more: Any) -> Workload:
        """For the kinds whose replica is several pods, which are described at `place`."""
        if not pod_sets:
            raise place.error("needs at least one pod template")
        if not any(each.count for each in pod_sets):
            more["replicas"] = 0
        return self.workload(*pod_sets, **{"gang": True, **more})


def _topology_request(annotations: Mapping[str, str]) -> TopologyRequest | None:
    required, preferred, sliced, unconstrained = (
        annotations.get(f"kueue.x-k8s.io/podset-{each}-topology", "")
        for each in ("required", "preferred", "slice-required", "unconstrained")
    )
    if not (required or preferred or sliced or unconstrained):
        return None
    group = annotations.get("kueue.x-k8s.io/podset-group-name", "")
    return TopologyRequest(required or preferred or sliced, bool(required), bool(sliced), group)


def _label_keys(pod: wire.Pod) -> set[str]:
    """The pod labels that its hard rules go by."""
    affinity = pod.spec.affinity or wire.Affinity()
    terms = affinity.pod_affinity.required + affinity.pod_anti_affinity.required
    spread = pod.spec.topology_spread_constraints
    rules: list[wire.AffinityTerm | wire.SpreadConstraint] = [
        *terms,
        *(each for each in spread if each.when_unsatisfiable != "ScheduleAnyway"),
    ]
    keys = {key for each in terms for key in each.mismatch_label_keys}
    for rule in rules:
        keys.update(rule.match_label_keys)
        keys.update(each.key for each in to_selector(rule.label_selector) or ())
    return keys


def pinned(spec: wire.PodSpec) -> wire.PodSpec:
    """`nodeName` becomes node affinity, so that the pod is judged as one that is not bound."""
    if not spec.node_name:
        return spec
    pin = wire.Expression("metadata.name", "In", (spec.node_name,))
    affinity = spec.affinity or wire.Affinity()
    if required := affinity.node_affinity.required:
        given = (t for t in required.node_selector_terms if t.match_expressions or t.match_fields)
        terms = tuple(replace(t, match_fields=(*t.match_fields, pin)) for t in given)
    else:
        terms = (wire.NodeSelectorTerm(match_fields=(pin,)),)
    node_affinity = wire.NodeAffinity(wire.NodeSelector(terms))
    return replace(spec, node_name="", affinity=replace(affinity, node_affinity=node_affinity))
