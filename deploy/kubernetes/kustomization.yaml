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
