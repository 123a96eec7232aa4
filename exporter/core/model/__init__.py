"""Quantities, records, effective requests, selectors and settings."""
