"""Runs many command lines as `python -m exporter` would, and pays for the imports once.

Reads a JSON list of [arguments, environment], and prints one of [exit code, stdout, stderr].
"""

import contextlib
import io
import json
import os
import runpy
import sys
import tempfile


def start(arguments):
    sys.argv = ["kube-inventory", *arguments]
    runpy.run_module("exporter", run_name="__main__")


def main():
    invocations = json.load(sys.stdin)
    for warm_up in (["--help"], ["show", "--demo", "--log-level=error"]):
        with contextlib.suppress(SystemExit), contextlib.redirect_stdout(io.StringIO()):
            start(warm_up)
    results = []
    for arguments, environment in invocations:
        with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
            if not (child := os.fork()):
                os.dup2(out.fileno(), 1)
                os.dup2(err.fileno(), 2)
                os.environ.update(environment)
                code = 0
                try:
                    start(arguments)
                except SystemExit as ended:
                    code = ended.code or 0
                except BaseException:
                    sys.excepthook(*sys.exc_info())
                    code = 70
                sys.stdout.flush()
                sys.stderr.flush()
                os._exit(code)
            code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            out.seek(0)
            err.seek(0)
            results.append([code, out.read(), err.read()])
    json.dump(results, sys.stdout)


if __name__ == "__main__":
    main()
