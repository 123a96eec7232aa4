"""The Prometheus Operator's Prometheus and Alertmanager, for which it makes StatefulSets."""

from collections.abc import Iterator
from typing import Any

from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.workloads import Workload
from exporter.sources.formats.schema import Flag, convert
from exporter.sources.formats.yaml_documents import Document
from exporter.sources.workloads import apps
from exporter.sources.workloads.derived import Parts, derived, entries, merged, merged_containers
from exporter.sources.workloads.manifest import Manifest, count, text
from exporter.sources.workloads.operators.containers import UNPRIVILEGED, with_defaults

_SHARD = "operator.prometheus.io/shard"
_RELOADER = {"cpu": "10m", "memory": "50Mi"}  # the defaults of the operator's flags
_COPIED = (
    *("affinity", "hostNetwork", "hostUsers", "nodeSelector", "priorityClassName"),
    *("schedulerName", "securityContext", "serviceAccountName", "tolerations"),
    "topologySpreadConstraints",
)


def prometheus(found: Manifest) -> Iterator[Workload]:
    spec = found.spec
    containers = [_container("prometheus", spec["resources"], _unless_local(spec, 9090))]
    if spec["thanos"].value is not None:
        ports = [{"containerPort": number} for number in (10901, 10902)]
        containers.append(_container("thanos-sidecar", spec["thanos"]["resources"], ports))
    sharding = spec["shardingStrategy"]
    zones = list(sharding["topology"]["values"]) if text(sharding["mode"]) == "Topology" else []
    for shard in range(count(spec["shards"], 1) or 1):
        labels = _labels(found) | {"operator.prometheus.io/name": found.name, _SHARD: str(shard)}
        pod: Parts = {
            "topologySpreadConstraints": [
                _spread(each, labels) for each in spec["topologySpreadConstraints"]
            ]
        }
        if zones:
            zone = {"topology.kubernetes.io/zone": zones[shard % len(zones)]}
            pod["nodeSelector"] = merged(spec["nodeSelector"], zone)
        yield _stateful_set(found, f"shard-{shard}" if shard else "", labels, containers, pod)


def alertmanager(found: Manifest) -> Workload:
    resources, clashes = with_defaults(found.spec["resources"], {"memory": "200Mi"}, {})
    mesh = [{"containerPort": 9094, "protocol": each} for each in ("TCP", "UDP")]
    container = _container("alertmanager", resources, [*_unless_local(found.spec, 9093), *mesh])
    made = _stateful_set(found, "", _labels(found), [container], {})
    return (
        made.marked(Unmodelled.OPERATOR.of("default request above the limit")) if clashes else made
    )


def _labels(found: Manifest) -> dict[str, str]:
    return {
        "app.kubernetes.io/name": found.kind.lower(),
        "app.kubernetes.io/instance": found.name,
        "app.kubernetes.io/managed-by": "prometheus-operator",
        found.kind.lower(): found.name,
    }


def _stateful_set(
    found: Manifest, part: str, labels: dict[str, str], containers: list[Parts], pod: Parts
) -> Workload:
    spec, storage = found.spec, found.spec["storage"]
    name = f"{found.kind.lower()}-{found.name}"
    volumes: list[Any] = list(spec["volumes"])
    claims = []
    if storage.value is None or entries(storage, "emptyDir", "ephemeral"):
        volumes.append({"name": f"{name}-db"} | entries(storage, "emptyDir", "ephemeral"))
    else:
        default = {"metadata": {"name": f"{name}-db"}, "spec": {"accessModes": ["ReadWriteOnce"]}}
        claims.append(merged(default, storage["volumeClaimTemplate"]))
    reloader = _reloader("config-reloader", spec, "containers", _unless_local(spec, 8080))
    first_reloader = _reloader("init-config-reloader", spec, "initContainers", [])
    own = {
        "containers": merged_containers([*containers, reloader], spec["containers"]),
        "initContainers": merged_containers([first_reloader], spec["initContainers"]),
        "volumes": volumes,
    }
    stateful_set = {
        "replicas": spec["replicas"],
        "selector": {"matchLabels": labels},
        "podManagementPolicy": text(spec["podManagementPolicy"]) or "Parallel",
        "updateStrategy": spec["updateStrategy"],
        "volumeClaimTemplates": claims,
        "template": {
            "metadata": merged(spec["podMetadata"], {"labels": labels}),
            "spec": entries(spec, *_COPIED) | own | pod,
        },
    }
    own_name = f"{name}-{part}" if part else name
    return apps.stateful_set(found.making("StatefulSet", own_name, stateful_set, part))


def _container(name: str, resources: Document | Parts, ports: list[Any]) -> Parts:
    return {"name": name, "resources": resources, "ports": ports, "securityContext": UNPRIVILEGED}


def _reloader(name: str, spec: Document, key: str, ports: list[Parts]) -> Parts:
    """A patch may go past the default limit, as many installations switch that off."""
    patch = next((each for each in spec[key] if each["name"].value == name), derived(spec, {}))
    return _container(name, with_defaults(patch["resources"], _RELOADER, _RELOADER)[0], ports)


def _unless_local(spec: Document, port: int) -> list[Parts]:
    return [] if convert(spec["listenLocal"], Flag) else [{"containerPort": port}]


def _spread(given: Document, labels: dict[str, str]) -> Any:
    constraint = entries(given)
    if (scope := constraint.pop("additionalLabelSelectors", None)) is None:
        return given
    if text(scope) == "OnResource":
        labels = {key: value for key, value in labels.items() if key != _SHARD}
    return merged(constraint, {"labelSelector": {"matchLabels": labels}})
