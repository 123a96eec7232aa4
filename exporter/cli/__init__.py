"""The `kube-inventory` command."""

import atexit
import gc
import os
import signal
import sys
from importlib import import_module
from typing import NoReturn

import typer

from exporter.cli.completion import PROGRAM, VARIABLE, candidates_for_kubectl
from exporter.core.model.errors import ClusterError, InputError
from exporter.core.model.printable import printable
from exporter.stderr import stderr, unbuffer_stderr

# A page of pods is freed before it sets off a collection. Full ones stay about as frequent.
_GC_THRESHOLDS = 20_000, 1, 1


def kubectl_plugin() -> None:
    main("kubectl inventory")


def kubectl_completion() -> None:
    """kubectl runs this as `kubectl_complete-inventory WORD...`."""
    print(*candidates_for_kubectl(typer.main.get_command(_app()), sys.argv[1:]), sep="\n")


def main(name: str = PROGRAM) -> None:
    unbuffer_stderr()
    if VARIABLE in os.environ:
        from typer.completion import completion_init  # type: ignore[attr-defined]

        completion_init()
    if sys.stdout is None:
        _fail("standard output is closed", 2)
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        code = _app()(args=sys.argv[1:] or ["--help"], prog_name=name, standalone_mode=False)
        sys.stdout.flush()
    except InputError as error:
        _fail(str(error), 2)
    except ClusterError as error:
        _fail(str(error), 1)
    except MemoryError:
        pass  # until this block ends, the error's frames hold what filled the memory
    except typer.TyperException as error:
        _fail(" ".join(error.format_message().split()), 2)
    except (KeyboardInterrupt, typer.Abort):
        sys.exit(128 + signal.SIGINT)
    except OSError as error:
        # Python flushes stdout again on its way out, and would fail a second time.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            sys.exit(1)
        _fail(str(error), 2)
    else:
        sys.exit(code if isinstance(code, int) else 0)
    gc.collect()
    _fail("out of memory: give it a higher limit, or a smaller input", 2)


def _app() -> typer.Typer:
    """Modules hold no garbage, and searching them for it would take a sixth of a short command."""
    gc.disable()
    _import_structlog()
    from exporter.cli.commands import app

    gc.freeze()
    gc.set_threshold(*_GC_THRESHOLDS)
    gc.enable()
    atexit.register(gc.freeze)
    return app


def _import_structlog() -> None:
    """Without rich, which it would load for tracebacks that we never print."""
    if "rich" not in sys.modules:
        sys.modules["rich"] = None  # type: ignore[assignment]
        import_module("structlog")
        del sys.modules["rich"]


def _fail(message: str, code: int) -> NoReturn:
    stderr.write(f"kube-inventory: {printable(message)}\n")
    sys.exit(code)
