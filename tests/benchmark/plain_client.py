"""The plain client: what kubernetes-asyncio's model objects cost, measured on a sample."""

import time
from collections.abc import Sequence
from pathlib import Path

from kubernetes_asyncio import client, config, watch

from tests.benchmark.objects import PODS_PER_NODE

SAMPLE = 500


async def cpu_to_list(kubeconfig: Path, nodes: int) -> float:
    """CPU seconds for one page of nodes and one of pods, scaled to the cluster. No start-up."""
    total = 0.0
    async with await config.new_client_from_config(str(kubeconfig)) as connection:
        core = client.CoreV1Api(connection)
        for fetch, count in (
            (core.list_node, nodes),
            (core.list_pod_for_all_namespaces, nodes * PODS_PER_NODE),
        ):
            await fetch(limit=1)  # connects, and loads the model classes
            start = time.process_time()
            page = await fetch(limit=SAMPLE)
            total += (time.process_time() - start) * count / len(page.items)
    return total


async def cpu_per_event(lines: Sequence[bytes]) -> float:
    """CPU seconds to turn one line of a pod watch into a model object."""
    sample = lines[:SAMPLE]
    async with watch.Watch() as stream:
        stream.unmarshal_event(sample[0].decode(), "V1Pod")
        start = time.process_time()
        for line in sample:
            stream.unmarshal_event(line.decode(), "V1Pod")
        return (time.process_time() - start) / len(sample)
