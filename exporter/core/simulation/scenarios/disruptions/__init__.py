"""Drains, outages and rolls."""
