"""TLS and authentication for the HTTP server, in the Prometheus exporter-toolkit's file format."""

from exporter.server.webconfig.guard import WebConfig, load_web_config

__all__ = ["WebConfig", "load_web_config"]
