"""The cluster as it is: running sums, clamps and storage."""
