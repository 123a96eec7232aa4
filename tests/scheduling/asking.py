"""Asks a cluster in this process about manifests, and builds those manifests."""

import json

from exporter.core.model.workloads import Release
from exporter.core.simulation.scenarios.changes import Changes
from exporter.queries.check import check
from exporter.queries.fit import fit
from exporter.sources.files.manifests import read_release
from exporter.sources.workloads.profiles import profile_of
from tests.core.model import Model
from tests.support.objects import container, listing, node, pod

HOST, ZONE, RACK = "kubernetes.io/hostname", "topology.kubernetes.io/zone", "example.com/rack"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def report_of(objects, **config):
    return Model(*objects, **config).inventory.report()


def release_of(report, manifests):
    body = json.dumps(listing(manifests)).encode()
    return read_release(body, "default", report.settings)


def ask_fit(objects, *manifests, make_room=False, **changes):
    report = report_of(objects)
    return fit(report, profile_of(release_of(report, manifests)), Changes(**changes), make_room)


def ask_check(objects, *manifests, **changes):
    report = report_of(objects)
    release = release_of(report, manifests) if manifests else Release()
    return check(report, release, Changes(**changes))


def host(name, cpu=4, zone=None, resources=None, labels=None, **more):
    labels = {HOST: name} | ({ZONE: zone} if zone else {}) | (labels or {})
    return node(name, {"cpu": cpu} | (resources or {}), labels=labels, **more)


def template(name, cpu=1, requests=None, labels=None, ports=(), **spec):
    ports = [{"containerPort": port, "hostPort": port} for port in ports]
    containers = [container("app", {"cpu": cpu} | (requests or {}), ports=ports)]
    return {
        "metadata": {"labels": {"app": name} | (labels or {})},
        "spec": {"containers": containers} | spec,
    }


def workload(kind, name, spec, api_version="apps/v1"):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec}


def deployment(name, replicas=1, cpu=1, *, kind="Deployment", strategy=None, **more):
    spec = {"selector": {"matchLabels": {"app": name}}, "template": template(name, cpu, **more)}
    spec |= {} if kind == "DaemonSet" else {"replicas": replicas}
    return workload(kind, name, spec | ({"strategy": strategy} if strategy else {}))


def running(name, on, cpu=1, *, app=None, owner="ReplicaSet", requests=None, **more):
    """A pod of the Deployment `app`, or of another kind of controller, or with None of none."""
    app = app or name.rpartition("-")[0] or name
    made = pod(name, {"cpu": cpu} | (requests or {}), node=on, labels={"app": app}, **more)
    if owner:
        owner_name = f"{app}-5d9c" if owner == "ReplicaSet" else app
        reference = {"kind": owner, "name": owner_name, "controller": True}
        made["metadata"]["ownerReferences"] = [reference]
    return made


def term(app, key, **more):
    return {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key} | more


def apart(*terms):
    return {"podAntiAffinity": {REQUIRED: list(terms)}}


def beside(*terms):
    return {"podAffinity": {REQUIRED: list(terms)}}


def spread(app, key, skew=1, **more):
    return term(app, key, maxSkew=skew, whenUnsatisfiable="DoNotSchedule", **more)


def quota(hard, used=None, name="team", **spec):
    status = {"status": {"hard": hard, "used": used}} if used is not None else {}
    metadata = {"name": name, "namespace": "default"}
    made = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": metadata}
    return made | {"spec": {"hard": hard} | spec} | status
