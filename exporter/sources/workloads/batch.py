"""Jobs, CronJobs and JobSets."""

import dataclasses
from collections.abc import Iterator

from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.workloads import PodSet, Workload
from exporter.sources.formats.schema import Flag, convert
from exporter.sources.formats.yaml_documents import Document
from exporter.sources.workloads import checks
from exporter.sources.workloads.derived import volume_claim
from exporter.sources.workloads.digests import JOB_LABELS
from exporter.sources.workloads.manifest import (
    Manifest,
    annotation,
    count,
    having,
    text,
    with_claims,
)

_COMPLETION_INDEX = "batch.kubernetes.io/job-completion-index"
_JOBSET = "jobset.sigs.k8s.io"
_JOBSET_INDEXES = ("job-index", "job-key", "job-global-index", "job-group-index")
_MAX_EXCLUSIVE_JOBS = 1000  # each is a pod set; beyond this their domains are left out


def job(found: Manifest) -> Workload:
    selector = having("job-name", found.name)
    return dataclasses.replace(_job(found, found.name), selector=selector, digest=found.digest)


def cron_job(found: Manifest) -> Workload:
    for parent in (found.spec, found.spec["jobTemplate"]):
        checks.refuse_misplaced(parent, *checks.POD_KEYS)
    checks.refuse_misspelt(found.spec, "parallelism")
    made = _job(dataclasses.replace(found, document=found.spec["jobTemplate"]), found.revision)
    return dataclasses.replace(made, replicas=0) if convert(found.spec["suspend"], Flag) else made


def _job(found: Manifest, name: str) -> Workload:
    spec = found.spec
    labels = {key: name if key.endswith("name") else found.revision for key in JOB_LABELS}
    pod_set = found.pod_set(found.pod(spec), labels=labels, replica_labels=[_COMPLETION_INDEX])
    pods = 0 if found.suspended(spec) else _at_once(spec)
    return found.replicated(pod_set, pods, backoff_limit=count(spec["backoffLimit"], 6))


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
            with_claims(found.pod(spec), _mounted_claims(found, spec["template"]["spec"])),
            name,
            _at_once(spec),
            labels={
                f"{_JOBSET}/jobset-name": found.name,
                f"{_JOBSET}/replicatedjob-name": name,
                f"{_JOBSET}/group-name": text(entry["groupName"]) or "default",
            },
            replica_labels=(
                *JOB_LABELS,
                _COMPLETION_INDEX,
                *(f"{_JOBSET}/{key}" for key in _JOBSET_INDEXES),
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


def job_set_claims(found: Manifest) -> Iterator[Document]:
    for name, template in _claim_templates(found).items():
        yield volume_claim(template, found.namespace, f"{name}-{found.name}", template["spec"])


def _claim_templates(found: Manifest) -> dict[str, Document]:
    policies = found.spec["volumeClaimPolicies"]
    return {text(each["metadata"]["name"]): each for one in policies for each in one["templates"]}


def _mounted_claims(found: Manifest, pod_spec: Document) -> list[str]:
    containers = (*pod_spec["initContainers"], *pod_spec["containers"])
    mounts = {text(mount["name"]) for each in containers for mount in each["volumeMounts"]}
    return [f"{name}-{found.name}" for name in _claim_templates(found) if name in mounts]
