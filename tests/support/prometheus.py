"""A real Prometheus on loopback."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from tests.support.processes import Process, free_port, loopback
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
    ) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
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
            ]
        )
        self.process.wait_until(
            lambda: loopback.request("GET", f"{self.url}/-/ready").status == 200
        )
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()

    def get(self, endpoint: str, **fields: str) -> Any:
        """The `data` of an endpoint under /api/v1/, such as `alerts` or `query_range`."""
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
