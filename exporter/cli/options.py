"""Flags, each with its KUBE_INVENTORY_ variable, and those that every command shares."""

import inspect
from collections.abc import Callable
from enum import StrEnum
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from exporter import logs
from exporter.cli.source import Source
from exporter.core.errors import InputError


def flag(*names: str, **settings: Any) -> Any:
    variable = "KUBE_INVENTORY_" + names[0].removeprefix("--").replace("-", "_").upper()
    return typer.Option(*names, envvar=variable, show_envvar=False, **settings)


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"


Output = Annotated[Format, flag("--output", "-o", help="json has exact quantities, as strings.")]


def _shared(name: str, help_text: str, **settings: Any) -> Any:
    return flag(name, help=help_text, rich_help_panel="Cluster and config", **settings)


def _source(
    invocation: typer.Context,
    kubeconfig: Annotated[
        Path | None, _shared("--kubeconfig", "Default: what kubectl would use, else in-cluster.")
    ] = None,
    context: Annotated[str | None, _shared("--context", "The kubeconfig's context.")] = None,
    files: Annotated[
        list[Path] | None,
        _shared("--from", "Read a dump: a file, a folder or - for stdin. Repeatable."),
    ] = None,
    demo: Annotated[bool, _shared("--demo", "Use the built-in GPU cluster.")] = False,
    config: Annotated[Path | None, _shared("--config", "The YAML config file.")] = None,
    log_level: Annotated[str, _shared("--log-level", "debug, info, warning or error.")] = "info",
) -> Source:
    logs.configure(log_level)
    given = {"kubeconfig": kubeconfig, "context": context, "files": files, "demo": demo}
    given = {name: value for name, value in given.items() if value}
    typed = {name for name in given if was_typed(invocation, name)}
    # A typed flag overrides another source that only the environment names.
    chosen = {name if name in ("files", "demo") else "live" for name in typed or given}
    if len(chosen) > 1:
        raise InputError("choose one cluster: --kubeconfig and --context, --from, or --demo")
    paths = [str(path) for path in files or ()] if "files" in chosen else []
    return Source(kubeconfig, context, paths, "demo" in chosen, config)


def was_typed(invocation: typer.Context, parameter: str) -> bool:
    origin = invocation.get_parameter_source(parameter)
    return origin is not None and origin.name == "COMMANDLINE"


def with_source(command: Callable[..., None]) -> Callable[..., None]:
    """Replaces a command's first parameter, a Source, with the flags that make one."""
    shared = inspect.signature(_source).parameters
    _, *own = inspect.signature(command).parameters.values()

    @wraps(command)
    def run(**arguments: Any) -> None:
        command(_source(**{name: arguments.pop(name) for name in shared}), **arguments)

    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*own, *shared.values())]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run
