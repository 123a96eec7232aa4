"""Seeded predictions of `fit`, `check` and `explain`, put to the real control plane."""
