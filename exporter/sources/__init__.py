"""Bytes to records, from an API server or from files."""
