# Generated from deploy/chart by `python -m deploy.render`. Change it there.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: kube-inventory
  namespace: kube-inventory
  labels:
    app.kubernetes.io/instance: kube-inventory
    app.kubernetes.io/name: kube-inventory
    app.kubernetes.io/version: 0.3.0
spec:
  groups:
  - name: kube-inventory.rules
    rules:
    - expr: |-
        group by (cluster) (
          kube_inventory_clamped_values
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods"} == 1 or kube_inventory_synced{kind=~"nodes|pods"} == 0)
        )
      record: cluster:kube_inventory_resources_fresh:group
    - expr: |-
        group by (cluster) (
          kube_inventory_clamped_values
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods|resourceslices|resourceclaims|deviceclasses|devicetaintrules|bindrequests|gpuclasses"} == 1 or kube_inventory_synced{kind=~"nodes|pods|resourceslices|resourceclaims|deviceclasses|devicetaintrules|bindrequests|gpuclasses"} == 0)
        )
      record: cluster:kube_inventory_gpus_fresh:group
    - expr: |-
        group by (cluster) (
          kube_inventory_clamped_values
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods|gpuclasses"} == 1 or kube_inventory_synced{kind=~"nodes|pods|gpuclasses"} == 0)
        )
      record: cluster:kube_inventory_fit_fresh:group
    - expr: |-
        group by (cluster) (
          kube_inventory_pending_checked_timestamp_seconds
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods|gpuclasses"} == 1 or kube_inventory_synced{kind=~"nodes|pods|gpuclasses"} == 0)
        )
      record: cluster:kube_inventory_pending_fresh:group
    - expr: |-
        min by (cluster, resource, unit) (
          kube_inventory_cluster_capacity
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods"} == 1 or kube_inventory_synced{kind=~"nodes|pods"} == 0)
        )
      record: cluster:kube_inventory_capacity:min
    - expr: |-
        min by (cluster, resource, unit) (
          kube_inventory_cluster_allocatable
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods"} == 1 or kube_inventory_synced{kind=~"nodes|pods"} == 0)
        )
      record: cluster:kube_inventory_allocatable:min
    - expr: |-
        max by (cluster, resource, unit) (
          kube_inventory_cluster_requested
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods"} == 1 or kube_inventory_synced{kind=~"nodes|pods"} == 0)
        )
      record: cluster:kube_inventory_requested:max
    - expr: |-
        min by (cluster, resource, unit) (
          kube_inventory_cluster_available
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods"} == 1 or kube_inventory_synced{kind=~"nodes|pods"} == 0)
        )
      record: cluster:kube_inventory_available:min
    - expr: |-
        min by (cluster, resource, unit) (
          kube_inventory_cluster_largest_available
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods"} == 1 or kube_inventory_synced{kind=~"nodes|pods"} == 0)
        )
      record: cluster:kube_inventory_largest_available:min
    - expr: |-
        max by (cluster, resource, unit) (
          kube_inventory_pending_requested
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods"} == 1 or kube_inventory_synced{kind=~"nodes|pods"} == 0)
        )
        or 0 * cluster:kube_inventory_allocatable:min
      record: cluster:kube_inventory_pending_requested:max
    - expr: |-
        max by (cluster, namespace, reason) (
          kube_inventory_pending_pods
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods|gpuclasses"} == 1 or kube_inventory_synced{kind=~"nodes|pods|gpuclasses"} == 0)
        )
      record: namespace:kube_inventory_pending_pods:max
    - expr: |-
        max by (cluster, resource, reason) (
          kube_inventory_pending_gpus
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods|gpuclasses"} == 1 or kube_inventory_synced{kind=~"nodes|pods|gpuclasses"} == 0)
        )
      record: cluster:kube_inventory_pending_gpus:max
    - expr: |-
        min by (cluster, vendor, sku, resource, kind, pool, zone, state) (
          kube_inventory_gpus
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods|resourceslices|resourceclaims|deviceclasses|devicetaintrules|bindrequests|gpuclasses"} == 1 or kube_inventory_synced{kind=~"nodes|pods|resourceslices|resourceclaims|deviceclasses|devicetaintrules|bindrequests|gpuclasses"} == 0)
        )
      record: pool:kube_inventory_gpus:min
    - expr: sum without (pool, zone) (pool:kube_inventory_gpus:min)
      record: cluster:kube_inventory_gpus:sum
    - expr: |-
        min by (cluster, vendor, sku, gpus_per_node, vram_mib) (
          kube_inventory_shape_capacity_gpus
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods|resourceslices|resourceclaims|deviceclasses|devicetaintrules|bindrequests|gpuclasses"} == 1 or kube_inventory_synced{kind=~"nodes|pods|resourceslices|resourceclaims|deviceclasses|devicetaintrules|bindrequests|gpuclasses"} == 0)
        )
      record: shape:kube_inventory_capacity_gpus:min
    - expr: |-
        min by (cluster, vendor, sku, gpus_per_node, vram_mib) (
          kube_inventory_shape_available_gpus
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods|resourceslices|resourceclaims|deviceclasses|devicetaintrules|bindrequests|gpuclasses"} == 1 or kube_inventory_synced{kind=~"nodes|pods|resourceslices|resourceclaims|deviceclasses|devicetaintrules|bindrequests|gpuclasses"} == 0)
        )
      record: shape:kube_inventory_available_gpus:min
    - expr: |-
        min by (cluster, vendor, sku, gpus_per_node, vram_mib) (
          kube_inventory_shape_free_nodes
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods|resourceslices|resourceclaims|deviceclasses|devicetaintrules|bindrequests|gpuclasses"} == 1 or kube_inventory_synced{kind=~"nodes|pods|resourceslices|resourceclaims|deviceclasses|devicetaintrules|bindrequests|gpuclasses"} == 0)
        )
      record: shape:kube_inventory_free_nodes:min
    - expr: |-
        min by (cluster, vendor, sku, gpus_per_node, vram_mib) (
          kube_inventory_selected_shape_capacity_gpus
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods|resourceslices|resourceclaims|deviceclasses|devicetaintrules|bindrequests|gpuclasses"} == 1 or kube_inventory_synced{kind=~"nodes|pods|resourceslices|resourceclaims|deviceclasses|devicetaintrules|bindrequests|gpuclasses"} == 0)
        )
      record: shape:kube_inventory_selected_capacity_gpus:min
    - expr: |-
        min by (cluster, vendor, sku, gpus_per_node, vram_mib) (
          kube_inventory_selected_shape_inventory_gpus
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods|resourceslices|resourceclaims|deviceclasses|devicetaintrules|bindrequests|gpuclasses"} == 1 or kube_inventory_synced{kind=~"nodes|pods|resourceslices|resourceclaims|deviceclasses|devicetaintrules|bindrequests|gpuclasses"} == 0)
        )
      record: shape:kube_inventory_selected_inventory_gpus:min
    - expr: |-
        min by (cluster, vendor, sku, gpus_per_node, vram_mib) (
          kube_inventory_selected_shape_budget_gpus
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods|resourceslices|resourceclaims|deviceclasses|devicetaintrules|bindrequests|gpuclasses"} == 1 or kube_inventory_synced{kind=~"nodes|pods|resourceslices|resourceclaims|deviceclasses|devicetaintrules|bindrequests|gpuclasses"} == 0)
        )
      record: shape:kube_inventory_selected_budget_gpus:min
    - expr: |-
        min by (cluster, vendor, sku, gpus_per_node, vram_mib) (
          kube_inventory_selected_shape_available_gpus
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods|resourceslices|resourceclaims|deviceclasses|devicetaintrules|bindrequests|gpuclasses"} == 1 or kube_inventory_synced{kind=~"nodes|pods|resourceslices|resourceclaims|deviceclasses|devicetaintrules|bindrequests|gpuclasses"} == 0)
        )
      record: shape:kube_inventory_selected_available_gpus:min
    - expr: |-
        min by (cluster) (
          kube_inventory_selected_shape_valid
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods|resourceslices|resourceclaims|deviceclasses|devicetaintrules|bindrequests|gpuclasses"} == 1 or kube_inventory_synced{kind=~"nodes|pods|resourceslices|resourceclaims|deviceclasses|devicetaintrules|bindrequests|gpuclasses"} == 0)
        )
      record: cluster:kube_inventory_selected_shape_valid:min
    - expr: |-
        min by (cluster, class) (
          kube_inventory_gpu_class_available
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods|resourceslices|resourceclaims|deviceclasses|devicetaintrules|bindrequests|gpuclasses"} == 1 or kube_inventory_synced{kind=~"nodes|pods|resourceslices|resourceclaims|deviceclasses|devicetaintrules|bindrequests|gpuclasses"} == 0)
        )
      record: class:kube_inventory_gpu_class_available:min
    - expr: |-
        min by (cluster, profile) (
          kube_inventory_fit_replicas
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods|gpuclasses"} == 1 or kube_inventory_synced{kind=~"nodes|pods|gpuclasses"} == 0)
        )
      record: profile:kube_inventory_fit_replicas:min
    - expr: |-
        min by (cluster, profile) (
          kube_inventory_fit_replicas_after_preemption
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods|gpuclasses"} == 1 or kube_inventory_synced{kind=~"nodes|pods|gpuclasses"} == 0)
        )
      record: profile:kube_inventory_fit_replicas_after_preemption:min
    - expr: |-
        min by (cluster, profile) (
          kube_inventory_fit_replicas_at_least
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods|gpuclasses"} == 1 or kube_inventory_synced{kind=~"nodes|pods|gpuclasses"} == 0)
        )
      record: profile:kube_inventory_fit_replicas_at_least:min
    - expr: |-
        min by (cluster, profile) (
          kube_inventory_fit_quota_replicas
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods|gpuclasses"} == 1 or kube_inventory_synced{kind=~"nodes|pods|gpuclasses"} == 0)
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"resourcequotas"} == 1 or kube_inventory_synced{kind=~"resourcequotas"} == 0)
        )
      record: profile:kube_inventory_fit_quota_replicas:min
  - name: kube-inventory.review
    rules:
    - expr: |-
        topk by (cluster, namespace) (1, group by (cluster, namespace, team) (
          label_replace(kube_inventory_namespace_info{label_team!=""}, "team", "$1", "label_team", "(.+)")
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods"} == 1 or kube_inventory_synced{kind=~"nodes|pods"} == 0)
        ))
        or on (cluster, namespace) label_replace(group by (cluster, namespace) (
          kube_inventory_namespace_gpus
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods|resourceslices|resourceclaims|deviceclasses|devicetaintrules|bindrequests|gpuclasses"} == 1 or kube_inventory_synced{kind=~"nodes|pods|resourceslices|resourceclaims|deviceclasses|devicetaintrules|bindrequests|gpuclasses"} == 0)
        ), "team", "(none)", "", "")
      record: namespace:kube_inventory_team:group
    - expr: |-
        max by (cluster, sku) (
          kube_inventory_gpu_hourly_price
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods"} == 1 or kube_inventory_synced{kind=~"nodes|pods"} == 0)
        )
      record: cluster:kube_inventory_gpu_hourly_price:max
    - expr: |-
        max by (cluster, namespace, sku, kind) (
          kube_inventory_namespace_gpus
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods|resourceslices|resourceclaims|deviceclasses|devicetaintrules|bindrequests|gpuclasses"} == 1 or kube_inventory_synced{kind=~"nodes|pods|resourceslices|resourceclaims|deviceclasses|devicetaintrules|bindrequests|gpuclasses"} == 0)
        )
        * on (cluster, namespace) group_left (team) namespace:kube_inventory_team:group
      record: namespace:kube_inventory_held_gpus:max
    - expr: |-
        namespace:kube_inventory_held_gpus:max{kind!="shared"}
        * on (cluster, sku) group_left () cluster:kube_inventory_gpu_hourly_price:max
      record: namespace:kube_inventory_hourly_cost:max
    - expr: |-
        sum by (cluster, sku, kind, state) (pool:kube_inventory_gpus:min{kind!="shared"})
        * on (cluster, sku) group_left () cluster:kube_inventory_gpu_hourly_price:max
      record: cluster:kube_inventory_hourly_cost:sum
    - expr: sum by (cluster, sku) (pool:kube_inventory_gpus:min{kind!="shared", state=~"in_use|terminating"})
      record: sku:kube_inventory_held_gpus:sum
    - expr: |-
        sum by (cluster, sku) (pool:kube_inventory_gpus:min{kind!="shared", state="usable"})
        + (
          min by (cluster, sku) (
            kube_inventory_sku_scalable_gpus
            unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|nodepools|nodeclaims|configmaps"} == 1 or kube_inventory_synced{kind=~"nodes|nodepools|nodeclaims|configmaps"} == 0)
          )
          or 0 * sku:kube_inventory_held_gpus:sum unless on (cluster) kube_inventory_pool_info
        )
      record: sku:kube_inventory_room_gpus:sum
    - expr: |-
        (
          avg_over_time(sku:kube_inventory_held_gpus:sum[7d:1h])
          - avg_over_time(sku:kube_inventory_held_gpus:sum[7d:1h] offset 7d)
        ) / 7
        and count_over_time(sku:kube_inventory_held_gpus:sum[7d:1h]) >= 150
        and count_over_time(sku:kube_inventory_held_gpus:sum[7d:1h] offset 7d) >= 150
        and sku:kube_inventory_held_gpus:sum
      record: sku:kube_inventory_held_gpus:growth_per_day
    - expr: sku:kube_inventory_room_gpus:sum / (sku:kube_inventory_held_gpus:growth_per_day > 0.01)
      record: sku:kube_inventory_days_until_full:ratio
    - expr: |-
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
      record: device:kube_inventory_gpu_activity:max
    - expr: |-
        (
          max_over_time(device:kube_inventory_gpu_activity:max[1h]) < bool 0.01 == 0
          or count_over_time(device:kube_inventory_gpu_activity:max[1h:5m]) >= bool 12 == 1
            and device:kube_inventory_gpu_activity:max offset 1h
        )
        * on (cluster, namespace) group_left (team) namespace:kube_inventory_team:group
        and ignoring (team) device:kube_inventory_gpu_activity:max{pod!~"|.*(dcgm|metrics)-exporter.*"}
        and on (cluster, node, namespace) (
          kube_inventory_node_held_gpus{kind=~"card|mig|dra"} >= 1
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods|resourceslices|resourceclaims|deviceclasses|devicetaintrules|bindrequests|gpuclasses"} == 1 or kube_inventory_synced{kind=~"nodes|pods|resourceslices|resourceclaims|deviceclasses|devicetaintrules|bindrequests|gpuclasses"} == 0)
        )
      record: device:kube_inventory_gpu_idle:bool
  - name: kube-inventory.alerts
    rules:
    - alert: KubeInventoryNegativeQuantity
      annotations:
        runbook: docs/alerts.md#kubeinventorynegativequantity
        summary: '{{ $labels.resource }} on node {{ $labels.node }} is reported as -{{ $value | humanize }} and counted as 0{{ with $labels.cluster }} (cluster {{ . }}){{ end }}.'
      expr: |-
        max by (cluster, node, resource) (
          kube_inventory_node_clamped{reason=~"negative_.+"}
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods"} == 1 or kube_inventory_synced{kind=~"nodes|pods"} == 0)
        )
      for: 5m
      labels:
        severity: warning
    - alert: KubeInventoryGpuAllocatableAboveCapacity
      annotations:
        runbook: docs/alerts.md#kubeinventorygpuallocatableabovecapacity
        summary: Node {{ $labels.node }} offers {{ $value }} more {{ $labels.resource }} than its capacity{{ with $labels.cluster }} (cluster {{ . }}){{ end }}.
      expr: |-
        max by (cluster, node, resource) (
          kube_inventory_node_clamped{reason="allocatable_above_capacity"}
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods"} == 1 or kube_inventory_synced{kind=~"nodes|pods"} == 0)
        )
        unless on (cluster, node) (kube_inventory_node_info{state!="ready"} unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes"} == 1 or kube_inventory_synced{kind=~"nodes"} == 0))
        unless on (cluster, node, resource) ALERTS{alertstate="firing", alertname=~"KubeInventoryNegativeQuantity"}
      for: 10m
      labels:
        severity: warning
    - alert: KubeInventoryNodeOvercommitted
      annotations:
        runbook: docs/alerts.md#kubeinventorynodeovercommitted
        summary: Pods on node {{ $labels.node }} request {{ if eq $labels.unit "byte" }}{{ $value | humanize1024 }}B{{ else }}{{ $value }}{{ end }} more {{ $labels.resource }} than it can allocate{{ with $labels.cluster }} (cluster {{ . }}){{ end }}.
      expr: |-
        max by (cluster, node, resource, unit) (
          kube_inventory_node_clamped{reason="overcommitted"}
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods"} == 1 or kube_inventory_synced{kind=~"nodes|pods"} == 0)
        )
        unless on (cluster, node) (kube_inventory_node_info{state!="ready"} unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes"} == 1 or kube_inventory_synced{kind=~"nodes"} == 0))
        unless on (cluster, node, resource) ALERTS{alertstate="firing", alertname=~"KubeInventoryNegativeQuantity|KubeInventoryGpuAllocatableAboveCapacity"}
      for: 15m
      labels:
        severity: warning
    - alert: KubeInventoryGpuUnhealthy
      annotations:
        runbook: docs/alerts.md#kubeinventorygpuunhealthy
        summary: Node {{ $labels.node }} has {{ with $labels.resource }}{{ $value }} unhealthy {{ . }}{{ else }}no healthy GPU{{ end }}{{ with $labels.cluster }} (cluster {{ . }}){{ end }}.
      expr: |-
        (
          max by (cluster, node, resource) (
            kube_inventory_node_gpus{state="unhealthy"} > 0
            unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods|resourceslices|resourceclaims|deviceclasses|devicetaintrules|bindrequests|gpuclasses"} == 1 or kube_inventory_synced{kind=~"nodes|pods|resourceslices|resourceclaims|deviceclasses|devicetaintrules|bindrequests|gpuclasses"} == 0)
          )
          unless on (cluster, node, resource) ALERTS{alertstate="firing", alertname=~"KubeInventoryNegativeQuantity|KubeInventoryGpuAllocatableAboveCapacity|KubeInventoryNodeOvercommitted"}
          or on (cluster, node)
          max by (cluster, node) (
            kube_inventory_node_gpu_problem{problem="nothing_allocatable"}
            unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods|resourceslices|resourceclaims|deviceclasses|devicetaintrules|bindrequests|gpuclasses"} == 1 or kube_inventory_synced{kind=~"nodes|pods|resourceslices|resourceclaims|deviceclasses|devicetaintrules|bindrequests|gpuclasses"} == 0)
          )
          unless on (cluster, node) ALERTS{alertstate="firing", alertname=~"KubeInventoryNegativeQuantity|KubeInventoryGpuAllocatableAboveCapacity|KubeInventoryNodeOvercommitted", resource=~".+/.+"}
        )
        unless on (cluster, node) (kube_inventory_node_info{state!="ready"} unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes"} == 1 or kube_inventory_synced{kind=~"nodes"} == 0))
      for: 20m
      labels:
        severity: warning
    - alert: KubeInventoryGpuNotAdvertised
      annotations:
        runbook: docs/alerts.md#kubeinventorygpunotadvertised
        summary: Node {{ $labels.node }} is labelled with {{ with $labels.resource }}{{ $value }} {{ . }}{{ else }}GPUs{{ end }} that it does not offer{{ with $labels.cluster }} (cluster {{ . }}){{ end }}.
      expr: |-
        (
          max by (cluster, node, resource) (
            kube_inventory_node_gpus{state="unadvertised"} > 0
            unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods|resourceslices|resourceclaims|deviceclasses|devicetaintrules|bindrequests|gpuclasses"} == 1 or kube_inventory_synced{kind=~"nodes|pods|resourceslices|resourceclaims|deviceclasses|devicetaintrules|bindrequests|gpuclasses"} == 0)
          )
          or on (cluster, node)
          max by (cluster, node) (
            kube_inventory_node_gpu_problem{problem="not_advertised"}
            unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods|resourceslices|resourceclaims|deviceclasses|devicetaintrules|bindrequests|gpuclasses"} == 1 or kube_inventory_synced{kind=~"nodes|pods|resourceslices|resourceclaims|deviceclasses|devicetaintrules|bindrequests|gpuclasses"} == 0)
          )
        )
        unless on (cluster, node) (kube_inventory_node_info{state!="ready"} unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes"} == 1 or kube_inventory_synced{kind=~"nodes"} == 0))
        unless on (cluster, node) ALERTS{alertstate="firing", alertname=~"KubeInventoryNegativeQuantity|KubeInventoryGpuAllocatableAboveCapacity|KubeInventoryNodeOvercommitted|KubeInventoryGpuUnhealthy", resource=~".+/.+"}
      for: 25m
      labels:
        severity: warning
    - alert: KubeInventoryGpuNodeNotReady
      annotations:
        runbook: docs/alerts.md#kubeinventorygpunodenotready
        summary: Node {{ $labels.node }} has GPUs and is not ready, though it is neither cordoned nor draining{{ with $labels.cluster }} (cluster {{ . }}){{ end }}.
      expr: |-
        group by (cluster, node) (
          kube_inventory_node_not_ready_gpus > 0
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods|resourceslices|resourceclaims|deviceclasses|devicetaintrules|bindrequests|gpuclasses"} == 1 or kube_inventory_synced{kind=~"nodes|pods|resourceslices|resourceclaims|deviceclasses|devicetaintrules|bindrequests|gpuclasses"} == 0)
        )
        unless on (cluster, node) ALERTS{alertstate="firing", alertname=~"KubeInventoryNegativeQuantity|KubeInventoryGpuAllocatableAboveCapacity|KubeInventoryNodeOvercommitted|KubeInventoryGpuUnhealthy|KubeInventoryGpuNotAdvertised"}
      for: 25m
      labels:
        severity: warning
    - alert: KubeInventoryGpuRequestUnserved
      annotations:
        runbook: docs/alerts.md#kubeinventorygpurequestunserved
        summary: No node offers {{ $labels.resource }}, which {{ $value }} pending pod(s) ask for{{ with $labels.cluster }} (cluster {{ . }}){{ end }}.
      expr: |-
        max by (cluster, resource) (
          kube_inventory_gpu_request_unserved_pods > 0
          unless on (cluster, job, instance, resource) kube_inventory_pending_gpus{reason=~"arriving|scalable|pool_limit"}
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods|resourceslices|resourceclaims|deviceclasses|devicetaintrules|bindrequests|gpuclasses"} == 1 or kube_inventory_synced{kind=~"nodes|pods|resourceslices|resourceclaims|deviceclasses|devicetaintrules|bindrequests|gpuclasses"} == 0)
        )
        unless on (cluster, resource) ALERTS{alertstate="firing", alertname=~"KubeInventoryNegativeQuantity|KubeInventoryGpuAllocatableAboveCapacity|KubeInventoryNodeOvercommitted|KubeInventoryGpuUnhealthy|KubeInventoryGpuNotAdvertised|KubeInventoryGpuNodeNotReady"}
      for: 30m
      labels:
        severity: warning
    - alert: KubeInventoryGpuGroupOversubscribed
      annotations:
        runbook: docs/alerts.md#kubeinventorygpugroupoversubscribed
        summary: Shared GPU {{ $labels.group }} on node {{ $labels.node }} is oversubscribed by {{ $value | humanizePercentage }}{{ with $labels.cluster }} (cluster {{ . }}){{ end }}.
      expr: |-
        max by (cluster, node, group) (
          kube_inventory_gpu_group_clamped_gpus > 0
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods|resourceslices|resourceclaims|deviceclasses|devicetaintrules|bindrequests|gpuclasses"} == 1 or kube_inventory_synced{kind=~"nodes|pods|resourceslices|resourceclaims|deviceclasses|devicetaintrules|bindrequests|gpuclasses"} == 0)
        )
        unless on (cluster, node) (kube_inventory_node_info{state!="ready"} unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes"} == 1 or kube_inventory_synced{kind=~"nodes"} == 0))
      for: 15m
      labels:
        severity: warning
    - alert: KubeInventoryGpuPoolOverLimit
      annotations:
        runbook: docs/alerts.md#kubeinventorygpupooloverlimit
        summary: GPU pool {{ $labels.pool }} has {{ if eq $labels.unit "byte" }}{{ $value | humanize1024 }}B{{ else }}{{ $value }}{{ end }} more {{ $labels.resource }} than its limit{{ with $labels.cluster }} (cluster {{ . }}){{ end }}.
      expr: |-
        max by (cluster, pool, resource, unit) (
          kube_inventory_pool_clamped > 0
          and on (cluster, job, instance, pool) kube_inventory_pool_gpu_info
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|nodepools|nodeclaims|configmaps"} == 1 or kube_inventory_synced{kind=~"nodes|nodepools|nodeclaims|configmaps"} == 0)
        )
      for: 30m
      labels:
        severity: warning
    - alert: KubeInventoryGpuPoolInBackoff
      annotations:
        runbook: docs/alerts.md#kubeinventorygpupoolinbackoff
        summary: GPU pool {{ $labels.pool }} keeps failing to add nodes{{ with $labels.cluster }} (cluster {{ . }}){{ end }}.
      expr: |-
        group by (cluster, pool) (
          last_over_time(kube_inventory_pool_info{state="backoff"}[20m])
          and on (cluster, job, instance, pool) (
            kube_inventory_pool_gpu_info
            or kube_inventory_pending_shortage_oldest_timestamp_seconds{resource=~".+/.+"}
          )
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|nodepools|nodeclaims|configmaps"} == 1 or kube_inventory_synced{kind=~"nodes|nodepools|nodeclaims|configmaps"} == 0)
        )
      for: 30m
      labels:
        severity: warning
    - alert: KubeInventoryGpuPoolNearLimit
      annotations:
        runbook: docs/alerts.md#kubeinventorygpupoolnearlimit
        summary: GPU pool {{ $labels.pool }} holds {{ $value | humanizePercentage }} of its limit, and can add little or nothing{{ with $labels.cluster }} (cluster {{ . }}){{ end }}.
      expr: |-
        max by (cluster, pool) (
          (
            kube_inventory_pool_capacity / (kube_inventory_pool_limit > 0) >= 0.9
            or kube_inventory_pool_capacity / (kube_inventory_pool_limit > 0)
            and on (cluster, job, instance, pool) kube_inventory_pool_info{state="at_limit"}
          )
          and on (cluster, job, instance, pool) kube_inventory_pool_gpu_info
          unless on (cluster, job, instance, pool) (
            kube_inventory_pool_info{state="static"}
            or kube_inventory_pool_min_nodes >= ignoring (resource, unit) kube_inventory_pool_limit{resource="nodes"}
          )
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|nodepools|nodeclaims|configmaps"} == 1 or kube_inventory_synced{kind=~"nodes|nodepools|nodeclaims|configmaps"} == 0)
        )
        unless on (cluster, pool) ALERTS{alertstate="firing", alertname="KubeInventoryGpuPoolOverLimit"}
      for: 1h
      labels:
        severity: warning
    - alert: KubeInventoryClampFlapping
      annotations:
        runbook: docs/alerts.md#kubeinventoryclampflapping
        summary: '{{ $labels.reason }} clamps{{ with $labels.node }} of {{ $labels.resource }} on node {{ . }}{{ end }} came and went in {{ $value }} of the last 8 quarter hours{{ with $labels.cluster }} (cluster {{ . }}){{ end }}.'
      expr: |-
        count_over_time((
          (
            group by (cluster, node, resource, reason) (
              count_over_time((
                (kube_inventory_node_clamped offset 1m unless kube_inventory_node_clamped)
                and on (cluster, job, instance, reason) kube_inventory_clamped_values
              )[14m30s:1m])
              unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods"} == 1 or kube_inventory_synced{kind=~"nodes|pods"} == 0)
            )
            or on (cluster, reason)
            max by (cluster, reason) (
              (kube_inventory_clamps_total - kube_inventory_clamped_values)
              - (kube_inventory_clamps_total offset 15m - kube_inventory_clamped_values offset 15m)
              unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods"} == 1 or kube_inventory_synced{kind=~"nodes|pods"} == 0)
            )
            > on (cluster) group_left () (
              count by (cluster) (group by (cluster, node) (
                last_over_time(kube_inventory_node_info{state!="ready"}[20m])
                unless (kube_inventory_node_info{state!="ready"} offset 20m and kube_inventory_node_info{state!="ready"})
              ))
              or 0 * group by (cluster) (kube_inventory_clamps_total)
            )
          )
          unless on (cluster, node) (kube_inventory_node_info{state!="ready"} unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes"} == 1 or kube_inventory_synced{kind=~"nodes"} == 0))
        )[2h:15m])
        >= 3
        and on (cluster) (kube_inventory_clamps_total unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods"} == 1 or kube_inventory_synced{kind=~"nodes|pods"} == 0))
        unless on (cluster, node) (
          last_over_time(kube_inventory_node_info{state!="ready"}[2h])
          unless on (cluster, node) (kube_inventory_node_info{state="ready"} unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods"} == 1 or kube_inventory_synced{kind=~"nodes|pods"} == 0))
        )
        unless on (cluster, node, resource) last_over_time(ALERTS{alertstate="firing", alertname=~"KubeInventoryNegativeQuantity|KubeInventoryGpuAllocatableAboveCapacity|KubeInventoryNodeOvercommitted|KubeInventoryGpuUnhealthy|KubeInventoryGpuNotAdvertised|KubeInventoryGpuNodeNotReady|KubeInventoryGpuRequestUnserved|KubeInventoryGpuGroupOversubscribed|KubeInventoryGpuPoolOverLimit|KubeInventoryGpuPoolInBackoff|KubeInventoryGpuPoolNearLimit"}[2h])
        unless on (cluster, node, reason) group by (cluster, reason) (
          label_replace(last_over_time(ALERTS{alertstate="firing", alertname="KubeInventoryGpuGroupOversubscribed"}[2h]), "reason", "group_oversubscribed", "", "")
          or label_replace(last_over_time(ALERTS{alertstate="firing", alertname="KubeInventoryStorageNearlyFull"}[2h]), "reason", "storage_oversold", "", "")
          or label_replace(last_over_time(ALERTS{alertstate="firing", alertname="KubeInventoryGpuPoolOverLimit"}[2h]), "reason", "pool_over_limit", "", "")
          or ALERTS{alertname="KubeInventoryClampFlapping", node!=""}
        )
      for: 5m
      labels:
        severity: warning
    - alert: KubeInventoryHardwareRejected
      annotations:
        runbook: docs/alerts.md#kubeinventoryhardwarerejected
        summary: 'The hardware config needs totalGpus: it is not the selected GPU shape (of {{ $value }} found){{ with $labels.cluster }} (cluster {{ . }}){{ end }}.'
      expr: |-
        count by (cluster) (group by (cluster, vendor, sku, gpus_per_node, vram_mib) (kube_inventory_shape_nodes > 0))
        and on (cluster) (
          kube_inventory_selected_shape_valid == 0
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods|resourceslices|resourceclaims|deviceclasses|devicetaintrules|bindrequests|gpuclasses"} == 1 or kube_inventory_synced{kind=~"nodes|pods|resourceslices|resourceclaims|deviceclasses|devicetaintrules|bindrequests|gpuclasses"} == 0)
        )
      for: 30m
      labels:
        severity: warning
    - alert: KubeInventoryPodsPending
      annotations:
        runbook: docs/alerts.md#kubeinventorypodspending
        summary: Pods{{ with $labels.namespace }} of namespace {{ . }}{{ end }} wait for a node{{ with $labels.resource }} with {{ . }}{{ end }}{{ with $labels.pool }} in pool {{ . }}{{ end }} with reason {{ $labels.reason }}, the oldest for {{ $value | humanizeDuration }}{{ with $labels.cluster }} (cluster {{ . }}){{ end }}.
      expr: |-
        time() - (
          min by (cluster, reason, resource, pool) (
            (
              kube_inventory_pending_shortage_oldest_timestamp_seconds
              or
              last_over_time(kube_inventory_pending_shortage_oldest_timestamp_seconds{reason!="arriving"}[10m])
              == ignoring (reason, resource, pool) group_left ()
              min without (reason) (kube_inventory_pending_oldest_timestamp_seconds{reason=~"fragmented|fits|arriving"})
              or ignoring (resource, pool) (
                kube_inventory_pending_oldest_timestamp_seconds{reason=~"exhausted|fragmented|gang|fits"}
                or
                last_over_time(kube_inventory_pending_oldest_timestamp_seconds{reason="exhausted"}[10m])
                == ignoring (reason) group_left ()
                min without (reason) (kube_inventory_pending_oldest_timestamp_seconds{reason=~"fragmented|fits"})
              )
            )
            unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods|gpuclasses"} == 1 or kube_inventory_synced{kind=~"nodes|pods|gpuclasses"} == 0)
          )
          or
          min by (cluster, namespace, reason) (
            kube_inventory_pending_oldest_timestamp_seconds{reason=~"no_node|too_large|constraint"}
            unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods|gpuclasses"} == 1 or kube_inventory_synced{kind=~"nodes|pods|gpuclasses"} == 0)
            unless (
              kube_inventory_pending_oldest_timestamp_seconds{reason!="constraint"}
              and on (cluster, job, instance) (
                sum by (cluster, job, instance) (kube_inventory_pending_pods{reason=~"no_node|too_large"})
                <= sum by (cluster, job, instance) (kube_inventory_gpu_request_unserved_pods)
              )
              and on (cluster) ALERTS{alertstate="firing", alertname=~"KubeInventoryNegativeQuantity|KubeInventoryGpuAllocatableAboveCapacity|KubeInventoryNodeOvercommitted|KubeInventoryGpuUnhealthy|KubeInventoryGpuNotAdvertised|KubeInventoryGpuNodeNotReady|KubeInventoryGpuRequestUnserved|KubeInventoryGpuGroupOversubscribed|KubeInventoryGpuPoolOverLimit|KubeInventoryGpuPoolInBackoff|KubeInventoryGpuPoolNearLimit|KubeInventoryClampFlapping|KubeInventoryHardwareRejected", resource=~".+/.+"}
            )
          )
        )
        >= 60 * 45
      for: 15m
      labels:
        severity: warning
    - alert: KubeInventoryAdmittedWithoutRoom
      annotations:
        runbook: docs/alerts.md#kubeinventoryadmittedwithoutroom
        summary: '{{ $value }} Workload(s) hold quota of queue {{ $labels.queue }}, and have pods that no node would take{{ with $labels.cluster }} (cluster {{ . }}){{ end }}.'
      expr: |-
        max by (cluster, queue) (
          kube_inventory_queue_unplaced_workloads
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods|clusterqueues|cohorts|localqueues|resourceflavors|workloads.kueue.x-k8s.io"} == 1 or kube_inventory_synced{kind=~"nodes|pods|clusterqueues|cohorts|localqueues|resourceflavors|workloads.kueue.x-k8s.io"} == 0)
        )
      for: 20m
      labels:
        severity: warning
    - alert: KubeInventoryNeverAdmitted
      annotations:
        runbook: docs/alerts.md#kubeinventoryneveradmitted
        summary: '{{ $value }} Workload(s) {{ with $labels.queue }}can never be admitted by queue {{ . }}{{ else }}name a LocalQueue that does not exist{{ end }}{{ with $labels.cluster }} (cluster {{ . }}){{ end }}.'
      expr: |-
        max by (cluster, queue) (
          (kube_inventory_queued_workloads{reason="never"} or kube_inventory_queued_workloads{queue=""})
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods|clusterqueues|cohorts|localqueues|resourceflavors|workloads.kueue.x-k8s.io"} == 1 or kube_inventory_synced{kind=~"nodes|pods|clusterqueues|cohorts|localqueues|resourceflavors|workloads.kueue.x-k8s.io"} == 0)
        )
      for: 30m
      labels:
        severity: warning
    - alert: KubeInventoryQuotaWithoutNodes
      annotations:
        runbook: docs/alerts.md#kubeinventoryquotawithoutnodes
        summary: Flavor {{ $labels.flavor }} has quota for {{ $value }} more {{ $labels.resource }} than its nodes have, or pools may add{{ with $labels.cluster }} (cluster {{ . }}){{ end }}.
      expr: |-
        min by (cluster, flavor, resource) (
          kube_inventory_flavor_unbacked{resource=~".+/.+"}
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods|clusterqueues|cohorts|localqueues|resourceflavors|workloads.kueue.x-k8s.io"} == 1 or kube_inventory_synced{kind=~"nodes|pods|clusterqueues|cohorts|localqueues|resourceflavors|workloads.kueue.x-k8s.io"} == 0)
        )
        > 0
      for: 1h
      labels:
        severity: warning
    - alert: KubeInventoryGpusIdleForQuota
      annotations:
        runbook: docs/alerts.md#kubeinventorygpusidleforquota
        summary: A Workload has waited {{ $value | humanizeDuration }} for quota of queue {{ $labels.queue }}, while nodes have the {{ $labels.resource }} free for it{{ with $labels.cluster }} (cluster {{ . }}){{ end }}.
      expr: |-
        time() - min by (cluster, queue, resource) (
          kube_inventory_queued_with_room_timestamp_seconds
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods|clusterqueues|cohorts|localqueues|resourceflavors|workloads.kueue.x-k8s.io"} == 1 or kube_inventory_synced{kind=~"nodes|pods|clusterqueues|cohorts|localqueues|resourceflavors|workloads.kueue.x-k8s.io"} == 0)
        )
        >= 60 * 45
      for: 15m
      labels:
        severity: warning
    - alert: KubeInventoryLossNotSurvived
      annotations:
        runbook: docs/alerts.md#kubeinventorylossnotsurvived
        summary: The loss of {{ $labels.label }}={{ $labels.value }} would leave {{ if $value }}{{ $value }} pod(s) without room{{ else }}a workload with no replica running{{ end }}{{ with $labels.cluster }} (cluster {{ . }}){{ end }}.
      expr: |-
        max by (cluster, label, value) (
          (kube_inventory_loss_pods{fate="no_room"} or 0 * kube_inventory_loss_down_workloads)
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods|gpuclasses"} == 1 or kube_inventory_synced{kind=~"nodes|pods|gpuclasses"} == 0)
        )
      for: 30m
      labels:
        severity: warning
    - alert: KubeInventoryBudgetBlocksDrains
      annotations:
        runbook: docs/alerts.md#kubeinventorybudgetblocksdrains
        summary: '{{ $value }} disruption budget(s) of namespace {{ $labels.namespace }} would hang a drain even with every pod healthy{{ with $labels.cluster }} (cluster {{ . }}){{ end }}.'
      expr: |-
        max by (cluster, namespace) (
          sum without (cause) (kube_inventory_drain_blocking_budgets{cause!="unhealthy_pods"})
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods|poddisruptionbudgets"} == 1 or kube_inventory_synced{kind=~"nodes|pods|poddisruptionbudgets"} == 0)
        )
      for: 6h
      labels:
        severity: warning
    - alert: KubeInventoryProfileDoesNotFit
      annotations:
        runbook: docs/alerts.md#kubeinventoryprofiledoesnotfit
        summary: Only {{ $value }} of the {{ $labels.wanted }} wanted replicas of {{ $labels.profile }} still fit{{ with $labels.cluster }} (cluster {{ . }}){{ end }}.
      expr: |-
        min by (cluster, profile) (
          (
            (
              (kube_inventory_fit_replicas_after_preemption or kube_inventory_fit_replicas)
              + (kube_inventory_fit_replicas_after_scale_up - kube_inventory_fit_replicas)
              or (kube_inventory_fit_replicas_after_preemption or kube_inventory_fit_replicas)
              unless on (cluster, job, instance) kube_inventory_pool_info
            ) < kube_inventory_fit_wanted_replicas
            or label_replace(
              kube_inventory_fit_quota_replicas < kube_inventory_fit_wanted_replicas
              unless on (cluster, job, instance) (kube_inventory_stale{kind=~"resourcequotas"} == 1 or kube_inventory_synced{kind=~"resourcequotas"} == 0),
              "limit", "quota", "", ""
            )
          )
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods|gpuclasses"} == 1 or kube_inventory_synced{kind=~"nodes|pods|gpuclasses"} == 0)
        )
        * on (cluster, profile) group_left (wanted)
        count_values by (cluster, profile) ("wanted", max by (cluster, profile) (kube_inventory_fit_wanted_replicas))
      for: 30m
      labels:
        severity: warning
    - alert: KubeInventoryProfileUnmatched
      annotations:
        runbook: docs/alerts.md#kubeinventoryprofileunmatched
        summary: No pod matches the like of profile {{ $labels.profile }}, so it has no count and no alert on it can fire{{ with $labels.cluster }} (cluster {{ . }}){{ end }}.
      expr: |-
        max by (cluster, profile) (
          kube_inventory_fit_like_matched
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods"} == 1 or kube_inventory_synced{kind=~"nodes|pods"} == 0)
        )
        == 0
      for: 30m
      labels:
        severity: warning
    - alert: KubeInventoryFailureDomainUnmatched
      annotations:
        runbook: docs/alerts.md#kubeinventoryfailuredomainunmatched
        summary: No node has the label {{ $labels.label }} of failureDomains, so no alert on its loss can fire{{ with $labels.cluster }} (cluster {{ . }}){{ end }}.
      expr: |-
        max by (cluster, label) (
          kube_inventory_loss_domains
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"nodes|pods"} == 1 or kube_inventory_synced{kind=~"nodes|pods"} == 0)
        )
        == 0
      for: 30m
      labels:
        severity: warning
    - alert: KubeInventoryStorageNearlyFull
      annotations:
        runbook: docs/alerts.md#kubeinventorystoragenearlyfull
        summary: Volumes claim {{ $value | humanizePercentage }} of storage class {{ $labels.storage_class }}{{ with $labels.cluster }} (cluster {{ . }}){{ end }}.
      expr: |-
        max by (cluster, storage_class) (
          kube_inventory_storage_requested_bytes / kube_inventory_storage_allocatable_bytes
          unless on (cluster, job, instance) (kube_inventory_stale{kind=~"persistentvolumes|csistoragecapacities"} == 1 or kube_inventory_synced{kind=~"persistentvolumes|csistoragecapacities"} == 0)
        )
        >= 0.9
      for: 30m
      labels:
        severity: warning
    - alert: KubeInventoryDown
      annotations:
        runbook: docs/alerts.md#kubeinventorydown
        summary: No kube-inventory replica answers scrapes, so no capacity alert can fire{{ with $labels.cluster }} (cluster {{ . }}){{ end }}.
      expr: |-
        group by (cluster) (up{job="kube-inventory"} or last_over_time(kube_inventory_build_info{cluster!=""}[1d]))
        unless on (cluster) kube_inventory_build_info
        or on () absent(kube_inventory_build_info)
      for: 10m
      labels:
        severity: critical
    - alert: KubeInventoryNotSynced
      annotations:
        runbook: docs/alerts.md#kubeinventorynotsynced
        summary: kube-inventory has not finished its first list of {{ $value }} kind(s){{ with $labels.cluster }} (cluster {{ . }}){{ end }}.
      expr: |-
        count by (cluster) (group by (cluster, kind) (kube_inventory_synced == 0))
        unless on (cluster) (kube_inventory_synced unless on (cluster, job, instance) (kube_inventory_stale{kind=~".+"} == 1 or kube_inventory_synced{kind=~".+"} == 0))
        unless on (cluster) (kube_inventory_stale == 1 and kube_inventory_synced == 1)
      for: 15m
      labels:
        severity: warning
    - alert: KubeInventoryStale
      annotations:
        runbook: docs/alerts.md#kubeinventorystale
        summary: kube-inventory has figures that the API server last confirmed {{ $value | humanizeDuration }} ago{{ with $labels.cluster }} (cluster {{ . }}){{ end }}.
      expr: |-
        max by (cluster) (
          time() - kube_inventory_watch_last_success_timestamp_seconds
          and kube_inventory_stale == 1 and kube_inventory_synced == 1
        )
        unless on (cluster) (kube_inventory_synced unless on (cluster, job, instance) (kube_inventory_stale{kind=~".+"} == 1 or kube_inventory_synced{kind=~".+"} == 0))
      for: 5m
      labels:
        severity: warning
    - alert: KubeInventoryForbidden
      annotations:
        runbook: docs/alerts.md#kubeinventoryforbidden
        summary: kube-inventory may not read {{ $value }} kind(s), so some figures are missing or uncertain{{ with $labels.cluster }} (cluster {{ . }}){{ end }}.
      expr: count by (cluster) (min by (cluster, kind) (kube_inventory_forbidden{kind!~""}) == 1)
      for: 15m
      labels:
        severity: warning
    - alert: KubeInventoryConfigReloadFailed
      annotations:
        runbook: docs/alerts.md#kubeinventoryconfigreloadfailed
        summary: kube-inventory has refused a changed config, and still uses the last good one{{ with $labels.cluster }} (cluster {{ . }}){{ end }}.
      expr: min by (cluster) (kube_inventory_config_last_reload_successful) == 0
      for: 10m
      labels:
        severity: warning
    - alert: KubeInventoryMetricsLeftOut
      annotations:
        runbook: docs/alerts.md#kubeinventorymetricsleftout
        summary: kube-inventory keeps leaving a metric family out of its scrapes, so alerts on it cannot fire{{ with $labels.cluster }} (cluster {{ . }}){{ end }}.
      expr: max by (cluster) (increase(kube_inventory_family_errors_total[10m])) > 0
      for: 15m
      labels:
        severity: warning
    - alert: KubeInventoryInvalidObjects
      annotations:
        runbook: docs/alerts.md#kubeinventoryinvalidobjects
        summary: '{{ $value }} of the {{ $labels.kind }} hold a value that kube-inventory cannot read{{ with $labels.cluster }} (cluster {{ . }}){{ end }}.'
      expr: |-
        max by (cluster, kind) (
          kube_inventory_invalid_objects > 0
          unless kube_inventory_stale == 1
        )
      for: 30m
      labels:
        severity: info
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: kube-inventory
  namespace: kube-inventory
  labels:
    app.kubernetes.io/instance: kube-inventory
    app.kubernetes.io/name: kube-inventory
    app.kubernetes.io/version: 0.3.0
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: kube-inventory
      app.kubernetes.io/instance: kube-inventory
  endpoints:
  - port: metrics
    scheme: http
    honorLabels: true
    interval: 30s
    scrapeTimeout: 20s
