"""Whether protobuf lists would pay: the time to send them, and the CPU to read what we use."""

import time
from collections.abc import Callable, Iterator
from statistics import median

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from exporter.core.model.records import Kind
from exporter.sources.kinds import KINDS
from tests.benchmark import floor
from tests.benchmark.report import MB, Figure
from tests.support.control_plane import ControlPlane

PROTOBUF = "application/vnd.kubernetes.protobuf"
MAGIC = b"k8s\0"
# Field numbers of k8s.io/api's generated.proto. A star marks a repeated field.
MESSAGES = {
    "Envelope": {"raw": (2, "PodList")},
    "PodList": {"items": (2, "*Pod")},
    "Pod": {"metadata": (1, "Metadata"), "spec": (2, "Spec"), "status": (3, "Status")},
    "Metadata": {"name": (1, ""), "namespace": (3, ""), "uid": (5, "")},
    "Spec": {"containers": (2, "*Container"), "node_name": (10, "")},
    "Container": {"name": (1, ""), "resources": (8, "Resources")},
    "Resources": {"requests": (2, "*Entry")},
    "Entry": {"key": (1, ""), "value": (2, "Quantity")},
    "Quantity": {"string": (1, "")},
    "Status": {"phase": (1, ""), "container_statuses": (8, "*ContainerStatus")},
    "ContainerStatus": {"allocated": (10, "*Entry"), "resources": (11, "Resources")},
}


def protobuf(cluster: ControlPlane, nodes: int, rounds: int) -> Iterator[Figure]:
    envelope = _message_class("Envelope")
    readers: dict[str, tuple[str, Callable[[bytes], list[tuple]]]] = {
        "JSON": (floor.JSON, _read_json),
        "protobuf": (PROTOBUF, lambda body: _read_protobuf(envelope, body)),
    }
    read_pods = []
    for name, (accept, read) in readers.items():
        downloads = [floor.download(cluster, floor.WHOLE, accept) for _ in range(rounds)]
        with floor.connections(cluster) as pool:
            page = floor.open_list(cluster, pool, "pods", {"limit": "2000"}, accept).read()
        cpus = []
        for _ in range(rounds):
            start = time.process_time()
            pods = read(page)
            cpus.append((time.process_time() - start) / len(pods))
        read_pods.append(pods)
        yield Figure(f"whole lists as {name}: size", downloads[0][1] / MB, "MB")
        yield Figure(f"whole lists as {name}: download", median(t for t, _ in downloads), "s")
        yield Figure(f"a pod's name, node and requests from {name}", median(cpus) * 1e6, "µs")
    assert read_pods[0] == read_pods[1]


def _read_json(body: bytes) -> list[tuple]:
    return [
        (
            (pod.metadata.namespace, pod.metadata.name, pod.spec.node_name, pod.status.phase),
            [each.resources.requests for each in pod.spec.containers],
            [
                (each.allocated_resources, each.resources.requests)
                for each in pod.status.container_statuses
            ],
        )
        for pod in KINDS[Kind.PODS].parser.page(body).items
    ]


def _read_protobuf(envelope: type, body: bytes) -> list[tuple]:
    def amounts(entries) -> dict[str, str]:
        return {entry.key: entry.value.string for entry in entries}

    return [
        (
            (pod.metadata.namespace, pod.metadata.name, pod.spec.node_name, pod.status.phase),
            [amounts(each.resources.requests) for each in pod.spec.containers],
            [
                (amounts(each.allocated), amounts(each.resources.requests))
                for each in pod.status.container_statuses
            ],
        )
        for pod in envelope.FromString(body.removeprefix(MAGIC)).raw.items
    ]


def _message_class(name: str) -> type:
    file = descriptor_pb2.FileDescriptorProto(name="pods.proto")
    for title, fields in MESSAGES.items():
        message = file.message_type.add(name=title)
        for field_name, (number, kind) in fields.items():
            field = message.field.add(name=field_name, number=number)
            field.label = field.LABEL_REPEATED if kind.startswith("*") else field.LABEL_OPTIONAL
            field.type = field.TYPE_MESSAGE if kind else field.TYPE_STRING
            if kind:
                field.type_name = f".{kind.removeprefix('*')}"
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(name))
