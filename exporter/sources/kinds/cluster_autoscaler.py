"""cluster-autoscaler's status: one ConfigMap, with YAML from 1.30 and plain text before."""

import re
from datetime import datetime

import msgspec

from exporter.core.model import pools as model
from exporter.core.model.errors import InputError
from exporter.core.model.records import Kind
from exporter.core.model.settings import Settings
from exporter.sources.formats.reading import Text
from exporter.sources.formats.yaml_documents import only_document
from exporter.sources.kinds.source_kind import SourceKind
from exporter.sources.objects.values import Reader
from exporter.sources.objects.wire import Object, Wire

_TEXT_FORMAT = "Cluster-autoscaler status at "
_TIME = re.compile(r"([0-9-]{10} [0-9:]{8})(?:\.[0-9]+)? ([+-][0-9]{4})")
# It is written every 10 s. A record that kept the time would have everything worked out as often.
_TIME_STEP_SECONDS = 900


class Data(Wire, frozen=True):
    status: str = ""


class ConfigMap(Object, frozen=True):
    data: Data = Data()


class _Unready(Wire, frozen=True):
    total: int = 0


class _Registered(Wire, frozen=True):
    total: int = 0
    ready: int = 0
    suspended: int = 0
    unready: _Unready = _Unready()


class _NodeCounts(Wire, frozen=True):
    registered: _Registered = _Registered()
    long_unregistered: int = 0


class _Health(Wire, frozen=True):
    status: str = ""
    node_counts: _NodeCounts = _NodeCounts()
    cloud_provider_target: int = 0
    min_size: int = 0
    max_size: int = 0


class _Backoff(Wire, frozen=True):
    error_code: str | None = None
    error_message: str | None = None


class _ScaleUp(Wire, frozen=True):
    status: str = ""
    backoff_info: _Backoff = _Backoff()


class _Group(Wire, frozen=True):
    name: str = ""
    health: _Health = _Health()
    scale_up: _ScaleUp = _ScaleUp()


class _Status(Wire, frozen=True):
    autoscaler_status: str
    time: str | None = None
    cluster_wide: _Group = _Group()
    node_groups: tuple[_Group, ...] | None = None


def to_status(item: ConfigMap, settings: Settings) -> model.AutoscalerStatus:
    reader, text = Reader(item), item.data.status.strip()
    try:
        status = _from_text(text) if text.startswith(_TEXT_FORMAT) else _from_yaml(text)
        overdue_at = _overdue_at(status.time or "")
    except (InputError, ValueError):
        reader.reject("data.status")
        return model.AutoscalerStatus(None, invalid=reader.invalid)
    groups = tuple(map(_group, status.node_groups or ()))
    return model.AutoscalerStatus(
        groups if status.autoscaler_status == "Running" else None,
        status.cluster_wide.health.status != "Unhealthy",
        overdue_at,
        invalid=reader.invalid,
    )


def _from_yaml(text: str) -> _Status:
    return msgspec.convert(only_document(Text("", text.encode())).value, _Status, strict=False)


def _from_text(text: str) -> _Status:
    cluster, *groups = re.split(r"(?m)^ *Name: +", text)
    state = "Running" if "Cluster-wide:" in cluster else "Initializing"
    return _Status(state, cluster, _group_in(cluster), tuple(map(_group_in, groups)))


def _group_in(text: str) -> _Group:
    lines = dict(re.findall(r"(?m)^ *(Health|ScaleUp): +(.*)", text))
    health, _, counts = lines.get("Health", "").partition(" ")
    number = {name: int(n) for name, n in re.findall(r"\b(\w+)=([0-9]{1,9})", counts)}.get
    registered = _Registered(
        number("registered", 0), number("ready", 0), unready=_Unready(number("unready", 0))
    )
    return _Group(
        text.partition("\n")[0].strip(),
        _Health(
            health,
            _NodeCounts(registered, number("longUnregistered", 0)),
            number("cloudProviderTarget", 0),
            number("minSize", 0),
            number("maxSize", 0),
        ),
        _ScaleUp(lines.get("ScaleUp", "").partition(" ")[0]),
    )


def _overdue_at(text: str) -> float | None:
    if not (found := _TIME.search(text)):
        return None
    written = datetime.fromisoformat(found[1] + found[2]).timestamp()
    return (written // _TIME_STEP_SECONDS + 3) * _TIME_STEP_SECONDS


def _group(given: _Group) -> model.NodeGroup:
    health, info = given.health, given.scale_up.backoff_info
    nodes, target = health.node_counts.registered, max(0, health.cloud_provider_target)
    known = nodes.ready + nodes.unready.total + nodes.suspended
    arriving = max(0, target - known - health.node_counts.long_unregistered)
    backoff = ""
    if given.scale_up.status == "Backoff":
        backoff = ": ".join(filter(None, (info.error_code, info.error_message)))
        arriving, backoff = 0, backoff or "a scale-up has failed"
    return model.NodeGroup(
        given.name,
        max(0, health.min_size),
        max(0, health.max_size),
        target,
        nodes.total,
        arriving,
        health.status != "Unhealthy",
        backoff,
    )


KINDS = (
    SourceKind(
        Kind.AUTOSCALER_STATUS,
        "ConfigMap",
        ("v1",),
        ConfigMap,
        to_status,
        gives="what cluster-autoscaler may add: only `kube-system/cluster-autoscaler-status`",
        switch="clusterAutoscaler",
        namespaced=True,
        only=("kube-system", "cluster-autoscaler-status"),
        fallback=lambda item: model.AutoscalerStatus(None),
    ),
)
