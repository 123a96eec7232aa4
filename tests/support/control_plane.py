"""A real etcd, kube-apiserver, kube-scheduler and kube-controller-manager on loopback.

No kubelet runs: a node's status is taken as posted, a pod's phase is what a test sets, and a bound
pod that is deleted with a grace period stays terminating. A controller runs only if asked for.
`running_cluster.py` adds them all.
"""

import atexit
import base64
import json
import os
import re
import secrets
import shutil
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import cache, cached_property
from pathlib import Path
from threading import Thread
from typing import Self

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from prometheus_client.parser import text_string_to_metric_families

from tests.support.api import Api, ApiError
from tests.support.objects import Object
from tests.support.processes import TIMEOUT, Process, eventually, free_port, is_runnable, loopback
from tests.support.programs import program

RBAC = "rbac.authorization.k8s.io"
# What the API server writes for itself, some of it after it has become ready.
_OWN_KEYS = re.compile(
    rb"/registry/(namespaces/(default|kube-(system|public|node-lease))"
    rb"|leases/kube-system/apiserver-.*|services/specs/default/kubernetes|ipaddresses/10.0.0.1"
    rb"|configmaps/kube-system/(extension-apiserver|kube-apiserver)-.*"
    rb"|(flowschemas|prioritylevelconfigurations|ranges|servicecidrs|apiregistration.k8s.io)/.*)"
)
_GO = {"GOGC": "400", "GOMEMLIMIT": "1500MiB"}  # collecting garbage early costs much CPU
_IDLE_SAMPLES, _SAMPLE_SECONDS = 4, 0.008


class ControlPlane:
    """Keeps its data in `folder`. Each server can be stopped and started again on the same port."""

    def __init__(
        self,
        folder: Path,
        api_server_flags: Sequence[str] = (),
        env: Mapping[str, str] = _GO,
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
        self._components_token = secrets.token_hex(16)
        self.api = Api(self.url, self.ca_file, self.admin_token)
        self.processes: dict[str, Process] = {}
        self._api_server_flags = api_server_flags
        self.scheduler_flags: Sequence[str] = ()  # for its next start
        self.on_reset = ExitStack()
        self._env = env
        self._first_revision = 0
        self._etcd_peer_url = f"http://127.0.0.1:{free_port()}"
        self._scheduler_port = free_port()

        (folder / "tokens.csv").write_text(
            f'{self.admin_token},admin,1,"system:masters"\n{self._components_token},components,2\n'
        )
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
        if not self._first_revision:
            self._grant_all_but_events()
            self._first_revision = int(self.api.revision()) + 1

    def stop(self) -> None:
        self._stop_clients()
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
            "--max-txn-ops=100000",
            *flags,
        ).wait_until(lambda: loopback.request("GET", f"{self.etcd_url}/health").status == 200)

    def stop_etcd(self) -> None:
        if etcd := self.processes.pop("etcd", None):
            etcd.terminate()  # it does not sync, so a kill could lose its last writes

    def start_api_server(self, timeout: float = TIMEOUT) -> None:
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
            "--allow-privileged",
            "--enable-aggregator-routing",  # so that it never dials the address of a Service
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

    def start_scheduler(self, **configuration: object) -> None:
        """Keywords, such as `profiles`, go into its KubeSchedulerConfiguration."""
        kubeconfig = self._components_kubeconfig
        config = self.folder / "scheduler.json"
        settings = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": str(kubeconfig), "qps": 5000, "burst": 5000},
            "leaderElection": {"leaderElect": False},
            "podInitialBackoffSeconds": 1,
            "podMaxBackoffSeconds": 1,
        }
        config.write_text(json.dumps(settings | configuration))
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

    def start_controllers(
        self, *names: str, process: str = "kube-controller-manager", flags: Sequence[str] = ()
    ) -> None:
        """Returns at once: wait for what they should do."""
        self._launch(
            "kube-controller-manager",
            f"--kubeconfig={self._components_kubeconfig}",
            f"--controllers={','.join(names)}",
            "--leader-elect=false",
            "--secure-port=0",
            "--kube-api-qps=5000",
            "--kube-api-burst=5000",
            *flags,
            process=process,
        )

    def stop_controllers(self) -> None:
        self._kill("kube-controller-manager")

    @cached_property
    def scheduler(self) -> Api:
        """A client of the scheduler's own endpoints, such as `/metrics/resources`."""
        return Api(f"https://127.0.0.1:{self._scheduler_port}", self.ca_file, self.admin_token)

    def kubectl(self, *args: object, stdin: str = "") -> subprocess.CompletedProcess[str]:
        """Runs it as the administrator. The caller checks `returncode`."""
        command = self.kubectl_command(*args)
        return subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=TIMEOUT)

    def kubectl_command(self, *args: object) -> list[str]:
        own = f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self.folder}/kubectl"
        return [program("kubectl"), *own, *map(str, args)]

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
        """Leaves only the API server running, with nothing that a test made."""
        self._stop_clients()
        self.scheduler_flags = ()
        self.start()
        self.wipe()

    def wipe(self, *clients: Thread) -> None:
        """Deletes all that was created since the start, in etcd, where no finalizer holds it.

        A controller may make a pod before it learns that the owner has gone, hence the loop.
        """
        while keys := self.stored():
            self._etcd("txn", {"success": [{"request_delete_range": {"key": key}} for key in keys]})
            self.await_idle(*clients)
        self.api.created_kinds.clear()

    def stored(self) -> dict[str, str]:
        """The etcd keys made since the start, each with the revision of its last write.

        Without the API server's own: it renews its lease every ten seconds.
        """
        everything = {"key": b"/registry/", "range_end": b"/registry0"}
        query = {name: base64.b64encode(key).decode() for name, key in everything.items()}
        query |= {"keys_only": True, "min_create_revision": self._first_revision}
        return {
            each["key"]: each["mod_revision"]
            for each in self._etcd("range", query).get("kvs", [])
            if not _OWN_KEYS.fullmatch(base64.b64decode(each["key"]))
        }

    def await_idle(self, *clients: Thread) -> str:
        """Waits until every cache has seen every write, and nobody reacts. Returns the revision.

        On loopback a message makes its receiver runnable at once. So while all threads sleep
        nothing is under way, however busy the machine is; a mere silence would not show that.
        """
        deadline, revision = time.monotonic() + TIMEOUT, None
        while revision != (revision := self.api.revision()):
            threads = [each for process in self.processes.values() for each in process.threads]
            threads += [Path(f"/proc/self/task/{each.native_id}") for each in clients]
            idle = 0
            while idle < _IDLE_SAMPLES:  # threads are read in turn, so one look could miss work
                assert time.monotonic() < deadline, "the control plane does not come to rest"
                time.sleep(_SAMPLE_SECONDS)
                idle += not any(map(is_runnable, threads))
        return revision

    def _etcd(self, method: str, body: Object) -> Object:
        response = loopback.request("POST", f"{self.etcd_url}/v3/kv/{method}", json=body)
        assert response.status == 200, response.data
        return response.json()

    def _stop_clients(self) -> None:
        self.on_reset.close()
        for name in self.processes.keys() - {"etcd", "kube-apiserver"}:
            self._kill(name)
        self.scheduler.close()

    @cached_property
    def _components_kubeconfig(self) -> Path:
        return self.write_kubeconfig({"token": self._components_token})

    def _grant_all_but_events(self) -> None:
        """To the scheduler and the controllers, whose events would be a third of all writes."""
        core = [each["name"] for each in self.api.request("GET", "/api/v1")["resources"]]
        groups = [each["name"] for each in self.api.request("GET", "/apis")["groups"]]
        core.remove("events")
        groups.remove("events.k8s.io")
        rules = [
            {"apiGroups": [""], "resources": core, "verbs": ["*"]},
            {"apiGroups": groups, "resources": ["*"], "verbs": ["*"]},
            {"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch", "delete"]},
        ]
        named = {"apiVersion": f"{RBAC}/v1", "metadata": {"name": "components"}}
        role = {"apiGroup": RBAC, "kind": "ClusterRole", "name": "components"}
        subjects = [{"kind": "User", "name": "components"}]
        # Unlike `create`, this also works on a database that was kept from an earlier start.
        self.api.replace(named | {"kind": "ClusterRole", "rules": rules})
        binding = {"kind": "ClusterRoleBinding", "roleRef": role, "subjects": subjects}
        self.api.replace(named | binding)

    def _allows(self, review: Object) -> bool:
        path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        return self.api.request("POST", path, {"spec": review})["status"]["allowed"]

    def _launch(self, name: str, *flags: str, process: str = "") -> Process:
        process = process or name
        assert process not in self.processes, f"{process} is already running"
        self.processes[process] = Process([program(name), *flags], self._env)
        return self.processes[process]

    def _kill(self, name: str) -> None:
        if process := self.processes.pop(name, None):
            process.kill()


@cache
def shared() -> ControlPlane:
    """The one of this process. Whoever takes it calls `reset` first."""
    folder = Path(tempfile.mkdtemp(prefix="kube-inventory-"))
    plane = ControlPlane(folder, ["--enable-priority-and-fairness=false"])
    atexit.register(shutil.rmtree, folder)
    atexit.register(plane.stop)
    return plane


def _answers(api: Api, *paths: str) -> bool:
    try:
        for path in paths:
            api.request("GET", path)
    except ApiError:
        return False
    return True
