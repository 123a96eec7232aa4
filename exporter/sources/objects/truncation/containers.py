"""One container that requests what all of a pod's containers do together."""

from collections import Counter

from msgspec.structs import replace

from exporter.core.inventory.counted_requests import ANY_NAME, MADE_UP_NAMES, NEVER_MADE_UP
from exporter.core.model.quantity import MAX_LENGTH, plain
from exporter.sources.objects import quota_facts, wire
from exporter.sources.objects.requests import UNREADABLE, containers_together

FIELDS = ("containers", "init_containers", "container_statuses", "init_container_statuses")

_MOST_NAMES = 2 * MADE_UP_NAMES
_LONGEST_NAME = 317  # that the API server accepts for a resource
_MOST_PREFIXES = 8
_MOST_PORTS = 32


def merged(
    spec: wire.PodSpec, status: wire.PodStatus
) -> tuple[wire.PodSpec, wire.PodStatus, list[str]]:
    """With the paths, in the spec, of what is lost."""
    requests, negative = containers_together(spec, status)
    alone = wire.PodSpec(containers=spec.containers, init_containers=spec.init_containers)
    limits = {name: plain(n) for name, n in quota_facts.limits_of(alone) if name in requests}
    sidecars = (each for each in spec.init_containers if each.restart_policy == "Always")
    ports = tuple(
        port
        for each in (*sidecars, *spec.containers)
        for port in each.ports
        if port.host_port or spec.host_network
    )
    kept = ports if len(ports) <= _MOST_PORTS and len(repr(ports)) < 200 * _MOST_PORTS else ()
    containers = [wire.Container("all", wire.Requirements(few_names(requests), limits), ports=kept)]
    if negative:  # so that their clamp still shows
        containers.append(wire.Container("negative", wire.Requirements(few_names(negative))))
    return (
        replace(spec, containers=tuple(containers), init_containers=()),
        replace(status, container_statuses=(), init_container_statuses=()),
        ["containers"] if kept == ports else ["containers", "containers.ports"],
    )


def few_names(quantities: wire.Quantities) -> wire.Quantities:
    """Which names a node lists is not known here, so those that are left out become unreadable.

    Patterns such as `example.com/*` stand for them. Names with a rare prefix are kept first.
    """
    patterns = {name for name in quantities if name.endswith("*")}  # from an earlier cut
    names = [name for name in quantities if name not in patterns and len(name) <= _LONGEST_NAME]
    alike = Counter(map(_pattern, names))
    names.sort(key=lambda name: (name not in NEVER_MADE_UP, alike[_pattern(name)], name))
    patterns.update(map(_pattern, names[_MOST_NAMES:]))
    if len(patterns) > _MOST_PREFIXES or any(len(each) > _LONGEST_NAME for each in patterns):
        patterns = {ANY_NAME}
    kept = {
        name: quantities[name] if len(quantities[name]) <= MAX_LENGTH else UNREADABLE
        for name in names[:_MOST_NAMES]
    }
    return kept | dict.fromkeys(sorted(patterns), UNREADABLE)


def _pattern(name: str) -> str:
    domain, slash, _ = name.partition("/")
    return f"{domain}/*" if slash else f"{name.partition('-')[0]}*"
