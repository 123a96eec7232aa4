"""Flags, each with its KUBE_INVENTORY_ variable, and those that every command shares."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from exporter import logs
from exporter.cli.source import Source
from exporter.core.model.errors import ClusterError, InputError
from exporter.queries.parameters import Parameter, Parameters, declared, parse

# Parameters that exclude each other.
_ALTERNATIVES = (
    (("kubeconfig", "context"), ("files",), ("demo",), ("exporter",)),
    (("manifests",), ("request",), ("profile",), ("like",)),
    (("vendor",), ("gpu_class",), ("resource",)),
)


def flag(*names: str, **settings: Any) -> Any:
    variable = "KUBE_INVENTORY_" + names[0].removeprefix("--").replace("-", "_").upper()
    return typer.Option(*names, envvar=variable, show_envvar=False, **settings)


Manifests = Annotated[
    list[Path] | None, flag("--filename", "-f", help="A manifest, a folder or -. Repeatable.")
]
NoDryRun = Annotated[
    bool, flag("--no-dry-run", help="Model admission, and post no pod to the API server.")
]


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
    exporter: Annotated[
        str | None, _shared("--exporter", "Ask a running exporter.", metavar="URL")
    ] = None,
    exporter_cert: Annotated[
        Path | None, _shared("--exporter-cert", "A client certificate and its key, in PEM.")
    ] = None,
) -> Source:
    logs.configure(log_level)
    if sum(map(bool, (kubeconfig or context, files, demo, exporter))) > 1:
        raise InputError(
            "choose one cluster: --kubeconfig and --context, --from, --demo or --exporter"
        )
    if exporter and config:
        raise InputError("--config does not go with --exporter, which answers by its own config")
    source = Source(kubeconfig, context, [str(path) for path in files or ()], demo, config)
    if exporter:
        from exporter.cli.remote import Exporter

        source.exporter = Exporter(exporter, exporter_cert)
    return source


def _prefer_typed(invocation: typer.Context, arguments: dict[str, Any]) -> None:
    """A typed flag overrides an alternative to it that only the environment names."""
    for choices in _ALTERNATIVES:
        typed = [any(_was_typed(invocation, name) for name in choice) for choice in choices]
        for choice, was_typed in zip(choices, typed, strict=True):
            if any(typed) and not was_typed:
                arguments.update({name: None for name in choice if name in arguments})


def _was_typed(invocation: typer.Context, parameter: str) -> bool:
    origin = invocation.get_parameter_source(parameter)
    return origin is not None and origin.name == "COMMANDLINE"


def _as_flag(parameter: Parameter) -> inspect.Parameter:
    option = flag(
        f"--{parameter.name}",
        *filter(None, [parameter.flag.short]),
        help=parameter.flag.help,
        metavar=parameter.flag.metavar or None,
        min=parameter.minimum,
    )
    hint: Any = parameter.type
    return inspect.Parameter(
        parameter.attribute,
        inspect.Parameter.KEYWORD_ONLY,
        default=None if parameter.default in ("", ()) else parameter.default,
        annotation=Annotated[(list[hint] if parameter.repeated else hint) | None, option],
    )


def _take(parameters: type[Parameters], arguments: dict[str, Any]) -> Parameters:
    values = {each.name: arguments.pop(each.attribute) for each in declared(parameters)}
    return parse(parameters, {name: each for name, each in values.items() if each is not None})


def with_source_or_exporter(command: Callable[..., None]) -> Callable[..., None]:
    """For a command that the API has a route for."""
    return with_source(command, without=())


def with_source(
    command: Callable[..., None], without: tuple[str, ...] = ("exporter", "exporter_cert")
) -> Callable[..., None]:
    """Replaces a command's Source, and its question's Parameters, with the flags that make them."""
    flags = inspect.signature(_source).parameters
    shared = {name: each for name, each in flags.items() if name not in without}
    own: list[inspect.Parameter] = []
    asked: dict[str, type[Parameters]] = {}
    for each in list(inspect.signature(command).parameters.values())[1:]:
        if isinstance(each.annotation, type) and issubclass(each.annotation, Parameters):
            asked[each.name] = each.annotation
            own += map(_as_flag, declared(each.annotation))
        else:
            own.append(each)

    @wraps(command)
    def run(**arguments: Any) -> None:
        _prefer_typed(arguments["invocation"], arguments)
        source = _source(**{name: arguments.pop(name) for name in shared})
        given = {name: _take(each, arguments) for name, each in asked.items()}
        try:
            command(source, **given, **arguments)
        except (InputError, ClusterError):
            source.warnings.clear()
            raise
        finally:
            for warning in source.warnings:
                logs.log_notice(warning)

    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*own, *shared.values())]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run
