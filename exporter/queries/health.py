"""What should a reader know before trusting the figures?"""

from exporter.core.gpu.models import SKU_VENDORS
from exporter.core.gpu.prices import priced_skus
from exporter.core.inventory.report import Report
from exporter.core.model.errors import nearest
from exporter.core.model.health import Health
from exporter.core.model.notices import Notice
from exporter.core.model.records import Kind, Node
from exporter.core.pools.config_only import UNCONFIRMED

_UNREAD = "some kinds were not read: counts that they could lower are marked"


def health_warnings(health: Health) -> list[Notice]:
    found = list(health.warnings)
    found += [warning for warning in unread_warnings(health) if warning not in found]
    for kind, each in health.kinds.items():
        if each.stale or (each.error and kind not in health.unread):
            event = "the figures are stale" if each.stale else "the figures are not being updated"
            found.append(Notice("warning", event, {"kind": kind.value, "cause": each.error}))
    if health.config_error:
        event = "the changed config is not applied"
        found.append(Notice("warning", event, {"cause": health.config_error}))
    return found


def unread_warnings(health: Health) -> list[Notice]:
    """One for each cause, so that a narrow role costs one line and not a dozen."""
    kinds: dict[str, list[Kind]] = {}
    for kind, why in health.unread.items():
        cause = "not allowed to list them (403 Forbidden)" if kind in health.forbidden else why
        kinds.setdefault(cause, []).append(kind)
    return [
        Notice("warning", _UNREAD, {"kinds": ", ".join(names), "cause": cause})
        for cause, names in kinds.items()
    ]


def misspelt_resources(report: Report) -> list[Notice]:
    """A profile that asks for what no node has counts 0, which a typing slip would hide behind."""
    offered = report.offered_resources()
    return [
        Notice(
            "warning",
            "a profile asks for a resource that no node has",
            {"profile": profile.name, "resource": name, "nearest": nearest(name, offered) or ""},
        )
        for profile in report.settings.profiles
        for pod_set in (profile.workload.pod_sets if profile.workload else ())
        for name in pod_set.template.requests
        if name not in (*offered, "pods") and not report.settings.ignores(name)
    ]


def misspelt_failure_domains(report: Report) -> list[Notice]:
    """A label that no node has gives no loss, which would read as a cluster that survives any."""
    nodes = [each.node for each in report.nodes.values()]
    return [
        Notice(
            "warning",
            "failureDomains has a label that no node has",
            {"label": label, "nearest": nearest(label, _label_names(nodes)) or ""},
        )
        for label in report.settings.failure_domains
        if not any(label in node.labels for node in nodes)
    ]


def misspelt_prices(report: Report) -> list[Notice]:
    """The type that was meant would be in no cost."""
    present = report.skus()
    return [
        Notice(
            "warning",
            "gpuPrices has a type that is not known, and that no node has",
            {
                "sku": key,
                "nearest": nearest(key, sorted(present)) or nearest(key, SKU_VENDORS) or "",
            },
        )
        for key, sku in priced_skus(report.settings, present).items()
        if sku is None
    ]


def misspelt_pools(report: Report) -> list[Notice]:
    """Either the pool that was meant lacks its limit and size, or one too many may add nodes."""
    if not report.settings.pools:
        return []
    real = {each.location.pool for each in report.nodes.values()} - {""}
    real |= {name for name, pool in report.pools.items() if pool.groups[0].cause != UNCONFIRMED}
    return [
        Notice(
            "warning",
            "the config has a pool that no node or autoscaler has: "
            + ("it is taken to be at zero" if name in report.pools else "it adds no nodes"),
            {"pool": name, "nearest": nearest(name, sorted(real)) or ""},
        )
        for name in report.settings.pools
        if name not in real
    ]


def _label_names(nodes: list[Node]) -> list[str]:
    return sorted({name for node in nodes for name in node.labels})
