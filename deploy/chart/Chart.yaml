apiVersion: v2
name: kube-inventory
description: Prometheus exporter for what can still be scheduled on a Kubernetes cluster, and why not more
type: application
version: 0.3.0
appVersion: 0.3.0
keywords: [prometheus, capacity, gpu, scheduling]
