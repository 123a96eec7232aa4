kube_inventory_node_capacity:
  type: gauge
  node=dra,resource=cpu,unit=core: 8.0
  node=dra,resource=memory,unit=byte: 34359738368.0
  node=dra,resource=pods,unit=integer: 110.0
  node=h100-a,resource=cpu,unit=core: 96.0
  node=h100-a,resource=memory,unit=byte: 70866960384.0
  node=h100-a,resource=nvidia.com/gpu,unit=integer: 8.0
  node=h100-a,resource=pods,unit=integer: 110.0
  node=h100-b,resource=cpu,unit=core: 96.0
  node=h100-b,resource=memory,unit=byte: 1099511627776.0
  node=h100-b,resource=nvidia.com/gpu,unit=integer: 8.0
  node=h100-b,resource=pods,unit=integer: 110.0
  node=kai,resource=cpu,unit=core: 32.0
  node=kai,resource=memory,unit=byte: 137438953472.0
  node=kai,resource=nvidia.com/gpu,unit=integer: 2.0
  node=kai,resource=pods,unit=integer: 110.0
  node=vm,resource=cpu,unit=core: 16.0
  node=vm,resource=memory,unit=byte: 68719476736.0
  node=vm,resource=nvidia.com/GA102GL_A10,unit=integer: 4.0
  node=vm,resource=pods,unit=integer: 110.0
kube_inventory_node_allocatable:
  type: gauge
  node=dra,resource=cpu,unit=core: 8.0
  node=dra,resource=memory,unit=byte: 34359738368.0
  node=dra,resource=pods,unit=integer: 110.0
  node=h100-a,resource=cpu,unit=core: 95.5
  node=h100-a,resource=memory,unit=byte: 68719476736.0
  node=h100-a,resource=nvidia.com/gpu,unit=integer: 7.0
  node=h100-a,resource=pods,unit=integer: 110.0
  node=h100-b,resource=cpu,unit=core: 96.0
  node=h100-b,resource=memory,unit=byte: 1099511627776.0
  node=h100-b,resource=nvidia.com/gpu,unit=integer: 8.0
  node=h100-b,resource=pods,unit=integer: 110.0
  node=kai,resource=cpu,unit=core: 32.0
  node=kai,resource=memory,unit=byte: 137438953472.0
  node=kai,resource=nvidia.com/gpu,unit=integer: 2.0
  node=kai,resource=pods,unit=integer: 110.0
  node=vm,resource=cpu,unit=core: 16.0
  node=vm,resource=memory,unit=byte: 68719476736.0
  node=vm,resource=nvidia.com/GA102GL_A10,unit=integer: 4.0
  node=vm,resource=pods,unit=integer: 110.0
kube_inventory_node_requested:
  type: gauge
  node=dra,resource=cpu,unit=core: 0.0
  node=dra,resource=memory,unit=byte: 0.0
  node=dra,resource=pods,unit=integer: 0.0
  node=h100-a,resource=cpu,unit=core: 20.0
  node=h100-a,resource=memory,unit=byte: 66571993088.0
  node=h100-a,resource=nvidia.com/gpu,unit=integer: 3.0
  node=h100-a,resource=pods,unit=integer: 2.0
  node=h100-b,resource=cpu,unit=core: 100.0
  node=h100-b,resource=memory,unit=byte: 0.0
  node=h100-b,resource=nvidia.com/gpu,unit=integer: 0.0
  node=h100-b,resource=pods,unit=integer: 1.0
  node=kai,resource=cpu,unit=core: 1.5
  node=kai,resource=memory,unit=byte: 0.0
  node=kai,resource=nvidia.com/gpu,unit=integer: 1.0
  node=kai,resource=pods,unit=integer: 2.0
  node=vm,resource=cpu,unit=core: 0.0
  node=vm,resource=memory,unit=byte: 0.0
  node=vm,resource=nvidia.com/GA102GL_A10,unit=integer: 0.0
  node=vm,resource=pods,unit=integer: 0.0
kube_inventory_node_available:
  type: gauge
  node=dra,resource=cpu,unit=core: 8.0
  node=dra,resource=memory,unit=byte: 34359738368.0
  node=dra,resource=pods,unit=integer: 110.0
  node=h100-a,resource=cpu,unit=core: 75.5
  node=h100-a,resource=memory,unit=byte: 2147483648.0
  node=h100-a,resource=nvidia.com/gpu,unit=integer: 4.0
  node=h100-a,resource=pods,unit=integer: 108.0
  node=h100-b,resource=cpu,unit=core: 0.0
  node=h100-b,resource=memory,unit=byte: 1099511627776.0
  node=h100-b,resource=nvidia.com/gpu,unit=integer: 8.0
  node=h100-b,resource=pods,unit=integer: 109.0
  node=kai,resource=cpu,unit=core: 30.5
  node=kai,resource=memory,unit=byte: 137438953472.0
  node=kai,resource=nvidia.com/gpu,unit=integer: 1.0
  node=kai,resource=pods,unit=integer: 108.0
  node=vm,resource=cpu,unit=core: 16.0
  node=vm,resource=memory,unit=byte: 68719476736.0
  node=vm,resource=nvidia.com/GA102GL_A10,unit=integer: 4.0
  node=vm,resource=pods,unit=integer: 110.0
kube_inventory_node_info:
  type: gauge
  instance_type=,node=dra,pool=,state=ready,zone=: 1.0
  instance_type=,node=h100-a,pool=training,state=ready,zone=a: 1.0
  instance_type=,node=h100-b,pool=training,state=cordoned,zone=b: 1.0
  instance_type=,node=kai,pool=shared,state=ready,zone=: 1.0
  instance_type=,node=vm,pool=,state=ready,zone=: 1.0
kube_inventory_node_created_timestamp_seconds:
  type: gauge
  node=h100-a: 1767225600.0
kube_inventory_node_gpus:
  type: gauge
  node=dra,resource=gpu.nvidia.com,state=in_use: 1.0
  node=dra,resource=gpu.nvidia.com,state=terminating: 0.0
  node=dra,resource=gpu.nvidia.com,state=usable: 1.0
  node=dra,resource=gpu.nvidia.com,state=stranded: 0.0
  node=dra,resource=gpu.nvidia.com,state=unschedulable: 0.0
  node=dra,resource=gpu.nvidia.com,state=unhealthy: 0.0
  node=dra,resource=gpu.nvidia.com,state=unadvertised: 0.0
  node=h100-a,resource=nvidia.com/gpu,state=in_use: 2.0
  node=h100-a,resource=nvidia.com/gpu,state=terminating: 1.0
  node=h100-a,resource=nvidia.com/gpu,state=usable: 2.0
  node=h100-a,resource=nvidia.com/gpu,state=stranded: 2.0
  node=h100-a,resource=nvidia.com/gpu,state=unschedulable: 0.0
  node=h100-a,resource=nvidia.com/gpu,state=unhealthy: 1.0
  node=h100-a,resource=nvidia.com/gpu,state=unadvertised: 0.0
  node=h100-b,resource=nvidia.com/gpu,state=in_use: 0.0
  node=h100-b,resource=nvidia.com/gpu,state=terminating: 0.0
  node=h100-b,resource=nvidia.com/gpu,state=usable: 0.0
  node=h100-b,resource=nvidia.com/gpu,state=stranded: 0.0
  node=h100-b,resource=nvidia.com/gpu,state=unschedulable: 8.0
  node=h100-b,resource=nvidia.com/gpu,state=unhealthy: 0.0
  node=h100-b,resource=nvidia.com/gpu,state=unadvertised: 0.0
  node=kai,resource=nvidia.com/gpu,state=in_use: 1.0
  node=kai,resource=nvidia.com/gpu,state=terminating: 0.0
  node=kai,resource=nvidia.com/gpu,state=usable: 1.0
  node=kai,resource=nvidia.com/gpu,state=stranded: 0.0
  node=kai,resource=nvidia.com/gpu,state=unschedulable: 0.0
  node=kai,resource=nvidia.com/gpu,state=unhealthy: 0.0
  node=kai,resource=nvidia.com/gpu,state=unadvertised: 0.0
  node=vm,resource=nvidia.com/GA102GL_A10,state=in_use: 0.0
  node=vm,resource=nvidia.com/GA102GL_A10,state=terminating: 0.0
  node=vm,resource=nvidia.com/GA102GL_A10,state=usable: 4.0
  node=vm,resource=nvidia.com/GA102GL_A10,state=stranded: 0.0
  node=vm,resource=nvidia.com/GA102GL_A10,state=unschedulable: 0.0
  node=vm,resource=nvidia.com/GA102GL_A10,state=unhealthy: 0.0
  node=vm,resource=nvidia.com/GA102GL_A10,state=unadvertised: 0.0
kube_inventory_node_held_gpus:
  type: gauge
  kind=dra,namespace=ml,node=dra,sku=l4: 1.0
  kind=card,namespace=ml,node=h100-a,sku=h100_sxm: 3.0
  kind=card,namespace=ml,node=kai,sku=a100_sxm: 0.5
kube_inventory_node_clamped:
  type: gauge
  node=h100-b,reason=overcommitted,resource=cpu,unit=core: 4.0
kube_inventory_gpu_group_requested_gpus:
  type: gauge
  group=g1,mode=sm-sharing,node=kai: 0.5
kube_inventory_gpu_group_available_gpus:
  type: gauge
  group=g1,mode=sm-sharing,node=kai: 0.5
kube_inventory_gpu_group_clamped_gpus:
  type: gauge
  group=g1,mode=sm-sharing,node=kai: 0.0
kube_inventory_gpu_group_available_memory_bytes:
  type: gauge
  group=g1,mode=sm-sharing,node=kai: 20971520000.0
kube_inventory_cluster_capacity:
  type: gauge
  resource=cpu,unit=core: 248.0
  resource=memory,unit=byte: 1410896756736.0
  resource=nvidia.com/GA102GL_A10,unit=integer: 4.0
  resource=nvidia.com/gpu,unit=integer: 18.0
  resource=pods,unit=integer: 550.0
kube_inventory_cluster_allocatable:
  type: gauge
  resource=cpu,unit=core: 247.5
  resource=memory,unit=byte: 1408749273088.0
  resource=nvidia.com/GA102GL_A10,unit=integer: 4.0
  resource=nvidia.com/gpu,unit=integer: 17.0
  resource=pods,unit=integer: 550.0
kube_inventory_cluster_requested:
  type: gauge
  resource=cpu,unit=core: 121.5
  resource=memory,unit=byte: 66571993088.0
  resource=nvidia.com/GA102GL_A10,unit=integer: 0.0
  resource=nvidia.com/gpu,unit=integer: 4.0
  resource=pods,unit=integer: 5.0
kube_inventory_cluster_available:
  type: gauge
  resource=cpu,unit=core: 130.0
  resource=memory,unit=byte: 242665652224.0
  resource=nvidia.com/GA102GL_A10,unit=integer: 4.0
  resource=nvidia.com/gpu,unit=integer: 5.0
  resource=pods,unit=integer: 436.0
kube_inventory_cluster_available_unschedulable:
  type: gauge
  resource=cpu,unit=core: 0.0
  resource=memory,unit=byte: 1099511627776.0
  resource=nvidia.com/GA102GL_A10,unit=integer: 0.0
  resource=nvidia.com/gpu,unit=integer: 8.0
  resource=pods,unit=integer: 109.0
kube_inventory_cluster_largest_available:
  type: gauge
  resource=cpu,unit=core: 75.5
  resource=memory,unit=byte: 137438953472.0
  resource=nvidia.com/GA102GL_A10,unit=integer: 4.0
  resource=nvidia.com/gpu,unit=integer: 4.0
  resource=pods,unit=integer: 110.0
kube_inventory_namespace_requested:
  type: gauge
  namespace=batch,resource=cpu,unit=core: 100.0
  namespace=batch,resource=pods,unit=integer: 1.0
  namespace=kai-resource-reservation,resource=nvidia.com/gpu,unit=integer: 1.0
  namespace=kai-resource-reservation,resource=pods,unit=integer: 1.0
  namespace=ml,resource=cpu,unit=core: 21.5
  namespace=ml,resource=memory,unit=byte: 66571993088.0
  namespace=ml,resource=nvidia.com/gpu,unit=integer: 3.0
  namespace=ml,resource=pods,unit=integer: 3.0
kube_inventory_namespace_gpus:
  type: gauge
  kind=card,namespace=ml,sku=a100_sxm: 0.5
  kind=card,namespace=ml,sku=h100_sxm: 3.0
  kind=dra,namespace=ml,sku=l4: 1.0
kube_inventory_pending_requested:
  type: gauge
  resource=cpu,unit=core: 0.25
  resource=nvidia.com/gpu,unit=integer: 8.0
  resource=pods,unit=integer: 1.0
kube_inventory_clamped_values:
  type: gauge
  reason=overcommitted: 1.0
  reason=negative_capacity: 0.0
  reason=negative_allocatable: 0.0
  reason=negative_request: 0.0
  reason=allocatable_above_capacity: 0.0
  reason=group_oversubscribed: 0.0
  reason=storage_oversold: 1.0
  reason=pool_over_limit: 0.0
  reason=quota_overdrawn: 0.0
kube_inventory_clamps:
  type: counter
  reason=overcommitted: 1.0
  reason=negative_capacity: 0.0
  reason=negative_allocatable: 0.0
  reason=negative_request: 0.0
  reason=allocatable_above_capacity: 0.0
  reason=group_oversubscribed: 0.0
  reason=storage_oversold: 1.0
  reason=pool_over_limit: 0.0
  reason=quota_overdrawn: 0.0
kube_inventory_gpus:
  type: gauge
  kind=card,pool=,resource=nvidia.com/GA102GL_A10,sku=a10,state=in_use,vendor=nvidia,zone=: 0.0
  kind=card,pool=,resource=nvidia.com/GA102GL_A10,sku=a10,state=terminating,vendor=nvidia,zone=: 0.0
  kind=card,pool=,resource=nvidia.com/GA102GL_A10,sku=a10,state=usable,vendor=nvidia,zone=: 4.0
  kind=card,pool=,resource=nvidia.com/GA102GL_A10,sku=a10,state=stranded,vendor=nvidia,zone=: 0.0
  kind=card,pool=,resource=nvidia.com/GA102GL_A10,sku=a10,state=unschedulable,vendor=nvidia,zone=: 0.0
  kind=card,pool=,resource=nvidia.com/GA102GL_A10,sku=a10,state=unhealthy,vendor=nvidia,zone=: 0.0
  kind=card,pool=,resource=nvidia.com/GA102GL_A10,sku=a10,state=unadvertised,vendor=nvidia,zone=: 0.0
  kind=card,pool=shared,resource=nvidia.com/gpu,sku=a100_sxm,state=in_use,vendor=nvidia,zone=: 1.0
  kind=card,pool=shared,resource=nvidia.com/gpu,sku=a100_sxm,state=terminating,vendor=nvidia,zone=: 0.0
  kind=card,pool=shared,resource=nvidia.com/gpu,sku=a100_sxm,state=usable,vendor=nvidia,zone=: 1.0
  kind=card,pool=shared,resource=nvidia.com/gpu,sku=a100_sxm,state=stranded,vendor=nvidia,zone=: 0.0
  kind=card,pool=shared,resource=nvidia.com/gpu,sku=a100_sxm,state=unschedulable,vendor=nvidia,zone=: 0.0
  kind=card,pool=shared,resource=nvidia.com/gpu,sku=a100_sxm,state=unhealthy,vendor=nvidia,zone=: 0.0
  kind=card,pool=shared,resource=nvidia.com/gpu,sku=a100_sxm,state=unadvertised,vendor=nvidia,zone=: 0.0
  kind=card,pool=training,resource=nvidia.com/gpu,sku=h100_sxm,state=in_use,vendor=nvidia,zone=a: 2.0
  kind=card,pool=training,resource=nvidia.com/gpu,sku=h100_sxm,state=terminating,vendor=nvidia,zone=a: 1.0
  kind=card,pool=training,resource=nvidia.com/gpu,sku=h100_sxm,state=usable,vendor=nvidia,zone=a: 2.0
  kind=card,pool=training,resource=nvidia.com/gpu,sku=h100_sxm,state=stranded,vendor=nvidia,zone=a: 2.0
  kind=card,pool=training,resource=nvidia.com/gpu,sku=h100_sxm,state=unschedulable,vendor=nvidia,zone=a: 0.0
  kind=card,pool=training,resource=nvidia.com/gpu,sku=h100_sxm,state=unhealthy,vendor=nvidia,zone=a: 1.0
  kind=card,pool=training,resource=nvidia.com/gpu,sku=h100_sxm,state=unadvertised,vendor=nvidia,zone=a: 0.0
  kind=card,pool=training,resource=nvidia.com/gpu,sku=h100_sxm,state=in_use,vendor=nvidia,zone=b: 0.0
  kind=card,pool=training,resource=nvidia.com/gpu,sku=h100_sxm,state=terminating,vendor=nvidia,zone=b: 0.0
  kind=card,pool=training,resource=nvidia.com/gpu,sku=h100_sxm,state=usable,vendor=nvidia,zone=b: 0.0
  kind=card,pool=training,resource=nvidia.com/gpu,sku=h100_sxm,state=stranded,vendor=nvidia,zone=b: 0.0
  kind=card,pool=training,resource=nvidia.com/gpu,sku=h100_sxm,state=unschedulable,vendor=nvidia,zone=b: 8.0
  kind=card,pool=training,resource=nvidia.com/gpu,sku=h100_sxm,state=unhealthy,vendor=nvidia,zone=b: 0.0
  kind=card,pool=training,resource=nvidia.com/gpu,sku=h100_sxm,state=unadvertised,vendor=nvidia,zone=b: 0.0
  kind=dra,pool=,resource=gpu.nvidia.com,sku=l4,state=in_use,vendor=nvidia,zone=: 1.0
  kind=dra,pool=,resource=gpu.nvidia.com,sku=l4,state=terminating,vendor=nvidia,zone=: 0.0
  kind=dra,pool=,resource=gpu.nvidia.com,sku=l4,state=usable,vendor=nvidia,zone=: 1.0
  kind=dra,pool=,resource=gpu.nvidia.com,sku=l4,state=stranded,vendor=nvidia,zone=: 0.0
  kind=dra,pool=,resource=gpu.nvidia.com,sku=l4,state=unschedulable,vendor=nvidia,zone=: 0.0
  kind=dra,pool=,resource=gpu.nvidia.com,sku=l4,state=unhealthy,vendor=nvidia,zone=: 0.0
  kind=dra,pool=,resource=gpu.nvidia.com,sku=l4,state=unadvertised,vendor=nvidia,zone=: 0.0
kube_inventory_shape_nodes:
  type: gauge
  gpus_per_node=8,sku=h100_sxm,vendor=nvidia,vram_mib=81559: 2.0
  gpus_per_node=4,sku=a10,vendor=nvidia,vram_mib=: 1.0
  gpus_per_node=2,sku=a100_sxm,vendor=nvidia,vram_mib=40000: 1.0
  gpus_per_node=2,sku=l4,vendor=nvidia,vram_mib=23034: 1.0
kube_inventory_shape_free_nodes:
  type: gauge
  gpus_per_node=8,sku=h100_sxm,vendor=nvidia,vram_mib=81559: 0.0
  gpus_per_node=4,sku=a10,vendor=nvidia,vram_mib=: 1.0
  gpus_per_node=2,sku=a100_sxm,vendor=nvidia,vram_mib=40000: 0.0
  gpus_per_node=2,sku=l4,vendor=nvidia,vram_mib=23034: 0.0
kube_inventory_shape_capacity_gpus:
  type: gauge
  gpus_per_node=8,sku=h100_sxm,vendor=nvidia,vram_mib=81559: 16.0
  gpus_per_node=4,sku=a10,vendor=nvidia,vram_mib=: 4.0
  gpus_per_node=2,sku=a100_sxm,vendor=nvidia,vram_mib=40000: 2.0
  gpus_per_node=2,sku=l4,vendor=nvidia,vram_mib=23034: 2.0
kube_inventory_shape_available_gpus:
  type: gauge
  gpus_per_node=8,sku=h100_sxm,vendor=nvidia,vram_mib=81559: 4.0
  gpus_per_node=4,sku=a10,vendor=nvidia,vram_mib=: 4.0
  gpus_per_node=2,sku=a100_sxm,vendor=nvidia,vram_mib=40000: 1.0
  gpus_per_node=2,sku=l4,vendor=nvidia,vram_mib=23034: 1.0
kube_inventory_selected_shape_capacity_gpus:
  type: gauge
  gpus_per_node=8,sku=h100_sxm,vendor=nvidia,vram_mib=81559: 16.0
kube_inventory_selected_shape_inventory_gpus:
  type: gauge
  gpus_per_node=8,sku=h100_sxm,vendor=nvidia,vram_mib=81559: 16.0
kube_inventory_selected_shape_budget_gpus:
  type: gauge
  gpus_per_node=8,sku=h100_sxm,vendor=nvidia,vram_mib=81559: 12.0
kube_inventory_selected_shape_available_gpus:
  type: gauge
  gpus_per_node=8,sku=h100_sxm,vendor=nvidia,vram_mib=81559: 4.0
kube_inventory_selected_shape_valid:
  type: gauge
  ? ''
  : 1.0
kube_inventory_gpu_class_allocatable:
  type: gauge
  class=a10: 4.0
kube_inventory_gpu_class_available:
  type: gauge
  class=a10: 4.0
kube_inventory_gpu_class_largest_available:
  type: gauge
  class=a10: 4.0
kube_inventory_gpu_class_info:
  type: gauge
  active=true,class=a10,mode=,model=,resource=nvidia.com/GA102GL_A10,vendor=: 1.0
kube_inventory_storage_allocatable_bytes:
  type: gauge
  storage_class=fast: 107374182400.0
kube_inventory_storage_requested_bytes:
  type: gauge
  storage_class=cloud: 5368709120.0
  storage_class=fast: 128849018880.0
kube_inventory_storage_available_bytes:
  type: gauge
  storage_class=fast: 0.0
kube_inventory_storage_clamped_bytes:
  type: gauge
  storage_class=cloud: 0.0
  storage_class=fast: 21474836480.0
kube_inventory_fit_replicas:
  type: gauge
  profile=trainer: 2.0
  profile=desktop: 2.0
kube_inventory_fit_replicas_at_least:
  type: gauge
  profile=trainer: 2.0
  profile=desktop: 2.0
kube_inventory_fit_replicas_after_preemption:
  type: gauge
  profile=trainer: 7.0
kube_inventory_fit_upper_bound:
  type: gauge
  profile=trainer: 0.0
  profile=desktop: 0.0
kube_inventory_fit_wanted_replicas:
  type: gauge
  profile=trainer: 3.0
kube_inventory_fit_limited_nodes:
  type: gauge
  profile=trainer,reason=selector: 3.0
  profile=trainer,reason=memory: 1.0
  profile=trainer,reason=taint: 1.0
  profile=trainer,reason=unschedulable: 1.0
  profile=desktop,reason=nvidia.com/GA102GL_A10: 4.0
  profile=desktop,reason=unschedulable: 1.0
kube_inventory_pending_pods:
  type: gauge
  namespace=batch,reason=too_large: 1.0
kube_inventory_pending_gpus:
  type: gauge
  reason=too_large,resource=nvidia.com/gpu: 8.0
kube_inventory_pending_checked_timestamp_seconds:
  type: gauge
kube_inventory_node_drain_blockers:
  type: gauge
  cause=no_controller,node=h100-a: 1.0
  cause=no_controller,node=h100-b: 1.0
  cause=no_controller,node=kai: 2.0
kube_inventory_drain_checked_timestamp_seconds:
  type: gauge
kube_inventory_synced:
  type: gauge
  kind=bindrequests: 1.0
  kind=nodes: 1.0
  kind=persistentvolumes: 1.0
  kind=pods: 1.0
  kind=resourceclaims: 1.0
  kind=resourceslices: 1.0
kube_inventory_stale:
  type: gauge
  kind=bindrequests: 0.0
  kind=nodes: 0.0
  kind=persistentvolumes: 0.0
  kind=pods: 0.0
  kind=resourceclaims: 0.0
  kind=resourceslices: 0.0
kube_inventory_forbidden:
  type: gauge
  kind=bindrequests: 0.0
  kind=clusterqueues: 0.0
  kind=cohorts: 0.0
  kind=configmaps: 0.0
  kind=csidrivers: 0.0
  kind=csinodes: 0.0
  kind=csistoragecapacities: 0.0
  kind=daemonsets: 0.0
  kind=deployments: 0.0
  kind=deviceclasses: 0.0
  kind=devicetaintrules: 0.0
  kind=gpuclasses: 0.0
  kind=horizontalpodautoscalers: 0.0
  kind=jobs: 0.0
  kind=limitranges: 0.0
  kind=localqueues: 0.0
  kind=namespaces: 0.0
  kind=nodeclaims: 0.0
  kind=nodepools: 0.0
  kind=nodes: 0.0
  kind=persistentvolumeclaims: 0.0
  kind=persistentvolumes: 0.0
  kind=poddisruptionbudgets: 0.0
  kind=podgroups.scheduling.k8s.io: 0.0
  kind=podgroups.scheduling.run.ai: 0.0
  kind=podgroups.scheduling.volcano.sh: 0.0
  kind=pods: 0.0
  kind=priorityclasses: 0.0
  kind=resourceclaims: 0.0
  kind=resourceclaimtemplates: 0.0
  kind=resourceflavors: 0.0
  kind=resourcequotas: 0.0
  kind=resourceslices: 0.0
  kind=runtimeclasses: 0.0
  kind=scaledobjects: 0.0
  kind=statefulsets: 0.0
  kind=storageclasses: 0.0
  kind=topologies: 0.0
  kind=volumeattachments: 0.0
  kind=workloads.kueue.x-k8s.io: 0.0
kube_inventory_invalid_objects:
  type: gauge
  kind=bindrequests: 0.0
  kind=nodes: 0.0
  kind=persistentvolumes: 0.0
  kind=pods: 0.0
  kind=resourceclaims: 0.0
  kind=resourceslices: 0.0
kube_inventory_config_last_reload_successful:
  type: gauge
  ? ''
  : 1.0
kube_inventory_log_lines_dropped:
  type: counter
  ? ''
  : 0.0
kube_inventory_build_info:
  type: gauge
kube_inventory_family_errors:
  type: counter
  ? ''
  : 0.0
process_virtual_memory_bytes:
  type: gauge
process_resident_memory_bytes:
  type: gauge
process_start_time_seconds:
  type: gauge
process_cpu_seconds:
  type: counter
process_open_fds:
  type: gauge
process_max_fds:
  type: gauge
