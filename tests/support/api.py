"""A small synchronous client with which tests change a cluster."""

import json
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import urllib3

from tests.support.objects import Object
from tests.support.processes import TIMEOUT, eventually


class ApiError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"{status}: {message}")
        self.status = status


class Api:
    """Methods take whole objects, and find their path from `apiVersion`, `kind` and `metadata`."""

    def __init__(self, url: str, ca_file: Path, token: str) -> None:
        self._url = url
        self._headers = {"Authorization": f"Bearer {token}"}
        self._pool = urllib3.PoolManager(
            ca_certs=str(ca_file), maxsize=8, block=True, retries=False, timeout=TIMEOUT
        )
        self._resources: dict[tuple[str, str], Object] = {}
        self.created_kinds: dict[tuple[str, str], None] = {}  # as an ordered set

    def request(
        self, method: str, path: str, body: object = None, content_type: str = "application/json"
    ) -> Any:
        """The decoded JSON reply, or the text of any other. Raises ApiError unless it is a 2xx."""
        response = self._pool.request(
            method,
            self._url + path,
            body=None if body is None else json.dumps(body),
            headers=self._headers | {"Content-Type": content_type},
        )
        text = response.data.decode()
        if response.status >= 300:
            raise ApiError(response.status, f"{method} {path}: {text}")
        return json.loads(text) if "json" in response.headers.get("Content-Type", "") else text

    def create(self, *objects: Object) -> Object:
        """Creates each object, with its namespace and its status. Returns the last as stored."""
        for item in objects:
            kind = item["apiVersion"], item["kind"]
            path = self._collection(*kind, item["metadata"].get("namespace", "default"))
            self.created_kinds[kind] = None
            if item["kind"] == "CustomResourceDefinition":
                self._resources.clear()  # so that its kind is awaited, even if it was served before
            try:
                stored = self.request("POST", path, item)
            except ApiError as error:
                if error.status != 404:
                    raise
                if '"kind":"namespaces"' in str(error):
                    self.create_namespace(item["metadata"].get("namespace", "default"))
                stored = eventually(partial(self._post_once_served, path, item))
            if item.get("status") and item["kind"] != "Node" and self._resource(*kind)["status"]:
                stored = self.set_status(item, item["status"])
        return stored

    def dry_run(self, item: Object) -> Object:
        """The object as admission would store it."""
        namespace = item["metadata"].get("namespace", "default")
        path = self._collection(item["apiVersion"], item["kind"], namespace)
        return self.request("POST", f"{path}?dryRun=All", item)

    def _post_once_served(self, path: str, item: Object) -> Object:
        """A CRD that was installed again is served a moment later."""
        try:
            return self.request("POST", path, item)
        except ApiError as error:
            assert error.status != 404, error
            raise

    def create_namespace(self, name: str, labels: dict[str, str] | None = None) -> None:
        metadata = {"name": name, "labels": labels or {}}
        self.request("POST", "/api/v1/namespaces", {"metadata": metadata})

    def get(self, item: Object) -> Object:
        return self.request("GET", self._path(item))

    def patch(self, item: Object, changes: Object, subresource: str = "") -> Object:
        """Applies a JSON merge patch: None removes a key, and a list replaces the old one."""
        path = f"{self._path(item)}/{subresource}".rstrip("/")
        return self.request("PATCH", path, changes, "application/merge-patch+json")

    def replace(self, item: Object) -> Object:
        return self.request("PUT", self._path(item), item)

    def apply(self, item: Object) -> Object:
        """As `kubectl apply --server-side --force-conflicts`."""
        path = f"{self._path(item)}?fieldManager=tests&force=true"
        return self.request("PATCH", path, item, "application/apply-patch+yaml")

    def set_status(self, item: Object, status: Object) -> Object:
        return self.patch(item, {"status": status}, "status")

    def resize(self, pod: Object, container: str, requests: dict[str, str]) -> Object:
        changes = {"containers": [{"name": container, "resources": {"requests": requests}}]}
        return self.request(
            "PATCH",
            f"{self._path(pod)}/resize",
            {"spec": changes},
            "application/strategic-merge-patch+json",
        )

    def delete(
        self, item: Object, grace: int = 0, propagation: str | None = None, **preconditions: str
    ) -> None:
        """With a grace period, a bound pod stays terminating until a kubelet ends it."""
        options = {"gracePeriodSeconds": grace, "preconditions": preconditions}
        self.request("DELETE", self._path(item), options | {"propagationPolicy": propagation})

    def evict(self, pod: Object, *, dry_run: bool = False) -> None:
        """Raises ApiError, with status 429, if a budget forbids it."""
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction"}
        eviction["metadata"] = {"name": pod["metadata"]["name"]}
        self.request("POST", f"{self._path(pod)}/eviction{'?dryRun=All' * dry_run}", eviction)

    def delete_all(self, api_version: str, kind: str, **query: str) -> None:
        """Deletes a kind in every namespace, finalizers included, since no controller runs."""
        options = urlencode(query | {"gracePeriodSeconds": 0})
        items = self.list(api_version, kind, **query)
        for item in items:
            if item["metadata"].get("finalizers"):
                self.patch(item, {"metadata": {"finalizers": None}})
        for namespace in {item["metadata"].get("namespace") for item in items}:
            self.request("DELETE", f"{self._collection(api_version, kind, namespace)}?{options}")

    def list(self, api_version: str, kind: str, **query: str) -> list[Object]:
        """The objects of a kind in every namespace; `query` may hold `labelSelector` and such."""
        reply = self.request("GET", f"{self._collection(api_version, kind)}?{urlencode(query)}")
        return [{"apiVersion": api_version, "kind": kind} | item for item in reply["items"] or []]

    def revision(self) -> str:
        """The resource version of the last write, of whatever kind."""
        return self.request("GET", "/api/v1/podtemplates?limit=1")["metadata"]["resourceVersion"]

    def watch(self, api_version: str, kind: str, version: str) -> urllib3.BaseHTTPResponse:
        """The events since a resource version, one a line."""
        url = f"{self._url}{self._collection(api_version, kind)}?watch=1&resourceVersion={version}"
        return self._pool.request(
            "GET", url, headers=self._headers, preload_content=False, timeout=None
        )

    def close(self) -> None:
        """Drops the open connections. The next request opens a new one."""
        self._pool.clear()

    def _path(self, item: Object) -> str:
        metadata = item["metadata"]
        namespace = metadata.get("namespace", "default")
        return f"{self._collection(item['apiVersion'], item['kind'], namespace)}/{metadata['name']}"

    def _collection(self, api_version: str, kind: str, namespace: str | None = None) -> str:
        resource = self._resource(api_version, kind)
        scope = f"/namespaces/{namespace}" if namespace and resource["namespaced"] else ""
        return f"{_root(api_version)}{scope}/{resource['name']}"

    def _resource(self, api_version: str, kind: str) -> Object:
        def discover() -> None:
            try:
                served = self.request("GET", _root(api_version))["resources"]
            except ApiError as error:
                raise AssertionError(error) from error
            names = {resource["name"] for resource in served}
            for resource in served:
                if "/" not in resource["name"]:
                    status = {"status": f"{resource['name']}/status" in names}
                    self._resources[api_version, resource["kind"]] = resource | status
            assert (api_version, kind) in self._resources, f"{api_version} has no {kind}"

        if (api_version, kind) not in self._resources:
            eventually(discover)  # a new CRD is served a moment after it is created
        return self._resources[api_version, kind]


def _root(api_version: str) -> str:
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"
