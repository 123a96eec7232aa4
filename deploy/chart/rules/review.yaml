# The recording rules of the capacity review. docs/review.md explains them.

# ${teamLabel} is the first of config.namespaceLabels. Replicas may differ on it for a moment, and
# two teams for one namespace would fail every join below.
- record: namespace:kube_inventory_team:group
  expr: |
    topk by (cluster, namespace) (1, group by (cluster, namespace, team) (
      label_replace(kube_inventory_namespace_info{${teamLabel}!=""}, "team", "$1", "${teamLabel}", "(.+)")
      ${fresh}
    ))
    or on (cluster, namespace) label_replace(group by (cluster, namespace) (
      kube_inventory_namespace_gpus
      ${freshGpus}
    ), "team", "(none)", "", "")

- record: cluster:kube_inventory_gpu_hourly_price:max
  expr: |
    max by (cluster, sku) (
      kube_inventory_gpu_hourly_price
      ${fresh}
    )

- record: namespace:kube_inventory_held_gpus:max
  expr: |
    max by (cluster, namespace, sku, kind) (
      kube_inventory_namespace_gpus
      ${freshGpus}
    )
    * on (cluster, namespace) group_left (team) namespace:kube_inventory_team:group

# A slot has its card's sku, and not its price.
- record: namespace:kube_inventory_hourly_cost:max
  expr: |
    namespace:kube_inventory_held_gpus:max{kind!="shared"}
    * on (cluster, sku) group_left () cluster:kube_inventory_gpu_hourly_price:max

- record: cluster:kube_inventory_hourly_cost:sum
  expr: |
    sum by (cluster, sku, kind, state) (pool:kube_inventory_gpus:min{kind!="shared"})
    * on (cluster, sku) group_left () cluster:kube_inventory_gpu_hourly_price:max

# From the ledger, which has a 0 while nobody holds the type.
- record: sku:kube_inventory_held_gpus:sum
  expr: |
    sum by (cluster, sku) (pool:kube_inventory_gpus:min{kind!="shared", state=~"in_use|terminating"})

# Without an autoscaler there is no more room. With one, a missing figure is unbounded or unknown.
- record: sku:kube_inventory_room_gpus:sum
  expr: |
    sum by (cluster, sku) (pool:kube_inventory_gpus:min{kind!="shared", state="usable"})
    + (
      min by (cluster, sku) (
        kube_inventory_sku_scalable_gpus
        ${freshPools}
      )
      or 0 * sku:kube_inventory_held_gpus:sum unless on (cluster) kube_inventory_pool_info
    )

# Whole weeks are compared, as a line fitted through nights and weekends has a slope without any
# growth. Each needs 150 of its 168 hours.
- record: sku:kube_inventory_held_gpus:growth_per_day
  expr: |
    (
      avg_over_time(sku:kube_inventory_held_gpus:sum[7d:1h])
      - avg_over_time(sku:kube_inventory_held_gpus:sum[7d:1h] offset 7d)
    ) / 7
    and count_over_time(sku:kube_inventory_held_gpus:sum[7d:1h]) >= 150
    and count_over_time(sku:kube_inventory_held_gpus:sum[7d:1h] offset 7d) >= 150
    and sku:kube_inventory_held_gpus:sum

- record: sku:kube_inventory_days_until_full:ratio
  expr: |
    sku:kube_inventory_room_gpus:sum / (sku:kube_inventory_held_gpus:growth_per_day > 0.01)

# From 0 to 1, for each card or slice. The 2m take in every scrape since the last evaluation.
# - GPU_UTIL is a constant 0 under MIG, and AMD reports only on a card's first partition.
# - A series with `vgpu` is one pod's part of a shared card.
# - Of a label's spellings, the outer one wins. On a free card, `pod` is the GPU's exporter.
- record: device:kube_inventory_gpu_activity:max
  expr: |
    max by (cluster, node, device, kind, namespace, pod) (
      label_replace(label_replace(
      label_replace(label_replace(
      label_replace(label_replace(
      label_replace(label_replace(
        label_join(
          max_over_time(DCGM_FI_PROF_GR_ENGINE_ACTIVE{vgpu=""}[2m])
          or max_over_time(DCGM_FI_DEV_GPU_UTIL{vgpu="", GPU_I_ID=""}[2m]) / 100,
          "device", "/", "UUID", "GPU_I_ID"
        )
        or label_join(
          max_over_time({__name__=~"gpu_gfx_activity|amd_gpu_gfx_activity", gpu_compute_partition_type=~"(?i)|spx|none|n/?a"}[2m]) / 100,
          "device", "", "gpu_id"
        ),
        "kind", "card", "", ""), "kind", "mig", "GPU_I_ID", ".+"),
        "node", "$1", "Hostname", "(.+)"), "node", "$1", "hostname", "(.+)"),
        "namespace", "$1", "pod_namespace", "(.+)"), "namespace", "$1", "exported_namespace", "(.+)"),
        "pod", "$1", "pod_name", "(.+)"), "pod", "$1", "exported_pod", "(.+)")
    )

# 1 if it did nothing for a whole hour under this pod, 0 if it worked, and else absent.
# A holder is believed only if, by our own ledger, its namespace has a whole device on that node.
- record: device:kube_inventory_gpu_idle:bool
  expr: |
    (
      max_over_time(device:kube_inventory_gpu_activity:max[1h]) < bool 0.01 == 0
      or count_over_time(device:kube_inventory_gpu_activity:max[1h:5m]) >= bool 12 == 1
        and device:kube_inventory_gpu_activity:max offset 1h
    )
    * on (cluster, namespace) group_left (team) namespace:kube_inventory_team:group
    and ignoring (team) device:kube_inventory_gpu_activity:max{pod!~"|.*(dcgm|metrics)-exporter.*"}
    and on (cluster, node, namespace) (
      kube_inventory_node_held_gpus{kind=~"card|mig|dra"} >= 1
      ${freshGpus}
    )
