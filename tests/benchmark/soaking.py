"""What the faults of tests/live cost in time, requests and memory."""

import os
from collections.abc import Iterator
from statistics import median

from tests.benchmark.report import Figure
from tests.benchmark.run import Run
from tests.live import soak as live


def soak(run: Run) -> Iterator[Figure]:
    faults, seed = int(os.environ.get("SOAK_FAULTS", "0")), int(os.environ.get("SOAK_SEED", "1"))
    outcome = live.soak(run.scratch / "soak", faults, seed)
    first, last = outcome.first, outcome.last
    yield Figure("faults", "", len(outcome.recoveries))
    yield Figure("changes", "", outcome.changes)
    yield Figure("scrapes checked", "", outcome.scrapes)
    yield Figure("rounds of simulations and API calls", "", outcome.rounds_of_questions)
    yield Figure("right again once the changes paused, median", "s", median(outcome.recoveries))
    yield Figure("right again, at most", "s", max(outcome.recoveries), goal="45 s")
    # A loop without backoff makes a hundred in under a second.
    yield Figure("most requests for one kind in 5 s", "", outcome.most_requests, goal="under 100")
    yield Figure("memory at the start", "MB", first.memory)
    yield Figure("memory at the end, against that", "x", last.memory / first.memory, goal="1.17 x")
    yield Figure("Python objects gained", "", last.objects - first.objects, goal="1,500")
