# h100-a has a lost card, a terminating pod and too little memory for all its free cards. h100-b is
# cordoned, and promised more CPU than it has. kai shares a card, dra offers two through DRA, and
# vm is tainted and serves a class.
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Node
  metadata:
    name: h100-a
    creationTimestamp: "2026-01-01T00:00:00Z"
    labels: {pool: training, topology.kubernetes.io/zone: a, nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3, nvidia.com/gpu.count: "8", nvidia.com/gpu.memory: "81559"}
  status:
    capacity: {cpu: "96", memory: 66Gi, pods: "110", nvidia.com/gpu: "8"}
    allocatable: {cpu: 95500m, memory: 64Gi, pods: "110", nvidia.com/gpu: "7"}
    conditions: &ready [{type: Ready, status: "True"}]
- apiVersion: v1
  kind: Node
  metadata:
    name: h100-b
    labels: {pool: training, topology.kubernetes.io/zone: b, nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3, nvidia.com/gpu.count: "8", nvidia.com/gpu.memory: "81559"}
  spec: {unschedulable: true}
  status:
    capacity: &h100 {cpu: "96", memory: 1Ti, pods: "110", nvidia.com/gpu: "8"}
    allocatable: *h100
    conditions: *ready
- apiVersion: v1
  kind: Node
  metadata:
    name: kai
    labels: {pool: shared, nvidia.com/gpu.product: NVIDIA-A100-SXM4-40GB, nvidia.com/gpu.count: "2", nvidia.com/gpu.memory: "40000"}
  status:
    capacity: &a100 {cpu: "32", memory: 128Gi, pods: "110", nvidia.com/gpu: "2"}
    allocatable: *a100
    conditions: *ready
- apiVersion: v1
  kind: Node
  metadata: {name: dra}
  status:
    capacity: &plain {cpu: "8", memory: 32Gi, pods: "110"}
    allocatable: *plain
    conditions: *ready
- apiVersion: v1
  kind: Node
  metadata: {name: vm}
  spec:
    taints: &team [{key: team, value: ml, effect: NoSchedule}]
  status:
    capacity: &a10 {cpu: "16", memory: 64Gi, pods: "110", nvidia.com/GA102GL_A10: "4"}
    allocatable: *a10
    conditions: *ready

- apiVersion: v1
  kind: Pod
  metadata: {name: train, namespace: ml}
  spec:
    nodeName: h100-a
    initContainers: [{name: fetch, resources: {requests: {cpu: "20"}}}]
    containers: [{name: main, resources: {requests: {cpu: "16", memory: 60Gi, nvidia.com/gpu: "2"}}}]
  status: {phase: Running}
- apiVersion: v1
  kind: Pod
  metadata: {name: leaving, namespace: ml, deletionTimestamp: "2026-01-02T00:00:00Z"}
  spec:
    nodeName: h100-a
    containers: [{name: main, resources: {requests: {memory: 2Gi, nvidia.com/gpu: "1"}}}]
  status: {phase: Running}
- apiVersion: v1
  kind: Pod
  metadata: {name: finished, namespace: ml}
  spec:
    nodeName: h100-a
    containers: [{name: main, resources: {requests: {cpu: "50"}}}]
  status: {phase: Succeeded}
- apiVersion: v1
  kind: Pod
  metadata: {name: oversized, namespace: batch}
  spec:
    nodeName: h100-b
    containers: [{name: main, resources: {requests: {cpu: "100"}}}]
  status: {phase: Running}
- apiVersion: v1
  kind: Pod
  metadata: {name: waiting, namespace: batch}
  spec:
    containers: [{name: main, resources: {requests: {cpu: 250m, nvidia.com/gpu: "8"}}}]
  status: {phase: Pending}

- apiVersion: v1
  kind: Pod
  metadata:
    name: reserve-g1
    namespace: kai-resource-reservation
    labels: {runai-gpu-group: g1, app: kai-resource-reservation}
  spec:
    nodeName: kai
    containers: [{name: main, resources: {requests: {nvidia.com/gpu: "1"}}}]
  status: {phase: Running}
- apiVersion: v1
  kind: Pod
  metadata: {name: half, namespace: ml, labels: {runai-gpu-group: g1}, annotations: {gpu-fraction: "0.5"}}
  spec:
    nodeName: kai
    containers: [{name: main, resources: {requests: {cpu: 1500m}}}]
  status: {phase: Running}
- apiVersion: scheduling.run.ai/v1alpha2
  kind: BindRequest
  metadata: {name: half, namespace: ml}
  spec:
    podName: half
    selectedNode: kai
    receivedResourceType: Fraction
    receivedGPU: {count: 1, portion: "0.5"}
    selectedFractionalGpuGroups: [{id: g1, computeSharingMode: sm-sharing}]
  status: {phase: Succeeded}

- apiVersion: resource.k8s.io/v1
  kind: ResourceSlice
  metadata: {name: dra-gpus}
  spec:
    driver: gpu.nvidia.com
    nodeName: dra
    pool: {name: dra, generation: 1, resourceSliceCount: 1}
    devices:
    - name: gpu-0
      attributes: &l4 {type: {string: gpu}, productName: {string: NVIDIA L4}}
      capacity: {memory: {value: 23034Mi}}
    - name: gpu-1
      attributes: *l4
      capacity: {memory: {value: 23034Mi}}
- apiVersion: resource.k8s.io/v1
  kind: ResourceClaim
  metadata: {name: infer, namespace: ml}
  spec:
    devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.nvidia.com}}]}
  status:
    allocation:
      devices: {results: [{request: gpu, driver: gpu.nvidia.com, pool: dra, device: gpu-0}]}

- apiVersion: v1
  kind: PersistentVolume
  metadata: {name: models}
  spec: {storageClassName: fast, capacity: {storage: 120Gi}}
  status: {phase: Bound}
- apiVersion: v1
  kind: PersistentVolume
  metadata: {name: logs}
  spec: {storageClassName: cloud, capacity: {storage: 5Gi}}
  status: {phase: Bound}
