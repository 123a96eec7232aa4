"""What quotas and a dry run need to know of each object of a release."""

from collections.abc import Iterator

from exporter.core.model.workloads import AppliedObject
from exporter.sources.formats.yaml_documents import Document

_ADMISSION = "admissionregistration.k8s.io"
_POLICY_GROUPS = ("kyverno.io", "gatekeeper.sh", "kubewarden.io")


def applied_object(
    found: Document, group: str, kind: str, namespace: str, name: str
) -> AppliedObject:
    use = _of_service(found["spec"]) if (group, kind) == ("", "Service") else {}
    is_policy = group.endswith(_POLICY_GROUPS) or (group == _ADMISSION and _may_match_pods(found))
    return AppliedObject(group, kind, namespace, name, use, is_policy)


def _of_service(spec: Document) -> dict[str, int]:
    balanced = spec["type"].value == "LoadBalancer"
    ports = len(list(_items(spec["ports"]))) * (balanced or spec["type"].value == "NodePort")
    return {"services.loadbalancers": int(balanced), "services.nodeports": ports}


def _may_match_pods(found: Document) -> bool:
    """A binding has no rules of its own to go by."""
    rules = [rule for each in _items(found["webhooks"]) for rule in _items(each["rules"])]
    rules += _items(found["spec"]["matchConstraints"]["resourceRules"])

    def names(rule: Document, key: str, *wanted: str) -> bool:
        return any(each.value in wanted for each in _items(rule[key]))

    return not rules or any(
        names(each, "apiGroups", "", "*") and names(each, "resources", "pods", "*", "*/*")
        for each in rules
    )


def _items(found: Document) -> Iterator[Document]:
    """The API server, and not we, refuses such an object if it is malformed."""
    return iter(found if isinstance(found.value, list) else ())
