"""Draws a page from its answers, in the frame that all pages share."""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import msgspec
from markupsafe import escape

from exporter.core.model.errors import nearest
from exporter.core.model.notices import Notice
from exporter.core.model.printable import printable
from exporter.queries.answer import Dated
from exporter.queries.check import CheckParameters, ReleaseCheck
from exporter.queries.drains import Drains
from exporter.queries.lists.displaced import FateFilter, displaced_list
from exporter.queries.lists.paging import ListParameters
from exporter.queries.losses import Losses
from exporter.queries.parameters import declared, parse_form
from exporter.queries.pending import Pending
from exporter.queries.queues import Queues
from exporter.queries.status import Status
from exporter.views.page.commands import command_line, in_form_words
from exporter.views.page.links import Links
from exporter.views.page.rendering import templates

_LONGEST_COMMAND = 64_000


@dataclass(frozen=True)
class Frame:
    """For one request. Each result of the background is None until it is first worked out."""

    path: str
    status: Status
    simulates: bool
    pending: Dated[Pending] | None
    losses: Dated[Losses] | None
    drains: Dated[Drains] | None = None
    queues: Dated[Queues] | None = None

    def draw(self, template: str, given: ListParameters | None = None, **answers: object) -> str:
        query = msgspec.to_builtins(given) if given else {}
        return templates.get_template(f"{template}.html").render(
            {"mistakes": (), "typed": {}, **answers},
            given=given,
            links=Links(self.path, {k: "true" if v is True else v for k, v in query.items()}),
            status=self.status,
            simulates=self.simulates,
            pending=self.pending and self.pending.value,
            pending_at=self.pending and self.pending.at,
            losses=self.losses and self.losses.value,
            losses_at=self.losses and self.losses.at,
            drains=self.drains and self.drains.value,
            drains_at=self.drains and self.drains.at,
            queues_at=self.queues and self.queues.at,
            now=time.time(),
        )

    def checked(
        self, form: Mapping[str, str], answer: ReleaseCheck, warnings: Sequence[Notice] = ()
    ) -> str:
        with_manifest = bool(form.get("manifest", "").strip())
        given = parse_form(CheckParameters, form)
        command = command_line("check", given, self.status.origin, with_manifest=with_manifest)
        return self.check(
            form,
            answer=answer,
            warnings=warnings,
            displaced=displaced_list(answer.displaced, parse_form(FateFilter, form)),
            with_manifest=with_manifest,
            command=escape(printable(command)[:_LONGEST_COMMAND]),  # Markup is not cut short
        )

    def check(self, form: Mapping[str, str], **outcome: object) -> str:
        """The form, below an `answer` with its `warnings`, or a `refusal`."""
        manifest = escape(form.get("manifest", ""))  # as Markup it keeps its lines
        outcome = {"answer": None, "warnings": (), "refusal": None, **outcome}
        fields = declared(CheckParameters)
        outcome["in_form_words"] = partial(in_form_words, fields)
        return self.draw("check", None, form=form, fields=fields, manifest=manifest, **outcome)

    def error(self, code: int, cause: str, nodes: Iterable[str]) -> str:
        if code == 503:
            return self.draw("source")
        asked = Links(self.path, {})
        node = nearest(asked.name, nodes) if code == 404 and asked.section == "nodes" else None
        return self.draw("error", code=code, cause=cause.strip(), nearest=node)
