"""Jobs, and the kinds whose pods of several roles run together."""

import dataclasses

from msgspec.structs import replace

from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.workloads import PodSet, Workload
from exporter.sources.formats.yaml_documents import Document
from exporter.sources.workloads import checks
from exporter.sources.workloads.apps import STATEFUL_LABELS, portion
from exporter.sources.workloads.manifest import Manifest, annotation, count, having, text

_JOB_KEYS = ("job-name", "controller-uid")
_JOB_LABELS = (*_JOB_KEYS, *(f"batch.kubernetes.io/{key}" for key in _JOB_KEYS))
_COMPLETION_INDEX = "batch.kubernetes.io/job-completion-index"
_JOBSET = "jobset.sigs.k8s.io"
_LWS = "leaderworkerset.sigs.k8s.io"
_KUBEFLOW = "training.kubeflow.org"
_MAX_EXCLUSIVE_JOBS = 1000  # each is a pod set; beyond this their domains are left out


def job(found: Manifest) -> Workload:
    selector = having("job-name", found.name)
    return dataclasses.replace(_job(found, found.spec, found.name), selector=selector)


def cron_job(found: Manifest) -> Workload:
    for parent in (found.spec, found.spec["jobTemplate"]):
        checks.refuse_misplaced(parent, *checks.POD_KEYS)
    return _job(found, found.spec["jobTemplate"]["spec"], found.revision)


def _job(found: Manifest, spec: Document, name: str) -> Workload:
    labels = {key: name if key.endswith("name") else found.revision for key in _JOB_LABELS}
    pod_set = found.pod_set(found.pod(spec), labels=labels, replica_labels=[_COMPLETION_INDEX])
    return found.replicated(pod_set, 0 if found.suspended(found.spec) else _at_once(spec))


def _at_once(job_spec: Document) -> int:
    parallelism = count(job_spec["parallelism"], 1)
    return min(parallelism, count(job_spec["completions"], parallelism))


def job_set(found: Manifest) -> Workload:
    pod_sets: list[PodSet] = []
    unmodelled = set()
    for entry in found.spec["replicatedJobs"]:
        if any(each["status"].value == "Complete" for each in entry["dependsOn"]):
            unmodelled.add(Unmodelled.STAGES)
            continue
        name, jobs, spec = (
            text(entry["name"]),
            count(entry["replicas"], 1),
            entry["template"]["spec"],
        )
        pod_set = found.pod_set(
            found.pod(spec),
            name,
            _at_once(spec),
            labels={f"{_JOBSET}/jobset-name": found.name, f"{_JOBSET}/replicatedjob-name": name},
            replica_labels=(
                *_JOB_LABELS,
                *(_COMPLETION_INDEX, f"{_JOBSET}/job-index", f"{_JOBSET}/job-key"),
            ),
        )
        key = f"alpha.{_JOBSET}/exclusive-topology"
        if domain := annotation(entry["template"], key) or annotation(found.document, key):
            unmodelled.add(Unmodelled.EXCLUSIVE_TOPOLOGY)
        if domain and len(pod_sets) + jobs <= _MAX_EXCLUSIVE_JOBS:
            pod_sets += (
                dataclasses.replace(pod_set, name=f"{name}-{n}", within=domain) for n in range(jobs)
            )
        else:
            pod_sets.append(dataclasses.replace(pod_set, count=jobs * pod_set.count))
    return found.group(
        pod_sets,
        found.spec["replicatedJobs"],
        replicas=int(not found.suspended(found.spec)),
        selector=having(f"{_JOBSET}/jobset-name", found.name),
        unmodelled=sorted(unmodelled),
    )


def leader_worker_set(found: Manifest) -> Workload:
    group, replicas = found.spec["leaderWorkerTemplate"], count(found.spec["replicas"], 1)
    worker = found.pod(group, "workerTemplate")
    leader = found.pod(group, "leaderTemplate") if group["leaderTemplate"].value else worker
    per_pod = (
        *STATEFUL_LABELS,
        *(f"{_LWS}/{k}" for k in ("group-index", "group-key", "worker-index")),
    )
    pod_sets = [
        found.pod_set(
            pod,
            role,
            pods,
            labels={f"{_LWS}/name": found.name, f"{_LWS}/template-revision-hash": found.revision},
            replica_labels=per_pod,
            claims=group["volumeClaimTemplates"],
        )
        for role, pod, pods in (
            ("leader", leader, 1),
            ("worker", worker, max(0, count(group["size"], 1) - 1)),
        )
    ]
    exclusive = annotation(found.document, f"{_LWS}/exclusive-topology")
    names = [
        each.metadata.annotations.get("kueue.x-k8s.io/podset-group-name")
        for each in (leader, worker)
    ]
    update = found.spec["rolloutStrategy"]["rollingUpdateConfiguration"]
    return found.group(
        # Their claims are not named as a StatefulSet's of this name would be.
        [dataclasses.replace(each, claim_names=()) for each in pod_sets],
        group,
        replicas=replicas,
        replica_within=exclusive
        or (pod_sets[0].within if names[0] and names[0] == names[1] else ""),
        selector=having(f"{_LWS}/name", found.name),
        max_unavailable=portion(update["maxUnavailable"], "1").of(replicas),
        unmodelled=[Unmodelled.EXCLUSIVE_TOPOLOGY] if exclusive else [],
    )


def training_job(key: str, default_workers: int, found: Manifest) -> Workload:
    """Kubeflow's kinds, which have their roles under `key`."""
    roles, label = found.spec[key], f"{_KUBEFLOW}/job-name"
    pod_sets = [
        found.pod_set(
            found.pod(roles[role]),
            role,
            count(roles[role]["replicas"], default_workers if role == "Worker" else 1),
            labels={label: found.name, f"{_KUBEFLOW}/replica-type": role.lower()},
            replica_labels=[f"{_KUBEFLOW}/replica-index"],
        )
        for role in (roles.value if isinstance(roles.value, dict) else ())
    ]
    return found.group(
        pod_sets,
        roles,
        replicas=int(not found.suspended(found.spec["runPolicy"])),
        selector=having(label, found.name),
        gang=found.spec["elasticPolicy"]["minReplicas"].value is None,
    )


def volcano_job(found: Manifest) -> Workload:
    pod_sets, needed = [], 0
    for task in found.spec["tasks"]:
        pod, name, pods = found.pod(task), text(task["name"]), count(task["replicas"], 0)
        scheduler = pod.spec.scheduler_name or text(found.spec["schedulerName"]) or "volcano"
        priority_class = pod.spec.priority_class_name or text(found.spec["priorityClassName"])
        spec = replace(pod.spec, scheduler_name=scheduler, priority_class_name=priority_class)
        labels = {"volcano.sh/job-name": found.name, "volcano.sh/task-spec": name}
        pod_sets.append(found.pod_set(replace(pod, spec=spec), name, pods, labels=labels))
        needed += count(task["minAvailable"], pods)
    return found.group(
        pod_sets,
        found.spec["tasks"],
        selector=having("volcano.sh/job-name", found.name),
        gang=count(found.spec["minAvailable"], needed) >= sum(each.count for each in pod_sets),
    )
