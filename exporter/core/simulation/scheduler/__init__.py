"""kube-scheduler: where a pod may go, where it would go, and whom it would preempt."""
