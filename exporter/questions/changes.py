"""The flags that `fit` and `check` share: the namespace, and what-ifs about nodes."""

import re

from exporter.core.model.errors import InputError, excerpt
from exporter.core.model.workloads import Release
from exporter.core.simulation.releases.changes import Changes
from exporter.questions.question import Context, Parameters
from exporter.sources.files.manifests import read_release


class WhatIf(Parameters, frozen=True):
    namespace: str | None = None
    without: tuple[str, ...] = ()
    add_like: tuple[str, ...] = ()
    within: str | None = None


def changes_of(given: WhatIf) -> Changes:
    added = tuple(map(_added, given.add_like))
    if sum(number is None for _, number in added) > 1:
        raise InputError("--add-like: only one node can go without its number, as NODE=N")
    return Changes(given.without, added, given.within or "")


def _added(text: str) -> tuple[str, int | None]:
    if match := re.fullmatch(r"(?:node/)?([^=]+)(?:=([0-9]{1,18}))?", text):
        return match[1], None if match[2] is None else int(match[2])
    raise InputError(f"--add-like: {excerpt(text)} is not NODE or NODE=N")


def release_of(context: Context, given: WhatIf) -> Release:
    namespace = given.namespace or context.namespace()
    return read_release(context.manifests, namespace, context.settings)
