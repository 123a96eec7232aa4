"""Our Pod Security equals the real API server's, on seeded pods at each level and version."""

import json
import os
import re
from collections import Counter
from itertools import product
from random import Random

from exporter.core.model.settings import Settings
from exporter.sources.files.manifests import read_release
from tests.support.api import ApiError

PODS_EACH = int(os.environ.get("POD_SECURITY_PODS", "25"))
ENFORCE = "pod-security.kubernetes.io/enforce"
VERSIONS = ("latest", *(f"v1.{minor}" for minor in (7, 18, 21, 22, 24, 26, 28, 30, 31, 33, 99)))
SYSCTLS = ("tcp_syncookies", "ip_local_reserved_ports", "tcp_fin_timeout", "tcp_rmem", "ip_forward")
REASONS = {
    *("forbidden AppArmor profile", "non-default capabilities", "host namespaces", "hostPort"),
    *("hostPath volumes", "probe or lifecycle host", "hostProcess", "privileged", "procMount"),
    *("seLinuxOptions", "seccompProfile", "forbidden sysctls", "allowPrivilegeEscalation != false"),
    *(
        "unrestricted capabilities",
        "restricted volume types",
        "runAsNonRoot != true",
        "runAsUser=0",
    ),
}
# At `restricted` the API server names only the stricter of each of these pairs.
STRICTER = {
    "hostPath volumes": "restricted volume types",
    "non-default capabilities": "unrestricted capabilities",
}
SHARED = {
    "runAsNonRoot": [True, False, None],
    "runAsUser": [0, 1000],
    "seccompProfile": [{"type": "Unconfined"}, {"type": "RuntimeDefault"}, None],
    "appArmorProfile": [{"type": "Unconfined"}, {"type": "RuntimeDefault"}],
    "seLinuxOptions": [
        *({"type": each} for each in ("container_t", "container_engine_t", "spc_t")),
        *({key: "x"} for key in ("user", "role", "level")),
    ],
}
OF_A_CONTAINER = {
    "privileged": [True, False],
    "allowPrivilegeEscalation": [True, None],
    "procMount": ["Unmasked", "Default"],
    "capabilities": [
        None,
        {"drop": ["NET_RAW"]},
        *({"drop": ["ALL"], "add": [each]} for each in ("NET_BIND_SERVICE", "CHOWN", "NET_ADMIN")),
    ],
}
ANNOTATIONS = {
    "container.apparmor.security.beta.kubernetes.io/app": ["unconfined", "localhost/own"],
    "seccomp.security.alpha.kubernetes.io/pod": ["unconfined", "runtime/default"],
}
VOLUMES = ({"hostPath": {"path": "/"}}, {"nfs": {"server": "n", "path": "/"}}, {"emptyDir": {}}, {})


def some(rng, options, chance=0.05):
    return {key: rng.choice(values) for key, values in options.items() if rng.random() < chance}


def random_pod(rng, namespace):
    """One that `restricted` admits, with a few changes."""

    def container(name, **options):
        context = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
        context |= some(rng, SHARED | OF_A_CONTAINER)
        if context.get("privileged"):
            del context["allowPrivilegeEscalation"]
        ports = [[{"containerPort": 80, "hostPort": port}] for port in (0, 80)]
        more = some(rng, {"ports": ports} | options, 0.1)
        return {"name": name, "image": "app", "securityContext": context} | more

    probes = [{"httpGet": {"port": 80, "host": host}} for host in ("", "example.invalid")]
    sysctls = [[{"name": f"net.ipv4.{each}", "value": "1"}] for each in SYSCTLS]
    spec = {
        "containers": [container("app", readinessProbe=probes, lifecycle=[{"preStop": probes[1]}])],
        "initContainers": [container("first")] * rng.randrange(2),
        "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}
        | some(rng, SHARED)
        | some(rng, {"sysctls": sysctls}, 0.2),
        "volumes": [{"name": "v"} | rng.choice(VOLUMES)] * (rng.random() < 0.25),
    } | some(rng, {key: [True, False] for key in ("hostNetwork", "hostPID", "hostIPC")})
    if "Unmasked" in json.dumps(spec) or rng.random() < 0.1:
        spec["hostUsers"] = False
    if rng.random() < 0.08:
        whole_host = rng.random() < 0.4
        context = {"runAsNonRoot": True, "windowsOptions": {"hostProcess": whole_host}}
        spec = {"os": {"name": "windows"}, "hostNetwork": whole_host, "securityContext": context}
        spec["containers"] = [{"name": "app", "image": "app"}]
    metadata = {"name": "p", "namespace": namespace, "annotations": some(rng, ANNOTATIONS)}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def reasons_in(refusal):
    said = re.sub(r" \([^)]*\)", "", refusal).partition("violates PodSecurity")[2]
    found = {each for each in REASONS if each in said}
    return found - {each for each, stricter in STRICTER.items() if stricter in found}


def test_seeded_pods_are_refused_as_by_the_api_server_and_for_the_same_reasons(cluster):
    rng, seen = Random(0), Counter()
    for number, (level, version) in enumerate(product(("baseline", "restricted"), VERSIONS)):
        labels = {ENFORCE: level, f"{ENFORCE}-version": version}
        metadata = {"name": f"secure-{number}", "labels": labels}
        namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}
        cluster.api.create(namespace)
        for _ in range(PODS_EACH):
            pod, refusal = random_pod(rng, metadata["name"]), ""
            try:
                cluster.api.dry_run(pod)
            except ApiError as error:
                if error.status == 422:  # its fields contradict each other
                    continue
                refusal = str(error)
            release = read_release(json.dumps([pod, namespace]).encode(), "", Settings())
            [pod_set] = release.workloads[0].pod_sets
            ours = pod_set.admit(lambda kind, r=release.records: r.get(kind, {}), (), ()).rejection
            assert reasons_in(ours) == reasons_in(refusal), (labels, pod, refusal)
            assert bool(ours) == bool(refusal)
            seen.update([*reasons_in(refusal), "refused" if refusal else "admitted"])
    print(dict(seen))
    assert set(seen) >= REASONS
    assert min(seen["admitted"], seen["refused"]) > 6 * PODS_EACH
