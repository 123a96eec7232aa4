"""Node pools: their limits, what counts against those, and the nodes that they may add."""
