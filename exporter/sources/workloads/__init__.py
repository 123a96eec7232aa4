"""Workloads as people write them: the pods that a manifest stands for."""
