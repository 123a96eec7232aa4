# The exporter's config file. Applying a change restarts the pod.
profiles: []
