"""A private view of the cluster, on which pods are placed and removed."""
