"""The parameters that `fit` and `check` share: the namespace, and what-ifs about nodes."""

import re
from typing import Annotated

from exporter.core.model.errors import InputError, excerpt
from exporter.core.model.workloads import Release
from exporter.core.simulation.scenarios.changes import Changes
from exporter.queries.parameters import Flag, Parameters
from exporter.queries.question import Context
from exporter.sources.files.manifests import namespace_problem, read_release


class WhatIf(Parameters, frozen=True):
    namespace: Annotated[
        str | None,
        Flag(
            "For objects that name none. Default: kubectl's.",
            short="-n",
            label="Namespace, where none is named",
            example="default",
        ),
    ] = None
    without: Annotated[
        tuple[str, ...],
        Flag(
            "These nodes are drained, and their pods must be placed too. Repeatable.",
            metavar="NODE|SELECTOR",
            label="Without these nodes",
            example="node-1, node-2; pool=spot",
        ),
    ] = ()
    add_like: Annotated[
        tuple[str, ...],
        Flag("N more empty nodes like this one, or of pool/NAME.", metavar="NODE=N"),
    ] = ()
    within: Annotated[
        str | None,
        Flag(
            "A workload's pods share one value of this node label.",
            metavar="LABEL",
            label="Within one value of",
            example="a node label",
        ),
    ] = None
    tolerate: Annotated[
        tuple[str, ...],
        Flag(
            "A taint's key, which admission makes the pods tolerate. Repeatable.",
            metavar="KEY",
            label="Tolerating these taints",
            example="nvidia.com/gpu",
        ),
    ] = ()
    no_scale_up: Annotated[
        bool, Flag("Today's nodes alone: no autoscaler adds any.", label="No scale-up")
    ] = False

    def __post_init__(self) -> None:
        if self.namespace and (problem := namespace_problem(self.namespace)):
            raise InputError(f"--namespace: {problem}")


def changes_of(given: WhatIf) -> Changes:
    added = tuple(
        _node_and_count(part.strip()) for each in given.add_like for part in each.split(",")
    )
    if sum(number is None for _, number in added) > 1:
        raise InputError("--add-like: only one node can go without its number, as NODE=N")
    return Changes(given.without, added, given.within or "", scales_up=not given.no_scale_up)


def _node_and_count(text: str) -> tuple[str, int | None]:
    if match := re.fullmatch(r"(?:node/)?([^=]+)(?:=([0-9]{1,18}))?", text):
        return match[1], None if match[2] is None else int(match[2])
    raise InputError(f"--add-like: {excerpt(text)} is not NODE or NODE=N")


def release_of(context: Context, given: WhatIf) -> Release:
    namespace = given.namespace or context.namespace()
    api_server = context.api_server if context.dry_run else None
    release = read_release(
        context.manifests, namespace, context.settings, context.checkpoint, bool(api_server)
    )
    if api_server is None:
        return release
    from exporter.sources.kube.dry_run import with_dry_runs  # files need no client library

    return with_dry_runs(release, context.report(), api_server)
