hardware: {gpuSku: h100_sxm, numGpusPerNode: 8, totalGpus: 12}
profiles:
  - name: trainer
    requests: {cpu: 8, memory: 1Gi, nvidia.com/gpu: 1}
    nodeSelector: {pool: training}
    priority: 1000
    minReplicas: 3
  - name: desktop
    requests: {cpu: 2}
    gpus: [{className: a10, count: 2}]
gpuClasses:
  - name: a10
    resourceName: nvidia.com/GA102GL_A10
    tolerations: [{key: team, operator: Equal, value: ml, effect: NoSchedule}]
storageClasses: {fast: 100Gi}
poolLabels: [pool]
