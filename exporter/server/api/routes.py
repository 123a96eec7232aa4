"""A route for each question, with errors as JSON."""

import json
import time
from collections.abc import Iterator
from functools import partial
from typing import Any, TypeVar

import anyio
from aiohttp import hdrs, web
from aiohttp.typedefs import Handler
from anyio.to_thread import run_sync

from exporter.core.inventory.report import Report
from exporter.core.model.errors import (
    ClusterError,
    InputError,
    NotFoundError,
    did_you_mean,
    excerpt,
)
from exporter.core.model.notices import Notice, Notify
from exporter.queries.answer import to_json
from exporter.queries.drains import Drains
from exporter.queries.health import health_warnings, misspelt_pools
from exporter.queries.losses import Losses
from exporter.queries.parameters import P, declared, parse
from exporter.queries.pending import Pending
from exporter.queries.question import API_ROOT, Context, Question
from exporter.queries.queues import Queues, queues
from exporter.queries.registry import QUESTIONS
from exporter.server.api.openapi import openapi
from exporter.server.background import Background, BackgroundQuery, NotYetError
from exporter.server.live import LiveInventory
from exporter.server.replies import Parts, reply
from exporter.server.simulations import Checkpoint, Simulations

T = TypeVar("T")

_HEADERS = {
    "Content-Type": "application/json",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_STATUS = {NotFoundError: 404, ClusterError: 409}
_MOST_WARNINGS = 20
_LONGEST_WARNING = 500


class Api:
    def __init__(
        self, live: LiveInventory, background: Background, simulations: Simulations
    ) -> None:
        self._live = live
        self._background = background
        self._simulations = simulations
        self._one_at_a_time = anyio.CapacityLimiter(1)  # a large cluster's answer takes memory

    def table(self) -> Iterator[web.RouteDef]:
        yield web.get(f"{API_ROOT}openapi.json", self._openapi)
        for question in QUESTIONS:
            path = API_ROOT + question.path.replace("}", ":[^/]+}")  # the default refuses braces
            yield web.route(question.method, path, partial(self._handle, question))

    async def _openapi(self, request: web.Request) -> web.StreamResponse:
        return await reply(request, Parts([json.dumps(openapi()).encode()]), _HEADERS)

    async def _handle(
        self, question: Question[Any, Any], request: web.Request
    ) -> web.StreamResponse:
        try:
            return await self._answer(question, request)
        except (InputError, ClusterError) as error:
            return web.Response(
                status=_STATUS.get(type(error), 400), body=_error(error), headers=_HEADERS
            )

    async def _answer(
        self, question: Question[Any, Any], request: web.Request
    ) -> web.StreamResponse:
        if question.simulates and _may_be_from_a_page(request):
            raise web.HTTPForbidden(text="a web page may not ask this")
        parameters = _parameters(question, request)
        report = await self._live.report()
        if report is None:
            raise web.HTTPServiceUnavailable(text="not synced yet", headers={hdrs.RETRY_AFTER: "3"})
        warnings = health_warnings(self._live.health()) + misspelt_pools(report)

        def work(body: bytes = b"", checkpoint: Checkpoint = lambda: None) -> bytes:
            manifests = body if question.takes_manifests else b""
            background, warn = self._background, warnings.append
            context = Context(
                report.settings,
                lambda: report,
                warn,
                manifests,
                checkpoint,
                background={
                    Pending: lambda: _latest(background.pending, report, checkpoint, warn).pending,
                    Losses: lambda: _latest(background.losses, report, checkpoint, warn),
                    Queues: lambda: _queues(background, report, checkpoint, warn),
                    Drains: lambda: _latest(background.drains, report, checkpoint, warn),
                },
            )
            return to_json(question.ask(context, parameters)).encode()

        if question.simulates:
            answer = await self._simulations.run(request, work)
        else:
            answer = await run_sync(work, limiter=self._one_at_a_time)
        response = await reply(request, Parts([answer]), _HEADERS)
        response.headers.extend((hdrs.WARNING, _header(each)) for each in warnings[:_MOST_WARNINGS])
        return response


def _may_be_from_a_page(request: web.Request) -> bool:
    headers = request.headers
    if "Sec-Fetch-Site" in headers:  # `none` is a URL that the user typed
        return headers["Sec-Fetch-Site"] != "none"
    # Over plain HTTP a browser does not say who asked for a GET. Even a page under our own host
    # name is refused, as DNS can lend that name to another site.
    is_browser = headers.get(hdrs.USER_AGENT, "").startswith("Mozilla/")
    return hdrs.ORIGIN in headers or (is_browser and hdrs.ACCEPT_LANGUAGE in headers)


def _latest(query: BackgroundQuery[T], report: Report, checkpoint: Checkpoint, warn: Notify) -> T:
    try:
        value, as_of = query.answer(report, checkpoint)
    except NotYetError:
        text = "the first result is still being worked out"
        raise web.HTTPServiceUnavailable(text=text, headers={hdrs.RETRY_AFTER: "10"}) from None
    if as_of is not None:
        age = max(0, time.time() - as_of)
        warn(Notice("warning", f"this is true of {age:.0f} s ago; the cluster has changed since"))
    return value


def _queues(background: Background, report: Report, checkpoint: Checkpoint, warn: Notify) -> Queues:
    known = _latest(background.queues, report, checkpoint, warn)
    return known.totals.answer.marked(report) if known else queues(report)


def _parameters(question: Question[P, Any], request: web.Request) -> P:
    known = {
        each.name: each for each in declared(question.parameters) if not question.in_path(each.name)
    }
    given: dict[str, Any] = dict(request.match_info)
    for name in request.query:
        if name not in known:
            hint = did_you_mean(name, known) or f"; this route has {', '.join(known) or 'none'}"
            raise InputError(f"no parameter {excerpt(name)}{hint}")
        values = request.query.getall(name)
        if len(values) > 1 and not known[name].repeated:
            raise InputError(f"{name} is given twice")
        given[name] = values if known[name].repeated else values[0]
    parameters = parse(question.parameters, given)
    for name in request.query:
        if getattr(parameters, known[name].attribute) is None:
            raise InputError(f"{name}: give a value, or leave it out")
    return parameters


def _header(warning: Notice) -> str:
    """The form in which the Kubernetes API warns."""
    details = ", ".join(f"{name}: {value}" for name, value in warning.fields.items() if value)
    text = f"{warning.event} ({details})" if details else warning.event
    return f"299 - {json.dumps(text[:_LONGEST_WARNING])}"


@web.middleware
async def json_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    if not request.path.startswith(API_ROOT):
        return await handler(request)
    try:
        return await handler(request)
    except web.HTTPException as refusal:
        headers = refusal.headers.copy()
        headers.update(_HEADERS)
        return web.Response(status=refusal.status, body=_error(refusal.text), headers=headers)


def _error(cause: object) -> bytes:
    return json.dumps({"error": str(cause).strip()}).encode()
