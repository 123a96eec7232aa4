"""The score plugins of kube-scheduler, one to a file."""
