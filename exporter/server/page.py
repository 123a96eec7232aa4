"""The page's routes. Each draws a report in a worker thread, and holds no lock on the inventory."""

from collections.abc import Awaitable, Callable
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import parse_qsl

import anyio
import msgspec
from aiohttp import hdrs, web
from aiohttp.typedefs import Handler
from anyio.to_thread import run_sync

from exporter.core.inventory.report import Report
from exporter.core.model.errors import ClusterError, InputError, NotFoundError
from exporter.core.model.notices import Notice
from exporter.core.simulation.scenarios.fit import ProfileCounter
from exporter.queries.answer import Dated
from exporter.queries.explain_pod import explain_pod
from exporter.queries.fit import fit_summaries, fits_on_node
from exporter.questions import API_ROOT, CHECK
from exporter.questions.changes import WhatIf
from exporter.questions.question import Context
from exporter.server.background import Background
from exporter.server.live import LiveInventory
from exporter.server.replies import reply
from exporter.server.simulations import Checkpoint, Simulations

if TYPE_CHECKING:
    from exporter.views.page.pages import Pages

T = TypeVar("T")
Draw = Callable[[web.Request, "Pages", Report], Awaitable[str]]

_NAME = r"{name:[\s\S]+}"
_NO_SIMULATIONS = "this exporter runs no simulations (--no-api)"


class Page:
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
        drawn: dict[str, Draw] = {
            "/": self._overview,
            "/nodes": self._drawing("nodes"),
            f"/nodes/{_NAME}": self._node,
            "/gpus": self._drawing("gpus"),
            "/namespaces": self._drawing("namespaces"),
            f"/namespaces/{_NAME}": self._drawing("namespace"),
            "/pending": self._drawing("pending"),
            f"/pods/{{namespace:[^/]+}}/{_NAME}": self._pod,
            "/profiles": self._profile_list,
            f"/profiles/{_NAME}": self._drawing("profile"),
            "/losses": self._drawing("losses"),
            "/problems": self._drawing("problems"),
        }
        routes = [web.get(path, partial(self._handle, draw)) for path, draw in drawn.items()]
        routes.append(web.get("/source", self._source))
        if self._simulations:
            routes.append(web.get("/check", partial(self._handle, self._drawing("check_form"))))
            routes.append(web.post("/check", self._check))
        return routes

    @web.middleware
    async def errors(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """A browser gets a page with a way on. Any other client gets the cause as text."""
        try:
            return await handler(request)
        except web.HTTPError as error:
            wants_page = "text/html" in request.headers.get(hdrs.ACCEPT, "")
            if not wants_page or request.path.startswith((API_ROOT, "/metrics", "/readyz")):
                raise
            cause = error.text or ""
            if request.match_info.http_exception:
                cause = _NO_SIMULATIONS if request.path == "/check" else "there is no such page"
            pages = await self._pages(request)
            html = await self._run(pages.error, error.status, cause, await self._live.report())
            return await _reply(request, html, error)

    async def _handle(self, draw: Draw, request: web.Request) -> web.StreamResponse:
        report = await self._live.report()
        pages = await self._pages(request)
        if report is None and request.path == "/":
            return await _reply(request, await self._run(pages.source))
        if report is None:
            raise _not_synced()
        try:
            return await _reply(request, await draw(request, pages, report))
        except NotFoundError as error:
            raise web.HTTPNotFound(text=f"{error}\n") from None
        except InputError as error:
            raise web.HTTPBadRequest(text=f"{error}\n") from None

    def _drawing(self, page: str) -> Draw:
        """For a page that needs only the report and the names in its path."""

        async def draw(request: web.Request, pages: "Pages", report: Report) -> str:
            html: str = await self._run(getattr(pages, page), report, *request.match_info.values())
            return html

        return draw

    async def _source(self, request: web.Request) -> web.StreamResponse:
        pages = await self._pages(request)
        return await _reply(request, await self._run(pages.source))

    async def _overview(self, _: web.Request, pages: "Pages", report: Report) -> str:
        fits = await self._counted(partial(fit_summaries, report))
        return await self._run(pages.overview, report, fits)

    async def _profile_list(self, _: web.Request, pages: "Pages", report: Report) -> str:
        fits = await self._counted(partial(fit_summaries, report))
        return await self._run(pages.profiles, report, fits)

    async def _node(self, request: web.Request, pages: "Pages", report: Report) -> str:
        name, fits = request.match_info["name"], []
        if name in report.nodes:
            fits = await self._counted(partial(fits_on_node, report, name))
        return await self._run(pages.node, report, name, fits)

    async def _pod(self, request: web.Request, pages: "Pages", report: Report) -> str:
        """Explaining a pending pod is a simulation. Where that is refused, the rest is shown."""
        namespace, name = request.match_info.values()
        pod = report.pending_pods.get(f"{namespace}/{name}")
        if pod is None or pod.gated or pod.terminating:
            return await self._run(pages.pod, await self._run(explain_pod, report, namespace, name))
        refusal = _NO_SIMULATIONS
        if self._simulations:
            try:
                answer = await self._simulations.run(
                    request, lambda _, checkpoint: explain_pod(report, namespace, name, checkpoint)
                )
                return await self._run(pages.pod, answer)
            except web.HTTPError as error:
                refusal = error.text or ""
        return await self._run(pages.unexplained_pod, report, namespace, name, refusal)

    async def _check(self, request: web.Request) -> web.StreamResponse:
        assert self._simulations
        report = await self._live.report()
        if report is None:
            raise _not_synced()
        pages = await self._pages(request)
        form: dict[str, str] = {}

        def work(body: bytes, checkpoint: Checkpoint) -> str:
            form.update(_form(body))
            manifest = form.get("manifest", "").encode()
            warnings: list[Notice] = []
            context = Context(
                report.settings,
                lambda: report,
                warnings.append,
                manifest if manifest.strip() else b"",
                checkpoint,
            )
            return pages.check(form, CHECK.ask(context, _what_if(form)), warnings)

        try:
            return await _reply(request, await self._simulations.run(request, work))
        except (InputError, ClusterError) as error:
            refusal: web.HTTPError = web.HTTPBadRequest(text=str(error))
        except web.HTTPError as error:
            refusal = error
        return await _reply(
            request, await self._run(pages.check_refused, form, refusal.text), refusal
        )

    async def _pages(self, request: web.Request) -> "Pages":
        await run_sync(import_module, "exporter.views.page.pages")  # never, if it is only scraped
        from exporter.views.page.pages import Pages

        pending = self._background.pending.last()
        return Pages(
            request.rel_url.raw_path,
            dict(request.query),
            self._live.health(),
            self._simulations is not None,
            Dated(pending.value.pending, pending.at) if pending else None,
            self._background.losses.last(),
        )

    async def _counted(self, ask: Callable[[ProfileCounter], T]) -> T:
        async with self._profiles_lock:
            return await run_sync(ask, self._profiles)

    async def _run(self, work: Callable[..., T], *arguments: object) -> T:
        return await run_sync(work, *arguments, limiter=self._threads)


def _form(body: bytes) -> dict[str, str]:
    try:
        return dict(parse_qsl(body.decode(), errors="strict", max_num_fields=20))
    except ValueError:
        raise InputError("the body is not a form in UTF-8") from None


def _what_if(form: dict[str, str]) -> WhatIf:
    given: dict[str, object] = {
        name: form.get(name, "").strip() or None for name in ("namespace", "within")
    }
    for name in ("without", "add-like"):
        given[name] = [each.strip() for each in form.get(name, "").split(";") if each.strip()]
    if not (form.get("manifest", "").strip() or given["without"]):
        raise InputError("paste a manifest, or name nodes to do without")
    return msgspec.convert(given, WhatIf)


def _not_synced() -> web.HTTPError:
    return web.HTTPServiceUnavailable(text="not synced yet\n", headers={hdrs.RETRY_AFTER: "3"})


async def _reply(
    request: web.Request, html: str, error: web.HTTPError | None = None
) -> web.StreamResponse:
    from exporter.views.page.rendering import HEADERS

    kept = dict(error.headers) if error is not None else {}
    response = await reply(request, html.encode(errors="replace"), kept | HEADERS)
    if error is not None:
        response.set_status(error.status)
    return response
