# Chart values for kube-prometheus-stack: the scrape, the rules and the dashboards.
# The stack picks up only objects that carry its own Helm release's name, here `monitoring`.
serviceMonitor:
  enabled: true
  labels: {release: monitoring}
prometheusRule:
  enabled: true
  labels: {release: monitoring}
dashboards:
  enabled: true
