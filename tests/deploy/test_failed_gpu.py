"""From a node on the real API server to an alert in a real Prometheus."""

from tests.support.exporter import eventually, serve
from tests.support.objects import GPU, node, pod
from tests.support.prometheus import Prometheus, scrape_config


def test_a_gpu_lost_under_a_pod_fires_one_alert_until_it_is_back(cluster, render_rules, tmp_path):
    waits = {"KubeInventoryNodeOvercommitted": "1s", "KubeInventoryGpuUnhealthy": "2s"}
    rules = render_rules(alerts={name: {"for": wait} for name, wait in waits.items()})
    trainer = node("trainer", {GPU: 8})
    cluster.api.create(trainer, pod("job", {GPU: 8}, node="trainer", namespace="research"))

    # With leave to read every kind, since a forbidden one has an alert of its own.
    with serve("--kubeconfig", cluster.kubeconfig) as exporter:
        # The target labels that a ServiceMonitor may add, under its honorLabels.
        job = scrape_config(exporter.address, namespace="monitoring", node="elsewhere")
        with Prometheus(tmp_path, [job | {"honor_labels": True}], [rules]) as prometheus:

            def alerts():
                return [
                    (a["state"], a["annotations"]["summary"])
                    for a in prometheus.get("alerts")["alerts"]
                ]

            held = f'kube_inventory_namespace_requested{{namespace="research",resource="{GPU}"}}'
            eventually(lambda: prometheus.value(held) == 8 and alerts() == [])

            cluster.api.set_status(trainer, {"allocatable": {GPU: "7"}})
            summary = f"Pods on node trainer request 1 more {GPU} than it can allocate."
            eventually(lambda: alerts() == [("firing", summary)])

            cluster.api.set_status(trainer, {"allocatable": {GPU: "8"}})
            eventually(lambda: alerts() == [])
            fired = prometheus.query('last_over_time(ALERTS{alertstate="firing"}[5m])')
    assert [labels["alertname"] for labels, _ in fired] == ["KubeInventoryNodeOvercommitted"]
