"""Each page: its path, and the answers that its template draws."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from exporter.core.gpu.models import sku_of
from exporter.core.inventory.report import Report
from exporter.core.model.errors import InputError, ParameterError
from exporter.core.simulation.scenarios.fit import ProfileCounter
from exporter.core.simulation.scenarios.pending import waiting_pods
from exporter.queries.classes import classes
from exporter.queries.drains import Drains
from exporter.queries.explain_node import explain_node, pod_row
from exporter.queries.explain_pod import PodExplanation
from exporter.queries.explain_workload import explain_workload
from exporter.queries.fit import FitSummary, fit, fit_summaries, fits_on_node
from exporter.queries.gpus import gpu_totals
from exporter.queries.holders import shares_by_pod
from exporter.queries.lists import scheduling
from exporter.queries.lists.arithmetic import arithmetic
from exporter.queries.lists.holders import HolderFilter, holder_list
from exporter.queries.lists.namespaces import (
    NamespaceFilter,
    PodFilter,
    namespace_list,
    namespace_pods,
)
from exporter.queries.lists.nodes import NodeFilter, node_list
from exporter.queries.lists.paging import ListParameters, paged
from exporter.queries.lists.problems import ProblemFilter, node_problems, problem_list
from exporter.queries.lists.queues import QueueFilter, quota_list, workload_list
from exporter.queries.losses import Losses
from exporter.queries.parameters import parse_form
from exporter.queries.pending import Pending
from exporter.queries.pools import pools
from exporter.queries.queued import queued
from exporter.queries.queues import Queues, has_queues
from exporter.queries.shapes import selected_shape, shapes
from exporter.queries.sorting import row_keys
from exporter.queries.spare import spare
from exporter.queries.storage import storage
from exporter.queries.summary import summary

Answers = dict[str, object]  # by the names that the template uses

_LONGEST_QUERY = 1000


@dataclass(frozen=True)
class PageContext:
    report: Report
    name: str  # from the path
    pending: Pending | None  # None until it is first worked out
    losses: Losses | None
    # Runs a count with the scrape's counter, which looks only at the nodes changed since.
    with_counter: Callable[[Callable[[ProfileCounter], Any]], Any]
    drains: Drains | None = None
    queues: Queues | None = None
    checkpoint: Callable[[], None] = lambda: None

    def fits(self) -> list[FitSummary]:
        fits: list[FitSummary] = self.with_counter(partial(fit_summaries, self.report))
        return fits


@dataclass(frozen=True)
class Page:
    path: str
    template: str
    ask: Callable[[PageContext, Any], Answers]
    parameters: type[ListParameters] = ListParameters
    simulates: bool = False
    has_prices: bool = False

    def parse(self, query: Mapping[str, str]) -> ListParameters:
        if sum(map(len, query.values())) > _LONGEST_QUERY:
            raise InputError(f"the parameters are over the limit of {_LONGEST_QUERY} characters")
        return parse_form(self.parameters, query)

    def ask_leniently(
        self, context: PageContext, query: Mapping[str, str]
    ) -> tuple[ListParameters, Answers, list[ParameterError]]:
        """Without the parameters that are wrong, and with the mistake in each."""
        kept, mistakes = dict(query), list[ParameterError]()
        while True:
            try:
                given = self.parse(kept)
                return given, self.ask(context, given), mistakes
            except ParameterError as mistake:
                if kept.pop(mistake.name, None) is None:
                    raise
                mistakes.append(mistake)


def _overview(context: PageContext, _: ListParameters) -> Answers:
    report, fits = context.report, context.fits()
    return {
        "summary": summary(report, fits),
        "profiles": scheduling.profile_list(fits, ListParameters()),
        "uncounted": scheduling.uncounted_profiles(report, fits),
        "storage": storage(report).storage,
        "failing_pools": [row for row in pools(report).pools if row.is_failing],
        "any_queue": has_queues(report),
        "failure_domains": report.settings.failure_domains,
    }


def _nodes(context: PageContext, given: NodeFilter) -> Answers:
    return {"found": node_list(context.report, given)}


def _node(context: PageContext, given: ListParameters) -> Answers:
    report, name = context.report, context.name
    fits = context.with_counter(partial(fits_on_node, report, name)) if name in report.nodes else []
    node = explain_node(report, name, fits)
    return {"node": node, "sums": arithmetic(report, node, given), "problems": node_problems(node)}


def _gpus(context: PageContext, given: ListParameters) -> Answers:
    report = context.report
    rows = gpu_totals(report)
    found = [row for row in rows if given.finds(row.sku, row.resource)]
    found = found or [row for row in rows if row.sku == sku_of(given.q)]  # the vendor's name
    return {
        "types": paged(found, given, row_keys(found), "kind"),
        "shapes": shapes(report).shapes,
        "selected": selected_shape(report),
        "classes": classes(report).classes,
    }


def _holders(context: PageContext, given: HolderFilter) -> Answers:
    return {"found": holder_list(context.report, given), "missing": context.report.missing_nodes}


def _pools(context: PageContext, given: ListParameters) -> Answers:
    rows = pools(context.report).pools
    found = [row for row in rows if given.finds(row.pool, row.state, row.autoscaler)]
    return {"rows": paged(found, given, row_keys(rows), "pool")}


def _namespaces(context: PageContext, given: NamespaceFilter) -> Answers:
    return {"found": namespace_list(context.report, given)}


def _namespace(context: PageContext, given: PodFilter) -> Answers:
    return {"found": namespace_pods(context.report, context.name, given)}


def _pending(context: PageContext, given: scheduling.PendingFilter) -> Answers:
    pods = context.pending and scheduling.pending_list(context.pending, given)
    report = context.report
    return {"pods": pods, "any_pending": bool(waiting_pods(report)), "queued": queued(report)}


def _queues(context: PageContext, given: QueueFilter) -> Answers:
    report, known = context.report, context.queues
    found = known and known.marked(report).narrowed(given.namespace, given.queue)
    return {
        "any_queue": has_queues(report),
        "found": found,
        "workloads": found and workload_list(found, given),
        "quotas": found and quota_list(found, given),
    }


def _workload(context: PageContext, _: ListParameters) -> Answers:
    namespace, _slash, name = context.name.partition("/")
    return {"workload": explain_workload(context.report, namespace, name)}


def _profiles(context: PageContext, given: ListParameters) -> Answers:
    fits = context.fits()
    return {
        "profiles": scheduling.profile_list(fits, given),
        "uncounted": scheduling.uncounted_profiles(context.report, fits),
    }


def _profile(context: PageContext, given: scheduling.ReplicaFilter) -> Answers:
    answer = fit(context.report, context.report.settings.profile(context.name), every_node=True)
    return {"fit": answer, "nodes": scheduling.replica_list(answer, given)}


def _losses(context: PageContext, given: scheduling.LossFilter) -> Answers:
    rows = context.losses and scheduling.loss_list(context.losses, given)
    return {"rows": rows, "failure_domains": context.report.settings.failure_domains}


def _drains(context: PageContext, given: scheduling.BlockerFilter) -> Answers:
    return {"rows": context.drains and scheduling.blocker_list(context.drains, given)}


def _spare(context: PageContext, given: ListParameters) -> Answers:
    found = spare(context.report, context.report.nodes, context.checkpoint)
    rows = [row for row in found.nodes if given.finds(row.node, row.pool)]
    return {"spare": found, "rows": paged(rows, given, row_keys(rows), "")}


def _problems(context: PageContext, given: ProblemFilter) -> Answers:
    return {"found": problem_list(context.report, given)}


PAGES = (
    Page("/", "overview", _overview),
    Page("/nodes", "nodes", _nodes, NodeFilter),
    Page("/nodes/{name}", "node", _node),
    Page("/gpus", "gpus", _gpus),
    Page("/holders", "holders", _holders, HolderFilter, has_prices=True),
    Page("/pools", "pools", _pools),
    Page("/namespaces", "namespaces", _namespaces, NamespaceFilter),
    Page("/namespaces/{name}", "namespace", _namespace, PodFilter),
    Page("/pending", "pending", _pending, scheduling.PendingFilter),
    Page("/queues", "queues", _queues, QueueFilter),
    Page("/workloads/{name}", "workload", _workload),
    Page("/profiles", "profiles", _profiles),
    Page("/profiles/{name}", "profile", _profile, scheduling.ReplicaFilter),
    Page("/losses", "losses", _losses, scheduling.LossFilter),
    Page("/drains", "drains", _drains, scheduling.BlockerFilter),
    Page("/spare", "spare", _spare, simulates=True, has_prices=True),
    Page("/problems", "problems", _problems, ProblemFilter),
)


def explained_pod(answer: PodExplanation) -> Answers:
    return {"pod": answer, "explained": answer, "judged": answer}


def unexplained_pod(report: Report, namespace: str, name: str, pending: Pending | None) -> Answers:
    """What is known of a pending pod without a simulation."""
    key = f"{namespace}/{name}"
    known = pending.narrowed(namespace).pods if pending else ()
    judged = next((pod for pod in known if pod.name == name), None)
    row = pod_row(key, report.pending_pods[key], shares_by_pod(report, [key]))
    return {"pod": row, "explained": None, "judged": judged}
