"""Karpenter and cluster-autoscaler: which nodes each would add for a pod, by its own rules."""
