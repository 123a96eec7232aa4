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
    - {vendor: nvidia, sku: h100_sxm, gpus_per_node: 8, vram_mib: 81559, nodes: 2, free_nodes: 0, capacity_gpus: 16, available_gpus: 4, selected: true}
    - {vendor: nvidia, sku: a10, gpus_per_node: 4, vram_mib: null, nodes: 1, free_nodes: 1, capacity_gpus: 4, available_gpus: 4, selected: false}
    - {vendor: nvidia, sku: a100_sxm, gpus_per_node: 2, vram_mib: 40000, nodes: 1, free_nodes: 0, capacity_gpus: 2, available_gpus: 1, selected: false}
    - {vendor: nvidia, sku: l4, gpus_per_node: 2, vram_mib: 23034, nodes: 1, free_nodes: 0, capacity_gpus: 2, available_gpus: 1, selected: false}
    fit:
    - profile: trainer
      requests: {cpu: '8', memory: '1073741824', nvidia.com/gpu: '1'}
      replicas: 2
      replicas_after_preemption: 7
      wanted_replicas: 3
      upper_bound: false
      unmodelled: []
      limited_nodes: {selector: 3, memory: 1, taint: 1, unschedulable: 1}
    - profile: desktop
      requests: {cpu: '2', nvidia.com/GA102GL_A10: '2'}
      replicas: 2
      replicas_after_preemption: null
      wanted_replicas: null
      upper_bound: false
      unmodelled: []
      limited_nodes: {nvidia.com/GA102GL_A10: 4, unschedulable: 1}
    clamps:
    - {reason: overcommitted, node: h100-b, resource: cpu, removed: '4'}
    - {reason: storage_oversold, node: null, storage_class: fast, removed: '21474836480'}
    problems: []
    unserved: []
    hardware_rejected: null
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
    - {vendor: nvidia, sku: h100_sxm, gpus_per_node: 8, vram_mib: 81559, nodes: 2, free_nodes: 0, capacity_gpus: 16, available_gpus: 4, selected: true}
    - {vendor: nvidia, sku: a10, gpus_per_node: 4, vram_mib: null, nodes: 1, free_nodes: 1, capacity_gpus: 4, available_gpus: 4, selected: false}
    - {vendor: nvidia, sku: a100_sxm, gpus_per_node: 2, vram_mib: 40000, nodes: 1, free_nodes: 0, capacity_gpus: 2, available_gpus: 1, selected: false}
    - {vendor: nvidia, sku: l4, gpus_per_node: 2, vram_mib: 23034, nodes: 1, free_nodes: 0, capacity_gpus: 2, available_gpus: 1, selected: false}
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
shape:
  exit: 0
  stdout: {vendor: nvidia, sku: h100_sxm, gpus_per_node: 8, vram_mib: 81559, inventory_gpus: 16, capacity_gpus: 16, budget_gpus: 12, available_gpus: 4}
  explains: true
shape --gpu-sku=a100_sxm --gpus-per-node=2 --vram-mb=40000 --total-gpus=1:
  exit: 0
  stdout: {vendor: nvidia, sku: a100_sxm, gpus_per_node: 2, vram_mib: 40000, inventory_gpus: 2, capacity_gpus: 2, budget_gpus: 1, available_gpus: 1}
  explains: true
fit --profile=trainer:
  exit: 0
  stdout:
    profile: trainer
    requests: {cpu: '8', memory: '1073741824', nvidia.com/gpu: '1'}
    replicas: 2
    replicas_after_preemption: 7
    wanted_replicas: 3
    upper_bound: false
    unmodelled: []
    limited_nodes: {selector: 3, memory: 1, taint: 1, unschedulable: 1}
    nodes:
    - node: h100-a
      replicas: 2
      limited_by: [memory]
    unknown_resources: {}
    unknown_classes: []
    blocking_taints: {}
  explains: true
fit --profile=desktop --replicas=3:
  exit: 1
  stdout:
    profile: desktop
    requests: {cpu: '2', nvidia.com/GA102GL_A10: '2'}
    replicas: 2
    replicas_after_preemption: null
    wanted_replicas: 3
    upper_bound: false
    unmodelled: []
    limited_nodes: {nvidia.com/GA102GL_A10: 4, unschedulable: 1}
    nodes:
    - node: vm
      replicas: 2
      limited_by: [nvidia.com/GA102GL_A10]
    unknown_resources: {}
    unknown_classes: []
    blocking_taints: {}
  explains: true
fit --filename=deployment.yaml --replicas=2:
  exit: 0
  stdout:
    profile: Deployment/web
    requests: {cpu: '3', memory: '1073741824'}
    replicas: 14
    replicas_after_preemption: null
    wanted_replicas: 2
    upper_bound: false
    unmodelled: []
    limited_nodes: {cpu: 2, memory: 1, taint: 1, unschedulable: 1}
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
  explains: true
fit --request=cpu=10 --tolerate=team --priority=5:
  exit: 0
  stdout:
    profile: request
    requests: {cpu: '10'}
    replicas: 11
    replicas_after_preemption: 13
    wanted_replicas: null
    upper_bound: false
    unmodelled: []
    limited_nodes: {cpu: 4, unschedulable: 1}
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
  explains: true
explain h100-a:
  exit: 0
  stdout:
    node: h100-a
    state: ready
    pool: training
    zone: a
    instance_type: ''
    resources:
      cpu: {capacity: '96', allocatable: '95.5', requested: '20', available: '75.5', unreadable: false, reserved: '0.5', above_capacity: '0'}
      memory: {capacity: '70866960384', allocatable: '68719476736', requested: '66571993088', available: '2147483648', unreadable: false, reserved: '2147483648', above_capacity: '0'}
      pods: {capacity: '110', allocatable: '110', requested: '2', available: '108', unreadable: false, reserved: '0', above_capacity: '0'}
      nvidia.com/gpu: {capacity: '8', allocatable: '7', requested: '3', available: '4', unreadable: false, reserved: '1', above_capacity: '0'}
    gpus:
    - {vendor: nvidia, sku: h100_sxm, resource: nvidia.com/gpu, kind: card, total: 8, unadvertised: 0, unhealthy: 1, in_use: 2, terminating: 1, unschedulable: 0, usable: 2, stranded: 2}
    problems: []
    clamps: []
    taints: []
    pods:
    - namespace: ml
      name: leaving
      requests: {memory: '2147483648', pods: '1', nvidia.com/gpu: '1'}
      priority: 0
      terminating: true
      notes: ['terminating: counts until it is gone']
    - namespace: ml
      name: train
      requests: {cpu: '20', memory: '64424509440', pods: '1', nvidia.com/gpu: '2'}
      priority: 0
      terminating: false
      notes: [an init container needs more (cpu)]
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
    resources:
      cpu: {capacity: '32', allocatable: '32', requested: '1.5', available: '30.5', unreadable: false, reserved: '0', above_capacity: '0'}
      memory: {capacity: '137438953472', allocatable: '137438953472', requested: '0', available: '137438953472', unreadable: false, reserved: '0', above_capacity: '0'}
      pods: {capacity: '110', allocatable: '110', requested: '2', available: '108', unreadable: false, reserved: '0', above_capacity: '0'}
      nvidia.com/gpu: {capacity: '2', allocatable: '2', requested: '1', available: '1', unreadable: false, reserved: '0', above_capacity: '0'}
    gpus:
    - {vendor: nvidia, sku: a100_sxm, resource: nvidia.com/gpu, kind: card, total: 2, unadvertised: 0, unhealthy: 0, in_use: 1, terminating: 0, unschedulable: 0, usable: 1, stranded: 0}
    problems: []
    clamps: []
    taints: []
    pods:
    - namespace: kai-resource-reservation
      name: reserve-g1
      requests: {pods: '1', nvidia.com/gpu: '1'}
      priority: 0
      terminating: false
      notes: [holds the card of group g1]
    - namespace: ml
      name: half
      requests: {cpu: '1.5', pods: '1'}
      priority: 0
      terminating: false
      notes: [shares a card that a reservation pod holds]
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
