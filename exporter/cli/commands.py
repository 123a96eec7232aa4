"""The list of commands."""

from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from exporter import __version__
from exporter.cli.check import check
from exporter.cli.completion import completion
from exporter.cli.export import metrics, serve, snapshot
from exporter.cli.fit import fit
from exporter.cli.gpus import request, shape
from exporter.cli.show import explain, show


class _FlagsAnywhere(TyperGroup):
    """As in kubectl, a command's flags may come before its name."""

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
    app.command()(command)
