apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kube-inventory
resources:
  - namespace.yaml
  - manifests.yaml
configMapGenerator:
  - name: kube-inventory
    files: [config.yaml]
images:
  # No image is published: build the Dockerfile, push it, and name it in newName.
  - name: kube-inventory
    newName: kube-inventory
transformers:
  # `namespace` moves every object, but this Role and its binding belong beside their ConfigMap.
  - |
    apiVersion: builtin
    kind: PatchTransformer
    metadata: {name: autoscaler-status}
    target: {name: kube-inventory-configmaps}
    patch: '[{"op": "replace", "path": "/metadata/namespace", "value": "kube-system"}]'
