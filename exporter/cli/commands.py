"""The list of commands."""

from typing import Annotated

import typer

from exporter import __version__
from exporter.cli.export import metrics, serve, snapshot
from exporter.cli.fit import fit
from exporter.cli.gpus import request, shape
from exporter.cli.show import explain, show

app = typer.Typer(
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


for command in (serve, metrics, show, shape, fit, explain, request, snapshot):
    app.command()(command)
