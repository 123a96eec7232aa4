"""Records to figures: pure, synchronous and exact."""
