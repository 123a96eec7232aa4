"""kube-inventory. These modules are internal: only the command line and its output are stable."""

__version__ = "0.3.0"
