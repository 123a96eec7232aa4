"""Builds the dashboards with Grafana's SDK. `python -m deploy.render` writes them out."""

from grafana_foundation_sdk.builders.dashboard import Dashboard

from dashboards.source import capacity, gpus, health, losses, nodes, pending, pools, queues, review


def build_all() -> dict[str, Dashboard]:
    return {
        "capacity": capacity.build(),
        "gpus": gpus.build(),
        "pools": pools.build(),
        "pending": pending.build(),
        "queues": queues.build(),
        "losses": losses.build(),
        "review": review.build(),
        "nodes": nodes.build(),
        "health": health.build(),
    }
