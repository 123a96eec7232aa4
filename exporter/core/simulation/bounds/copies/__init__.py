"""How many copies of one pod fit, and where they go."""
