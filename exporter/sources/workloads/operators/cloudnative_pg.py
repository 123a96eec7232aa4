"""CloudNativePG's Cluster, whose operator makes each instance's pod and claims itself."""

import dataclasses
import re
from collections.abc import Iterator

from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.workloads import ONE_AT_A_TIME, Ordinals, Workload
from exporter.sources.formats.schema import Flag, convert
from exporter.sources.formats.yaml_documents import Document
from exporter.sources.objects import wire
from exporter.sources.workloads import checks
from exporter.sources.workloads.derived import Parts, derived, entries, merged
from exporter.sources.workloads.manifest import Manifest, annotation, count, having, text
from exporter.sources.workloads.operators.containers import UNPRIVILEGED

_CLUSTER, _POD_ROLE = "cnpg.io/cluster", "cnpg.io/podRole"
_COPIED = ("priorityClassName", "schedulerName", "topologySpreadConstraints")


def cluster(found: Manifest) -> Workload:
    spec = found.spec
    labels = {
        _CLUSTER: found.name,
        _POD_ROLE: "instance",
        "app.kubernetes.io/name": "postgresql",
        "app.kubernetes.io/instance": found.name,
        "app.kubernetes.io/component": "database",
        "app.kubernetes.io/managed-by": "cloudnative-pg",
    }
    volumes = dict(_volumes(spec))
    claims = {"claims": [{"spec": _claim(each)} for each in volumes.values()]}
    pod_set = found.pod_set(
        checks.checked_pod(derived(spec, _template(found))),
        labels=labels,
        replica_labels=("cnpg.io/instanceName", "cnpg.io/instanceRole", "role"),
        claims=derived(spec["storage"], claims)["claims"],
    )
    hibernates = annotation(found.document, "cnpg.io/hibernation") == "on"
    return found.replicated(
        dataclasses.replace(
            pod_set, claim_names=tuple(volumes), claim_format="{workload}-{ordinal}{claim}"
        ),
        0 if hibernates else count(spec["instances"], 1),
        selector=(*having(_CLUSTER, found.name), *having(_POD_ROLE, "instance")),
        strategy=ONE_AT_A_TIME,
        ordinals=Ordinals(start=1),
        unmodelled=[Unmodelled.OPERATOR.of(each) for each in _left_out(found)],
    )


def _template(found: Manifest) -> Parts:
    spec = found.spec
    confined = {
        "runAsNonRoot": True,
        "seccompProfile": merged({"type": "RuntimeDefault"}, spec["seccompProfile"]),
    }
    container = {
        "resources": spec["resources"],
        "securityContext": merged(UNPRIVILEGED | confined, spec["securityContext"]),
    }
    own = {
        "initContainers": [container | {"name": "bootstrap-controller"}],
        "containers": [container | {"name": "postgres"}],
        "securityContext": merged(confined, spec["podSecurityContext"]),
        "affinity": _affinity(spec["affinity"], found.name),
        "volumes": [],
    }
    if (scratch := spec["ephemeralVolumeSource"]).value:
        own["volumes"] = [{"name": "scratch-data", "ephemeral": scratch}]
    placement = entries(spec["affinity"], "nodeSelector", "tolerations")
    return {
        "metadata": spec["inheritedMetadata"],
        "spec": entries(spec, *_COPIED) | placement | own,
    }


def _affinity(given: Document, name: str) -> Parts:
    extra, enabled = given["additionalPodAntiAffinity"], given["enablePodAntiAffinity"]
    required: list[Parts | Document] = list(extra[wire.REQUIRED])
    preferred: list[Parts | Document] = list(extra[wire.PREFERRED])
    if enabled.value is None or convert(enabled, Flag):
        term = {
            "labelSelector": {"matchLabels": {_CLUSTER: name, _POD_ROLE: "instance"}},
            "topologyKey": text(given["topologyKey"]) or "kubernetes.io/hostname",
        }
        if text(given["podAntiAffinityType"]) == "required":
            required.append(term)
        else:
            preferred.append({"weight": 100, "podAffinityTerm": term})
    return {
        "nodeAffinity": given["nodeAffinity"],
        "podAffinity": given["additionalPodAffinity"],
        "podAntiAffinity": {wire.REQUIRED: required, wire.PREFERRED: preferred},
    }


def _volumes(spec: Document) -> Iterator[tuple[str, Document]]:
    """Each with what its claim's name has after the instance's."""
    yield "", spec["storage"]
    if spec["walStorage"].value is not None:
        yield "-wal", spec["walStorage"]
    for each in spec["tablespaces"]:
        name = re.sub("[_$]", "-", re.sub("^_", "1", text(each["name"])))
        yield f"-tbs-{name.lower()}", each["storage"]


def _claim(storage: Document) -> Parts:
    own: Parts = {"storageClassName": storage["storageClass"]}
    if storage["size"].value:
        own["resources"] = {"requests": {"storage": storage["size"]}}
    claim: Parts = merged(merged({"accessModes": ["ReadWriteOnce"]}, storage["pvcTemplate"]), own)
    return claim


def _left_out(found: Manifest) -> Iterator[str]:
    if annotation(found.document, "cnpg.io/podPatch"):
        yield "podPatch"
    plugins = found.spec["plugins"]
    if any(each["enabled"].value is None or convert(each["enabled"], Flag) for each in plugins):
        yield "plugins"
