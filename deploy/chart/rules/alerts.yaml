# The source of every alert. values.yaml gives each its switch, wait, severity and threshold, and
# templates/_rules.tpl fills in the ${...} placeholders.
#
# Every expression drops stale replicas first and then takes one figure per cluster. Order matters:
# ${reportedAbove} lets an alert give way to those above it that are already firing.
# Each label in `subject` is kept as exported_NAME where prometheusRule.alertLabels sets it too.

- alert: KubeInventoryNegativeQuantity
  expr: |
    max by (cluster, node, resource) (
      kube_inventory_node_clamped{reason=~"negative_.+"}
      ${fresh}
    )
  summary: >-
    {{ $labels.resource }} on node {{ $labels.node }} is reported as -{{ $value | humanize }} and counted as 0

- alert: KubeInventoryGpuAllocatableAboveCapacity
  expr: |
    max by (cluster, node, resource) (
      kube_inventory_node_clamped{reason="allocatable_above_capacity"}
      ${fresh}
    )
    ${nodeInService}
    unless on (cluster, node, resource) ${reportedAbove}
  summary: >-
    Node {{ $labels.node }} offers {{ $value }} more {{ $labels.resource }} than its capacity

- alert: KubeInventoryNodeOvercommitted
  expr: |
    max by (cluster, node, resource, unit) (
      kube_inventory_node_clamped{reason="overcommitted"}
      ${fresh}
    )
    ${nodeInService}
    unless on (cluster, node, resource) ${reportedAbove}
  summary: >-
    Pods on node {{ $labels.node }} request
    {{ if eq $labels.unit "byte" }}{{ $value | humanize1024 }}B{{ else }}{{ $value }}{{ end }}
    more {{ $labels.resource }} than it can allocate

# Here and in the next alert, the problem series stands in where `nodeSeries: none` hides the ledger.
- alert: KubeInventoryGpuUnhealthy
  expr: |
    (
      max by (cluster, node, resource) (
        kube_inventory_node_gpus{state="unhealthy"} > 0
        ${freshGpus}
      )
      unless on (cluster, node, resource) ${reportedAbove}
      or on (cluster, node)
      max by (cluster, node) (
        kube_inventory_node_gpu_problem{problem="nothing_allocatable"}
        ${freshGpus}
      )
      unless on (cluster, node) ${deviceReportedAbove}
    )
    ${nodeInService}
  summary: >-
    Node {{ $labels.node }} has
    {{ with $labels.resource }}{{ $value }} unhealthy {{ . }}{{ else }}no healthy GPU{{ end }}

- alert: KubeInventoryGpuNotAdvertised
  expr: |
    (
      max by (cluster, node, resource) (
        kube_inventory_node_gpus{state="unadvertised"} > 0
        ${freshGpus}
      )
      or on (cluster, node)
      max by (cluster, node) (
        kube_inventory_node_gpu_problem{problem="not_advertised"}
        ${freshGpus}
      )
    )
    ${nodeInService}
    unless on (cluster, node) ${deviceReportedAbove}
  summary: >-
    Node {{ $labels.node }} is labelled with
    {{ with $labels.resource }}{{ $value }} {{ . }}{{ else }}GPUs{{ end }} that it does not offer

- alert: KubeInventoryGpuNodeNotReady
  expr: |
    group by (cluster, node) (
      kube_inventory_node_not_ready_gpus > 0
      ${freshGpus}
    )
    unless on (cluster, node) ${reportedAbove}
  summary: >-
    Node {{ $labels.node }} has GPUs and is not ready, though it is neither cordoned nor draining

- alert: KubeInventoryGpuRequestUnserved
  expr: |
    max by (cluster, resource) (
      kube_inventory_gpu_request_unserved_pods > 0
      unless on (cluster, job, instance, resource) kube_inventory_pending_gpus{reason=~"arriving|scalable|pool_limit"}
      ${freshGpus}
    )
    unless on (cluster, resource) ${reportedAbove}
  summary: >-
    No node offers {{ $labels.resource }}, which {{ $value }} pending pod(s) ask for

- alert: KubeInventoryGpuGroupOversubscribed
  expr: |
    max by (cluster, node, group) (
      kube_inventory_gpu_group_clamped_gpus > 0
      ${freshGpus}
    )
    ${nodeInService}
  summary: >-
    Shared GPU {{ $labels.group }} on node {{ $labels.node }} is oversubscribed by {{ $value | humanizePercentage }}

- alert: KubeInventoryGpuPoolOverLimit
  subject: pool
  expr: |
    max by (cluster, pool, resource, unit) (
      kube_inventory_pool_clamped > 0
      and on (cluster, job, instance, pool) kube_inventory_pool_gpu_info
      ${freshPools}
    )
  summary: >-
    GPU pool {{ $labels.pool }} has
    {{ if eq $labels.unit "byte" }}{{ $value | humanize1024 }}B{{ else }}{{ $value }}{{ end }}
    more {{ $labels.resource }} than its limit

# Between two backoffs the autoscaler tries again for up to 15 minutes, which the range bridges.
# Nothing tells that a group at zero has GPUs, but for the pods that wait for it.
- alert: KubeInventoryGpuPoolInBackoff
  subject: pool
  expr: |
    group by (cluster, pool) (
      last_over_time(kube_inventory_pool_info{state="backoff"}[20m])
      and on (cluster, job, instance, pool) (
        kube_inventory_pool_gpu_info
        or kube_inventory_pending_shortage_oldest_timestamp_seconds{resource=~".+/.+"}
      )
      ${freshPools}
    )
  summary: >-
    GPU pool {{ $labels.pool }} keeps failing to add nodes

# A pool adds whole nodes, so it can be at its limit below the threshold. One whose minimum is its
# maximum is full on purpose.
- alert: KubeInventoryGpuPoolNearLimit
  subject: pool
  expr: |
    max by (cluster, pool) (
      (
        kube_inventory_pool_capacity / (kube_inventory_pool_limit > 0) >= ${threshold}
        or kube_inventory_pool_capacity / (kube_inventory_pool_limit > 0)
        and on (cluster, job, instance, pool) kube_inventory_pool_info{state="at_limit"}
      )
      and on (cluster, job, instance, pool) kube_inventory_pool_gpu_info
      unless on (cluster, job, instance, pool) (
        kube_inventory_pool_info{state="static"}
        or kube_inventory_pool_min_nodes >= ignoring (resource, unit) kube_inventory_pool_limit{resource="nodes"}
      )
      ${freshPools}
    )
    unless on (cluster, pool) ALERTS{alertstate="firing", alertname="KubeInventoryGpuPoolOverLimit"}
  summary: >-
    GPU pool {{ $labels.pool }} holds {{ $value | humanizePercentage }} of its limit, and can add little or nothing

# Counts the quarter hours, of the last eight, in which a clamp ended: one burst spans two at most.
# - Where a scrape saw it end, the node is known. (14m30s is 15 steps in Prometheus 2 and 3 alike.)
# - Else clamps_total less clamped_values counts it. A node that joins or drains may clamp once as
#   its device plugin comes or goes, so each of those excuses one.
# It gives way, in turn: for a node taken out of service, to a clamp's own alert, and where it names
# no node, to itself naming one.
- alert: KubeInventoryClampFlapping
  expr: |
    count_over_time((
      (
        group by (cluster, node, resource, reason) (
          count_over_time((
            (kube_inventory_node_clamped offset 1m unless kube_inventory_node_clamped)
            and on (cluster, job, instance, reason) kube_inventory_clamped_values
          )[14m30s:1m])
          ${fresh}
        )
        or on (cluster, reason)
        max by (cluster, reason) (
          (kube_inventory_clamps_total - kube_inventory_clamped_values)
          - (kube_inventory_clamps_total offset 15m - kube_inventory_clamped_values offset 15m)
          ${fresh}
        )
        > on (cluster) group_left () (
          count by (cluster) (group by (cluster, node) (
            last_over_time(kube_inventory_node_info{state!="ready"}[20m])
            unless (kube_inventory_node_info{state!="ready"} offset 20m and kube_inventory_node_info{state!="ready"})
          ))
          or 0 * group by (cluster) (kube_inventory_clamps_total)
        )
      )
      ${nodeInService}
    )[2h:15m])
    >= ${threshold}
    and on (cluster) (kube_inventory_clamps_total ${fresh})
    unless on (cluster, node) (
      last_over_time(kube_inventory_node_info{state!="ready"}[2h])
      unless on (cluster, node) (kube_inventory_node_info{state="ready"} ${fresh})
    )
    unless on (cluster, node, resource) last_over_time(${reportedAbove}[2h])
    unless on (cluster, node, reason) group by (cluster, reason) (
      label_replace(last_over_time(ALERTS{alertstate="firing", alertname="KubeInventoryGpuGroupOversubscribed"}[2h]), "reason", "group_oversubscribed", "", "")
      or label_replace(last_over_time(ALERTS{alertstate="firing", alertname="KubeInventoryStorageNearlyFull"}[2h]), "reason", "storage_oversold", "", "")
      or label_replace(last_over_time(ALERTS{alertstate="firing", alertname="KubeInventoryGpuPoolOverLimit"}[2h]), "reason", "pool_over_limit", "", "")
      or ALERTS{alertname="KubeInventoryClampFlapping", node!=""}
    )
  summary: >-
    {{ $labels.reason }} clamps{{ with $labels.node }} of {{ $labels.resource }} on node {{ . }}{{ end }}
    came and went in {{ $value }} of the last 8 quarter hours

# With no shape at all the GPU pools are scaled to zero, and there is nothing to compare with.
- alert: KubeInventoryHardwareRejected
  expr: |
    count by (cluster) (group by (cluster, vendor, sku, gpus_per_node, vram_mib) (kube_inventory_shape_nodes > 0))
    and on (cluster) (
      kube_inventory_selected_shape_valid == 0
      ${freshGpus}
    )
  summary: >-
    The hardware config needs totalGpus: it is not the selected GPU shape (of {{ $value }} found)

- alert: KubeInventoryShapeCapacityDropped
  expr: |
    (
      max by (cluster, vendor, sku, gpus_per_node, vram_mib) (kube_inventory_shape_capacity_gpus ${freshGpus})
      or 0 * group by (cluster, vendor, sku, gpus_per_node, vram_mib) (max_over_time(kube_inventory_shape_capacity_gpus[6h]))
    )
    < (1 - ${threshold}) * max by (cluster, vendor, sku, gpus_per_node, vram_mib) (max_over_time(kube_inventory_shape_capacity_gpus[6h]))
    and on (cluster) (kube_inventory_synced ${freshGpus})
  summary: >-
    Nodes of {{ $labels.gpus_per_node }} x {{ $labels.sku }} are down to {{ $value }} GPUs in all

# A lack of room, or a scheduler that binds nothing, is one alert for each pool and resource. What a pod's own
# spec causes is one for its namespace.
# In a full cluster a pod's reason changes as others come and go. The second term keeps `exhausted`
# up for as long as the same pod waits, so that the wait does not start again each time.
# It gives way where the pods that no node could take are just those that an alert above reports.
- alert: KubeInventoryPodsPending
  subject: namespace pool
  expr: |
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
        ${freshFit}
      )
      or
      min by (cluster, namespace, reason) (
        kube_inventory_pending_oldest_timestamp_seconds{reason=~"no_node|too_large|constraint"}
        ${freshFit}
        unless (
          kube_inventory_pending_oldest_timestamp_seconds{reason!="constraint"}
          and on (cluster, job, instance) (
            sum by (cluster, job, instance) (kube_inventory_pending_pods{reason=~"no_node|too_large"})
            <= sum by (cluster, job, instance) (kube_inventory_gpu_request_unserved_pods)
          )
          and on (cluster) ${deviceReportedAbove}
        )
      )
    )
    >= 60 * ${threshold}
  summary: >-
    Pods{{ with $labels.namespace }} of namespace {{ . }}{{ end }} wait for a node{{ with $labels.resource }} with {{ . }}{{ end }}{{ with $labels.pool }} in pool {{ . }}{{ end }}
    with reason {{ $labels.reason }},
    the oldest for {{ $value | humanizeDuration }}

- alert: KubeInventoryAdmittedWithoutRoom
  subject: queue
  expr: |
    max by (cluster, queue) (
      kube_inventory_queue_unplaced_workloads
      ${freshQueues}
    )
  summary: >-
    {{ $value }} Workload(s) hold quota of queue {{ $labels.queue }}, and have pods that no node would take

# One whose LocalQueue is missing has no queue. Any other inactive one was stopped on purpose.
- alert: KubeInventoryNeverAdmitted
  subject: queue
  expr: |
    max by (cluster, queue) (
      (kube_inventory_queued_workloads{reason="never"} or kube_inventory_queued_workloads{queue=""})
      ${freshQueues}
    )
  summary: >-
    {{ $value }} Workload(s) {{ with $labels.queue }}can never be admitted by queue {{ . }}{{ else }}name a LocalQueue that does not exist{{ end }}

# Devices only: quota for CPU and memory is often set high, so that it never binds.
- alert: KubeInventoryQuotaWithoutNodes
  subject: flavor
  expr: |
    min by (cluster, flavor, resource) (
      kube_inventory_flavor_unbacked{resource=~".+/.+"}
      ${freshQueues}
    )
    > 0
  summary: >-
    Flavor {{ $labels.flavor }} has quota for {{ $value }} more {{ $labels.resource }} than its nodes have, or pools may add

- alert: KubeInventoryGpusIdleForQuota
  subject: queue
  expr: |
    time() - min by (cluster, queue, resource) (
      kube_inventory_queued_with_room_timestamp_seconds
      ${freshQueues}
    )
    >= 60 * ${threshold}
  summary: >-
    A Workload has waited {{ $value | humanizeDuration }} for quota of queue {{ $labels.queue }},
    while nodes have the {{ $labels.resource }} free for it

# A pod that is pinned to its zone does not count: more nodes would not help, and it is by design.
- alert: KubeInventoryLossNotSurvived
  subject: label value
  expr: |
    max by (cluster, label, value) (
      (kube_inventory_loss_pods{fate="no_room"} or 0 * kube_inventory_loss_down_workloads)
      ${freshFit}
    )
  summary: >-
    The loss of {{ $labels.label }}={{ $labels.value }} would leave
    {{ if $value }}{{ $value }} pod(s) without room{{ else }}a workload with no replica running{{ end }}

# A budget that refuses only while its pods are unhealthy is doing its job.
- alert: KubeInventoryBudgetBlocksDrains
  subject: namespace
  expr: |
    max by (cluster, namespace) (
      sum without (cause) (kube_inventory_drain_blocking_budgets{cause!="unhealthy_pods"})
      ${freshBudgets}
    )
  summary: >-
    {{ $value }} disruption budget(s) of namespace {{ $labels.namespace }} would hang a drain even with every pod healthy

# What counts is the room after preemption where the profile has a priority, or its quota if that is less.
# What pools may add comes on top. Where that is unbounded or unknown, only the quota counts.
# count_values turns minReplicas into a label, so that the summary can give both figures.
- alert: KubeInventoryProfileDoesNotFit
  expr: |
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
          ${freshQuotas},
          "limit", "quota", "", ""
        )
      )
      ${freshFit}
    )
    * on (cluster, profile) group_left (wanted)
    count_values by (cluster, profile) ("wanted", max by (cluster, profile) (kube_inventory_fit_wanted_replicas))
  summary: >-
    Only {{ $value }} of the {{ $labels.wanted }} wanted replicas of {{ $labels.profile }} still fit

- alert: KubeInventoryProfileUnmatched
  expr: |
    max by (cluster, profile) (
      kube_inventory_fit_like_matched
      ${fresh}
    )
    == 0
  summary: >-
    No pod matches the like of profile {{ $labels.profile }}, so it has no count and no alert on it can fire

- alert: KubeInventoryFailureDomainUnmatched
  subject: label
  expr: |
    max by (cluster, label) (
      kube_inventory_loss_domains
      ${fresh}
    )
    == 0
  summary: >-
    No node has the label {{ $labels.label }} of failureDomains, so no alert on its loss can fire

- alert: KubeInventoryStorageNearlyFull
  expr: |
    max by (cluster, storage_class) (
      kube_inventory_storage_requested_bytes / kube_inventory_storage_allocatable_bytes
      ${freshStorage}
    )
    >= ${threshold}
  summary: >-
    Volumes claim {{ $value | humanizePercentage }} of storage class {{ $labels.storage_class }}

# These two read the rules of review.yaml.
- alert: KubeInventoryGpuTypeFillingUp
  expr: |
    min by (cluster, sku) (sku:kube_inventory_days_until_full:ratio) < ${threshold}
  summary: >-
    At last week's growth, {{ $labels.sku }} will be full in {{ $value | printf "%.0f" }} day(s)

- alert: KubeInventoryGpusHeldIdle
  subject: namespace
  expr: |
    count by (cluster, namespace, kind) (
      max_over_time(device:kube_inventory_gpu_activity:max[${threshold}h]) < 0.01
      and count_over_time(device:kube_inventory_gpu_activity:max[${threshold}h:5m]) >= 12 * ${threshold}
      and device:kube_inventory_gpu_activity:max offset ${threshold}h
      and ignoring (team) device:kube_inventory_gpu_idle:bool == 1
    )
  summary: >-
    Namespace {{ or $labels.exported_namespace $labels.namespace }} holds {{ $value }} GPU(s) of kind
    {{ $labels.kind }} that have done no work for hours

# In a fleet, absent() stays quiet while any cluster reports. A cluster is missed if it has a target
# or reported within a day.
- alert: KubeInventoryDown
  expr: |
    group by (cluster) (up{job="kube-inventory"} or last_over_time(kube_inventory_build_info{cluster!=""}[1d]))
    unless on (cluster) kube_inventory_build_info
    or on () absent(kube_inventory_build_info)
  summary: >-
    No kube-inventory replica answers scrapes, so no capacity alert can fire

- alert: KubeInventoryNotSynced
  expr: |
    count by (cluster) (group by (cluster, kind) (kube_inventory_synced == 0))
    ${noHealthyReplica}
    unless on (cluster) (kube_inventory_stale == 1 and kube_inventory_synced == 1)
  summary: >-
    kube-inventory has not finished its first list of {{ $value }} kind(s)

- alert: KubeInventoryStale
  expr: |
    max by (cluster) (
      time() - kube_inventory_watch_last_success_timestamp_seconds
      and kube_inventory_stale == 1 and kube_inventory_synced == 1
    )
    ${noHealthyReplica}
  summary: >-
    kube-inventory has figures that the API server last confirmed {{ $value | humanizeDuration }} ago

# A kind that rbac.optionalKinds switches off is forbidden on purpose.
# One outdated role lacks many kinds, so they are counted.
- alert: KubeInventoryForbidden
  expr: |
    count by (cluster) (min by (cluster, kind) (kube_inventory_forbidden{kind!~"${kindsSwitchedOff}"}) == 1)
  summary: >-
    kube-inventory may not read {{ $value }} kind(s), so some figures are missing or uncertain

- alert: KubeInventoryConfigReloadFailed
  expr: |
    min by (cluster) (kube_inventory_config_last_reload_successful) == 0
  summary: >-
    kube-inventory has refused a changed config, and still uses the last good one

- alert: KubeInventoryMetricsLeftOut
  expr: |
    max by (cluster) (increase(kube_inventory_family_errors_total[10m])) > 0
  summary: >-
    kube-inventory keeps leaving a metric family out of its scrapes, so alerts on it cannot fire

- alert: KubeInventoryInvalidObjects
  expr: |
    max by (cluster, kind) (
      kube_inventory_invalid_objects > 0
      unless kube_inventory_stale == 1
    )
  summary: >-
    {{ $value }} of the {{ $labels.kind }} hold a value that kube-inventory cannot read
