"""The demo's disruption budgets: one that paces a drain, and those that stop it."""

from collections.abc import Iterator

from exporter.sources.demo.build import Object, manifest


def budgets() -> Iterator[Object]:
    yield _budget("shop/web", "web", maxUnavailable="25%")
    yield _budget("kube-system/dns", "dns", maxUnavailable=1)
    yield _budget("shop/database", "database", minAvailable=3)  # all that it has
    yield _budget("inference/vision", "vision", maxUnavailable=1)
    yield _budget("inference/vision-old", "vision", minAvailable=1)  # left by an earlier chart


def _budget(key: str, app: str, **spec: int | str) -> Object:
    namespace, name = key.split("/")
    selector = {"selector": {"matchLabels": {"app": app}}}
    return manifest("PodDisruptionBudget", name, {"namespace": namespace}, spec=selector | spec)
