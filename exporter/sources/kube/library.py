"""What we use of kubernetes-asyncio, imported without its thousand generated models and APIs."""

import sys
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from typing import Any

__all__ = [
    "ApiClient",
    "ConfigException",
    "ConfigNode",
    "Configuration",
    "ExecProvider",
    "load_incluster_config",
    "load_kube_config_from_dict",
    "models",
]


def _defer(package: str) -> None:
    """Its modules can be imported, and its `__init__` runs once a name is missed.

    importlib's LazyLoader would run it at the first of those imports.
    """
    if package in sys.modules or not (spec := find_spec(package)):
        return
    module = sys.modules[package] = module_from_spec(spec)

    def load(name: str) -> Any:
        assert spec.loader
        del vars(module)["__getattr__"]
        spec.loader.exec_module(module)
        return getattr(module, name)

    vars(module)["__getattr__"] = load
    parent, _, child = package.rpartition(".")
    if parent:
        setattr(sys.modules[parent], child, module)


_CLIENT = "kubernetes_asyncio.client"
for _package in ("kubernetes_asyncio", _CLIENT, f"{_CLIENT}.models"):
    _defer(_package)
# The library's own modules look for these three in the package.
import_module(f"{_CLIENT}.rest")
vars(sys.modules[_CLIENT]).update(
    ApiClient=import_module(f"{_CLIENT}.api_client").ApiClient,
    Configuration=import_module(f"{_CLIENT}.configuration").Configuration,
)

from kubernetes_asyncio.client import ApiClient, Configuration, models  # noqa: E402
from kubernetes_asyncio.config import (  # noqa: E402
    ConfigException,
    load_incluster_config,
    load_kube_config_from_dict,
)
from kubernetes_asyncio.config.exec_provider import ExecProvider  # noqa: E402
from kubernetes_asyncio.config.kube_config import ConfigNode  # noqa: E402
