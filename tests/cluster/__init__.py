"""Proofs against a real control plane, which see the exporter only as its users do."""
