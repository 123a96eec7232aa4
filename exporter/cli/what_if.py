"""The flags that `fit` and `check` share."""

from pathlib import Path
from typing import Annotated

from exporter.cli.options import flag

Manifests = Annotated[
    list[Path] | None, flag("--filename", "-f", help="A manifest, a folder or -. Repeatable.")
]
Namespace = Annotated[
    str | None, flag("--namespace", "-n", help="For objects that name none. Default: kubectl's.")
]
Without = Annotated[
    list[str] | None,
    flag(
        "--without",
        metavar="NODE|SELECTOR",
        help="These nodes are out, and their pods must be placed too. Repeatable.",
    ),
]
Within = Annotated[
    str | None,
    flag("--within", metavar="LABEL", help="A workload's pods share one value of this node label."),
]
