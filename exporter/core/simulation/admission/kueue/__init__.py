"""Kueue's admission: quota in trees of cohorts, the choice of flavor, and who waits."""
