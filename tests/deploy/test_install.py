"""The chart and the plain manifests on a real API server, and the exporter as they start it."""

import base64
import json
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import bcrypt
import pytest
import urllib3

from deploy.render import CHART, ROOT
from tests.support.api import Api, ApiError
from tests.support.certificates import Authority
from tests.support.control_plane import shared
from tests.support.exporter import COMMAND, THIS_TREE, Metrics
from tests.support.kinds import BUILT_IN, CUSTOM, GATED
from tests.support.kueue import install_definitions
from tests.support.objects import definition, node, pod
from tests.support.processes import Process, eventually, free_port
from tests.support.programs import program

RESTRICTED = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
OPTIONS = ("serviceMonitor", "prometheusRule", "dashboards", "networkPolicy", "podDisruptionBudget")
CUSTOM_KINDS = {
    "ServiceMonitor": ("servicemonitors", "monitoring.coreos.com", "v1", "Namespaced"),
    "PrometheusRule": ("prometheusrules", "monitoring.coreos.com", "v1", "Namespaced"),
    "BindRequest": ("bindrequests", "scheduling.run.ai", "v1alpha2", "Namespaced"),
    "NodePool": ("nodepools", "karpenter.sh", "v1", "Cluster"),
    "NodeClaim": ("nodeclaims", "karpenter.sh", "v1", "Cluster"),
    "GPUClass": ("gpuclasses", "cozystack.io", "v1alpha1", "Cluster"),
    "ScaledObject": ("scaledobjects", "keda.sh", "v1alpha1", "Namespaced"),
}


@pytest.fixture(scope="module")
def plane():
    """Emptied only once, since a release serves several tests."""
    plane = shared()
    plane.reset()
    for kind, (plural, group, version, scope) in CUSTOM_KINDS.items():
        plane.api.create(definition(f"{group}/{version}", kind, plural, scope))
        plane.api.list(f"{group}/{version}", kind)  # waits until it is served
    install_definitions(plane.api)
    plane.api.create(node("worker"), pod("tenant", {"cpu": 2}, node="worker"))
    return plane


def run_quietly(plane, name, *args, stdin=None):
    """Warnings, those of Pod Security too, arrive on stderr."""
    done = subprocess.run(
        [program(name), f"--kubeconfig={plane.kubeconfig}", *args],
        input=stdin,
        capture_output=True,
        text=True,
        env=os.environ | {"HOME": str(plane.folder), "XDG_CACHE_HOME": str(plane.folder)},
    )
    assert (done.returncode, done.stderr) == (0, "")


def install(plane, name, values):
    plane.api.create_namespace(name, RESTRICTED)
    values = values | {"listenAddress": "127.0.0.1", "port": free_port(), "fullnameOverride": name}
    command = ["install", name, CHART, f"--namespace={name}", "--values=-"]
    run_quietly(plane, "helm", *command, stdin=json.dumps(values))


def admitted_pod(plane, name):
    """Submits the Deployment's pod, as its controller would. Only pods are ever refused."""
    deployment = plane.api.request("GET", f"/apis/apps/v1/namespaces/{name}/deployments/{name}")
    submitted = {"metadata": {"name": name}, "spec": deployment["spec"]["template"]["spec"]}
    return plane.api.request("POST", f"/api/v1/namespaces/{name}/pods?dryRun=All", submitted)[
        "spec"
    ]


def volume_files(plane, namespace, volume):
    def data(plural, name):
        return plane.api.request("GET", f"/api/v1/namespaces/{namespace}/{plural}/{name}")["data"]

    files = data("configmaps", volume["configMap"]["name"]) if "configMap" in volume else {}
    for source in volume.get("projected", {}).get("sources", []):
        secret = data("secrets", source["secret"]["name"])
        for item in source["secret"].get("items") or [{"key": k, "path": k} for k in secret]:
            files[item["path"]] = base64.b64decode(secret[item["key"]]).decode()
    return files


@contextmanager
def started(plane, name, root: Path, client: urllib3.PoolManager):
    """Does the kubelet's part: lays out the volumes under `root`, starts, and probes."""
    spec = admitted_pod(plane, name)
    [container] = spec["containers"]
    volumes = {volume["name"]: volume for volume in spec["volumes"]}
    for mount in container["volumeMounts"]:
        folder = root / mount["mountPath"].lstrip("/")
        folder.mkdir(parents=True)
        for file, text in volume_files(plane, name, volumes[mount["name"]]).items():
            (folder / file).write_text(text)
    token = plane.service_account_token(spec["serviceAccountName"], name)
    env = THIS_TREE | {"KUBECONFIG": str(plane.write_kubeconfig({"token": token}))}
    args = [argument.replace("=/", f"={root}/") for argument in container["args"]]
    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    exporter = Process([*COMMAND, *args], env)
    try:
        for kind in ("startupProbe", "livenessProbe", "readinessProbe"):
            probe = container[kind]["httpGet"]
            url = f"{probe['scheme'].lower()}://127.0.0.1:{ports[probe['port']]}"
            probed = url + probe["path"]
            exporter.wait_until(lambda at=probed: client.request("GET", at).status == 200, 60)
        yield url
    finally:
        exporter.kill()


@pytest.fixture(scope="module")
def release(plane):
    profile = {"name": "web", "requests": {"cpu": 1.5, "memory": 2**30}, "priority": 1_000_000_000}
    everything = {option: {"enabled": True} for option in OPTIONS}
    install(plane, "full", everything | {"replicas": 2, "config": {"profiles": [profile]}})
    return "full"


def test_the_exporter_runs_on_the_charts_arguments_config_and_token(plane, release, tmp_path):
    client = urllib3.PoolManager(retries=False)
    with started(plane, release, tmp_path, client) as url:

        def every_kind_is_synced():
            scraped = Metrics(client.request("GET", f"{url}/metrics").data.decode())
            synced = {labels["kind"] for labels, on in scraped.series("synced") if on}
            assert synced == {*BUILT_IN, *CUSTOM}
            return scraped

        scraped = eventually(every_kind_is_synced)
    assert scraped.value("fit_replicas", profile="web") == 4  # (8 - 2) / 1.5
    assert scraped.value("fit_replicas_after_preemption", profile="web") == 5  # 8 / 1.5


def test_the_token_reads_no_secret_and_writes_nothing(plane, release):
    api = Api(plane.url, plane.ca_file, plane.service_account_token(release, release))
    for method, path in [
        ("GET", "/api/v1/secrets"),
        ("GET", f"/api/v1/namespaces/{release}/secrets"),
        ("POST", f"/api/v1/namespaces/{release}/pods"),
        ("DELETE", "/api/v1/nodes/worker"),
    ]:
        with pytest.raises(ApiError, match=r"^403"):
            api.request(method, path, {} if method == "POST" else None)

    path = "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews"
    rules = api.request("POST", path, {"spec": {"namespace": release}})["status"]["resourceRules"]
    granted = {
        (resource, verb)
        for rule in rules
        for resource in rule["resources"]
        for verb in rule["verbs"]
        if not resource.startswith("selfsubject")  # every user may ask about itself
    }
    kinds = {*BUILT_IN, *GATED, *CUSTOM} - {"configmaps"}  # one, in kube-system
    assert granted == {
        (kind.partition(".")[0], verb) for kind in kinds for verb in ("list", "watch")
    }


def test_tls_client_certificates_and_passwords_from_values(plane, tmp_path):
    authority = Authority("cluster")
    (tmp_path / "ca.crt").write_text(authority.pem)
    certificate, key = authority.issue(tmp_path / "server")
    users = {"prometheus": bcrypt.hashpw(b"secret", bcrypt.gensalt(4)).decode()}
    web = {"tlsSecret": "tls", "clientCaSecret": "tls", "clientAllowedSans": ["127.0.0.1"]}
    install(plane, "guarded", {"web": web | {"basicAuthUsers": users}})
    files = {
        "tls.crt": certificate.read_text(),
        "tls.key": key.read_text(),
        "ca.crt": authority.pem,
    }
    secret = {"metadata": {"name": "tls"}, "stringData": files}
    plane.api.request("POST", "/api/v1/namespaces/guarded/secrets", secret)

    trusting = {"ca_certs": str(tmp_path / "ca.crt"), "retries": False}
    kubelet = urllib3.PoolManager(**trusting)
    certificate, key = map(str, authority.issue(tmp_path / "client"))
    scraper = urllib3.PoolManager(cert_file=certificate, key_file=key, **trusting)
    password = urllib3.make_headers(basic_auth="prometheus:secret")
    with started(plane, "guarded", tmp_path / "root", kubelet) as url:
        assert url.startswith("https://")
        for page in (f"{url}/metrics", f"{url}/"):
            assert kubelet.request("GET", page, headers=password).status == 403
            assert scraper.request("GET", page).status == 401
            assert scraper.request("GET", page, headers=password).status == 200


def test_kubectl_applies_the_plain_manifests(plane):
    for folder in ("kubernetes", "prometheus-operator"):
        run_quietly(plane, "kubectl", "apply", "--kustomize", ROOT / "deploy" / folder)
    [volume] = [v for v in admitted_pod(plane, "kube-inventory")["volumes"] if "configMap" in v]
    config = (ROOT / "deploy" / "kubernetes" / "config.yaml").read_text()
    assert volume_files(plane, "kube-inventory", volume) == {"config.yaml": config}
    name = "kube-inventory-configmaps"
    path = f"/apis/rbac.authorization.k8s.io/v1/namespaces/kube-system/rolebindings/{name}"
    binding = plane.api.request("GET", path)
    assert binding["subjects"][0]["namespace"] == "kube-inventory"
    assert plane.api.request("GET", path.replace("rolebindings", "roles"))["rules"]
