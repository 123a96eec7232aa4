import pytest

from tests.live.proxy import Proxy


@pytest.fixture
def proxy(cluster):
    with Proxy(cluster).running() as running:
        yield running


@pytest.fixture
def proxied(cluster, proxy):
    """The arguments that point a command at the proxy."""
    return "--kubeconfig", cluster.write_kubeconfig({"token": cluster.admin_token}, proxy.url)
