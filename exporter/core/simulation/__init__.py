"""The cluster as it could be: what kube-scheduler would place, and where."""
