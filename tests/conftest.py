import os
from collections.abc import Iterator

import pytest
from hypothesis import HealthCheck, settings

from tests.support.control_plane import ControlPlane

settings.register_profile(
    "repeatable",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("repeatable")

# No test may reach the cluster of whoever runs it.
for variable in list(os.environ):
    if variable.startswith(("KUBE_INVENTORY_", "KUBERNETES_SERVICE_", "HELM_KUBE")):
        del os.environ[variable]
os.environ["KUBECONFIG"] = "/nonexistent/kubeconfig"
os.environ["no_proxy"] = os.environ["NO_PROXY"] = ",".join(
    filter(None, ["127.0.0.1,localhost", os.environ.get("no_proxy") or os.environ.get("NO_PROXY")])
)


@pytest.fixture(scope="session")
def shared_control_plane(tmp_path_factory: pytest.TempPathFactory) -> Iterator[ControlPlane]:
    with ControlPlane(tmp_path_factory.mktemp("control-plane")) as control_plane:
        yield control_plane


@pytest.fixture
def cluster(shared_control_plane: ControlPlane) -> ControlPlane:
    """A running API server with no nodes, no pods and no scheduler."""
    shared_control_plane.reset()
    return shared_control_plane
