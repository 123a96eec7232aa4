"""Dumps, manifests, snapshots and the config."""
