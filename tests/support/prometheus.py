"""A real Prometheus on loopback."""

import json
import signal
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Self

from tests.support.processes import Process, eventually, free_port, loopback
from tests.support.programs import program


def scrape_config(*addresses: str, job: str = "kube-inventory", **labels: str) -> dict[str, Any]:
    """A job that scrapes these `host:port` addresses and gives their series `labels`."""
    return {"job_name": job, "static_configs": [{"targets": list(addresses), "labels": labels}]}


class Prometheus:
    """A context manager. It takes up its targets about five seconds after it starts."""

    def __init__(
        self,
        folder: Path,
        scrape_configs: Sequence[dict[str, Any]],
        rule_files: Sequence[Path] = (),
        interval: str = "500ms",
        flags: Sequence[str] = (),
    ) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._flags = flags
        self.frozen_at: float | None = None
        self.rules: list[dict[str, Any]] = []  # as they were then
        self.address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{self.address}"
        config = {
            "global": {"scrape_interval": interval, "evaluation_interval": interval},
            "scrape_configs": list(scrape_configs),
            "rule_files": [str(path.resolve()) for path in rule_files],
        }
        (folder / "prometheus.yml").write_text(json.dumps(config))

    def __enter__(self) -> Self:
        self.process = Process(
            [
                program("prometheus"),
                f"--config.file={self._folder}/prometheus.yml",
                f"--storage.tsdb.path={self._folder}/data",
                f"--web.listen-address={self.address}",
                *self._flags,
            ]
        )
        self.process.wait_until(
            lambda: loopback.request("GET", f"{self.url}/-/ready").status == 200
        )
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()

    def freeze(self, at: float) -> None:
        """Stops scrapes and rules, and asks about that moment from now on."""
        self.rules = [rule for group in self.get("rules")["groups"] for rule in group["rules"]]
        self.frozen_at = at
        (self._folder / "prometheus.yml").write_text("{}")
        self.process.popen.send_signal(signal.SIGHUP)

    def get(self, endpoint: str, **fields: str) -> Any:
        """The `data` of an endpoint under /api/v1/, such as `alerts` or `query_range`."""
        if self.frozen_at and endpoint == "query":
            fields["time"] = str(self.frozen_at)
        reply = loopback.request("GET", f"{self.url}/api/v1/{endpoint}", fields=fields).json()
        if reply["status"] != "success":
            raise ValueError(f"{fields}: {reply['error']}")
        return reply["data"]

    def query(self, expression: str) -> list[tuple[dict[str, str], float]]:
        """The labels and value of each series that an instant query returns."""
        data = self.get("query", query=expression)
        if data["resultType"] == "scalar":
            return [({}, float(data["result"][1]))]
        return [(series["metric"], float(series["value"][1])) for series in data["result"]]

    def value(self, expression: str) -> float | None:
        """The value of a query's only series, or None when it returns none."""
        results = self.query(expression)
        assert len(results) <= 1, f"{expression} returned {results}"
        return results[0][1] if results else None


class _QuietFiles(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        """Scrapes are not worth a line each."""


@contextmanager
def scraping_texts(
    folder: Path,
    fleet: Mapping[str, Sequence[str]],
    rule_files: Sequence[Path] = (),
) -> Iterator[Prometheus]:
    """Is frozen at a moment when it had scraped each cluster's replicas, which serve fixed texts.

    On a busy machine a scrape can time out, which would leave a later query without data.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_QuietFiles, directory=folder)) as files:
        threading.Thread(target=files.serve_forever, daemon=True).start()
        job = scrape_config()
        for cluster, replicas in fleet.items():
            for number, text in enumerate(replicas):
                (folder / (name := f"{cluster}-{number}.txt")).write_text(text)
                labels = {
                    "cluster": cluster,
                    "instance": str(number),
                    "__metrics_path__": f"/{name}",
                }
                target = f"127.0.0.1:{files.server_port}"
                job["static_configs"].append({"targets": [target], "labels": labels})
        targets = sum(map(len, fleet.values()))
        steady = "count(min_over_time(up[4s]) == 1 and count_over_time(up[4s]) >= 3)"

        def moment() -> float | bool:
            at = time.time() - 1.5  # no scrape that began before it is still under way
            found = prometheus.get("query", query=steady, time=str(at))["result"]
            return [each["value"][1] for each in found] == [str(targets)] and at

        try:
            with Prometheus(folder, [job], rule_files, interval="1s") as prometheus:
                prometheus.freeze(eventually(moment, interval=0.5))
                yield prometheus
        finally:
            files.shutdown()
