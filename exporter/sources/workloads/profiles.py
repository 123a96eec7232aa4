"""The one workload that `fit` or a profile counts."""

from msgspec.structs import replace

from exporter.core.model.errors import InputError
from exporter.core.model.printable import some_of
from exporter.core.model.quantity import plain
from exporter.core.model.records import Amounts
from exporter.core.model.settings import Profile, Settings
from exporter.core.model.workloads import PodSet, Release, Workload
from exporter.sources.objects import wire
from exporter.sources.workloads.admission import Submitted


def profile_of(release: Release) -> Profile:
    titles = ["/".join(each.shown) for each in release.workloads]
    if not titles:
        raise InputError(
            f"{release.source} holds no Pod, Deployment or other workload,"
            f" only {some_of(release.others)}"
        )
    if len(titles) > 1:
        raise InputError(
            f"{release.source} holds {len(titles)} workloads ({some_of(titles)});"
            " give one, or ask `check` about them all"
        )
    [workload] = release.workloads
    if not workload.pod_sets:
        why = some_of(workload.unmodelled) if workload.replicas else "it is scaled to none"
        raise InputError(f"{release.source}: cannot count the pods of {some_of(titles)}: {why}")
    return Profile(titles[0], workload, records=release.records, objects=release.objects)


def request_profile(requests: Amounts, settings: Settings, namespace: str = "") -> Profile:
    pod = wire.Pod(wire.Metadata(namespace=namespace))
    return Profile("request", plain_workload("request", requests, pod, settings))


def plain_workload(name: str, requests: Amounts, pod: wire.Pod, settings: Settings) -> Workload:
    """`pod` gets one container, with these as its requests and its limits."""
    limits = {resource: plain(amount) for resource, amount in requests.items() if amount}
    containers = (wire.Container(name, wire.Requirements(limits=limits)),)
    submitted = Submitted(replace(pod, spec=replace(pod.spec, containers=containers)), settings)
    namespace = pod.metadata.namespace
    pod_set = PodSet("", submitted.as_written(), admit=submitted if namespace else None)
    return Workload("", namespace, name, (pod_set,))
