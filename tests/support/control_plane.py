"""A real etcd, kube-apiserver, kube-scheduler and kube-controller-manager on loopback.

No kubelet runs: a node's status is taken as posted, a pod's phase is what a test sets, and a bound
pod that is deleted with a grace period stays terminating. A controller runs only if asked for.
"""

import base64
import json
import os
import secrets
import subprocess
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Self

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from prometheus_client.parser import text_string_to_metric_families

from tests.support.api import Api, ApiError
from tests.support.objects import Object
from tests.support.processes import Process, eventually, free_port, loopback
from tests.support.programs import program

RBAC = "rbac.authorization.k8s.io"
# Kinds of which the API server holds objects of its own, or which only a controller can remove.
KEPT_KINDS = {"ClusterRole", "ClusterRoleBinding", "Namespace", "Role", "RoleBinding", "Service"}


class ControlPlane:
    """Keeps its data in `folder`. Each server can be stopped and started again on the same port."""

    def __init__(
        self,
        folder: Path,
        api_server_flags: Sequence[str] = (),
        env: Mapping[str, str] | None = None,
    ) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.port = free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self.etcd_url = f"http://127.0.0.1:{free_port()}"
        self.etcd_data = folder / "etcd"
        self.ca_file = folder / "certs" / "apiserver.crt"
        self.key_file = folder / "certs" / "apiserver.key"
        self.admin_token = secrets.token_hex(16)
        self.api = Api(self.url, self.ca_file, self.admin_token)
        self.processes: dict[str, Process] = {}
        self._api_server_flags = api_server_flags
        self.scheduler_flags: Sequence[str] = ()  # for its next start
        self._env = env
        self._etcd_peer_url = f"http://127.0.0.1:{free_port()}"
        self._scheduler_port = free_port()

        (folder / "tokens.csv").write_text(f'{self.admin_token},admin,1,"system:masters"\n')
        (folder / "accounts.key").write_bytes(
            ec.generate_private_key(ec.SECP256R1()).private_bytes(
                serialization.Encoding.PEM,
                serialization.PrivateFormat.TraditionalOpenSSL,
                serialization.NoEncryption(),
            )
        )

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        """Starts etcd and the API server, or whichever of them is not running."""
        if "etcd" not in self.processes:
            self.start_etcd()
        if "kube-apiserver" not in self.processes:
            self.start_api_server()

    def stop(self) -> None:
        self.stop_controllers()
        self.stop_scheduler()
        self.stop_api_server()
        self.stop_etcd()

    def start_etcd(self, *flags: str) -> None:
        self._launch(
            "etcd",
            f"--data-dir={self.etcd_data}",
            f"--listen-client-urls={self.etcd_url}",
            f"--advertise-client-urls={self.etcd_url}",
            f"--listen-peer-urls={self._etcd_peer_url}",
            f"--initial-advertise-peer-urls={self._etcd_peer_url}",
            f"--initial-cluster=default={self._etcd_peer_url}",
            "--heartbeat-interval=20",
            "--election-timeout=100",
            f"--quota-backend-bytes={8 * 2**30}",
            "--unsafe-no-fsync",
            *flags,
        ).wait_until(lambda: loopback.request("GET", f"{self.etcd_url}/health").status == 200)

    def stop_etcd(self) -> None:
        if etcd := self.processes.pop("etcd", None):
            etcd.terminate(timeout=60)  # it does not sync, so a kill could lose its last writes

    def start_api_server(self, timeout: float = 120) -> None:
        self._launch(
            "kube-apiserver",
            f"--etcd-servers={self.etcd_url}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={self.port}",
            "--endpoint-reconciler-type=none",
            f"--cert-dir={self.ca_file.parent}",
            f"--token-auth-file={self.folder}/tokens.csv",
            "--authorization-mode=RBAC",
            f"--service-account-key-file={self.folder}/accounts.key",
            f"--service-account-signing-key-file={self.folder}/accounts.key",
            "--service-account-issuer=https://issuer.invalid",
            "--service-cluster-ip-range=10.0.0.0/24",
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
            *self._api_server_flags,
        ).wait_until(
            lambda: _answers(self.api, "/readyz", "/api/v1/namespaces/default"), timeout=timeout
        )

    def stop_api_server(self) -> None:
        self._kill("kube-apiserver")
        self.api.close()

    def start_scheduler(self, kubeconfig: Path | None = None) -> None:
        kubeconfig = kubeconfig or self.kubeconfig
        config = self.folder / "scheduler.json"
        settings = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": str(kubeconfig), "qps": 5000, "burst": 5000},
            "leaderElection": {"leaderElect": False},
            "podInitialBackoffSeconds": 1,
            "podMaxBackoffSeconds": 1,
        }
        config.write_text(json.dumps(settings))
        self._launch(
            "kube-scheduler",
            f"--config={config}",
            "--bind-address=127.0.0.1",
            f"--secure-port={self._scheduler_port}",
            f"--tls-cert-file={self.ca_file}",
            f"--tls-private-key-file={self.key_file}",
            "--authorization-always-allow-paths=/readyz,/metrics,/metrics/resources",
            *self.scheduler_flags,
        ).wait_until(lambda: _answers(self.scheduler, "/readyz"))

    def stop_scheduler(self) -> None:
        self._kill("kube-scheduler")
        self.scheduler.close()

    def start_controllers(self, *names: str) -> None:
        """Returns at once: wait for what they should do."""
        self._launch(
            "kube-controller-manager",
            f"--kubeconfig={self.kubeconfig}",
            f"--controllers={','.join(names)}",
            "--leader-elect=false",
            "--secure-port=0",
            "--kube-api-qps=5000",
            "--kube-api-burst=5000",
        )

    def stop_controllers(self) -> None:
        self._kill("kube-controller-manager")

    @cached_property
    def scheduler(self) -> Api:
        """A client of the scheduler's own endpoints, such as `/metrics/resources`."""
        return Api(f"https://127.0.0.1:{self._scheduler_port}", self.ca_file, self.admin_token)

    def etcdctl(self, *args: object) -> str:
        command = [program("etcdctl"), f"--endpoints={self.etcd_url}", *map(str, args)]
        env = os.environ | {"ETCDCTL_API": "3"}
        return subprocess.run(command, env=env, check=True, capture_output=True, text=True).stdout

    def compact(self) -> None:
        """Drops etcd's history. The API server's watch cache keeps its own until it restarts."""
        revision = json.loads(self.etcdctl("get", "/", "--write-out=json"))["header"]["revision"]
        self.etcdctl("compact", "--physical", revision)

    @cached_property
    def kubeconfig(self) -> Path:
        """The administrator's kubeconfig."""
        return self.write_kubeconfig({"token": self.admin_token})

    def write_kubeconfig(self, user: Object, server: str | None = None) -> Path:
        """A kubeconfig with these credentials, for this API server or a proxy in front of it."""
        authority = base64.b64encode(self.ca_file.read_bytes()).decode()
        cluster = {"server": server or self.url, "certificate-authority-data": authority}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": user}],
        }
        path = self.folder / f"kubeconfig-{secrets.token_hex(4)}"
        path.touch(mode=0o600)
        path.write_text(json.dumps(config))
        return path

    def reader_kubeconfig(self, *resources: str) -> Path:
        """A kubeconfig whose token may get, list and watch these resources, and nothing else."""
        return self.write_kubeconfig({"token": self.reader_token(*resources)})

    def reader_token(self, *resources: str, name: str | None = None) -> str:
        """The token of a new ServiceAccount with a ClusterRole and a binding, all called `name`.

        Resources are spelled `pods` or `resourceslices.resource.k8s.io`.
        """
        name = name or f"reader-{secrets.token_hex(4)}"
        rules = [
            {"apiGroups": [group], "resources": [plural], "verbs": ["get", "list", "watch"]}
            for plural, _, group in (resource.partition(".") for resource in resources)
        ]
        named = {"apiVersion": f"{RBAC}/v1", "metadata": {"name": name}}
        self.api.create(
            named | {"apiVersion": "v1", "kind": "ServiceAccount"},
            named | {"kind": "ClusterRole", "rules": rules},
            named
            | {
                "kind": "ClusterRoleBinding",
                "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": name},
                "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": "default"}],
            },
        )
        # The authorizer learns of the binding through a watch of its own.
        for rule in rules[:1]:
            action = {"verb": "list", "group": rule["apiGroups"][0]}
            review = {
                "user": f"system:serviceaccount:default:{name}",
                "resourceAttributes": action | {"resource": rule["resources"][0]},
            }
            eventually(lambda review=review: self._allows(review))
        return self.service_account_token(name)

    def service_account_token(self, name: str, namespace: str = "default") -> str:
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token"
        return self.api.request("POST", path, {"spec": {}})["status"]["token"]

    def open_watches(self, resource: str) -> int:
        """How many watches the API server counts as open on a resource, its own included."""
        lines = self.api.request("GET", "/metrics").splitlines()
        text = "\n".join(line for line in lines if line.startswith("apiserver_longrunning_req"))
        return sum(
            int(sample.value)
            for family in text_string_to_metric_families(text)
            for sample in family.samples
            if sample.labels["verb"] == "WATCH" and sample.labels["resource"] == resource
        )

    def reset(self) -> None:
        """Leaves only the API server running, with no node, pod or other kind that `api` made."""
        self.stop_controllers()
        self.stop_scheduler()
        self.start()
        kinds = {("v1", "Node"): None, ("v1", "Pod"): None} | self.api.created_kinds
        for api_version, kind in reversed(kinds):
            if kind in KEPT_KINDS:
                continue
            query = {}
            if kind == "PriorityClass":
                built_in = ("system-cluster-critical", "system-node-critical")
                query["fieldSelector"] = ",".join(f"metadata.name!={name}" for name in built_in)
            try:
                self.api.delete_all(api_version, kind, **query)
            except ApiError as error:
                if error.status != 404:  # the test removed the kind's CRD
                    raise
        self.api.created_kinds.clear()

    def _allows(self, review: Object) -> bool:
        path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        return self.api.request("POST", path, {"spec": review})["status"]["allowed"]

    def _launch(self, name: str, *flags: str) -> Process:
        assert name not in self.processes, f"{name} is already running"
        self.processes[name] = Process([program(name), *flags], self._env)
        return self.processes[name]

    def _kill(self, name: str) -> None:
        if process := self.processes.pop(name, None):
            process.kill()


def _answers(api: Api, *paths: str) -> bool:
    try:
        for path in paths:
            api.request("GET", path)
    except ApiError:
        return False
    return True
