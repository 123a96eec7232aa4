"""`check` and `fit -f` ask the real API server what it makes of each pod."""

import base64
import json
import ssl
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from exporter.sources.kinds import KINDS
from tests.scheduling.asking import deployment, host, quota, spread, workload
from tests.support.api import ApiError
from tests.support.certificates import Authority
from tests.support.exporter import run, serve
from tests.support.objects import container, listing, pod
from tests.support.processes import eventually, free_port

ADMISSION = "admissionregistration.k8s.io/v1"
POD_RULE = {
    "apiGroups": [""],
    "apiVersions": ["v1"],
    "operations": ["CREATE"],
    "resources": ["pods"],
}
SECRET = "hunter2"


def named(kind, name, api_version="v1", labels=None, **fields):
    metadata = {"name": name, "labels": labels or {}}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def outcome(cluster, namespace="default"):
    try:
        return json.dumps(cluster.api.dry_run(pod("probe", namespace=namespace)))
    except ApiError as error:
        return str(error)


def webhook(url, **more):
    hook = {"name": "mesh.example.com", "clientConfig": {"url": url} | more, "rules": [POD_RULE]}
    hook |= {"admissionReviewVersions": ["v1"], "sideEffects": "None", "timeoutSeconds": 30}
    return named("MutatingWebhookConfiguration", "mesh", ADMISSION, webhooks=[hook])


@pytest.fixture
def one_node(cluster):
    cluster.api.create(host("a", 8))
    cluster.await_idle()
    return cluster


@pytest.fixture
def reviews(one_node, tmp_path):
    """The requests that reach a webhook which gives each pod a sidecar of one core."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            seen.append(review.pop("request"))
            proxy = container("proxy", {"cpu": 1}, args=[SECRET])
            patch = json.dumps([{"op": "add", "path": "/spec/containers/-", "value": proxy}])
            response = {"uid": seen[-1]["uid"], "allowed": True, "patchType": "JSONPatch"}
            response["patch"] = base64.b64encode(patch.encode()).decode()
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: application/json\r\n\r\n")
            self.wfile.write(json.dumps(review | {"response": response}).encode())

    authority, tls = Authority("mesh"), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*authority.issue(tmp_path / "mesh"))
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        bundle = base64.b64encode(authority.pem.encode()).decode()
        one_node.api.create(webhook(f"https://127.0.0.1:{server.server_port}", caBundle=bundle))
        eventually(lambda: "proxy" in outcome(one_node))
        seen.clear()
        yield seen
        server.shutdown()


def ask(cluster, *manifests, command="check", flags=(), source=None):
    source = source or ("--kubeconfig", cluster.kubeconfig)
    given = "-f", "-", "-o", "json", *source, *flags
    done = run(command, *given, stdin=json.dumps(listing(manifests)))
    assert done.stdout, done.stderr
    assert SECRET not in done.stdout + done.stderr
    return json.loads(done.stdout)


def told(answer):
    return answer["verdict"], *(each["admission"] for each in answer["workloads"])


def test_a_sidecar_is_counted_and_nothing_is_changed(one_node, reviews):
    web = deployment("web", 5)
    web["spec"]["template"]["spec"]["containers"][0] |= {
        "env": [{"name": "A", "value": SECRET}, {"name": "B", "value": "1"}],
        "args": ["true"],
        "tty": True,
        "readinessProbe": {"httpGet": {"port": 8080}, "periodSeconds": 5},
    }
    before = one_node.stored()
    answer = ask(one_node, web, flags=["--log-level", "debug"])
    assert (told(answer), answer["unplaced"], answer["assumes"]) == (("no", "dry_run"), 1, [])
    fitted = ask(one_node, web, command="fit")
    assert (fitted["replicas"], fitted["replicas_at_least"], fitted["admission"]) == (
        4,
        4,
        "dry_run",
    )
    assert [each["dryRun"] for each in reviews] == [True, True]
    assert before and one_node.stored() == before


def test_only_the_command_line_posts_and_only_unless_told_not_to(one_node, reviews):
    web = deployment("web", 5)
    answer = ask(one_node, web, flags=["--no-dry-run"])
    assert told(answer) == ("yes", "modelled") and "no webhook" in answer["assumes"][0]
    with serve("--kubeconfig", one_node.kubeconfig) as server:
        assert ask(one_node, web, source=("--exporter", server.url)) == answer
    assert not reviews


def test_each_pod_is_as_its_controller_would_make_it(one_node, reviews):
    claim = {"metadata": {"name": "data"}, "spec": {"resources": {"requests": {"storage": "1Gi"}}}}
    db = deployment("db", kind="StatefulSet")
    db["spec"]["volumeClaimTemplates"] = [claim]
    mounts = [{"name": "data", "mountPath": "/data"}]
    db["spec"]["template"]["spec"]["containers"][0]["volumeMounts"] = mounts
    by_revision = spread("w" * 63, "kubernetes.io/hostname", matchLabelKeys=["pod-template-hash"])
    web = deployment("w" * 63, topologySpreadConstraints=[by_revision])
    job = workload("Job", "", {"template": pod("", restartPolicy="Never")}, "batch/v1")
    job["metadata"] = {"generateName": "once-"}
    answer = ask(one_node, db, web, deployment("agent", kind="DaemonSet"), job)
    assert [each["admission"] for each in answer["workloads"]] == ["dry_run"] * 4
    assert [each["unplaced"] for each in answer["workloads"]] == [1, 0, 0, 0]  # db has no volume
    made = {(p := each["object"])["metadata"]["ownerReferences"][0]["kind"]: p for each in reviews}
    assert made["StatefulSet"]["spec"]["volumes"][0]["persistentVolumeClaim"] == {
        "claimName": "data-db-0"
    }
    assert "pod-template-hash" in made["ReplicaSet"]["metadata"]["labels"]
    assert "node.kubernetes.io/unschedulable" in json.dumps(made["DaemonSet"]["spec"])
    assert made["Job"]["metadata"]["labels"]["job-name"] == "once"


def test_an_operators_pod_gets_the_sidecar_too(one_node, reviews):
    spec = {"replicas": 1, "resources": {"requests": {"cpu": "2"}}}
    prometheus = workload("Prometheus", "main", spec, "monitoring.coreos.com/v1")
    answer = ask(one_node, prometheus, command="fit")
    assert (answer["admission"], answer["requests"]["cpu"]) == ("dry_run", "3.01")


def test_a_refusal_is_shown_as_it_is(one_node):
    rule = {"expression": "has(object.metadata.labels) && 'team' in object.metadata.labels"}
    spec = {"matchConstraints": {"resourceRules": [POD_RULE]}}
    spec["validations"] = [rule | {"message": "name your team"}]
    binding = {"policyName": "team", "validationActions": ["Deny"]}
    policy = named("ValidatingAdmissionPolicy", "team", ADMISSION, spec=spec)
    one_node.api.create(
        policy, named("ValidatingAdmissionPolicyBinding", "team", ADMISSION, spec=binding)
    )
    eventually(lambda: "name your team" in outcome(one_node))
    answer = ask(one_node, deployment("web"))
    assert told(answer) == ("no", "dry_run")
    assert answer["workloads"][0]["reasons"][-1] == (
        "pods \"web-dry-run\" is forbidden: ValidatingAdmissionPolicy 'team' with binding 'team'"
        " denied request: name your team"
    )
    assert told(ask(one_node, deployment("web", labels={"team": "a"}))) == ("yes", "dry_run")
    assert told(ask(one_node, deployment("web"), policy)) == ("yes", "modelled")
    one_node.reset()
    eventually(lambda: "name your team" not in outcome(one_node))  # it is dropped only each second


def test_pod_security_refuses_whoever_asks_unless_the_release_lifts_it(one_node):
    enforce = "pod-security.kubernetes.io/enforce"
    strict = named("Namespace", "team", labels={enforce: "baseline"})
    one_node.api.create(strict)
    agent, flags = deployment("agent", hostPID=True), ["-n", "team"]
    reader = "--kubeconfig", one_node.reader_kubeconfig(*rbac_names())
    for source, admission in ((None, "dry_run"), (reader, "modelled")):
        answer = ask(one_node, agent, flags=flags, source=source)
        assert told(answer) == ("no", admission)
        assert '"baseline:latest": host namespaces' in answer["workloads"][0]["reasons"][-1]
    assert told(ask(one_node, deployment("web"), flags=flags, source=reader)) == ("yes", "modelled")
    assert told(ask(one_node, agent, strict, flags=flags)) == ("no", "dry_run")
    lifted = named("Namespace", "team", labels={enforce: "privileged"})
    assert told(ask(one_node, agent, lifted, flags=flags)) == ("yes", "modelled")
    relabelled = named("Namespace", "team", labels={"team": "a"})
    assert told(ask(one_node, agent, relabelled, flags=flags)) == ("no", "modelled")


def rbac_names():
    return [source.resource + f".{source.group}" * bool(source.group) for source in KINDS.values()]


def test_what_the_release_brings_is_modelled(one_node):
    web = deployment("web", priorityClassName="high")
    high = named("PriorityClass", "high", "scheduling.k8s.io/v1", value=5)
    assert told(ask(one_node, web)) == ("no", "dry_run")
    assert told(ask(one_node, web, high, deployment("api"))) == ("yes", "modelled", "dry_run")
    assert told(ask(one_node, deployment("web"), flags=["-n", "new"])) == ("yes", "modelled")
    limits = named(
        "LimitRange", "small", spec={"limits": [{"type": "Container", "max": {"cpu": "500m"}}]}
    )
    one_node.api.create(limits)
    one_node.await_idle()
    assert told(ask(one_node, deployment("web"), limits)) == ("no", "dry_run")
    limits["spec"]["limits"][0]["max"]["cpu"] = "2"
    assert told(ask(one_node, deployment("web"), limits)) == ("yes", "modelled")


def test_a_quota_is_modelled_and_a_sidecar_that_it_reveals_is_marked(one_node, reviews):
    one_node.api.create(quota({"requests.cpu": "1500m"}, {"requests.cpu": "0"}))
    one_node.await_idle()
    assert told(ask(one_node, deployment("web", cpu=2))) == ("no", "modelled")
    answer = ask(one_node, deployment("web", cpu=1))
    assert told(answer) == ("maybe", "modelled") and "injection" in answer["unmodelled"][0]


def test_a_webhook_that_is_down_leaves_a_doubt(one_node):
    one_node.api.create(webhook(f"https://127.0.0.1:{free_port()}"))
    eventually(lambda: "failed calling webhook" in outcome(one_node))
    answer = ask(one_node, deployment("web"))
    assert told(answer) == ("maybe", "modelled")
    assert 'failed calling webhook "mesh.example.com"' in answer["depends_on"][0]
