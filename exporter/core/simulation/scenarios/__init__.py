"""The questions that are simulated, each a short script over the other folders."""
