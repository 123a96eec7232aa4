"""The list of commands."""

import re
from collections.abc import Iterable
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

from exporter import __version__
from exporter.cli.check import check
from exporter.cli.completion import completion
from exporter.cli.export import metrics, serve, snapshot
from exporter.cli.fit import fit
from exporter.cli.gpus import request, shape
from exporter.cli.show import explain, show

_METAVARS = {"path": "PATH", "int": "N", "float": "SECONDS", "str": "TEXT"}


class _PlainHelp(TyperCommand):
    """Help names a flag's value as other tools do, and not by its type in Python."""

    def format_help(self, ctx: Any, formatter: Any) -> None:
        _name_values(self.get_params(ctx), ctx)
        super().format_help(ctx, formatter)


def _name_values(parameters: Iterable[object], ctx: Any) -> None:
    for each in parameters:
        if isinstance(each, TyperOption) and each.metavar is None:
            kind = re.sub(r"[<>\]]|list\[| range", "", each.display_type(ctx))
            each.metavar = "" if each.is_flag else _METAVARS.get(kind.lower(), kind)


class _FlagsAnywhere(TyperGroup):
    """As in kubectl, a command's flags may come before its name."""

    def format_help(self, ctx: Any, formatter: Any) -> None:
        _name_values(self.get_params(ctx), ctx)
        super().format_help(ctx, formatter)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        options = (each for command in self.commands.values() for each in command.params)
        with_value = {
            name for each in options if not getattr(each, "is_flag", True) for name in each.opts
        }
        place = 0
        while place < len(args) and args[place].startswith("-") and args[place] != "--version":
            place += 2 if args[place] in with_value else 1
        if place >= len(args) and args and not {"-h", "--help"} & {*args}:
            if not ctx.resilient_parsing:
                ctx.fail(f"Missing command: one of {', '.join(self.commands)}.")
            args = []
        return super().parse_args(
            ctx, [*args[place : place + 1], *args[:place], *args[place + 1 :]]
        )


app = typer.Typer(
    cls=_FlagsAnywhere,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"kube-inventory {__version__}")
        raise typer.Exit


@app.callback(epilog="Each flag also reads KUBE_INVENTORY_<FLAG>. Try: kube-inventory show --demo")
def kube_inventory(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """What can still be scheduled on a Kubernetes cluster, and if less than it seems, why."""


for command in (serve, metrics, show, shape, fit, check, explain, request, snapshot, completion):
    app.command(cls=_PlainHelp)(command)
