"""Figures to text: metrics, tables, JSON and the status page."""
