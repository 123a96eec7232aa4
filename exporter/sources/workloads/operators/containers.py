"""What several operators do to a container."""

from exporter.sources.formats.schema import convert
from exporter.sources.formats.yaml_documents import Document
from exporter.sources.workloads import checks
from exporter.sources.workloads.derived import Parts, merged

UNPRIVILEGED: Parts = {
    "allowPrivilegeEscalation": False,
    "readOnlyRootFilesystem": True,
    "capabilities": {"drop": ["ALL"]},
}


def with_defaults(
    resources: Document, requests: dict[str, str], limits: dict[str, str]
) -> tuple[Parts, bool]:
    """Fills in what is missing, but no request above its limit. Says if any was left out so."""
    checks.resources(resources)
    asked, allowed = (
        convert(resources[side], checks.ResourceList) for side in ("requests", "limits")
    )
    asked_by_default, allowed_by_default = map(checks.ResourceList, (requests, limits))
    most = allowed_by_default | allowed
    clashing = {name for name, n in (asked_by_default | asked).items() if n > most.get(name, n)}
    defaults = {
        side: {name: amount for name, amount in amounts.items() if name not in clashing}
        for side, amounts in (("requests", requests), ("limits", limits))
    }
    return merged(defaults, resources), bool(clashing)
