"""Dumps, snapshots and the config."""
