# What --demo uses when no --config is given.
profiles:
  - name: llm-70b
    requests: {cpu: 64, memory: 512Gi, nvidia.com/gpu: 8}
    nodeSelector: {karpenter.sh/nodepool: h100}
    extendedResourceToleration: true
    priority: 1000
    minReplicas: 1
  - name: finetune
    namespace: research
    requests: {cpu: 8, memory: 64Gi, nvidia.com/gpu: 1}
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
            - matchExpressions:
                - {key: nvidia.com/gpu.memory, operator: Gt, values: [80000]}
    tolerations: [{key: nvidia.com/gpu, operator: Exists}]
  - name: pretrain
    manifest: pretrain.yaml
  - name: vm-worker
    requests: {cpu: 8, memory: 32Gi}
    gpus: [{className: a10, count: 2}]
  - name: web
    requests: {cpu: 3250m, memory: 8448Mi}
    nodeSelector: {karpenter.sh/nodepool: general}
gpuClasses:
  - {name: a10-12q, resourceName: nvidia.com/A10-12Q}
storageClasses: {ceph: 40Ti}
namespaceLabels: [team]
gpuPrices: {h100_sxm: 3.9, mi300: 3.4, l4: 0.7}
failureDomains: [topology.kubernetes.io/zone]
