"""What the API server may refuse when a pod is created."""
