"""Shell completion, for `kube-inventory` and for `kubectl inventory`."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Any

PROGRAM = "kube-inventory"
VARIABLE = "_KUBE_INVENTORY_COMPLETE"  # set by a shell that asks for candidates

# What kubectl reads from a plugin's last line: whether file names complete the word too.
_FILES_TOO, _NO_FILES = ":0", ":4"


class Shell(StrEnum):
    BASH = "bash"
    ZSH = "zsh"
    FISH = "fish"


def completion(shell: Shell) -> None:
    """Print a shell's completion script. In bash: source <(kube-inventory completion bash)"""
    from typer.completion import get_completion_script  # type: ignore[attr-defined]

    print(get_completion_script(prog_name=PROGRAM, complete_var=VARIABLE, shell=shell))


def candidates_for_kubectl(group: Any, words: Sequence[str]) -> list[str]:
    from typer._completion_classes import BashComplete  # any shell finds the same

    *before, last = words or [""]
    found = BashComplete(group, {}, PROGRAM, VARIABLE).get_completions(before, last)
    values = [item.value for item in found if item.type == "plain"]
    return [*values, _NO_FILES if values else _FILES_TOO]
