# For a Prometheus without the operator: merge this into prometheus.yml.
rule_files:
  - rules.yaml
scrape_configs:
  - job_name: kube-inventory
    honor_labels: true # keeps the exporter's own `namespace` and `node`
    scrape_interval: 30s
    scrape_timeout: 20s
    # Each pod is a target of its own, so that one that has not synced is seen too.
    kubernetes_sd_configs:
      - role: pod
        namespaces:
          names: [kube-inventory]
    relabel_configs:
      - action: keep
        source_labels:
          - __meta_kubernetes_pod_label_app_kubernetes_io_name
          - __meta_kubernetes_pod_container_port_name
        regex: kube-inventory;metrics
