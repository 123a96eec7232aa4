import os
import sys

import pytest
from hypothesis import HealthCheck, settings

from tests.support.control_plane import ControlPlane, shared
from tests.support.running_cluster import RunningCluster, running_on

settings.register_profile(
    "repeatable",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("repeatable")

# Without stored bytecode, each start of the command would compile it again.
sys.dont_write_bytecode = False
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

# No test may reach the cluster of whoever runs it.
for variable in list(os.environ):
    if variable.startswith(("KUBE_INVENTORY_", "KUBERNETES_SERVICE_", "HELM_KUBE")):
        del os.environ[variable]
os.environ.pop("COLUMNS", None)
os.environ["KUBECONFIG"] = "/nonexistent/kubeconfig"
os.environ["no_proxy"] = os.environ["NO_PROXY"] = ",".join(
    filter(None, ["127.0.0.1,localhost", os.environ.get("no_proxy") or os.environ.get("NO_PROXY")])
)


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """The long files first, so that no process is left with one of them at the end."""
    items.sort(key=lambda item: not item.nodeid.startswith("tests/live/test_soak.py"))
    items.sort(key=lambda item: not item.nodeid.startswith(("tests/live/", "tests/cluster/")))


@pytest.fixture
def cluster() -> ControlPlane:
    """A running API server with no nodes, no pods and no scheduler."""
    shared().reset()
    return shared()


@pytest.fixture
def running_cluster() -> RunningCluster:
    """An empty cluster with its scheduler, controllers and kubelets."""
    return running_on(shared())
