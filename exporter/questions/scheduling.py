"""`check`, pending pods and losses: from their parameters to their answers."""

from exporter.core.model.errors import InputError
from exporter.core.model.notices import Notice
from exporter.core.model.workloads import Release
from exporter.core.simulation.scenarios.gaps import stale_marks
from exporter.core.simulation.scenarios.pending import PendingReason
from exporter.queries.check import ReleaseCheck, check
from exporter.queries.explain_pod import PodExplanation, explain_pod
from exporter.queries.health import misspelt_failure_domains
from exporter.queries.losses import Losses, losses, marked
from exporter.queries.pending import Pending, pending
from exporter.queries.sorting import sorted_answer
from exporter.questions.changes import WhatIf, changes_of, release_of
from exporter.questions.inventory import Namespace, Sorted
from exporter.questions.question import Context, Parameters


def ask_check(context: Context, given: WhatIf) -> ReleaseCheck:
    changes = changes_of(given)
    if not (context.manifests or changes.without):
        raise InputError("check needs -f MANIFEST, or --without NODE, or both")
    release = release_of(context, given) if context.manifests else Release()
    if context.manifests and not release.workloads:
        context.warn(Notice("warning", "the input holds no workload"))
    return check(context.report(), release, changes, context.checkpoint)


class PendingParameters(Sorted, frozen=True):
    namespace: Namespace = ""
    reason: PendingReason | None = None


def ask_pending(context: Context, given: PendingParameters) -> Pending:
    found = context.pending() if context.pending else pending(context.report(), context.checkpoint)
    return sorted_answer(found.narrowed(given.namespace, given.reason), given.sort, given.reverse)


class PodParameters(Parameters, frozen=True):
    namespace: str
    name: str


def ask_pod(context: Context, given: PodParameters) -> PodExplanation:
    return explain_pod(context.report(), given.namespace, given.name, context.checkpoint)


def ask_losses(context: Context, given: Sorted) -> Losses:
    report, labels = context.report(), context.settings.failure_domains
    for warning in misspelt_failure_domains(report):
        context.warn(warning)
    found = context.losses() if context.losses else losses(report, labels, context.checkpoint)
    return sorted_answer(marked(found, stale_marks(report)), given.sort, given.reverse)
