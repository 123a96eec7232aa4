"""Reads a live cluster through its API server."""
