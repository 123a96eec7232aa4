show:
  exit: 0
  stdout:
    node_states: {cordoned: 1, ready: 4}
    resources:
    - {resource: cpu, capacity: '248', allocatable: '247.5', requested: '121.5', available: '130', available_unschedulable: '0', largest_available: '75.5', pending: '0.25'}
    - {resource: memory, capacity: '1410896756736', allocatable: '1408749273088', requested: '66571993088', available: '242665652224', available_unschedulable: '1099511627776', largest_available: '137438953472',
      pending: '0'}
    - {resource: pods, capacity: '550', allocatable: '550', requested: '5', available: '436', available_unschedulable: '109', largest_available: '110', pending: '1'}
    - {resource: nvidia.com/GA102GL_A10, capacity: '4', allocatable: '4', requested: '0', available: '4', available_unschedulable: '0', largest_available: '4', pending: '0'}
    - {resource: nvidia.com/gpu, capacity: '18', allocatable: '17', requested: '4', available: '5', available_unschedulable: '8', largest_available: '4', pending: '8'}
    gpus:
    - {vendor: nvidia, sku: h100_sxm, resource: nvidia.com/gpu, kind: card, total: 16, unadvertised: 0, unhealthy: 1, in_use: 2, terminating: 1, unschedulable: 8, usable: 2, stranded: 2}
    - {vendor: nvidia, sku: a10, resource: nvidia.com/GA102GL_A10, kind: card, total: 4, unadvertised: 0, unhealthy: 0, in_use: 0, terminating: 0, unschedulable: 0, usable: 4, stranded: 0}
    - {vendor: nvidia, sku: a100_sxm, resource: nvidia.com/gpu, kind: card, total: 2, unadvertised: 0, unhealthy: 0, in_use: 1, terminating: 0, unschedulable: 0, usable: 1, stranded: 0}
    - {vendor: nvidia, sku: l4, resource: gpu.nvidia.com, kind: dra, total: 2, unadvertised: 0, unhealthy: 0, in_use: 1, terminating: 0, unschedulable: 0, usable: 1, stranded: 0}
    shapes:
    - {vendor: nvidia, sku: h100_sxm, gpus_per_node: 8, vram_mib: 81559, nodes: 2, free_nodes: 0, capacity_gpus: 16, available_gpus: 4, selected: true, scalable_gpus: null}
    - {vendor: nvidia, sku: a10, gpus_per_node: 4, vram_mib: null, nodes: 1, free_nodes: 1, capacity_gpus: 4, available_gpus: 4, selected: false, scalable_gpus: null}
    - {vendor: nvidia, sku: a100_sxm, gpus_per_node: 2, vram_mib: 40000, nodes: 1, free_nodes: 0, capacity_gpus: 2, available_gpus: 1, selected: false, scalable_gpus: null}
    - {vendor: nvidia, sku: l4, gpus_per_node: 2, vram_mib: 23034, nodes: 1, free_nodes: 0, capacity_gpus: 2, available_gpus: 1, selected: false, scalable_gpus: null}
    fit:
    - profile: trainer
      requests: {cpu: '8', memory: '1073741824', nvidia.com/gpu: '1'}
      replicas: 2
      replicas_at_least: 2
      replicas_after_preemption: 7
      replicas_after_scale_up: null
      scalable_pools: []
      quota_replicas: null
      quota_refusal: null
      wanted_replicas: 3
      upper_bound: false
      unmodelled: []
      limited_nodes: {selector: 3, memory: 1, taint: 1, unschedulable: 1}
      assumes: ['the cluster has none of what is not in the input: resourceclaimtemplates, deviceclasses, devicetaintrules, gpuclasses, clusterqueues, cohorts, localqueues, resourceflavors, topologies,
          workloads.kueue.x-k8s.io, podgroups.scheduling.k8s.io, podgroups.scheduling.volcano.sh, podgroups.scheduling.run.ai, csistoragecapacities, persistentvolumeclaims, storageclasses, csinodes, csidrivers,
          volumeattachments, namespaces, resourcequotas, limitranges, runtimeclasses, priorityclasses, deployments, statefulsets, daemonsets, jobs, horizontalpodautoscalers, scaledobjects, poddisruptionbudgets,
          nodepools, nodeclaims, configmaps']
      stale: false
    - profile: desktop
      requests: {cpu: '2', nvidia.com/GA102GL_A10: '2'}
      replicas: 2
      replicas_at_least: 2
      replicas_after_preemption: null
      replicas_after_scale_up: null
      scalable_pools: []
      quota_replicas: null
      quota_refusal: null
      wanted_replicas: null
      upper_bound: false
      unmodelled: []
      limited_nodes: {nvidia.com/GA102GL_A10: 4, unschedulable: 1}
      assumes: ['the cluster has none of what is not in the input: resourceclaimtemplates, deviceclasses, devicetaintrules, gpuclasses, clusterqueues, cohorts, localqueues, resourceflavors, topologies,
          workloads.kueue.x-k8s.io, podgroups.scheduling.k8s.io, podgroups.scheduling.volcano.sh, podgroups.scheduling.run.ai, csistoragecapacities, persistentvolumeclaims, storageclasses, csinodes, csidrivers,
          volumeattachments, namespaces, resourcequotas, limitranges, runtimeclasses, priorityclasses, deployments, statefulsets, daemonsets, jobs, horizontalpodautoscalers, scaledobjects, poddisruptionbudgets,
          nodepools, nodeclaims, configmaps']
      stale: false
    clamps:
    - {reason: overcommitted, node: h100-b, resource: cpu, removed: '4'}
    - {reason: storage_oversold, node: null, storage_class: fast, removed: '21474836480'}
    problems: []
    unserved: []
    hardware_rejected: null
    queued: null
    missing_nodes: []
  explains: true
show nodes:
  exit: 0
  stdout:
    nodes:
    - node: dra
      state: ready
      pool: ''
      zone: ''
      instance_type: ''
      resources:
        cpu: {capacity: '8', allocatable: '8', requested: '0', available: '8', unreadable: false}
        memory: {capacity: '34359738368', allocatable: '34359738368', requested: '0', available: '34359738368', unreadable: false}
        pods: {capacity: '110', allocatable: '110', requested: '0', available: '110', unreadable: false}
      gpus:
      - {vendor: nvidia, sku: l4, resource: gpu.nvidia.com, kind: dra, total: 2, unadvertised: 0, unhealthy: 0, in_use: 1, terminating: 0, unschedulable: 0, usable: 1, stranded: 0}
      problems: []
      clamps: []
      stranded_by: []
    - node: h100-a
      state: ready
      pool: training
      zone: a
      instance_type: ''
      resources:
        cpu: {capacity: '96', allocatable: '95.5', requested: '20', available: '75.5', unreadable: false}
        memory: {capacity: '70866960384', allocatable: '68719476736', requested: '66571993088', available: '2147483648', unreadable: false}
        pods: {capacity: '110', allocatable: '110', requested: '2', available: '108', unreadable: false}
        nvidia.com/gpu: {capacity: '8', allocatable: '7', requested: '3', available: '4', unreadable: false}
      gpus:
      - {vendor: nvidia, sku: h100_sxm, resource: nvidia.com/gpu, kind: card, total: 8, unadvertised: 0, unhealthy: 1, in_use: 2, terminating: 1, unschedulable: 0, usable: 2, stranded: 2}
      problems: []
      clamps: []
      stranded_by:
      - {resource: memory, available: '2147483648', per_gpu: '1073741824'}
    - node: h100-b
      state: cordoned
      pool: training
      zone: b
      instance_type: ''
      resources:
        cpu: {capacity: '96', allocatable: '96', requested: '100', available: '0', unreadable: false}
        memory: {capacity: '1099511627776', allocatable: '1099511627776', requested: '0', available: '1099511627776', unreadable: false}
        pods: {capacity: '110', allocatable: '110', requested: '1', available: '109', unreadable: false}
        nvidia.com/gpu: {capacity: '8', allocatable: '8', requested: '0', available: '8', unreadable: false}
      gpus:
      - {vendor: nvidia, sku: h100_sxm, resource: nvidia.com/gpu, kind: card, total: 8, unadvertised: 0, unhealthy: 0, in_use: 0, terminating: 0, unschedulable: 8, usable: 0, stranded: 0}
      problems: []
      clamps:
      - {reason: overcommitted, node: h100-b, resource: cpu, removed: '4'}
      stranded_by: []
    - node: kai
      state: ready
      pool: shared
      zone: ''
      instance_type: ''
      resources:
        cpu: {capacity: '32', allocatable: '32', requested: '1.5', available: '30.5', unreadable: false}
        memory: {capacity: '137438953472', allocatable: '137438953472', requested: '0', available: '137438953472', unreadable: false}
        pods: {capacity: '110', allocatable: '110', requested: '2', available: '108', unreadable: false}
        nvidia.com/gpu: {capacity: '2', allocatable: '2', requested: '1', available: '1', unreadable: false}
      gpus:
      - {vendor: nvidia, sku: a100_sxm, resource: nvidia.com/gpu, kind: card, total: 2, unadvertised: 0, unhealthy: 0, in_use: 1, terminating: 0, unschedulable: 0, usable: 1, stranded: 0}
      problems: []
      clamps: []
      stranded_by: []
    - node: vm
      state: ready
      pool: ''
      zone: ''
      instance_type: ''
      resources:
        cpu: {capacity: '16', allocatable: '16', requested: '0', available: '16', unreadable: false}
        memory: {capacity: '68719476736', allocatable: '68719476736', requested: '0', available: '68719476736', unreadable: false}
        pods: {capacity: '110', allocatable: '110', requested: '0', available: '110', unreadable: false}
        nvidia.com/GA102GL_A10: {capacity: '4', allocatable: '4', requested: '0', available: '4', unreadable: false}
      gpus:
      - {vendor: nvidia, sku: a10, resource: nvidia.com/GA102GL_A10, kind: card, total: 4, unadvertised: 0, unhealthy: 0, in_use: 0, terminating: 0, unschedulable: 0, usable: 4, stranded: 0}
      problems: []
      clamps: []
      stranded_by: []
  explains: true
show nodes --selector=pool=training --sort=name --reverse:
  exit: 0
  stdout:
    nodes:
    - node: h100-b
      state: cordoned
      pool: training
      zone: b
      instance_type: ''
      resources:
        cpu: {capacity: '96', allocatable: '96', requested: '100', available: '0', unreadable: false}
        memory: {capacity: '1099511627776', allocatable: '1099511627776', requested: '0', available: '1099511627776', unreadable: false}
        pods: {capacity: '110', allocatable: '110', requested: '1', available: '109', unreadable: false}
        nvidia.com/gpu: {capacity: '8', allocatable: '8', requested: '0', available: '8', unreadable: false}
      gpus:
      - {vendor: nvidia, sku: h100_sxm, resource: nvidia.com/gpu, kind: card, total: 8, unadvertised: 0, unhealthy: 0, in_use: 0, terminating: 0, unschedulable: 8, usable: 0, stranded: 0}
      problems: []
      clamps:
      - {reason: overcommitted, node: h100-b, resource: cpu, removed: '4'}
      stranded_by: []
    - node: h100-a
      state: ready
      pool: training
      zone: a
      instance_type: ''
      resources:
        cpu: {capacity: '96', allocatable: '95.5', requested: '20', available: '75.5', unreadable: false}
        memory: {capacity: '70866960384', allocatable: '68719476736', requested: '66571993088', available: '2147483648', unreadable: false}
        pods: {capacity: '110', allocatable: '110', requested: '2', available: '108', unreadable: false}
        nvidia.com/gpu: {capacity: '8', allocatable: '7', requested: '3', available: '4', unreadable: false}
      gpus:
      - {vendor: nvidia, sku: h100_sxm, resource: nvidia.com/gpu, kind: card, total: 8, unadvertised: 0, unhealthy: 1, in_use: 2, terminating: 1, unschedulable: 0, usable: 2, stranded: 2}
      problems: []
      clamps: []
      stranded_by:
      - {resource: memory, available: '2147483648', per_gpu: '1073741824'}
  explains: true
show gpus:
  exit: 0
  stdout:
    gpus:
    - {vendor: nvidia, sku: h100_sxm, resource: nvidia.com/gpu, kind: card, total: 16, unadvertised: 0, unhealthy: 1, in_use: 2, terminating: 1, unschedulable: 8, usable: 2, stranded: 2}
    - {vendor: nvidia, sku: a10, resource: nvidia.com/GA102GL_A10, kind: card, total: 4, unadvertised: 0, unhealthy: 0, in_use: 0, terminating: 0, unschedulable: 0, usable: 4, stranded: 0}
    - {vendor: nvidia, sku: a100_sxm, resource: nvidia.com/gpu, kind: card, total: 2, unadvertised: 0, unhealthy: 0, in_use: 1, terminating: 0, unschedulable: 0, usable: 1, stranded: 0}
    - {vendor: nvidia, sku: l4, resource: gpu.nvidia.com, kind: dra, total: 2, unadvertised: 0, unhealthy: 0, in_use: 1, terminating: 0, unschedulable: 0, usable: 1, stranded: 0}
    groups:
    - {node: kai, group: g1, mode: sm-sharing, requested: '0.5', available: '0.5', clamped: '0', available_memory: '20971520000'}
    namespaces:
    - {namespace: ml, sku: a100_sxm, kind: card, gpus: '0.5'}
    - {namespace: ml, sku: h100_sxm, kind: card, gpus: '3'}
    - {namespace: ml, sku: l4, kind: dra, gpus: '1'}
    problems: []
    unserved: []
  explains: true
show shapes:
  exit: 0
  stdout:
    shapes:
    - {vendor: nvidia, sku: h100_sxm, gpus_per_node: 8, vram_mib: 81559, nodes: 2, free_nodes: 0, capacity_gpus: 16, available_gpus: 4, selected: true, scalable_gpus: null}
    - {vendor: nvidia, sku: a10, gpus_per_node: 4, vram_mib: null, nodes: 1, free_nodes: 1, capacity_gpus: 4, available_gpus: 4, selected: false, scalable_gpus: null}
    - {vendor: nvidia, sku: a100_sxm, gpus_per_node: 2, vram_mib: 40000, nodes: 1, free_nodes: 0, capacity_gpus: 2, available_gpus: 1, selected: false, scalable_gpus: null}
    - {vendor: nvidia, sku: l4, gpus_per_node: 2, vram_mib: 23034, nodes: 1, free_nodes: 0, capacity_gpus: 2, available_gpus: 1, selected: false, scalable_gpus: null}
  explains: true
show classes:
  exit: 0
  stdout:
    classes:
    - {class: a10, resource: nvidia.com/GA102GL_A10, vendor: '', model: '', mode: '', active: true, allocatable: 4, available: 4, largest_available: 4}
  explains: true
show storage:
  exit: 0
  stdout:
    storage:
    - {storage_class: cloud, allocatable: null, requested: '5368709120', available: null, clamped: '0'}
    - {storage_class: fast, allocatable: '107374182400', requested: '128849018880', available: '0', clamped: '21474836480'}
  explains: true
show pending:
  exit: 0
  stdout:
    pods:
    - namespace: batch
      name: waiting
      reason: too_large
      requests: {cpu: '0.25', nvidia.com/gpu: '8'}
      priority: 0
      owner: null
      created: null
      unmodelled: []
      resource: null
      pool: null
    reasons: {too_large: 1}
    filtered_out: 0
    assumes: ['the cluster has none of what is not in the input: resourceclaimtemplates, deviceclasses, devicetaintrules, gpuclasses, clusterqueues, cohorts, localqueues, resourceflavors, topologies, workloads.kueue.x-k8s.io,
        podgroups.scheduling.k8s.io, podgroups.scheduling.volcano.sh, podgroups.scheduling.run.ai, csistoragecapacities, persistentvolumeclaims, storageclasses, csinodes, csidrivers, volumeattachments,
        namespaces, resourcequotas, limitranges, runtimeclasses, priorityclasses, deployments, statefulsets, daemonsets, jobs, horizontalpodautoscalers, scaledobjects, poddisruptionbudgets, nodepools, nodeclaims,
        configmaps']
    queued: null
  explains: true
show holders:
  exit: 0
  stdout:
    holders:
    - {holder: ml/train, sku: h100_sxm, kind: card, gpus: '2', terminating: '0', hourly_price: null, pods: 1, created: null, namespace: ml, pod: train, node: h100-a}
    - {holder: ml/leaving, sku: h100_sxm, kind: card, gpus: '1', terminating: '1', hourly_price: null, pods: 1, created: null, namespace: ml, pod: leaving, node: h100-a}
    - {holder: ml/resourceclaim/infer, sku: l4, kind: dra, gpus: '1', terminating: '0', hourly_price: null, pods: 0, created: null, namespace: ml, pod: null, node: dra}
    - {holder: ml/half, sku: a100_sxm, kind: card, gpus: '0.5', terminating: '0', hourly_price: null, pods: 1, created: null, namespace: ml, pod: half, node: kai}
    by: pod
    types:
    - {sku: h100_sxm, kind: card, held: '3', in_use: 2, terminating: 1, clamped: '0', unassigned: '0'}
    - {sku: l4, kind: dra, held: '1', in_use: 1, terminating: 0, clamped: '0', unassigned: '0'}
    - {sku: a100_sxm, kind: card, held: '0.5', in_use: 1, terminating: 0, clamped: '0', unassigned: '0.5'}
    unmodelled: []
    assumes: ['the cluster has none of what is not in the input: resourceclaimtemplates, deviceclasses, devicetaintrules, gpuclasses, clusterqueues, cohorts, localqueues, resourceflavors, topologies, workloads.kueue.x-k8s.io,
        podgroups.scheduling.k8s.io, podgroups.scheduling.volcano.sh, podgroups.scheduling.run.ai, csistoragecapacities, persistentvolumeclaims, storageclasses, csinodes, csidrivers, volumeattachments,
        namespaces, resourcequotas, limitranges, runtimeclasses, priorityclasses, deployments, statefulsets, daemonsets, jobs, horizontalpodautoscalers, scaledobjects, poddisruptionbudgets, nodepools, nodeclaims,
        configmaps']
  explains: true
show drains:
  exit: 0
  stdout:
    blockers:
    - node: h100-a
      cause: no_controller
      namespace: ml
      pods: 1
      names: [train]
      budgets: []
      message: no controller would make it again
    - node: h100-b
      cause: no_controller
      namespace: batch
      pods: 1
      names: [oversized]
      budgets: []
      message: no controller would make it again
    - node: kai
      cause: no_controller
      namespace: kai-resource-reservation
      pods: 1
      names: [reserve-g1]
      budgets: []
      message: no controller would make it again
    - node: kai
      cause: no_controller
      namespace: ml
      pods: 1
      names: [half]
      budgets: []
      message: no controller would make it again
    budgets: []
    nodes: 5
    blocked_nodes: 3
    causes: {no_controller: 3}
    unmodelled: []
    assumes: ['the cluster has none of what is not in the input: resourceclaimtemplates, deviceclasses, devicetaintrules, gpuclasses, clusterqueues, cohorts, localqueues, resourceflavors, topologies, workloads.kueue.x-k8s.io,
        podgroups.scheduling.k8s.io, podgroups.scheduling.volcano.sh, podgroups.scheduling.run.ai, csistoragecapacities, persistentvolumeclaims, storageclasses, csinodes, csidrivers, volumeattachments,
        namespaces, resourcequotas, limitranges, runtimeclasses, priorityclasses, deployments, statefulsets, daemonsets, jobs, horizontalpodautoscalers, scaledobjects, poddisruptionbudgets, nodepools, nodeclaims,
        configmaps']
  explains: true
show pools:
  exit: 0
  stdout:
    pools: []
    unread: []
  explains: true
show queues:
  exit: 0
  stdout:
    queues: []
    flavors: []
    workloads: []
    reasons: {}
    unplaced: []
    unmodelled: []
    assumes: ['the cluster has none of what is not in the input: resourceclaimtemplates, deviceclasses, devicetaintrules, gpuclasses, clusterqueues, cohorts, localqueues, resourceflavors, topologies, workloads.kueue.x-k8s.io,
        podgroups.scheduling.k8s.io, podgroups.scheduling.volcano.sh, podgroups.scheduling.run.ai, csistoragecapacities, persistentvolumeclaims, storageclasses, csinodes, csidrivers, volumeattachments,
        namespaces, resourcequotas, limitranges, runtimeclasses, priorityclasses, deployments, statefulsets, daemonsets, jobs, horizontalpodautoscalers, scaledobjects, poddisruptionbudgets, nodepools, nodeclaims,
        configmaps']
  explains: true
show spare:
  exit: 0
  stdout:
    nodes:
    - node: vm
      pool: ''
      pods: 0
      hourly_price: null
      gpus:
      - {sku: a10, kind: card, gpus: 4}
      moves: []
    - node: dra
      pool: ''
      pods: 0
      hourly_price: null
      gpus:
      - {sku: l4, kind: dra, gpus: 2}
      moves: []
    pods: 0
    hourly_price: null
    gpus:
    - {sku: a10, kind: card, gpus: 4}
    - {sku: l4, kind: dra, gpus: 2}
    kept: {pods: 3}
    unmodelled: []
    assumes: ['the cluster has none of what is not in the input: resourceclaimtemplates, deviceclasses, devicetaintrules, gpuclasses, clusterqueues, cohorts, localqueues, resourceflavors, topologies, workloads.kueue.x-k8s.io,
        podgroups.scheduling.k8s.io, podgroups.scheduling.volcano.sh, podgroups.scheduling.run.ai, csistoragecapacities, persistentvolumeclaims, storageclasses, csinodes, csidrivers, volumeattachments,
        namespaces, resourcequotas, limitranges, runtimeclasses, priorityclasses, deployments, statefulsets, daemonsets, jobs, horizontalpodautoscalers, scaledobjects, poddisruptionbudgets, nodepools, nodeclaims,
        configmaps']
    expendable: 0
  explains: true
check --filename=deployment.yaml:
  exit: 0
  stdout:
    verdict: 'yes'
    pods: 2
    unplaced: 0
    workloads:
    - kind: Deployment
      namespace: default
      name: web
      pods: 2
      unplaced: 0
      reasons: []
      stalls: null
      change: new
      in_release: true
      admission: modelled
    placement:
    - {workload: Deployment/default/web, node: kai, pods: 2}
    unmodelled: []
    depends_on: []
    without: []
    like: null
    nodes_to_add: null
    replays: null
    scale_up: []
    preempted: 0
    assumes: ['no webhook or policy refuses the new pods, or adds more than running pods show', 'the cluster has none of what is not in the input: resourceclaimtemplates, deviceclasses, devicetaintrules,
        gpuclasses, clusterqueues, cohorts, localqueues, resourceflavors, topologies, workloads.kueue.x-k8s.io, podgroups.scheduling.k8s.io, podgroups.scheduling.volcano.sh, podgroups.scheduling.run.ai,
        csistoragecapacities, persistentvolumeclaims, storageclasses, csinodes, csidrivers, volumeattachments, namespaces, resourcequotas, limitranges, runtimeclasses, priorityclasses, deployments, statefulsets,
        daemonsets, jobs, horizontalpodautoscalers, scaledobjects, poddisruptionbudgets, nodepools, nodeclaims, configmaps']
    stale: false
    outage: []
    roll: null
    force: false
    displaced: []
    down: []
    given: []
  explains: true
check --without=h100-a:
  exit: 1
  stdout:
    verdict: 'no'
    pods: 0
    unplaced: 0
    workloads: []
    placement: []
    unmodelled: []
    depends_on: []
    without: [h100-a]
    like: null
    nodes_to_add: null
    replays: null
    scale_up: []
    preempted: 0
    assumes: ['the cluster has none of what is not in the input: resourceclaimtemplates, deviceclasses, devicetaintrules, gpuclasses, clusterqueues, cohorts, localqueues, resourceflavors, topologies, workloads.kueue.x-k8s.io,
        podgroups.scheduling.k8s.io, podgroups.scheduling.volcano.sh, podgroups.scheduling.run.ai, csistoragecapacities, persistentvolumeclaims, storageclasses, csinodes, csidrivers, volumeattachments,
        namespaces, resourcequotas, limitranges, runtimeclasses, priorityclasses, deployments, statefulsets, daemonsets, jobs, horizontalpodautoscalers, scaledobjects, poddisruptionbudgets, nodepools, nodeclaims,
        configmaps']
    stale: false
    outage: []
    roll: null
    force: false
    displaced:
    - {namespace: ml, pod: train, workload: null, node: h100-a, fate: lost, cause: 'it has no controller, so kubectl drain refuses the node without --force'}
    down: []
    given: []
  explains: false
check --outage=h100-a:
  exit: 1
  stdout:
    verdict: 'no'
    pods: 0
    unplaced: 0
    workloads: []
    placement: []
    unmodelled: []
    depends_on: []
    without: []
    like: null
    nodes_to_add: null
    replays: null
    scale_up: []
    preempted: 0
    assumes: ['the cluster has none of what is not in the input: resourceclaimtemplates, deviceclasses, devicetaintrules, gpuclasses, clusterqueues, cohorts, localqueues, resourceflavors, topologies, workloads.kueue.x-k8s.io,
        podgroups.scheduling.k8s.io, podgroups.scheduling.volcano.sh, podgroups.scheduling.run.ai, csistoragecapacities, persistentvolumeclaims, storageclasses, csinodes, csidrivers, volumeattachments,
        namespaces, resourcequotas, limitranges, runtimeclasses, priorityclasses, deployments, statefulsets, daemonsets, jobs, horizontalpodautoscalers, scaledobjects, poddisruptionbudgets, nodepools, nodeclaims,
        configmaps']
    stale: false
    outage: [h100-a]
    roll: null
    force: false
    displaced:
    - {namespace: ml, pod: train, workload: null, node: h100-a, fate: lost, cause: it has no controller}
    down: []
    given: []
  explains: false
shape:
  exit: 0
  stdout: {vendor: nvidia, sku: h100_sxm, gpus_per_node: 8, vram_mib: 81559, inventory_gpus: 16, capacity_gpus: 16, budget_gpus: 12, available_gpus: 4, scalable_gpus: null}
  explains: true
shape --gpu-sku=a100_sxm --gpus-per-node=2 --vram-mb=40000 --total-gpus=1:
  exit: 0
  stdout: {vendor: nvidia, sku: a100_sxm, gpus_per_node: 2, vram_mib: 40000, inventory_gpus: 2, capacity_gpus: 2, budget_gpus: 1, available_gpus: 1, scalable_gpus: null}
  explains: true
fit --profile=trainer:
  exit: 0
  stdout:
    profile: trainer
    requests: {cpu: '8', memory: '1073741824', nvidia.com/gpu: '1'}
    replicas: 2
    replicas_at_least: 2
    replicas_after_preemption: 7
    replicas_after_scale_up: null
    scalable_pools: []
    quota_replicas: null
    quota_refusal: null
    wanted_replicas: 3
    upper_bound: false
    unmodelled: []
    limited_nodes: {selector: 3, memory: 1, taint: 1, unschedulable: 1}
    assumes: ['the cluster has none of what is not in the input: resourceclaimtemplates, deviceclasses, devicetaintrules, gpuclasses, clusterqueues, cohorts, localqueues, resourceflavors, topologies, workloads.kueue.x-k8s.io,
        podgroups.scheduling.k8s.io, podgroups.scheduling.volcano.sh, podgroups.scheduling.run.ai, csistoragecapacities, persistentvolumeclaims, storageclasses, csinodes, csidrivers, volumeattachments,
        namespaces, resourcequotas, limitranges, runtimeclasses, priorityclasses, deployments, statefulsets, daemonsets, jobs, horizontalpodautoscalers, scaledobjects, poddisruptionbudgets, nodepools, nodeclaims,
        configmaps']
    stale: false
    pods_per_replica: 1
    nodes:
    - node: h100-a
      replicas: 2
      limited_by: [memory]
    unknown_resources: {}
    unknown_classes: []
    blocking_taints: {}
    moves: null
    make_room: false
    admission: modelled
  explains: true
fit --profile=desktop --replicas=3:
  exit: 1
  stdout:
    profile: desktop
    requests: {cpu: '2', nvidia.com/GA102GL_A10: '2'}
    replicas: 2
    replicas_at_least: 2
    replicas_after_preemption: null
    replicas_after_scale_up: null
    scalable_pools: []
    quota_replicas: null
    quota_refusal: null
    wanted_replicas: 3
    upper_bound: false
    unmodelled: []
    limited_nodes: {nvidia.com/GA102GL_A10: 4, unschedulable: 1}
    assumes: ['the cluster has none of what is not in the input: resourceclaimtemplates, deviceclasses, devicetaintrules, gpuclasses, clusterqueues, cohorts, localqueues, resourceflavors, topologies, workloads.kueue.x-k8s.io,
        podgroups.scheduling.k8s.io, podgroups.scheduling.volcano.sh, podgroups.scheduling.run.ai, csistoragecapacities, persistentvolumeclaims, storageclasses, csinodes, csidrivers, volumeattachments,
        namespaces, resourcequotas, limitranges, runtimeclasses, priorityclasses, deployments, statefulsets, daemonsets, jobs, horizontalpodautoscalers, scaledobjects, poddisruptionbudgets, nodepools, nodeclaims,
        configmaps']
    stale: false
    pods_per_replica: 1
    nodes:
    - node: vm
      replicas: 2
      limited_by: [nvidia.com/GA102GL_A10]
    unknown_resources: {}
    unknown_classes: []
    blocking_taints: {}
    moves: null
    make_room: false
    admission: modelled
  explains: true
fit --filename=deployment.yaml --replicas=2:
  exit: 0
  stdout:
    profile: Deployment/web
    requests: {cpu: '3', memory: '1073741824'}
    replicas: 14
    replicas_at_least: 14
    replicas_after_preemption: null
    replicas_after_scale_up: null
    scalable_pools: []
    quota_replicas: null
    quota_refusal: null
    wanted_replicas: 2
    upper_bound: false
    unmodelled: []
    limited_nodes: {cpu: 2, memory: 1, taint: 1, unschedulable: 1}
    assumes: ['no webhook or policy refuses the new pods, or adds more than running pods show', 'the cluster has none of what is not in the input: resourceclaimtemplates, deviceclasses, devicetaintrules,
        gpuclasses, clusterqueues, cohorts, localqueues, resourceflavors, topologies, workloads.kueue.x-k8s.io, podgroups.scheduling.k8s.io, podgroups.scheduling.volcano.sh, podgroups.scheduling.run.ai,
        csistoragecapacities, persistentvolumeclaims, storageclasses, csinodes, csidrivers, volumeattachments, namespaces, resourcequotas, limitranges, runtimeclasses, priorityclasses, deployments, statefulsets,
        daemonsets, jobs, horizontalpodautoscalers, scaledobjects, poddisruptionbudgets, nodepools, nodeclaims, configmaps']
    stale: false
    pods_per_replica: 1
    nodes:
    - node: kai
      replicas: 10
      limited_by: [cpu]
    - node: dra
      replicas: 2
      limited_by: [cpu]
    - node: h100-a
      replicas: 2
      limited_by: [memory]
    unknown_resources: {}
    unknown_classes: []
    blocking_taints: {team: 1}
    moves: null
    make_room: false
    admission: modelled
  explains: true
fit --request=cpu=10 --tolerate=team --priority=5:
  exit: 0
  stdout:
    profile: request
    requests: {cpu: '10'}
    replicas: 11
    replicas_at_least: 11
    replicas_after_preemption: 13
    replicas_after_scale_up: null
    scalable_pools: []
    quota_replicas: null
    quota_refusal: null
    wanted_replicas: null
    upper_bound: false
    unmodelled: []
    limited_nodes: {cpu: 4, unschedulable: 1}
    assumes: ['the cluster has none of what is not in the input: resourceclaimtemplates, deviceclasses, devicetaintrules, gpuclasses, clusterqueues, cohorts, localqueues, resourceflavors, topologies, workloads.kueue.x-k8s.io,
        podgroups.scheduling.k8s.io, podgroups.scheduling.volcano.sh, podgroups.scheduling.run.ai, csistoragecapacities, persistentvolumeclaims, storageclasses, csinodes, csidrivers, volumeattachments,
        namespaces, resourcequotas, limitranges, runtimeclasses, priorityclasses, deployments, statefulsets, daemonsets, jobs, horizontalpodautoscalers, scaledobjects, poddisruptionbudgets, nodepools, nodeclaims,
        configmaps']
    stale: false
    pods_per_replica: 1
    nodes:
    - node: h100-a
      replicas: 7
      limited_by: [cpu]
    - node: kai
      replicas: 3
      limited_by: [cpu]
    - node: vm
      replicas: 1
      limited_by: [cpu]
    unknown_resources: {}
    unknown_classes: []
    blocking_taints: {}
    moves: null
    make_room: false
    admission: modelled
  explains: true
explain h100-a:
  exit: 0
  stdout:
    node: h100-a
    state: ready
    pool: training
    zone: a
    instance_type: ''
    gpus:
    - {vendor: nvidia, sku: h100_sxm, resource: nvidia.com/gpu, kind: card, total: 8, unadvertised: 0, unhealthy: 1, in_use: 2, terminating: 1, unschedulable: 0, usable: 2, stranded: 2}
    problems: []
    clamps: []
    stranded_by:
    - {resource: memory, available: '2147483648', per_gpu: '1073741824'}
    resources:
      cpu: {capacity: '96', allocatable: '95.5', requested: '20', available: '75.5', unreadable: false, reserved: '0.5', above_capacity: '0'}
      memory: {capacity: '70866960384', allocatable: '68719476736', requested: '66571993088', available: '2147483648', unreadable: false, reserved: '2147483648', above_capacity: '0'}
      pods: {capacity: '110', allocatable: '110', requested: '2', available: '108', unreadable: false, reserved: '0', above_capacity: '0'}
      nvidia.com/gpu: {capacity: '8', allocatable: '7', requested: '3', available: '4', unreadable: false, reserved: '1', above_capacity: '0'}
    taints: []
    pods:
    - namespace: ml
      name: leaving
      requests: {memory: '2147483648', pods: '1', nvidia.com/gpu: '1'}
      priority: 0
      terminating: true
      notes: ['terminating: counts until it is gone']
      gpus:
      - {sku: h100_sxm, kind: card, gpus: '1'}
    - namespace: ml
      name: train
      requests: {cpu: '20', memory: '64424509440', pods: '1', nvidia.com/gpu: '2'}
      priority: 0
      terminating: false
      notes: [an init container needs more (cpu)]
      gpus:
      - {sku: h100_sxm, kind: card, gpus: '2'}
    nominated: []
    groups: []
    fit:
    - profile: trainer
      replicas: 2
      limited_by: [memory]
    - profile: desktop
      replicas: 0
      limited_by: [nvidia.com/GA102GL_A10]
  explains: true
explain node/kai:
  exit: 0
  stdout:
    node: kai
    state: ready
    pool: shared
    zone: ''
    instance_type: ''
    gpus:
    - {vendor: nvidia, sku: a100_sxm, resource: nvidia.com/gpu, kind: card, total: 2, unadvertised: 0, unhealthy: 0, in_use: 1, terminating: 0, unschedulable: 0, usable: 1, stranded: 0}
    problems: []
    clamps: []
    stranded_by: []
    resources:
      cpu: {capacity: '32', allocatable: '32', requested: '1.5', available: '30.5', unreadable: false, reserved: '0', above_capacity: '0'}
      memory: {capacity: '137438953472', allocatable: '137438953472', requested: '0', available: '137438953472', unreadable: false, reserved: '0', above_capacity: '0'}
      pods: {capacity: '110', allocatable: '110', requested: '2', available: '108', unreadable: false, reserved: '0', above_capacity: '0'}
      nvidia.com/gpu: {capacity: '2', allocatable: '2', requested: '1', available: '1', unreadable: false, reserved: '0', above_capacity: '0'}
    taints: []
    pods:
    - namespace: kai-resource-reservation
      name: reserve-g1
      requests: {pods: '1', nvidia.com/gpu: '1'}
      priority: 0
      terminating: false
      notes: [holds the card of group g1]
      gpus: []
    - namespace: ml
      name: half
      requests: {cpu: '1.5', pods: '1'}
      priority: 0
      terminating: false
      notes: [shares a card that a reservation pod holds]
      gpus:
      - {sku: a100_sxm, kind: card, gpus: '0.5'}
    nominated: []
    groups:
    - {node: kai, group: g1, mode: sm-sharing, requested: '0.5', available: '0.5', clamped: '0', available_memory: '20971520000'}
    fit:
    - profile: trainer
      replicas: 0
      limited_by: [selector]
    - profile: desktop
      replicas: 0
      limited_by: [nvidia.com/GA102GL_A10]
  explains: true
request --resource=nvidia.com/gpu --count=2:
  exit: 0
  stdout:
    resources:
      requests: {nvidia.com/gpu: '2'}
      limits: {nvidia.com/gpu: '2'}
  explains: true
request --class=a10:
  exit: 0
  stdout:
    resources:
      requests: {nvidia.com/GA102GL_A10: '1'}
      limits: {nvidia.com/GA102GL_A10: '1'}
    tolerations:
    - {key: team, operator: Equal, value: ml, effect: NoSchedule}
  explains: true
explain nowhere: {exit: 2, stdout: null, explains: true}
fit: {exit: 2, stdout: null, explains: true}
fit --profile=nobody: {exit: 2, stdout: null, explains: true}
fit --request=cpu=lots: {exit: 2, stdout: null, explains: true}
request --vendor=amd: {exit: 1, stdout: null, explains: true}
show nodes --sort=nothing: {exit: 2, stdout: null, explains: true}
show --log-level=loud: {exit: 2, stdout: null, explains: true}
show --from=missing.yaml: {exit: 2, stdout: null, explains: true}
show --demo --from=cluster.yaml: {exit: 2, stdout: null, explains: true}
show --demo --config=deployment.yaml: {exit: 2, stdout: null, explains: true}
show --demo --context=other: {exit: 2, stdout: null, explains: true}
show --demo --kubeconfig=missing.yaml: {exit: 2, stdout: null, explains: true}
show --kubeconfig={closed_port}: {exit: 1, stdout: null, explains: true}
serve --demo --listen=nonsense: {exit: 2, stdout: null, explains: true}
serve --demo --watch-timeout=0: {exit: 2, stdout: null, explains: true}
serve --demo --stale-after=0: {exit: 2, stdout: null, explains: true}
serve --demo --web-config=missing.yaml: {exit: 2, stdout: null, explains: true}
