"""The plain client: what kubernetes-asyncio's model objects cost, measured on a sample."""

import time
from pathlib import Path

from kubernetes_asyncio import client, config

from tests.benchmark.workloads import PODS_PER_NODE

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
