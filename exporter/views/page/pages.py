"""Each page: the queries that it asks, and the template that draws their answers."""

import time
from collections.abc import Mapping, Sequence
from typing import TypeVar

import msgspec
from markupsafe import Markup, escape

from exporter.core.inventory.report import Report
from exporter.core.model.errors import InputError, nearest
from exporter.core.model.health import Health
from exporter.core.model.notices import Notice
from exporter.core.simulation.scenarios.pending import waiting_pods
from exporter.queries.answer import Dated
from exporter.queries.check import ReleaseCheck
from exporter.queries.classes import classes
from exporter.queries.explain_node import explain_node, pod_row
from exporter.queries.explain_pod import PodExplanation
from exporter.queries.fit import FitSummary, ProfileReplicas, fit
from exporter.queries.gpus import gpu_totals
from exporter.queries.lists import scheduling
from exporter.queries.lists.arithmetic import arithmetic
from exporter.queries.lists.gpus import gpu_list
from exporter.queries.lists.namespaces import (
    NamespaceFilter,
    PodFilter,
    namespace_list,
    namespace_pods,
)
from exporter.queries.lists.nodes import NodeFilter, node_list
from exporter.queries.lists.paging import ListParameters
from exporter.queries.lists.problems import ProblemFilter, node_problems, problem_list
from exporter.queries.losses import Losses
from exporter.queries.pending import Pending
from exporter.queries.shapes import selected_shape, shapes
from exporter.queries.status import status
from exporter.queries.storage import storage
from exporter.queries.summary import summary
from exporter.views.page.links import Links
from exporter.views.page.rendering import templates

P = TypeVar("P", bound=ListParameters)

_LONGEST_PARAMETER = 1000
_LONGEST_MANIFEST_SHOWN = 64_000  # bytes of HTML


class Pages:
    """Draws for one request. `pending` and `losses` are None until they are first worked out."""

    def __init__(
        self,
        path: str,
        query: Mapping[str, str],
        health: Health,
        simulates: bool,
        pending: Dated[Pending] | None,
        losses: Dated[Losses] | None,
    ) -> None:
        self._path, self._query = path, query
        self._health, self._simulates = health, simulates
        self._pending = pending.value if pending else None
        self._pending_at = pending.at if pending else None
        self._losses = losses.value if losses else None
        self._losses_at = losses.at if losses else None

    def overview(self, report: Report, fits: list[FitSummary]) -> str:
        return self._draw(
            "overview",
            summary=summary(report, fits),
            profiles=scheduling.profile_list(fits, ListParameters()),
            uncounted=scheduling.uncounted_profiles(report, fits),
            storage=storage(report).storage,
            failure_domains=report.settings.failure_domains,
        )

    def nodes(self, report: Report) -> str:
        given = self._given(NodeFilter)
        return self._draw("nodes", given, found=node_list(report, given))

    def node(self, report: Report, name: str, fits: list[ProfileReplicas]) -> str:
        given, node = self._given(ListParameters), explain_node(report, name, fits)
        sums = arithmetic(report, node, given)
        return self._draw("node", given, node=node, sums=sums, problems=node_problems(node))

    def gpus(self, report: Report) -> str:
        given = self._given(ListParameters)
        return self._draw(
            "gpus",
            given,
            types=gpu_list(gpu_totals(report), given),
            shapes=shapes(report).shapes,
            selected=selected_shape(report),
            classes=classes(report).classes,
        )

    def namespaces(self, report: Report) -> str:
        given = self._given(NamespaceFilter)
        return self._draw("namespaces", given, found=namespace_list(report, given))

    def namespace(self, report: Report, name: str) -> str:
        given = self._given(PodFilter)
        return self._draw("namespace", given, found=namespace_pods(report, name, given))

    def pending(self, report: Report) -> str:
        given = self._given(scheduling.PendingFilter)
        pods = self._pending and scheduling.pending_list(self._pending, given)
        return self._draw("pending", given, pods=pods, any_pending=bool(waiting_pods(report)))

    def pod(self, answer: PodExplanation) -> str:
        return self._draw("pod", pod=answer, explained=answer, judged=answer)

    def unexplained_pod(self, report: Report, namespace: str, name: str, refusal: str) -> str:
        key = f"{namespace}/{name}"
        known = self._pending.narrowed(namespace).pods if self._pending else ()
        return self._draw(
            "pod",
            pod=pod_row(key, report.pending_pods[key]),
            explained=None,
            judged=next((pod for pod in known if pod.name == name), None),
            refusal=refusal,
        )

    def profiles(self, report: Report, fits: list[FitSummary]) -> str:
        given = self._given(ListParameters)
        return self._draw(
            "profiles",
            given,
            profiles=scheduling.profile_list(fits, given),
            uncounted=scheduling.uncounted_profiles(report, fits),
        )

    def profile(self, report: Report, name: str) -> str:
        given = self._given(scheduling.ReplicaFilter)
        answer = fit(report, report.settings.profile(name), every_node=True)
        return self._draw(
            "profile", given, fit=answer, nodes=scheduling.replica_list(answer, given)
        )

    def losses(self, report: Report) -> str:
        given = self._given(scheduling.LossFilter)
        rows = self._losses and scheduling.loss_list(self._losses, given)
        return self._draw(
            "losses", given, rows=rows, failure_domains=report.settings.failure_domains
        )

    def problems(self, report: Report) -> str:
        given = self._given(ProblemFilter)
        return self._draw("problems", given, found=problem_list(report, given))

    def source(self) -> str:
        return self._draw("source")

    def check_form(self, _: Report) -> str:
        return self._check({name: each for name, each in self._query.items() if name != "manifest"})

    def check(
        self, form: Mapping[str, str], answer: ReleaseCheck, warnings: Sequence[Notice]
    ) -> str:
        return self._check(form, answer=answer, warnings=warnings)

    def check_refused(self, form: Mapping[str, str], refusal: str) -> str:
        return self._check(form, refusal=refusal)

    def error(self, code: int, cause: str, report: Report | None) -> str:
        if code == 503:
            return self.source()
        asked = Links(self._path, {})
        is_node = code == 404 and asked.section == "nodes"
        node = nearest(asked.name, report.nodes) if report and is_node else None
        return self._draw("error", code=code, cause=cause.strip(), nearest=node)

    def _check(self, form: Mapping[str, str], **outcome: object) -> str:
        manifest: Markup | None = escape(form.get("manifest", ""))  # as Markup it keeps its lines
        if manifest and len(manifest.encode()) > _LONGEST_MANIFEST_SHOWN:
            manifest = None
        outcome = {"answer": None, "warnings": (), "refusal": None, **outcome}
        return self._draw("check", None, form=form, manifest=manifest, **outcome)

    def _given(self, parameters: type[P]) -> P:
        """A form sends its empty fields too, and a link may have gained parameters on its way."""
        query = {name: each.strip() for name, each in self._query.items() if each.strip()}
        if sum(map(len, query.values())) > _LONGEST_PARAMETER:
            raise InputError(
                f"the parameters are over the limit of {_LONGEST_PARAMETER} characters"
            )
        try:
            return msgspec.convert(query, parameters, strict=False)
        except msgspec.ValidationError as error:
            raise InputError(str(error)) from None

    def _draw(self, template: str, given: ListParameters | None = None, **answers: object) -> str:
        query = msgspec.to_builtins(given) if given else {}
        return templates.get_template(f"{template}.html").render(
            answers,
            given=given,
            links=Links(self._path, {k: "true" if v is True else v for k, v in query.items()}),
            status=status(self._health),
            simulates=self._simulates,
            pending=self._pending,
            pending_at=self._pending_at,
            losses=self._losses,
            losses_at=self._losses_at,
            now=time.time(),
        )
