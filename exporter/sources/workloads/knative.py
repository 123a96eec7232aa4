"""Knative Serving's Service."""

from decimal import Decimal

from exporter.core.model.quantity import MIB, parse_quantity, plain
from exporter.core.model.workloads import BLUE_GREEN, Workload
from exporter.sources.formats.schema import convert
from exporter.sources.formats.yaml_documents import Document
from exporter.sources.objects import wire
from exporter.sources.workloads import checks
from exporter.sources.workloads.manifest import Manifest, count, having, text, with_container

_SERVING = "serving.knative.dev"
_PROXY = f"queue.sidecar.{_SERVING}"
# What the proxy may get as a percentage of the serving container's resources.
_PROXY_BOUNDS: dict[str, dict[str, tuple[Decimal | int, Decimal | int]]] = {
    "request": {"cpu": (Decimal("0.025"), Decimal("0.1")), "memory": (50 * MIB, 200 * MIB)},
    "limit": {"cpu": (Decimal("0.04"), Decimal("0.5")), "memory": (200 * MIB, 500 * MIB)},
}


def service(found: Manifest) -> Workload:
    metadata = found.spec["template"]["metadata"]
    annotations = metadata["annotations"]

    def scale(name: str, default: int) -> int:
        old_spelling = count(annotations[f"autoscaling.knative.dev/{name}Scale"], default)
        return count(annotations[f"autoscaling.knative.dev/{name}-scale"], old_spelling)

    pod = found.pod(found.spec)
    containers = pod.spec.containers
    serving = next((each for each in containers if each.ports), containers[0]).resources
    proxy = wire.Requirements(
        {"cpu": "25m"} | _proxy(annotations, "request", serving.requests),
        _proxy(annotations, "limit", serving.limits),
    )
    revision = text(metadata["name"]) or found.revision
    labels = {
        "app": pod.metadata.labels.get("app", revision),
        f"{_SERVING}/service": found.name,
        f"{_SERVING}/configuration": found.name,
        f"{_SERVING}/revision": revision,
    }
    replicas = max(scale("initial", 1), scale("min", 0))
    return found.replicated(
        found.pod_set(with_container(pod, "queue-proxy", proxy), labels=labels),
        min(replicas, scale("max", 0) or replicas),
        selector=having(f"{_SERVING}/service", found.name),
        strategy=BLUE_GREEN,
    )


def _proxy(annotations: Document, side: str, serving: wire.Quantities) -> wire.Quantities:
    amounts: dict[str, Decimal] = {}
    if (percentage := annotations[f"{_PROXY}/resource-percentage"]).value:
        for name, (least, most) in _PROXY_BOUNDS[side].items():
            if whole := parse_quantity(serving.get(name, "0")):
                share = (whole * convert(percentage, checks.Size) * 10).to_integral("ROUND_DOWN")
                amounts[name] = Decimal(min(max(share / 1000, least), most))
    for name in ("cpu", "memory", "ephemeral-storage"):
        if (given := annotations[f"{_PROXY}/{name}-resource-{side}"]).value:
            amounts[name] = convert(given, checks.Size)
    return {name: plain(amount) for name, amount in amounts.items()}
