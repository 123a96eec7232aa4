"""Allocation of DRA devices, for the DynamicResources filter."""
