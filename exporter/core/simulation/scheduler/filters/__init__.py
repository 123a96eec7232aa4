"""The filters of kube-scheduler, one to a file."""
