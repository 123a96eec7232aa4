"""Asks the API server what it makes of a release's pods, and when that cannot tell."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple
from urllib.parse import quote

from exporter.core.inventory.report import Report
from exporter.core.model.policies import Namespace, PriorityClass
from exporter.core.model.quantity import QuantityError, parse_quantity
from exporter.core.model.records import Amounts, Kind
from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.workloads import PodSet, PodTemplate, Release, Workload
from exporter.sources.api_server import ApiServer, Reply, Request
from exporter.sources.kube.dry_run_pods import admitted_pod, name_of, pod_to_post
from exporter.sources.workloads.admission import Submitted

_REFUSED = (400, 403, 422)
_NOT_ALLOWED = re.compile(r'is forbidden: User ".*" cannot create resource "pods"')
_QUOTA = re.compile(r"is forbidden: (exceeded quota|failed quota|status unknown for quota): ")
_NO_NAMESPACE = re.compile(r'namespaces "[^"]*" not found')
_NO_SCOPE = "insufficient quota to match these scopes"
_MISSING = re.compile(r"not found|was found|does not exist|no params found")
_ADDED_TO_A_POD = ("cpu", "memory", "ephemeral-storage", "requests.", "limits.")


class _Trial(NamedTuple):
    workload: Workload
    pod_set: PodSet
    submitted: Submitted
    pod: dict[str, Any]


def with_dry_runs(release: Release, report: Report, api_server: ApiServer) -> Release:
    """Each pod set gets the API server's answer, or stays modelled."""
    if any(each.is_policy for each in release.objects):
        return release
    changed = set(_changed(release, report))
    trials: dict[int, _Trial] = {}  # the pod sets of one template share their `admit`
    for workload in release.workloads:
        for each in workload.pod_sets:
            submitted = each.admit
            if isinstance(submitted, Submitted) and changed.isdisjoint(_goes_by(submitted)):
                pod = pod_to_post(workload, each, submitted)
                trials[id(submitted)] = _Trial(workload, each, submitted, pod)
    paths = (f"/api/v1/namespaces/{quote(t.workload.namespace, '')}/pods" for t in trials.values())
    replies = api_server(list(map(Request, paths, (each.pod for each in trials.values()))))
    by_template = dict(zip(trials, replies, strict=True))

    def answered(pod_set: PodSet) -> PodSet:
        if (key := id(pod_set.admit)) not in trials:
            return pod_set
        return _answered(pod_set, trials[key], by_template[key], release)

    workloads = (replace(w, pod_sets=tuple(map(answered, w.pod_sets))) for w in release.workloads)
    return replace(release, workloads=tuple(workloads))


def _changed(release: Release, report: Report) -> Iterator[tuple[Kind, str]]:
    """What admission goes by, and will be different once the release is applied."""
    for kind in (Kind.NAMESPACES, Kind.LIMIT_RANGES, Kind.PRIORITY_CLASSES, Kind.RUNTIME_CLASSES):
        for key, given in release.records.get(kind, {}).items():
            live = report.records.get(kind, {}).get(key)
            if isinstance(live, Namespace) and isinstance(given, Namespace):
                given = live.merged(given)
            if given != live:
                yield kind, key.partition("/")[0]
                if any(
                    isinstance(one, PriorityClass) and one.global_default for one in (given, live)
                ):
                    yield kind, ""


def _goes_by(submitted: Submitted) -> list[tuple[Kind, str]]:
    namespace, spec = submitted.pod.metadata.namespace, submitted.pod.spec
    return [
        (Kind.NAMESPACES, namespace),
        (Kind.LIMIT_RANGES, namespace),
        (Kind.PRIORITY_CLASSES, spec.priority_class_name),
        (Kind.RUNTIME_CLASSES, spec.runtime_class_name or ""),
    ]


def _answered(pod_set: PodSet, trial: _Trial, reply: Reply, release: Release) -> PodSet:
    def settled(template: PodTemplate) -> PodSet:
        return replace(pod_set, admit=lambda *cluster: template, dry_run=True)

    submitted, message = trial.submitted, reply.message
    if reply.body:
        return settled(admitted_pod(reply.body, trial.pod, pod_set, submitted))
    if reply.status == 403 and _QUOTA.search(message):
        return _after_quota(pod_set, submitted, message)
    if _is_no_answer(trial, reply, release):
        return pod_set
    # A proxy's refusal, or that of a body which we have typed wrongly, has none of these.
    signs = f'"{name_of(trial.workload)}" is ', "denied the request", _NO_SCOPE
    by_admission = any(each in message for each in signs)
    if reply.status in _REFUSED and by_admission and submitted.is_whole:
        return settled(replace(submitted.as_written(), rejection=message))
    if "is invalid: " in message or "violates PodSecurity" in message:
        return pod_set  # what an operator adds may mend the first, and the second is modelled
    return pod_set.amended(lambda template: template.marked([Unmodelled.DRY_RUN.of(message)]))


def _is_no_answer(trial: _Trial, reply: Reply, release: Release) -> bool:
    """Whether the controller's own request, once the release is applied, would not fail so."""
    message, namespace = reply.message, trial.workload.namespace
    if (
        _NO_NAMESPACE.match(message)
        or _NOT_ALLOWED.search(message)
        or "not support dry run" in message
    ):
        return True  # `helm --create-namespace` makes a namespace that is in no manifest
    if _NO_SCOPE in message:
        return any((e.kind, e.namespace) == ("ResourceQuota", namespace) for e in release.objects)
    if missing := re.search(r'serviceaccount "([^"]*)" not found', message):
        own = {
            e.name
            for e in release.objects
            if (e.kind, e.namespace) == ("ServiceAccount", namespace)
        }
        return missing[1] in {"default", *own} or not trial.submitted.is_whole
    # Past the pod's own name, which every refusal begins with.
    words = set(re.findall(r"[a-z0-9](?:[-a-z0-9.]*[a-z0-9])?", message.partition(": ")[2]))
    brought = (e.name for e in release.objects if e.kind.lower() in message.lower())
    return bool(_MISSING.search(message) and words & {name_of(trial.workload), *brought})


def _after_quota(pod_set: PodSet, submitted: Submitted, message: str) -> PodSet:
    """Quota comes last, so its words tell something of the pod as webhooks left it."""
    asked: Amounts = {}
    requested = re.search(r"requested: (\S*), used", message)
    for key, _, amount in (e.partition("=") for e in requested[1].split(",")) if requested else ():
        with suppress(QuantityError):
            asked |= {key: parse_quantity(amount)} if key.startswith(_ADDED_TO_A_POD) else {}
    spec = submitted.pod.spec
    lacking = {name for each in re.findall(r" for: ([^;\s]+)", message) for name in each.split(",")}
    if lacking - {each.name for each in spec.containers + spec.init_containers}:
        return pod_set.amended(lambda template: template.marked([Unmodelled.DRY_RUN.of(message)]))
    return replace(pod_set, quota_request=asked)
