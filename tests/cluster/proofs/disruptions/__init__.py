"""Drains, outages and rolls, against kubectl drain and a running control plane."""
