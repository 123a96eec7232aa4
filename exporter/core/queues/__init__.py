"""Kueue's quota: what each queue has available, and where that is clamped."""
