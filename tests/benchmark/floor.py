"""The floor: how long the API server takes to send the lists, when the bytes are thrown away."""

import re
import time
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

import urllib3

from tests.support.control_plane import ControlPlane

IN_FLIGHT = 3
JSON = "application/json"
UNFINISHED = {"fieldSelector": "status.phase!=Succeeded,status.phase!=Failed"}
LISTS = {"nodes": {}, "pods": UNFINISHED}
WHOLE = {"resourceVersion": "0"}
NOT_OLDER = {"resourceVersion": "1", "resourceVersionMatch": "NotOlderThan"}
WAYS = {
    "whole, from the watch cache": WHOLE,
    "pages of 500, from the watch cache": NOT_OLDER | {"limit": "500"},
    "pages of 500, consistent": {"limit": "500"},
}


def open_list(
    cluster: ControlPlane, pool: urllib3.PoolManager, kind: str, query: dict[str, str], accept: str
) -> urllib3.BaseHTTPResponse:
    headers = {"Authorization": f"Bearer {cluster.admin_token}", "Accept": accept}
    url = f"{cluster.url}/api/v1/{kind}"
    reply = pool.request("GET", url, fields=query, headers=headers, preload_content=False)
    assert reply.status == 200, reply.data
    return reply


def connections(cluster: ControlPlane) -> urllib3.PoolManager:
    return urllib3.PoolManager(ca_certs=str(cluster.ca_file), maxsize=IN_FLIGHT)


def download(cluster: ControlPlane, way: dict[str, str], accept: str = JSON) -> tuple[float, int]:
    """The seconds and bytes that nodes and pods take, listed side by side and uncompressed."""

    def drain(kind: str, query: dict[str, str]) -> int:
        reply = open_list(cluster, pool, kind, LISTS[kind] | query, accept)
        head = reply.read(4096)
        # The token comes before the items, so the next page can be under way while this one is.
        if token := re.search(rb'"continue":"([^"]+)"', head):
            following = {"limit": way["limit"], "continue": token[1].decode()}
            pages.append(threads.submit(drain, kind, following))
        return len(head) + sum(map(len, iter(partial(reply.read, 2**20), b"")))

    pages: deque[Future[int]] = deque()
    with connections(cluster) as pool, ThreadPoolExecutor(IN_FLIGHT) as threads:
        start, size = time.perf_counter(), 0
        pages.extend([threads.submit(drain, kind, way) for kind in LISTS])
        while pages:
            size += pages.popleft().result()
        return time.perf_counter() - start, size
