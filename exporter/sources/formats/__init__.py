"""Files as text, YAML as values, and values as checked types. Nothing here knows Kubernetes."""
