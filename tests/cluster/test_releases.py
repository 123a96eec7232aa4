"""What a manifest changes, as a real API server and its controllers see it."""

import json
from copy import deepcopy

import pytest
import yaml

from exporter.sources.workloads.digests import template_digest
from tests.scheduling.asking import deployment, host, template, workload
from tests.support.exporter import eventually, run, serve

SECRET = "hunter2"
TEMPLATE = yaml.safe_load("""
metadata: {creationTimestamp: null, labels: {app: web}, annotations: {}}
spec:
  serviceAccountName: web
  hostNetwork: false
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {nodeAffinity: null}
  initContainers: [{name: first, image: "registry.example:5000/first", resources: {limits: {}}}]
  containers:
  - name: app
    image: app:1
    args: [--serve, ""]
    stdin: false
    resources: {requests: {cpu: 0.5, memory: 1024Mi}, limits: {cpu: 2000m}}
    ports: [{containerPort: 80}]
    env:
    - {name: EMPTY, value: ""}
    - {name: ON_OR_OFF, value: "true"}
    - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
    - {name: CORES, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
    livenessProbe: {httpGet: {port: 80}, initialDelaySeconds: 0}
    readinessProbe: {grpc: {port: 81}, timeoutSeconds: 0}
    lifecycle: {preStop: {httpGet: {port: 80}}}
    volumeMounts: [{name: scratch, mountPath: /tmp, readOnly: false, subPath: ""}]
  volumes:
  - {name: scratch}
  - {name: host, hostPath: {path: /var}}
  - {name: config, configMap: {name: web}}
  - {name: key, secret: {secretName: web}}
  - {name: token, projected: {sources: [{serviceAccountToken: {path: token}}]}}
  - name: disk
    ephemeral:
      volumeClaimTemplate:
        spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
""")
APP = ("spec", "containers", 0)
EDITS = [
    (*APP, "image", "app:2"),
    (*APP, "imagePullPolicy", "IfNotPresent"),
    (*APP, "imagePullPolicy", "Always"),
    ("spec", "initContainers", 0, "imagePullPolicy", "Always"),
    (*APP, "args", ["--serve"]),
    (*APP, "env", 0, "value", None),
    (*APP, "env", 1, "value", "True"),
    (*APP, "securityContext", {}),
    (*APP, "securityContext", {"privileged": False}),
    (*APP, "resources", "requests", "cpu", "500m"),
    (*APP, "resources", "requests", "cpu", "501m"),
    (*APP, "resources", "requests", "memory", "1Gi"),
    (*APP, "resources", "requests", "memory", 2**30),
    (*APP, "livenessProbe", "periodSeconds", 10),
    (*APP, "livenessProbe", "periodSeconds", 11),
    ("spec", "affinity", None),
    ("spec", "securityContext", {}),
    ("spec", "serviceAccount", "web"),
    ("spec", "automountServiceAccountToken", False),
    ("spec", "enableServiceLinks", True),
    ("spec", "terminationGracePeriodSeconds", 30),
    ("spec", "terminationGracePeriodSeconds", 0),
    ("spec", "volumes", 0, "emptyDir", {}),
    ("spec", "volumes", 2, "configMap", "defaultMode", 0o644),
    ("spec", "volumes", 2, "configMap", "optional", False),
    ("metadata", "annotations", {"checksum": ""}),
]


def edited(original, *path):
    *parents, key, value = path
    part = copy = deepcopy(original)
    for each in parents:
        part = part[each]
    part[key] = value
    return copy


def test_two_templates_have_one_digest_when_the_api_server_stores_them_alike(cluster):
    def stored(given):
        manifest = edited(deployment("web"), "spec", "template", given)
        return cluster.api.dry_run(manifest)["spec"]["template"]

    def digest(given):
        return template_digest(given, "Deployment", "default", "web")

    first, alike = stored(TEMPLATE), 0
    for edit in EDITS:
        given = edited(TEMPLATE, *edit)
        found = stored(given)
        assert digest(given) == digest(found), edit
        assert (digest(given) == digest(first)) == (found == first), edit
        alike += found == first
    assert 0 < alike < len(EDITS)


def private(kind, name, replicas=2, cpu=1):
    made = deployment(name, replicas, cpu, kind=kind)
    app = made["spec"]["template"]["spec"]["containers"][0]
    app |= {"image": SECRET, "args": [SECRET], "env": [{"name": "PASSWORD", "value": SECRET}]}
    if kind == "Job":
        made["spec"]["template"]["spec"]["restartPolicy"] = "Never"
        return workload(kind, name, {"template": made["spec"]["template"]}, "batch/v1")
    return made


def checked(source, *manifests):
    done = run("check", *source, "-f", "-", "-o", "json", stdin=json.dumps(manifests))
    assert SECRET not in done.stdout + done.stderr
    found = json.loads(done.stdout)
    return found["verdict"], [(each["change"], each["pods"]) for each in found["workloads"]]


def test_what_runs_is_unchanged_from_every_source_and_keeps_its_secrets(running_cluster, tmp_path):
    api, live = running_cluster.api, ("--kubeconfig", running_cluster.plane.kubeconfig)
    kinds = ("Deployment", "StatefulSet", "DaemonSet", "Job")
    release = [private(kind, kind.lower()) for kind in kinds]
    api.create(host("a", 7))
    assert checked(live, *release) == ("yes", [("new", 2), ("new", 2), ("new", 1), ("new", 1)])

    api.create(*release)
    running_cluster.settle()
    running_cluster.kubectl("rollout", "restart", "deployment,statefulset,daemonset")
    running_cluster.settle()
    snapshot = tmp_path / "snapshot.json"
    snapshot.write_text(run("snapshot", *live).stdout)
    assert SECRET not in snapshot.read_text()
    assert "PASSWORD" not in snapshot.read_text()
    with serve(*live, "--log-level", "debug") as server:
        for source in (live, ("--from", snapshot), ("--exporter", server.url)):
            assert checked(source, *release) == ("yes", [("unchanged", 0)] * 4), source
            assert checked(source, private("Deployment", "deployment", 3))[1] == [("scaled", 1)]
        assert SECRET not in server.logs


def test_a_rollout_that_has_stalled_goes_on_stalling_until_it_is_undone(running_cluster):
    api, live = running_cluster.api, ("--kubeconfig", running_cluster.plane.kubeconfig)
    first, second = deployment("web", 2, 1), deployment("web", 2, 2)
    api.create(host("a", 4), first)
    running_cluster.settle()
    api.patch(first, {"spec": second["spec"]})
    # One new pod runs beside one old one, and the second needs 2 cores of the 1 that is left.
    assert sorted(each["status"]["phase"] for each in running_cluster.settle()) == [
        *("Pending", "Running", "Running")
    ]
    assert checked(live, second) == ("no", [("rollout", 1)])
    assert checked(live, first)[0] != "no"


def test_a_finished_job_starts_nothing_when_it_is_applied_again(running_cluster):
    api, live = running_cluster.api, ("--kubeconfig", running_cluster.plane.kubeconfig)
    job = private("Job", "migrate", cpu=4)
    api.create(host("a", 4), job)
    [made] = running_cluster.settle()
    api.set_status(made, {"phase": "Succeeded"})
    running_cluster.settle(until=lambda: "completionTime" in api.get(job)["status"])
    api.create(deployment("web", 1, 4))
    running_cluster.settle()
    assert checked(live, job) == ("yes", [("unchanged", 0)])
    assert checked(live, private("Job", "other", cpu=4)) == ("no", [("new", 1)])


def definition(group, version, kind, plural, **defaults):
    fields = {key: {"type": "string", "default": value} for key, value in defaults.items()}
    spec = {"type": "object", "properties": fields, "x-kubernetes-preserve-unknown-fields": True}
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}
    served = {"name": version, "served": True, "storage": True, "schema": schema}
    names = {"kind": kind, "plural": plural}
    spec = {"group": group, "scope": "Namespaced", "names": names, "versions": [served]}
    return workload(
        "CustomResourceDefinition", f"{plural}.{group}", spec, "apiextensions.k8s.io/v1"
    )


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, "unchanged"),
        ({"retention": "120h"}, "unchanged"),
        ({"retention": "1h"}, "rollout"),
        ({"logLevel": None}, "rollout"),
    ],
)
def test_an_operators_workload_is_unchanged_when_its_resource_is(cluster, change, expected):
    api, live = cluster.api, ("--kubeconfig", cluster.kubeconfig)
    group = "monitoring.coreos.com"
    given = workload("Alertmanager", "main", {"logLevel": "info", "image": SECRET}, f"{group}/v1")
    api.create(
        host("a"), definition(group, "v1", "Alertmanager", "alertmanagers", retention="120h")
    )
    assert checked(live, given)[1] == [("new", 1)]
    api.create(given)
    eventually(lambda: api.request("GET", f"/openapi/v3/apis/{group}/v1"))
    assert checked(live, given | {"spec": given["spec"] | change})[1] == [(expected, 1)]


def test_a_cron_job_is_compared_only_by_a_caller_who_may_get_it(cluster):
    pod = template("report", restartPolicy="Never")
    spec = {"schedule": "0 0 * * *", "jobTemplate": {"spec": {"template": pod}}}
    given = workload("CronJob", "report", spec, "batch/v1")
    cluster.api.create(host("a"), given)
    live = ("--kubeconfig", cluster.kubeconfig)
    assert checked(live, given)[1] == [("unchanged", 1)]
    other = edited(given, "spec", "jobTemplate", "spec", "template", *APP, "image", "other")
    assert checked(live, other)[1] == [("rollout", 1)]
    reader = ("--kubeconfig", cluster.reader_kubeconfig("nodes", "pods"))
    assert checked(reader, given)[1] == [("new", 1)]
