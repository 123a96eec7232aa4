# deploy/kubernetes, with a ServiceMonitor and a PrometheusRule.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kube-inventory
resources:
  - ../kubernetes
  - manifests.yaml
