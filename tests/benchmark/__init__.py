"""Measures the exporter against baselines in one run: `python -m tests.benchmark --help`."""
