# The source of every recording rule: one figure per cluster, from replicas that are not stale.
# Where replicas report different figures for a moment, the rule takes the one that promises less.

# These four tell "none" from "unknown". clamped_values is exported whenever any figure is.
- record: cluster:kube_inventory_resources_fresh:group
  expr: |
    group by (cluster) (
      kube_inventory_clamped_values
      ${fresh}
    )

- record: cluster:kube_inventory_gpus_fresh:group
  expr: |
    group by (cluster) (
      kube_inventory_clamped_values
      ${freshGpus}
    )

- record: cluster:kube_inventory_fit_fresh:group
  expr: |
    group by (cluster) (
      kube_inventory_clamped_values
      ${freshFit}
    )

- record: cluster:kube_inventory_pending_fresh:group
  expr: |
    group by (cluster) (
      kube_inventory_pending_checked_timestamp_seconds
      ${freshFit}
    )

- record: cluster:kube_inventory_capacity:min
  expr: |
    min by (cluster, resource, unit) (
      kube_inventory_cluster_capacity
      ${fresh}
    )

- record: cluster:kube_inventory_allocatable:min
  expr: |
    min by (cluster, resource, unit) (
      kube_inventory_cluster_allocatable
      ${fresh}
    )

- record: cluster:kube_inventory_requested:max
  expr: |
    max by (cluster, resource, unit) (
      kube_inventory_cluster_requested
      ${fresh}
    )

- record: cluster:kube_inventory_available:min
  expr: |
    min by (cluster, resource, unit) (
      kube_inventory_cluster_available
      ${fresh}
    )

- record: cluster:kube_inventory_largest_available:min
  expr: |
    min by (cluster, resource, unit) (
      kube_inventory_cluster_largest_available
      ${fresh}
    )

- record: cluster:kube_inventory_pending_requested:max
  expr: |
    max by (cluster, resource, unit) (
      kube_inventory_pending_requested
      ${fresh}
    )
    or 0 * cluster:kube_inventory_allocatable:min

- record: namespace:kube_inventory_pending_pods:max
  expr: |
    max by (cluster, namespace, reason) (
      kube_inventory_pending_pods
      ${freshFit}
    )

- record: cluster:kube_inventory_pending_gpus:max
  expr: |
    max by (cluster, resource, reason) (
      kube_inventory_pending_gpus
      ${freshFit}
    )

- record: pool:kube_inventory_gpus:min
  expr: |
    min by (cluster, vendor, sku, resource, kind, pool, zone, state) (
      kube_inventory_gpus
      ${freshGpus}
    )

- record: cluster:kube_inventory_gpus:sum
  expr: |
    sum without (pool, zone) (pool:kube_inventory_gpus:min)

- record: shape:kube_inventory_capacity_gpus:min
  expr: |
    min by (cluster, vendor, sku, gpus_per_node, vram_mib) (
      kube_inventory_shape_capacity_gpus
      ${freshGpus}
    )

- record: shape:kube_inventory_available_gpus:min
  expr: |
    min by (cluster, vendor, sku, gpus_per_node, vram_mib) (
      kube_inventory_shape_available_gpus
      ${freshGpus}
    )

- record: shape:kube_inventory_free_nodes:min
  expr: |
    min by (cluster, vendor, sku, gpus_per_node, vram_mib) (
      kube_inventory_shape_free_nodes
      ${freshGpus}
    )

- record: shape:kube_inventory_selected_capacity_gpus:min
  expr: |
    min by (cluster, vendor, sku, gpus_per_node, vram_mib) (
      kube_inventory_selected_shape_capacity_gpus
      ${freshGpus}
    )

- record: shape:kube_inventory_selected_inventory_gpus:min
  expr: |
    min by (cluster, vendor, sku, gpus_per_node, vram_mib) (
      kube_inventory_selected_shape_inventory_gpus
      ${freshGpus}
    )

- record: shape:kube_inventory_selected_budget_gpus:min
  expr: |
    min by (cluster, vendor, sku, gpus_per_node, vram_mib) (
      kube_inventory_selected_shape_budget_gpus
      ${freshGpus}
    )

- record: shape:kube_inventory_selected_available_gpus:min
  expr: |
    min by (cluster, vendor, sku, gpus_per_node, vram_mib) (
      kube_inventory_selected_shape_available_gpus
      ${freshGpus}
    )

- record: cluster:kube_inventory_selected_shape_valid:min
  expr: |
    min by (cluster) (
      kube_inventory_selected_shape_valid
      ${freshGpus}
    )

- record: class:kube_inventory_gpu_class_available:min
  expr: |
    min by (cluster, class) (
      kube_inventory_gpu_class_available
      ${freshGpus}
    )

- record: profile:kube_inventory_fit_replicas:min
  expr: |
    min by (cluster, profile) (
      kube_inventory_fit_replicas
      ${freshFit}
    )

- record: profile:kube_inventory_fit_replicas_after_preemption:min
  expr: |
    min by (cluster, profile) (
      kube_inventory_fit_replicas_after_preemption
      ${freshFit}
    )

- record: profile:kube_inventory_fit_replicas_at_least:min
  expr: |
    min by (cluster, profile) (
      kube_inventory_fit_replicas_at_least
      ${freshFit}
    )

- record: profile:kube_inventory_fit_quota_replicas:min
  expr: |
    min by (cluster, profile) (
      kube_inventory_fit_quota_replicas
      ${freshFit}
      ${freshQuotas}
    )
