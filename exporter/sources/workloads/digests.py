"""Tells whether two pod templates are the same to the API server, and keeps nothing of either."""

from contextlib import suppress
from hashlib import blake2b
from typing import Any

import msgspec

from exporter.core.model.quantity import QuantityError, as_stored, parse_quantity, plain
from exporter.sources.formats.schema import BOOLEANS

JOB_LABELS = tuple(
    prefix + key
    for prefix in ("", "batch.kubernetes.io/")
    for key in ("job-name", "controller-uid")
)

_RESTARTED_AT = "kubectl.kubernetes.io/restartedAt"
# One change in four billion is missed. A longer digest would only confirm a guess more surely.
_DIGEST_BYTES = 4

_EMPTY: tuple[Any, ...] = ({},)
_OFF = ("false",)
_CONTAINER = {
    "terminationMessagePath": ("/dev/termination-log",),
    "terminationMessagePolicy": ("File",),
    "resources": _EMPTY,
    **dict.fromkeys(("stdin", "stdinOnce", "tty"), _OFF),
}
_PROBE = {
    "initialDelaySeconds": ("0",),
    "timeoutSeconds": ("0", "1"),
    "periodSeconds": ("0", "10"),
    "successThreshold": ("0", "1"),
    "failureThreshold": ("0", "3"),
}
# By the key of a mapping: the values of its fields that the API server stores as it does no value.
_DEFAULTS: dict[str, dict[str, tuple[Any, ...]]] = {
    "template": {"metadata": _EMPTY},
    "volumeClaimTemplate": {"metadata": _EMPTY},
    "spec": {
        "dnsPolicy": ("ClusterFirst",),
        "restartPolicy": ("Always",),
        "schedulerName": ("default-scheduler",),
        "terminationGracePeriodSeconds": ("30",),
        "securityContext": _EMPTY,
        "volumeMode": ("Filesystem",),
        **dict.fromkeys(("hostNetwork", "hostPID", "hostIPC"), _OFF),
    },
    **dict.fromkeys(("containers", "initContainers"), _CONTAINER),
    **dict.fromkeys(("livenessProbe", "readinessProbe", "startupProbe"), _PROBE),
    "ports": {"protocol": ("TCP",), "hostPort": ("0",)},
    "httpGet": {"path": ("/",), "scheme": ("HTTP",)},
    "fieldRef": {"apiVersion": ("v1",)},
    "fileKeyRef": {"optional": _OFF},
    "resourceFieldRef": {"divisor": ("0",)},
    "volumes": {"emptyDir": _EMPTY},
    "serviceAccountToken": {"expirationSeconds": ("3600",)},
    **{
        key: {"defaultMode": ("420",)}
        for key in ("secret", "configMap", "downwardAPI", "projected")
    },
    **{key: {"readOnly": _OFF} for key in ("volumeMounts", "persistentVolumeClaim", "nfs")},
}
_TEXT_MAPS = ("labels", "annotations", "nodeSelector", "matchLabels", "volumeAttributes", "options")
_AMOUNTS = ("requests", "limits", "overhead")
_MAPS = frozenset((*_TEXT_MAPS, *_AMOUNTS))
_QUANTITIES = frozenset(("sizeLimit", "divisor"))
_FREE_TEXT = frozenset(("name", "key", "value", "values", "command", "args"))
_KEPT_EMPTY = frozenset(("runtimeClassName", "storageClassName", "volumeAttributesClassName"))
_SPELLINGS = {
    spelling: str(meaning).lower()
    for word, meaning in BOOLEANS.items()
    for spelling in (word, word.title(), word.upper())
}


def template_digest(template: Any, kind: str, namespace: str, name: str) -> str:
    """That of a restarted workload begins with the digest that it had before.

    The object's name goes into it, so that no table of digests serves for two workloads.
    """
    if not isinstance(template, dict):
        return ""
    restarted, metadata = None, template.get("metadata")
    if isinstance(metadata, dict):
        labels, annotations = (metadata.get(key) for key in ("labels", "annotations"))
        if isinstance(annotations, dict):
            annotations = annotations.copy()
            restarted = annotations.pop(_RESTARTED_AT, None)
        if isinstance(labels, dict) and kind == "Job":
            labels = {key: each for key, each in labels.items() if key not in JOB_LABELS}
        template = template | {
            "metadata": metadata | {"labels": labels, "annotations": annotations}
        }
    digest = digest_of([namespace, name, _stored(template, "template")])
    return digest + digest_of(restarted) if restarted else digest


def digest_of(value: Any) -> str:
    text = msgspec.json.encode(value, order="sorted")
    return blake2b(text, digest_size=_DIGEST_BYTES).hexdigest()


def as_text(value: Any) -> Any:
    """JSON as our YAML reader would give it. A null in a mapping is left out."""
    if isinstance(value, dict):
        return {key: as_text(each) for key, each in value.items() if each is not None}
    if isinstance(value, list | tuple):
        return list(map(as_text, value))
    return value if value is None or isinstance(value, str) else str(value).lower()


def _stored(value: Any, key: str) -> Any:
    if isinstance(value, str):
        if key in _QUANTITIES:
            return _quantity(value)
        return value if key in _FREE_TEXT else _SPELLINGS.get(value, value)
    if isinstance(value, list):
        return [_stored(each, key) for each in value]
    if not isinstance(value, dict):
        return as_text(value)
    if key in _MAPS:
        found = as_text(value)
        return {name: _quantity(found[name]) for name in found} if key in _AMOUNTS else found
    fields, defaults = {}, _DEFAULTS.get(key, {})
    for name, given in value.items():
        each = _stored(given, name)
        kept = each or (each == {} and name not in _MAPS) or (each == "" and name in _KEPT_EMPTY)
        if kept and each not in defaults.get(name, ()):
            fields[name] = each
    if defaults is _CONTAINER:
        fields.setdefault("imagePullPolicy", _pull_policy(str(fields.get("image"))))
    elif key == "spec" and "serviceAccount" in fields:
        fields.setdefault("serviceAccountName", fields.pop("serviceAccount"))
    return fields


def _quantity(text: Any) -> Any:
    """1Gi and 1073741824 are stored differently, and make two revisions of a StatefulSet."""
    with suppress(QuantityError):
        value = as_stored(parse_quantity(str(text)))
        return plain(value) + "i" * bool(
            value and str(text).endswith("i") and not int(value) % 1024
        )
    return text


def _pull_policy(image: str) -> str:
    name, _, digest = image.partition("@")
    tag = name.rpartition("/")[2].partition(":")[2]
    return "Always" if tag == "latest" or not (tag or digest) else "IfNotPresent"
