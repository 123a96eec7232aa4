"""The page's routes. Each draws a report in a worker thread, and holds no lock on the inventory."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import parse_qsl

import anyio
from aiohttp import hdrs, web
from aiohttp.typedefs import Handler
from anyio import from_thread
from anyio.to_thread import run_sync

from exporter.core.inventory.report import Report
from exporter.core.model.errors import ClusterError, InputError, NotFoundError
from exporter.core.model.notices import Notice
from exporter.core.simulation.scenarios.fit import ProfileCounter
from exporter.core.simulation.scenarios.gaps import stale_marks
from exporter.queries.answer import Dated
from exporter.queries.check import CHECK
from exporter.queries.explain_pod import explain_pod
from exporter.queries.health import misspelt_pools, misspelt_prices
from exporter.queries.losses import marked
from exporter.queries.pages import PAGES, Page, PageContext, explained_pod, unexplained_pod
from exporter.queries.parameters import parse_form
from exporter.queries.question import API_ROOT, Context
from exporter.queries.status import status
from exporter.server.background import Background
from exporter.server.live import LiveInventory
from exporter.server.replies import Parts, reply
from exporter.server.simulations import Checkpoint, Simulations

if TYPE_CHECKING:
    from exporter.views.page.pages import Frame

T = TypeVar("T")

_NAME = r"{name:[\s\S]+}"
_BEFORE_SLASH = re.compile(r"/([^/]+)/$")
# Back cannot show the answer to a post that the browser was not allowed to store.
_KEPT_FOR_BACK = {"Cache-Control": "private, max-age=0"}
_NO_SIMULATIONS = "this exporter runs no simulations (--no-api)"


class PageRoutes:
    def __init__(
        self,
        live: LiveInventory,
        background: Background,
        simulations: Simulations | None,
        profiles: ProfileCounter,
        profiles_lock: anyio.Lock,
    ) -> None:
        """`profiles` is the scrape's counter, so a page counts only the nodes changed since."""
        self._live = live
        self._background = background
        self._simulations = simulations
        self._profiles = profiles
        self._profiles_lock = profiles_lock
        self._threads = anyio.CapacityLimiter(2)  # so that readers cannot take a scrape's thread

    def table(self) -> list[web.RouteDef]:
        routes = [
            *(
                web.get(each.path.replace("{name}", _NAME), partial(self._page, each))
                for each in PAGES
            ),
            web.get(f"/pods/{{namespace:[^/]+}}/{_NAME}", self._pod),
            web.get("/source", self._source),
        ]
        if self._simulations:
            routes += [web.get("/check", self._check_form), web.post("/check", self._check)]
        return routes

    @web.middleware
    async def errors(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """A browser gets a page with a way on. Any other client gets the cause as text."""
        try:
            try:
                return await handler(request)
            except NotFoundError as error:
                raise web.HTTPNotFound(text=f"{error}\n") from None
            except InputError as error:
                raise web.HTTPBadRequest(text=f"{error}\n") from None
        except web.HTTPError as error:
            if request.path.startswith(API_ROOT):
                raise
            if error.status == 404 and (last := _BEFORE_SLASH.search(request.rel_url.raw_path)):
                query = request.rel_url.raw_query_string
                raise web.HTTPTemporaryRedirect(f"../{last[1]}?{query}".removesuffix("?")) from None
            if not _wants_page(request) or request.path.startswith(("/metrics", "/readyz")):
                raise
            cause = error.text or ""
            if request.match_info.http_exception:
                cause = _NO_SIMULATIONS if request.path == "/check" else "there is no such page"
            frame, report = await self._frame(request), await self._live.report()
            html = await self._run(frame.error, error.status, cause, report.nodes if report else ())
            return await _reply(request, html, error)

    async def _page(self, page: Page, request: web.Request) -> web.StreamResponse:
        if request.path == "/" and not self._live.health().ready:
            return await self._source(request)
        report = await self._report()
        warnings = misspelt_pools(report) + (misspelt_prices(report) if page.has_prices else [])
        frame = await self._frame(request, stale_marks(report), warnings)
        context = PageContext(
            report,
            request.match_info.get("name", ""),
            frame.pending.value if frame.pending else None,
            frame.losses.value if frame.losses else None,
            lambda count: from_thread.run(self._with_counter, count),
            frame.drains.value if frame.drains else None,
            frame.queues.value if frame.queues else None,
        )

        def draw(checkpoint: Checkpoint = context.checkpoint) -> tuple[str, web.HTTPError | None]:
            own = replace(context, checkpoint=checkpoint)
            given, answers, mistakes = page.ask_leniently(own, request.query)
            if mistakes and not _wants_page(request):
                raise mistakes[0]
            html = frame.draw(
                page.template, given, **answers, mistakes=mistakes, typed=request.query
            )
            return html, web.HTTPBadRequest() if mistakes else None

        if not page.simulates:
            return await _reply(request, *await self._run(draw))
        if not self._simulations:
            raise web.HTTPForbidden(text=_NO_SIMULATIONS)
        drawn = await self._simulations.run(request, lambda _, checkpoint: draw(checkpoint))
        return await _reply(request, *drawn)

    async def _source(self, request: web.Request) -> web.StreamResponse:
        frame = await self._frame(request)
        return await _reply(request, await self._run(frame.draw, "source"))

    async def _pod(self, request: web.Request) -> web.StreamResponse:
        """Explaining a pending pod is a simulation. Where that is refused, the rest is shown."""
        report = await self._report()
        frame = await self._frame(request, warnings=misspelt_pools(report))
        namespace, name = request.match_info.values()
        explain = partial(explain_pod, report, namespace, name)
        pod = report.pending_pods.get(f"{namespace}/{name}")
        try:
            if pod is None or pod.gated or pod.terminating:
                answers = explained_pod(await self._run(explain))
            elif self._simulations:
                answers = explained_pod(
                    await self._simulations.run(request, lambda _, checkpoint: explain(checkpoint))
                )
            else:
                raise web.HTTPForbidden(text=_NO_SIMULATIONS)
        except web.HTTPError as error:
            pending = frame.pending.value if frame.pending else None
            answers = await self._run(unexplained_pod, report, namespace, name, pending)
            answers["refusal"] = error.text
        return await _reply(request, await self._run(lambda: frame.draw("pod", None, **answers)))

    async def _check_form(self, request: web.Request) -> web.StreamResponse:
        _, frame = await self._report(), await self._frame(request)
        form = {name: each for name, each in request.query.items() if name != "manifest"}
        return await _reply(request, await self._run(frame.check, form))

    async def _check(self, request: web.Request) -> web.StreamResponse:
        assert self._simulations
        report, frame = await self._live.report(), await self._frame(request)
        form: dict[str, str] = {}

        async def keep_form(body: bytes) -> None:
            form.update(await self._run(_form, body))

        def work(body: bytes, checkpoint: Checkpoint) -> str:
            form.update(_form(body))
            if report is None:
                raise _not_synced()
            form.update({k: v for k, v in request.query.items() if k in ("fate", "page")})
            manifest = form.get("manifest", "").encode()
            warnings = misspelt_pools(report)
            context = Context(
                report.settings,
                lambda: report,
                warnings.append,
                manifest if manifest.strip() else b"",
                checkpoint,
            )
            answer = CHECK.ask(context, parse_form(CHECK.parameters, form))
            return frame.checked(form, answer, warnings)

        try:
            return await _reply(request, await self._simulations.run(request, work, keep_form))
        except (InputError, ClusterError) as error:
            refusal: web.HTTPError = web.HTTPBadRequest(text=str(error))
        except web.HTTPError as error:
            refusal = error
        html = await self._run(lambda: frame.check(form, refusal=refusal.text))
        return await _reply(request, html, refusal)

    async def _report(self) -> Report:
        if (report := await self._live.report()) is None:
            raise _not_synced()
        return report

    async def _frame(
        self, request: web.Request, stale: Sequence[str] = (), warnings: Sequence[Notice] = ()
    ) -> "Frame":
        await run_sync(import_module, "exporter.views.page.pages")  # never, if it is only scraped
        from exporter.views.page.pages import Frame

        pending, losses = self._background.pending.last(), self._background.losses.last()
        drains, queues = self._background.drains.last(), self._background.queues.last()
        of_source = status(self._live.health())
        return Frame(
            request.rel_url.raw_path,
            replace(of_source, warnings=[*of_source.warnings, *warnings]),
            self._simulations is not None,
            Dated(pending.value.pending, pending.at) if pending else None,
            Dated(marked(losses.value, stale), losses.at) if losses else None,
            Dated(drains.value.marked(stale), drains.at) if drains else None,
            Dated(queues.value.totals.answer, queues.at) if queues and queues.value else None,
        )

    async def _with_counter(self, ask: Callable[[ProfileCounter], T]) -> T:
        async with self._profiles_lock:
            return await run_sync(ask, self._profiles)

    async def _run(self, work: Callable[..., T], *arguments: object) -> T:
        return await run_sync(work, *arguments, limiter=self._threads)


def _wants_page(request: web.Request) -> bool:
    return "text/html" in request.headers.get(hdrs.ACCEPT, "")


def _not_synced() -> web.HTTPError:
    return web.HTTPServiceUnavailable(text="not synced yet\n", headers={hdrs.RETRY_AFTER: "3"})


def _form(body: bytes) -> dict[str, str]:
    try:
        text = body.decode()
        return dict(parse_qsl(text, keep_blank_values=True, errors="strict", max_num_fields=40))
    except ValueError:
        raise InputError("the body is not a form in UTF-8") from None


async def _reply(
    request: web.Request, html: str, error: web.HTTPError | None = None
) -> web.StreamResponse:
    from exporter.views.page.rendering import HEADERS

    kept = dict(error.headers) if error is not None else {}
    headers = kept | HEADERS | (_KEPT_FOR_BACK if request.method == hdrs.METH_POST else {})
    response = await reply(request, Parts([html.encode(errors="replace")]), headers)
    if error is not None:
        response.set_status(error.status)
    return response
