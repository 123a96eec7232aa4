# A job of two nodes, for the profile `pretrain`.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata: {name: pretrain, namespace: training}
spec:
  replicatedJobs:
    - name: workers
      template:
        spec:
          parallelism: 2
          completions: 2
          template:
            spec:
              nodeSelector: {karpenter.sh/nodepool: h100}
              tolerations: [{key: nvidia.com/gpu, operator: Exists}]
              containers:
                - name: trainer
                  image: trainer
                  resources:
                    limits: {cpu: 64, memory: 512Gi, nvidia.com/gpu: 4}
